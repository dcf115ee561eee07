"""What the tables of a run and of an audit show."""

from collections.abc import Iterator

from mrcbench.analysis.figure import Figure
from mrcbench.benchmark.audit.scoring import LOWER_BOUND_NEEDED, VALIDITY_NEEDED, Audit, Rate
from mrcbench.benchmark.scores.summary import AttackSummary, CellSummary, Summary, TaskSummary
from mrcbench.benchmark.statistics.significance import ALPHA, Interval
from mrcbench.reporting.rendering import Block, Signature, Table, TableCell

LEGEND = (
    f"Brackets hold 95% clustered intervals. * marks p < {ALPHA} after Holm's correction over all the drops, "
    "or all the differences, of the tasks shown."
)
AVERAGE_LEGEND = (
    "The average, which ranks go by, is the mean over clean and the attacks of the worst case. The clean score stands "
    "in where an attack declines a question."
)
_METRIC_NAMES = {"f1": "F1", "exact_match": "EM", "yes_accuracy": "on yes", "no_accuracy": "on no"}
_METRIC_NAMES |= {"HasAns_f1": "HasAns F1", "HasAns_exact": "HasAns EM", "NoAns_f1": "NoAns"}


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def _with_interval(value: float | None, interval: Interval | None, p_adjusted: float | None = None) -> TableCell:
    return "" if value is None else Figure(value, interval, p_adjusted=p_adjusted)


def summary_blocks(summary: Summary) -> Iterator[Block]:
    for task in summary.tasks:
        yield _task_table(summary.model, task, [cell for cell in summary.cells if cell.task == task.task])
    attacked = [cell for cell in summary.cells if isinstance(cell, AttackSummary)]
    further = [
        [cell.task, cell.attack, name, f"{value:.1f}"] for cell in attacked for name, value in cell.further.items()
    ]
    if further:
        yield Table("Further measures", ["task", "attack", "metric", "value"], further, 3)
    points = [
        [
            cell.task,
            cell.attack,
            f"{one.axis}: {one.x:g}",
            one.measure,
            f"{one.n:,}",
            _with_interval(one.value, one.interval),
        ]
        for cell in attacked
        for one in cell.curve
    ]
    if points:
        yield Table("Curves", ["task", "attack", "at", "metric", "n", "value"], points, 4)
    for task in summary.tasks:
        if usage := task.usage:
            yield (
                f"{task.task}: {usage.requests:,} requests, {usage.prompt_tokens:,} prompt and "
                f"{usage.completion_tokens:,} completion tokens, {usage.seconds / usage.requests:.2f} s mean latency."
            )
    yield LEGEND
    if any(task.average is not None for task in summary.tasks):
        yield AVERAGE_LEGEND
    yield from summary.notes
    yield Signature(summary.signature)


def _task_table(model: str, task: TaskSummary, cells: list[CellSummary]) -> Table:
    others = [name for name in cells[0].metrics if name not in (task.metric, "NoAns_exact")]
    headers = ["attack", "n", "coverage", *(metric_name(name) for name in (task.metric, *others))]
    rows = []
    for cell in cells:
        row: list[TableCell] = [
            cell.attack + " †" * getattr(cell, "seen_in_training", False),
            f"{cell.n:,}",
            f"{cell.coverage:.1%}",
        ]
        row.append(_with_interval(cell.metrics.get(task.metric), cell.metric_intervals.get(task.metric)))
        row += [f"{cell.metrics[name]:.1f}" if name in cell.metrics else "" for name in others]
        if isinstance(cell, AttackSummary) and cell.drop is not None:
            row += [f"{cell.clean_on_covered:.1f}", _with_interval(cell.drop, cell.interval, cell.p_adjusted)]
        rows.append(row)
    if task.average is not None:
        rows.append(["average", "", "", _with_interval(task.average, task.average_interval)])
    if task.robust is not None:
        rows.append(["robust", "", "", _with_interval(task.robust, task.interval)])
    elif task.worst is not None:
        rows.append([f"worst of {task.worst_of}", "", "", _with_interval(task.worst, task.interval)])
    headers += ["clean on covered", "drop"] if len(cells) > 1 else []
    clusters = cells[0].clusters
    title = f"{model} on {task.task} ({clusters:,} {task.cluster} cluster{'s' * (clusters != 1)})"
    return Table(title, headers, [row + [""] * (len(headers) - len(row)) for row in rows])


def audit_blocks(audit: Audit) -> Iterator[Block]:
    def shown(rate: Rate | None) -> str:
        return f"{_with_interval(rate.rate, rate.interval)} of {rate.n:,}" if rate else ""

    rows = []
    for one in audit.attacks:
        checks = [f"{one.planted_found} of {one.planted}", "yes" if one.passes else "no"]
        rates = (one.validity, one.among_broken, one.fluency, one.naturalness)
        rows.append([one.attack.partition("(")[0], *map(shown, rates), *checks])
        rows += [[f"on {task}", shown(rate), *[""] * 5] for task, rate in one.by_task.items()]
    headers = ["attack", "valid %", "valid % among broken", "fluent %", "natural %", "planted found", "passes"]
    yield Table(f"Labels: {audit.labelled_by}" + (f". Broken: for {audit.model}" if audit.model else ""), headers, rows)
    yield (
        f"Brackets hold 95% intervals. To pass, {VALIDITY_NEEDED}% must be valid with a lower bound of "
        f"{LOWER_BOUND_NEEDED}%, and the labels must find three in four planted faults."
    )
