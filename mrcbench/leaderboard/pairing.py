"""What several runs have in common, question by question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from mrcbench.attacks.registry import CLEAN
from mrcbench.base.errors import InputError
from mrcbench.benchmark.run import Cell, Question, Row, TaskRun
from mrcbench.benchmark.scoring import ROBUST, is_answered, worst_case, worst_rows

Identity = tuple[str, int]


class Member(NamedTuple):
    """A run: the only one of a system, or one of its seeds."""

    system: str
    seed: int


@dataclass(frozen=True)
class Column:
    """Each run's scores on the questions that all of them met with the same text."""

    attack: str
    questions: list[Question]
    scores: dict[Member, list[float]]
    clean_scores: dict[Member, list[float]] | None
    """On the same questions, for an attack."""
    left_out: int
    is_worst_case: bool = False


def shared_columns(tasks: Mapping[Member, TaskRun]) -> Iterator[Column]:
    """Clean, each attack that all the runs have, and the worst case. `tasks` is one task, by run."""
    first = next(iter(tasks.values()))
    cells = {label: {cell.attack.name: cell for cell in task.cells} for label, task in tasks.items()}
    attacks = [cell.attack.name for cell in first.cells if all(cell.attack.name in some for some in cells.values())]
    if all(is_answered(task.clean) for task in tasks.values()):
        yield _column(CLEAN, tasks, {label: task.clean for label, task in tasks.items()})
    for attack in attacks:
        by_run = {label: some[attack] for label, some in cells.items()}
        _check_same_attack(first.name, by_run)
        originals = {label: tasks[label].originals_of(cell) for label, cell in by_run.items()}
        if all(is_answered(cell.rows) for cell in by_run.values()):
            has_drop = all(map(is_answered, originals.values()))
            yield _column(
                attack, tasks, {label: cell.rows for label, cell in by_run.items()}, originals if has_drop else None
            )
    cases = [case for task in tasks.values() if (case := worst_case(task))]
    counted = [{cell.attack.name for cell in case.cells} for case in cases]
    if len(cases) == len(tasks) and (chosen := sorted(set.intersection(*counted))):
        is_robust = all(case.name == ROBUST and len(case.cells) == len(chosen) for case in cases)
        rows = {
            label: list(chain(task.clean, *(cells[label][attack].rows for attack in chosen)))
            for label, task in tasks.items()
        }
        yield _column(ROBUST if is_robust else f"worst of {len(chosen)}", tasks, rows, is_worst_case=True)


def _check_same_attack(task: str, cells: Mapping[Member, Cell]) -> None:
    (first_label, first), *others = cells.items()
    for label, cell in others:
        for field in ("version", "settings", "seed"):
            ours, theirs = getattr(first.attack, field), getattr(cell.attack, field)
            if ours != theirs:
                raise InputError(
                    f"{first_label.system} and {label.system} are not comparable: {first.attack.name} on {task} has "
                    f"{field} {ours} in one and {theirs} in the other. Evaluate both with the same selection."
                )


def _column(
    name: str,
    tasks: Mapping[Member, TaskRun],
    rows: Mapping[Member, Sequence[Row]],
    originals: Mapping[Member, Sequence[Row]] | None = None,
    is_worst_case: bool = False,
) -> Column:
    # A question pairs only where every run met the same texts for it.
    places: dict[Member, dict[tuple[Identity, tuple[str, ...]], int]] = {}
    for label, task in tasks.items():
        inputs: dict[int, tuple[str, ...]] = {}
        for row in rows[label]:
            inputs[row.question] = (*inputs.get(row.question, ()), row.input)
        questions = task.questions
        places[label] = {
            ((questions[index].key, questions[index].occurrence), texts): index for index, texts in inputs.items()
        }
    first_label, first = next(iter(tasks.items()))
    shared = [pair for pair in places[first_label] if all(pair in some for some in places.values())]

    def scores(by_run: Mapping[Member, Sequence[Row]]) -> dict[Member, list[float]]:
        worst = {label: worst_rows(some) for label, some in by_run.items()}
        return {label: [worst[label][places[label][pair]].score for pair in shared] for label in tasks}

    return Column(
        name,
        [first.questions[places[first_label][pair]] for pair in shared],
        scores(rows),
        scores(originals) if originals else None,
        len({identity for some in places.values() for identity, _ in some}) - len(shared),
        is_worst_case,
    )
