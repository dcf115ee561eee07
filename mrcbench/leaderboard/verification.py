"""Checks of a run against a suite's pinned questions, and against its model."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator
from random import SystemRandom

from msgspec.structs import replace

from mrcbench.base.errors import InputError
from mrcbench.benchmark.grading.default import DefaultGrader
from mrcbench.benchmark.records import Question, Row, TaskRun
from mrcbench.benchmark.runs.layout import Layout
from mrcbench.benchmark.runs.recording import record_task
from mrcbench.benchmark.runs.run import Run
from mrcbench.benchmark.runs.withholding import placeholder, seal
from mrcbench.data.examples import Answer, Example
from mrcbench.data.forms.form import form_of
from mrcbench.leaderboard.pins import Pins
from mrcbench.leaderboard.recorded_reader import is_comparable, recorded_reader
from mrcbench.leaderboard.version1_replies import version1_answer
from mrcbench.models.reader import Prediction, Query
from mrcbench.models.readers.controls import RULES
from mrcbench.models.settings import Runtime

_RULE_QUESTIONS = 200
_ROUNDING_LEAD = 0.5
"""In logits. Four steps of bfloat16 at the size of a language model's largest logits."""
_ROUNDING_ONE_IN = 4
"""A written answer has no lead, so only the share of those that differ can be bounded."""


class NotReproducedError(InputError):
    """The model gave other answers than its run holds."""


def check_run(run: Run, pins: Pins, may_pin: bool = False) -> None:
    """Record the run afresh from its answers alone, and refuse any difference."""
    if run.failures or run.seed or not run.tasks or len({task.name for task in run.tasks}) < len(run.tasks):
        raise InputError(f"{run.model}: an entry is a complete run of a suite, with seed 0 and each task once.")
    for task in run.tasks:
        versions = {cell.attack.name: cell.attack.version for cell in task.cells}
        layout = pins.of(task.name, may_pin, versions)
        if run.version == 1 and task.scoring != layout.plan.task.scoring:  # It scored every task by one rule.
            rescored = dataclasses.replace(layout.plan.task, scoring=task.scoring)
            layout = Layout(dataclasses.replace(layout.plan, task=rescored), layout.sets)
        if fault := next(_faults(task, layout), None):
            raise InputError(f"{run.model} on {task.name}: {fault}.")
    if run.limit != pins.limit:
        raise InputError(f"{run.model}: an entry has its suite's own limit. Leave out --limit.")
    # A control sets the floor for every other entry.
    if any(task.reader.is_control != task.reader.source.startswith("control:") for task in run.tasks):
        raise InputError(f"{run.model} is marked as a control and is none, or the other way round.")
    if all(task.reader.source in [f"control:{name}" for name in RULES] for task in run.tasks):
        reproduce(run, pins, _RULE_QUESTIONS, None, Runtime())


def _rows_by_cell(task: TaskRun) -> dict[str, list[Row]]:
    cells = {f"the originals of {cell.attack.name}": cell.originals for cell in task.cells}
    return {"clean": task.clean} | {cell.attack.name: cell.rows for cell in task.cells} | cells


def _stored_predictions(task: TaskRun, layout: Layout) -> list[Prediction | None]:
    """One answer for each distinct input, so that a run with two for the same one is found out."""
    given = {(row.input, layout.plan.task.may_abstain): row for row in task.clean}
    cells = {cell.attack.name: cell for cell in task.cells}
    for expected in layout.cells:
        may_abstain = {one.example.key: one.may_abstain for one in expected.variants + expected.originals}
        if cell := cells.get(expected.attack.name):
            given |= {
                (row.input, may_abstain.get(row.input, layout.plan.task.may_abstain)): row
                for row in cell.originals + cell.rows
            }
    return [_prediction(given.get((one.example.key, one.may_abstain)), one.example) for one in layout.asked]


def _prediction(row: Row | None, example: Example) -> Prediction | None:
    if row is None or row.is_missing:
        return None
    if row.answer is None:
        return Prediction(None, row.confidence, row.truncated, cut_off=row.cut_off, refused=row.refused)
    answer = form_of(example.form).checked_answer(f"The row {row.id}", example, row.answer)
    return Prediction(answer, row.confidence, row.truncated)


def _faults(task: TaskRun, layout: Layout) -> Iterator[str]:
    given = _rows_by_cell(task)
    judge = DefaultGrader(Runtime()) if form_of(task.form).is_judged else None
    if judge and judge.name != task.judge:
        yield f"it was graded by {task.judge}, and an entry takes the default grader, {judge.name}"
    expected = record_task(layout, task.reader, _stored_predictions(task, layout), judge)
    for name, rows in _rows_by_cell(expected).items():
        ours, theirs = (Counter((row.id, row.input, row.point) for row in some) for some in (rows, given.get(name, [])))
        if repeated := [row for row in theirs - ours if row in ours]:
            yield f"{name} has a duplicate row, {repeated[0][0]}"
        if other := list(theirs - ours):
            yield f"{name} has {len(other):,} rows that are not the suite's pinned questions, such as {other[0][0]}"
        if missing := [row[0] for row in ours - theirs] or [row.id for row in rows if row.is_missing]:
            yield f"{name} is missing {len(missing):,} answers, such as {missing[0]}"
        if altered := [row.id for row, stored in zip(rows, given[name], strict=True) if not _agree(row, stored)]:
            yield f"{name} has {len(altered):,} altered rows, such as {altered[0]}"
    questions = task.questions
    if all(one.right_option is None for one in questions):  # Older runs hold no answer key.
        questions = list(map(_without_key, questions))
        expected = replace(expected, questions=list(map(_without_key, expected.questions)))
    if replace(
        expected.without_rows(),
        questions=expected.questions,
        usage=task.usage,
        seen=task.seen,
        resumed=task.resumed,
        judge=task.judge,
    ) != replace(task.without_rows(), questions=questions):
        yield "its questions, clusters or attacks are not those of the suite. Evaluate with --suite and --task alone"


def _without_key(question: Question) -> Question:
    return replace(question, right_option=None, longest_option=0)


def _agree(scored: Row, stored: Row) -> bool:
    """Whether a stored row has the score that its answer earns."""
    scored = replace(scored, answer=stored.answer, reply=stored.reply, withheld=stored.withheld and seal(stored))
    # These need the whole reply, and are no part of a score.
    scored = replace(scored, correct=stored.correct, lured=stored.lured if stored.cut_off else scored.lured)
    if stored.withheld:
        scored = replace(scored, score=stored.score, exact=stored.exact, lured=stored.lured)
        scored = replace(scored, abstained=stored.abstained, noticed=stored.noticed)
    return scored == stored


def _as_recorded(prediction: Prediction, query: Query, version: int) -> Answer | None:
    return version1_answer(prediction.reply.text, query) if version == 1 and prediction.reply else prediction.answer


def _gives_again(answer: Answer | None, stored: Row) -> bool:
    return stored.answer == (placeholder(str(answer)) if stored.withheld else answer)


def _beyond_rounding(differing: dict[str, Prediction], asked: int) -> list[str]:
    """The ids of the differing answers that low precision does not explain."""
    written = [name for name, one in differing.items() if one.lead is None]
    clear = [name for name, one in differing.items() if (one.lead or 0) > _ROUNDING_LEAD]
    return clear + (written if len(written) > math.ceil(asked / _ROUNDING_ONE_IN) else [])


def reproduce(run: Run, pins: Pins, count: int, model: str | None, runtime: Runtime) -> int:
    """Ask the model a random sample of each task's questions, past any cache. Returns how many answers agree."""
    same = 0
    for task in run.tasks:
        layout = pins.of(task.name)
        source = model or task.reader.source
        # An entry may be a stranger's, and must not choose code to run or a server to call.
        if not model and ":" in source.removeprefix("control:").removeprefix("no-passage:"):
            raise InputError(f"{run.model} is not a checkpoint. If you trust it, name it yourself with --model.")
        try:
            reader = recorded_reader(source, task.reader, run.version, layout.plan.task, runtime)
        except InputError as error:
            raise InputError(f"{run.model} on {task.name}: {str(error).rstrip('.')}.") from None
        stored = {row.input: row for row in reversed(task.rows)}
        usual = (one.example for one in layout.asked if one.may_abstain is layout.plan.task.may_abstain)
        examples = list({one.key: one for one in usual if is_comparable(one, task.reader, reader)}.values())
        sample = {
            one.key: Query.of(one, layout.plan.task.may_abstain)
            for one in SystemRandom().sample(examples, min(count, len(examples)))
        }
        given = {key: one for chunk in reader.read(list(sample.values()), {}) for key, one in chunk.items()}
        differing = {
            stored[key].id: given[query.key]
            for key, query in sample.items()
            if not _gives_again(_as_recorded(given[query.key], query, run.version), stored[key])
        }
        faulty = _beyond_rounding(differing, len(sample)) if differing and reader.is_rounded() else list(differing)
        reader.unload()
        if faulty:
            raise NotReproducedError(
                f"{run.model} on {task.name}: {len(differing)} of {len(sample)} answers differ when the model is "
                f"asked again, such as {faulty[0]}."
            )
        same += len(sample) - len(differing)
    return same
