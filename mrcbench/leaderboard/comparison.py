"""Runs side by side, with paired tests. Scores are in points, from 0 to 100."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike
from mrcbench.benchmark.run import Run, TaskRun
from mrcbench.benchmark.run_files import load_system
from mrcbench.benchmark.scoring import in_points, sample_of
from mrcbench.benchmark.seeds import Seeds
from mrcbench.benchmark.signature import signature
from mrcbench.benchmark.statistics import Interval, adjust_family
from mrcbench.benchmark.summary import notes_on
from mrcbench.data.tasks import Cluster, as_cluster
from mrcbench.leaderboard.pairing import Column, Member, shared_columns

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
    seen_in_training: bool = False
    by_seed: list[float] = []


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


System = Run | PathLike | Sequence[Run]
"""A run, or the runs of a group of seeds, as a list or a folder."""


def compare(*runs: System, cluster: str | None = None) -> Comparison:
    """Test each system against the first, on the questions that they share."""
    if not runs:
        raise InputError("Give at least one run to compare.")
    by_member = _labelled(runs)
    labels = list(dict.fromkeys(member.system for member in by_member))
    comparison = Comparison(signature(list(by_member.values()), cluster), labels)
    comparison.controls = [member.system for member, run in by_member.items() if run.is_control]
    comparison.complete = not any(run.failures for run in by_member.values())
    notes = (f"{member.system}: {note}" for member, run in by_member.items() for note in notes_on(run))
    comparison.notes += dict.fromkeys(notes)
    for tasks in _same_tasks(by_member):
        if absent := dict.fromkeys(member.system for member in by_member if member not in tasks):
            comparison.notes.append(f"{next(iter(tasks.values())).name} is not in {', '.join(absent)}.")
        _add_task(comparison, tasks, cluster)
    shown = Counter((result.task, result.attack) for result in comparison.results)
    if len(labels) > 1 and max(shown.values(), default=0) < 2:
        tasks_of = {
            f"{one.system} has {', '.join(task.name for task in run.tasks)}": 0 for one, run in by_member.items()
        }
        raise InputError(f"The runs share no question ({'; '.join(tasks_of)}). Evaluate them on the same selection.")
    adjust_family(comparison.comparisons)
    adjust_family(comparison.results)
    return comparison


def _labelled(given: Sequence[System]) -> dict[Member, Run]:
    """Systems go by their model's name, with the file or the position where that does not tell them apart."""
    systems = [
        load_system(one) if isinstance(one, str | os.PathLike) else [one] if isinstance(one, Run) else one
        for one in given
    ]
    if not all(runs and all(isinstance(run, Run) and run.model == runs[0].model for run in runs) for runs in systems):
        raise InputError("A list or folder holds the runs of one model's seeds. Give other runs as separate arguments.")
    models = Counter(runs[0].model for runs in systems)
    labelled: dict[Member, Run] = {}
    for number, (one, runs) in enumerate(zip(given, systems, strict=True), 1):
        label = runs[0].model
        if models[label] > 1:
            label = f"{label} ({one if isinstance(one, str | os.PathLike) else number})"
        if Member(label, 0) in labelled:
            label = f"{label} ({number})"
        labelled |= {Member(label, seed): run for seed, run in enumerate(runs)}
    return labelled


def _same_tasks(runs: Mapping[Member, Run]) -> list[dict[Member, TaskRun]]:
    """Tasks by run, grouped where they have the same name or the same content."""
    groups: list[dict[Member, TaskRun]] = []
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


def _add_task(comparison: Comparison, tasks: Mapping[Member, TaskRun], cluster: str | None) -> None:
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
        _add_column(comparison, tasks, column, unit)
    if unshared := sorted({cell.attack.name for task in tasks.values() for cell in task.cells} - shown):
        comparison.notes.append(f"{first.name}: left out {', '.join(unshared)}, which not every run has answers for.")


def _add_column(comparison: Comparison, tasks: Mapping[Member, TaskRun], column: Column, cluster: Cluster) -> None:
    task = next(iter(tasks.values()))
    sample = sample_of(column.questions, cluster, column.is_worst_case and task.has_classes)
    if not sample.is_defined:
        return

    def by_system(scores: Mapping[Member, list[float]]) -> dict[str, Seeds]:
        systems = dict.fromkeys(member.system for member in scores)
        return {
            one: Seeds([sample.measure(scores[member]) for member in scores if member.system == one]) for one in systems
        }

    place = {"task": task.name, "attack": column.attack, "metric": task.metric, "n": len(column.questions)}
    measured, clean = by_system(column.scores), by_system(column.clean_scores or {})
    for label, seeds in measured.items():
        result = Result(**place, run=label, score=100 * seeds.value, score_interval=in_points(seeds.interval()))  # type: ignore[arg-type]
        result.by_seed = [100 * value for value in seeds.values] if len(seeds.values) > 1 else []
        result.seen_in_training = any(
            one.was_trained_on(column.attack) for member, one in tasks.items() if member.system == label
        )
        if clean:
            drop = seeds.drop_from(clean[label])
            result.drop, result.drop_interval, result.p = 100 * drop.value, in_points(drop.interval), drop.p
        comparison.results.append(result)
    baseline, *others = measured
    for label in (label for label in others if label not in comparison.controls):
        tested = measured[label].minus(measured[baseline])
        comparison.comparisons.append(
            Contrast(
                **place,  # type: ignore[arg-type]
                run_a=baseline,
                run_b=label,
                a=100 * measured[baseline].value,
                b=100 * measured[label].value,
                difference=100 * tested.value,
                interval=in_points(tested.interval),
                p=tested.p,
                detectable=tested.detectable and 100 * tested.detectable,
                clusters=sample.clusters,
            )
        )
