"""What the tables of a comparison show."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from mrcbench.analysis.figure import Figure
from mrcbench.analysis.results import Comparison, Contrast, Place, Result, Standing
from mrcbench.analysis.slices import CONFIDENT
from mrcbench.analysis.standings import CONTROL, findings, in_order, ranking_notes
from mrcbench.base.spreadsheets import csv_text
from mrcbench.benchmark.scores.worst_case import AVERAGE
from mrcbench.benchmark.statistics.significance import ALPHA
from mrcbench.reporting.rendering import Block, Signature, Table, TableCell
from mrcbench.reporting.run_tables import AVERAGE_LEGEND, LEGEND, metric_name

Placed = TypeVar("Placed", bound=Place)
UNRANKED = "‡"
UNRANKED_LEGEND = (
    f"{UNRANKED} marks a model that has no rank, since its clean score does not significantly beat the best clean "
    "score of a control."
)


def comparison_blocks(comparison: Comparison, flips: bool = False) -> Iterator[Block]:
    contrasts, drop_contrasts = _by_task(comparison.comparisons), _by_task(comparison.drop_differences)
    measure_contrasts, found = _by_task(comparison.measure_differences), findings(comparison)
    for task, all_results in _by_task(comparison.results).items():
        name = metric_name(all_results[0].metric)
        results = [result for result in all_results if not result.slice]
        yield score_table(comparison, results)
        if task in found and len(comparison.runs) > 1:
            yield from [found[task], *ranking_notes(comparison, task)]
        if attacked := [result for result in results if result.drop is not None]:
            yield drop_table(comparison, attacked)
            if flips:
                title = f"{task}: questions that the attack turned from right to wrong / from wrong to right"
                yield _by_attack(comparison, title, attacked, _flips)
        yield from measure_tables(comparison, task)
        if sure := [result for result in results if result.risk_by_coverage]:
            title = f"{task}: % of answers that are wrong with a confidence of {CONFIDENT} or more"
            yield _by_attack(comparison, title, sure, lambda result: f"{result.confident_wrong:.1f}")
            rows = [[one.attack, one.run, *(f"{risk:.1f}" for risk in one.risk_by_coverage[1::2])] for one in sure]
            headers = ["attack", "model", *(f"{share}%" for share in range(20, 101, 20))]
            yield Table(f"{task}: % wrong among the most confident answers", headers, rows, 2)
        if parts := [result for result in all_results if result.slice]:
            yield _by_attack(comparison, f"{task}: {name} by slice", parts, lambda result: _score(result, with_n=True))
        for title, tests in (
            (f"differences in {name}", contrasts[task]),
            ("differences in further measures", measure_contrasts[task]),
            ("differences in drop", drop_contrasts[task]),
        ):
            if tests:
                yield _contrast_table(f"{task}: {title}", tests, comparison.detect, flips, all_results[0].metric)
    yield from published_blocks(comparison)
    yield from _legend(comparison)
    yield from comparison.notes
    yield Signature(comparison.signature)


def _by_task(items: Iterable[Placed]) -> defaultdict[str, list[Placed]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.task].append(item)
    return grouped


def _score(result: Result, with_n: bool = False) -> Figure:
    mark = "†" * result.seen_in_training + f" n={result.n:,}" * with_n
    return Figure(result.score, result.score_interval, mark=mark.strip(), is_best=result.is_best)


def rank_label(standing: Standing) -> str:
    return str(standing.rank or ("control" if standing.reason == CONTROL else "none"))


def _flips(counted: Result | Contrast) -> str:
    return "" if counted.broken is None else f"{counted.broken:,.0f} / {counted.fixed:,.0f}"


def _by_attack(
    comparison: Comparison, title: str, results: Sequence[Result], show: Callable[[Result], TableCell]
) -> Table:
    """Models down, in the order of their standings, and attacks across."""
    attacks = list(dict.fromkeys(result.attack for result in results))
    cells: dict[tuple[str, str], dict[str, TableCell]] = defaultdict(dict)
    for result in results if results[0].slice else in_order(comparison, results):
        cells[result.slice, result.run][result.attack] = show(result)
    skipped = 0 if results[0].slice else 1
    rows = [[*names[skipped:], *(row.get(attack, "") for attack in attacks)] for names, row in cells.items()]
    return Table(title, [*("slice", "model")[skipped:], *attacks], rows, 2 - skipped, may_wrap=True)


def score_table(comparison: Comparison, results: Sequence[Result]) -> Table:
    task, by_attack = results[0].task, {result.attack: result for result in results}
    table = _by_attack(comparison, f"{task}: {metric_name(results[0].metric)}", results, _score)
    rows: list[list[TableCell]] = [list(row) for row in table.rows]
    means = {one.run: Figure(one.drop, one.drop_interval) for one in comparison.mean_drops if one.task == task}
    ranks = {one.run: rank_label(one) for one in comparison.standings_on(task) if len(comparison.runs) > 1}
    for row in rows:
        row += [column[str(row[0])] for column in (means, ranks) if column]
    added = [name for name, column in (("mean drop", means), ("rank", ranks)) if column]
    blank = [""] * len(added)
    rows.append(["questions", *(f"{one.n:,}" for one in by_attack.values()), *blank])
    rows.append(["coverage", *(f"{one.coverage:.1%}" for one in by_attack.values()), *blank])
    return Table(table.title, [*table.headers, *added], rows, may_wrap=True)


def drop_table(comparison: Comparison, results: Sequence[Result]) -> Table:
    title = f"{results[0].task}: drop from clean, on each attack's questions"
    return _by_attack(
        comparison, title, results, lambda one: Figure(one.drop or 0, one.drop_interval, "", one.p_adjusted)
    )


def measure_tables(comparison: Comparison, task: str) -> Iterator[Table]:
    """Measures down and models across, if the task has any."""
    cells: dict[tuple[str, str], dict[str, TableCell]] = defaultdict(dict)
    for one in (one for one in comparison.measures if one.task == task):
        cells[one.attack, one.metric][one.run] = Figure(one.value, one.interval) if one.interval else f"{one.value:.1f}"
    if runs := [run for run in comparison.runs if any(run in row for row in cells.values())]:
        rows = [[*names, *(row.get(run, "") for run in runs)] for names, row in cells.items()]
        yield Table(f"{task}: further measures", ["attack", "measure", *runs], rows, 2, may_wrap=True)


def published_blocks(comparison: Comparison) -> Iterator[Block]:
    """For each arm of a recipe, a line of its own figures and one of the paper's."""
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for one in comparison.published:
        cells[one.run, "here"][one.column] = "" if one.ours is None else f"{one.ours:.1f}"
        cells[one.run, "published"][one.column] = "" if one.published is None else str(one.published)
    if rows := [[*names, *row.values()] for names, row in cells.items() if any(row.values())]:
        columns = dict.fromkeys(one.column for one in comparison.published)
        yield Table("Beside the published figures", ["model", "source", *columns], rows, 2)
        yield from comparison.published_notes


def _p(p: float | None) -> str:
    return "" if p is None else f"{p:.3f}" if p >= 0.001 else f"{p:.0e}" if p > 1e-300 else "<1e-300"


def _contrast_table(
    title: str, contrasts: Sequence[Contrast], detect: float | None, flips: bool, main_metric: str
) -> Table:
    has_one_baseline = len({one.run_a for one in contrasts}) == 1
    names: dict[str, Callable[[Contrast], TableCell]] = {
        "attack": lambda one: one.attack,
        "measure": lambda one: "" if one.metric == main_metric else one.metric,
        "slice": lambda one: one.slice,
        "model": lambda one: one.run_b,
        "against": lambda one: "" if has_one_baseline else one.run_a,
    }
    figures: dict[str, Callable[[Contrast], TableCell]] = {
        "clusters": lambda one: f"{one.clusters:,}",
        "difference": lambda one: Figure(one.difference, one.interval, "+", one.p_adjusted),
        "p": lambda one: _p(one.p),
        "p (Holm)": lambda one: _p(one.p_adjusted),
        "p (seeds)": lambda one: _p(one.seed_t_test_p),
        "detectable": lambda one: "undefined" if one.detectable is None else f"{one.detectable:.1f}",
        f"n for {detect or 0:g}": lambda one: f"{one.questions_needed:,}" if one.questions_needed else "",
        "broken / fixed": lambda one: _flips(one) if flips else "",
    }
    columns = {name: cells for name, show in (names | figures).items() if any(cells := list(map(show, contrasts)))}
    title += f", against {contrasts[0].run_a}" * has_one_baseline
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), len(columns.keys() & names))


def _legend(comparison: Comparison) -> Iterator[str]:
    yield LEGEND
    if any(result.is_best for result in comparison.results):
        yield "Bold (^ in plain text) marks the best score of a ranked model, and all that cannot be told from it."
    if _has_lead_without_star(comparison):
        yield (
            "Ranks and bold are corrected only over the pairs of models in one column, so a lead can be significant "
            "and yet have no * among the differences."
        )
    if any(one.by == AVERAGE for one in comparison.standings):
        yield AVERAGE_LEGEND
    if comparison.controls:
        yield f"Floors, which are not ranked: {', '.join(comparison.controls)}."
    for result in comparison.results:
        if len(set(result.by_seed)) > 1 and not result.slice:
            scores = ", ".join(f"{score:.1f}" for score in result.by_seed)
            yield f"{result.run} on {result.task}, {result.attack}, by seed: {scores}."
    if any(result.by_seed for result in comparison.results):
        yield "A group's score is the mean of its seeds, and its intervals allow for them."
    if any(one.seed_t_test_p is not None for one in comparison.comparisons):
        yield "p (seeds) is the unpaired t-test on the seeds' scores, which ignores the choice of questions."
    if comparison.detect and not all(one.questions_needed for one in comparison.comparisons):
        yield "No sample size is given for too few clusters, or between groups, whose seeds vary on any sample."
    if comparison.comparisons:
        yield "Detectable is the smallest true difference that one test on this sample finds 80% of the time."


def _has_lead_without_star(comparison: Comparison) -> bool:
    is_best = {(one.task, one.by, one.run): one.is_best for one in comparison.standings if one.rank}
    return any(
        {is_best.get((one.task, one.attack, run)) for run in (one.run_a, one.run_b)} == {True, False}
        for one in comparison.comparisons
        if not one.slice and (one.p_adjusted or 0) >= ALPHA
    )


def comparison_csv(comparison: Comparison) -> str:
    """One table, with a line for each figure and its kind in the first column."""
    kinds: dict[str, Sequence[msgspec.Struct]] = {"score": comparison.results, "mean drop": comparison.mean_drops}
    kinds |= {"difference": comparison.comparisons, "difference in drop": comparison.drop_differences}
    kinds |= {"measure": comparison.measures, "difference in measure": comparison.measure_differences}
    kinds |= {"standing": comparison.standings, "best control": comparison.best_controls}
    kinds |= {"published": comparison.published}
    rows = [
        {"kind": kind, **dict(_flattened(msgspec.structs.asdict(one)))} for kind, some in kinds.items() for one in some
    ]
    rows += [{"kind": "note", "text": note} for note in comparison.published_notes + comparison.notes]
    rows.append({"kind": "signature", "text": comparison.signature})
    headers = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text([headers, *([row.get(name) for name in headers] for row in rows)])


def _flattened(fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if name.endswith("interval"):
            bounds = value or (None, None)
            yield from zip((name.replace("interval", end) for end in ("low", "high")), bounds, strict=True)
        else:
            yield name, " ".join(map(str, value)) if isinstance(value, list) else value
