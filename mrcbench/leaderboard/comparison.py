"""Runs side by side, with paired tests. Scores are in points, from 0 to 100."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike
from mrcbench.benchmark.run import Run, TaskRun
from mrcbench.benchmark.run_files import load_run
from mrcbench.benchmark.scoring import in_points, sample_of
from mrcbench.benchmark.signature import signature
from mrcbench.benchmark.statistics import Interval, adjust_family, difference
from mrcbench.benchmark.summary import notes_on
from mrcbench.data.tasks import Cluster, as_cluster
from mrcbench.leaderboard.pairing import Column, shared_columns

if TYPE_CHECKING:
    import pandas


class Result(msgspec.Struct, kw_only=True):
    """One run on one task and attack, on the questions that the runs share."""

    task: str
    attack: str
    metric: str
    run: str
    n: int
    score: float
    score_interval: Interval | None
    drop: float | None = None
    drop_interval: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None


class Contrast(msgspec.Struct, kw_only=True):
    """Two runs' scores, `a` and `b`, and the test of b minus a."""

    task: str
    attack: str
    metric: str
    run_a: str
    run_b: str
    a: float
    b: float
    difference: float
    interval: Interval | None
    p: float
    p_adjusted: float | None = None
    detectable: float | None
    n: int
    clusters: int


class Comparison(msgspec.Struct):
    signature: str
    runs: list[str]
    comparisons: list[Contrast] = []
    results: list[Result] = []
    controls: list[str] = []
    """Runs shown as floors. One is tested against only as the first run."""
    notes: list[str] = []
    complete: bool = True

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(msgspec.to_builtins(self.comparisons))


def compare(*runs: Run | PathLike | Sequence[Run | PathLike], cluster: str | None = None) -> Comparison:
    """Test each run against the first, on the questions that they share."""
    given = [one for item in runs for one in ([item] if isinstance(item, Run | str | os.PathLike) else item)]
    if not given:
        raise InputError("Give at least one run to compare.")
    by_label = _labelled(given)
    comparison = Comparison(signature(list(by_label.values()), cluster), list(by_label))
    comparison.controls = [label for label, run in by_label.items() if run.is_control]
    comparison.complete = not any(run.failures for run in by_label.values())
    comparison.notes += [f"{label}: {note}" for label, run in by_label.items() for note in notes_on(run)]
    for tasks in _same_tasks(by_label):
        if absent := [label for label in by_label if label not in tasks]:
            comparison.notes.append(f"{next(iter(tasks.values())).name} is not in {', '.join(absent)}.")
        _add_task(comparison, tasks, cluster)
    shown = Counter((result.task, result.attack) for result in comparison.results)
    if len(by_label) > 1 and max(shown.values(), default=0) < 2:
        tasks_of = "; ".join(f"{label} has {', '.join(t.name for t in run.tasks)}" for label, run in by_label.items())
        raise InputError(f"The runs share no question ({tasks_of}). Evaluate them on the same selection.")
    adjust_family(comparison.comparisons)
    adjust_family(comparison.results)
    return comparison


def _labelled(given: Sequence[Run | PathLike]) -> dict[str, Run]:
    """Runs by their model's name, with the file or the position where that does not tell them apart."""
    runs = [one if isinstance(one, Run) else load_run(one) for one in given]
    models = Counter(run.model for run in runs)
    labelled: dict[str, Run] = {}
    for number, (one, run) in enumerate(zip(given, runs, strict=True), 1):
        label = run.model
        if models[label] > 1:
            label = f"{run.model} ({number if isinstance(one, Run) else one})"
        labelled[f"{label} ({number})" if label in labelled else label] = run
    return labelled


def _same_tasks(runs: Mapping[str, Run]) -> list[dict[str, TaskRun]]:
    """Tasks by run, grouped where they have the same name or the same content."""
    groups: list[dict[str, TaskRun]] = []
    for label, run in runs.items():
        for task in run.tasks:
            free = [group for group in groups if label not in group]
            alike = [group for group in free if any(one.name == task.name for one in group.values())]
            alike += [group for group in free if any(one.data == task.data for one in group.values())]
            if alike:
                alike[0][label] = task
            else:
                groups.append({label: task})
    return groups


def _add_task(comparison: Comparison, tasks: Mapping[str, TaskRun], cluster: str | None) -> None:
    first = next(iter(tasks.values()))
    if len({task.has_unanswerable for task in tasks.values()}) > 1:
        raise InputError(f"The runs are not comparable: {first.name} has unanswerable questions in only some.")
    units = {as_cluster(cluster or task.cluster) for task in tasks.values()}
    if len(units) > 1:
        raise InputError(f"The runs cluster {first.name} differently. Choose one unit with --cluster.")
    unit = units.pop()
    shown = set()
    for column in shared_columns(tasks):
        shown.add(column.attack)
        if column.left_out:
            comparison.notes.append(
                f"{first.name}, {column.attack}: compared on the {len(column.questions):,} questions that the runs "
                f"share; {column.left_out:,} others are left out."
            )
        _add_column(comparison, first, column, unit)
    if unshared := sorted({cell.attack.name for task in tasks.values() for cell in task.cells} - shown):
        comparison.notes.append(f"{first.name}: left out {', '.join(unshared)}, which not every run has answers for.")


def _add_column(comparison: Comparison, task: TaskRun, column: Column, cluster: Cluster) -> None:
    sample = sample_of(column.questions, cluster, column.is_worst_case and task.has_classes)
    if not sample.is_defined:
        return
    count = len(column.questions)
    measured = {label: sample.measure(scores) for label, scores in column.scores.items()}
    for label, one in measured.items():
        result = Result(
            task=task.name,
            attack=column.attack,
            metric=task.metric,
            run=label,
            n=count,
            score=100 * one.value,
            score_interval=in_points(one.estimate().interval),
        )
        if column.clean_scores:
            drop = difference(one, sample.measure(column.clean_scores[label]))
            result.drop, result.drop_interval, result.p = 100 * drop.value, in_points(drop.interval), drop.p
        comparison.results.append(result)
    baseline, *others = measured
    for label in (label for label in others if label not in comparison.controls):
        tested = difference(measured[baseline], measured[label])
        comparison.comparisons.append(
            Contrast(
                task=task.name,
                attack=column.attack,
                metric=task.metric,
                run_a=baseline,
                run_b=label,
                a=100 * measured[baseline].value,
                b=100 * measured[label].value,
                difference=100 * tested.value,
                interval=in_points(tested.interval),
                p=tested.p,
                detectable=tested.detectable and 100 * tested.detectable,
                n=count,
                clusters=sample.clusters,
            )
        )
