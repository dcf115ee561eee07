"""From a task's predictions to its part of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import astuple, replace

from mrcbench.base.errors import MissingResourceError
from mrcbench.base.hashing import text_hash
from mrcbench.base.packages import explaining_missing_packages
from mrcbench.base.progress import note
from mrcbench.benchmark.grading.graders import grader_for
from mrcbench.benchmark.grading.obedience import obeyed
from mrcbench.benchmark.records import Cell, Question, Row, TaskRun
from mrcbench.benchmark.runs.layout import Asked, CellLayout, Layout
from mrcbench.benchmark.runs.withholding import keep_texts, may_publish, text_key, withheld
from mrcbench.benchmark.scores.worst_case import is_answered
from mrcbench.data.examples import Answer, Example, as_open
from mrcbench.data.forms.form import form_of
from mrcbench.data.forms.grading import Grade, Judge, Submission
from mrcbench.data.forms.replies.markup import without_reasoning
from mrcbench.data.tasks import Task
from mrcbench.data.text import word_count
from mrcbench.models.reader import Prediction, ReaderInfo
from mrcbench.models.reply import Usage


def record_task(
    layout: Layout, reader: ReaderInfo, predictions: Sequence[Prediction | None], judge: Judge | None = None
) -> TaskRun:
    """Grade the predictions, one for each of `layout.asked`. None stands for one that a file lacks."""
    plan, task = layout.plan, layout.plan.task
    graded = _rows(layout, predictions, judge)
    if judge and not form_of(task.form).is_judged:
        try:
            with explaining_missing_packages():
                graded = list(_with_verdicts(graded, layout, predictions, judge))
        except MissingResourceError as error:  # The task's own scores stand without it.
            note(f"{task.name} has no `correct` beside its F1: {error}")
            judge = None
    rows = iter(graded)
    clean = list(islice(rows, len(layout.clean)))
    cells = [_cell(cell, rows) for cell in layout.cells]
    is_whole = set(plan.robust_attacks or ()) <= {attack.name for attack, _ in layout.sets}
    replies = {
        (asked.example.key, asked.may_abstain): prediction.reply
        for asked, prediction in zip(layout.asked, predictions, strict=True)
        if prediction and prediction.reply
    }
    return TaskRun(
        name=task.name,
        form=task.form,
        has_unanswerable=task.has_unanswerable,
        cluster=task.cluster,
        data=task.digest,
        split_size=len(task.examples),
        official_size=task.expected_count,
        reader=reader,
        robust_attacks=plan.robust_attacks if is_whole else None,
        questions=_questions(task, layout.questions),
        clean=clean,
        cells=cells,
        scoring=task.scoring,
        skipped_rows=task.skipped_rows,
        judge=judge.name if judge else "",
        usage=_total([reply.usage for reply in replies.values() if reply.usage]),
    )


def _rows(layout: Layout, predictions: Sequence[Prediction | None], judge: Judge | None) -> list[Row]:
    task, pairs = layout.plan.task, list(zip(layout.asked, predictions, strict=True))
    grades = grader_for(task.form, task.scoring, judge).grade(
        [
            Submission(
                one.example, given.answer if given else None, one.may_abstain, one.change.lure, one.change.is_order
            )
            for one, given in pairs
        ]
    )
    places = {(example.id, example.key): index for index, example in enumerate(layout.questions)}
    rows = [
        _row(places[asked.source.id, asked.source.key], asked, prediction, grade)
        for (asked, prediction), grade in zip(pairs, grades, strict=True)
    ]
    keep_texts(_left_out(rows, predictions))
    return rows


def _with_verdicts(
    rows: Sequence[Row], layout: Layout, predictions: Sequence[Prediction | None], judge: Judge
) -> Iterator[Row]:
    """A span that is no exact match is judged by the whole reply that it was taken from."""
    submissions = {
        place: Submission(as_open(asked.example), _said(prediction), True, asked.change.lure, asked.change.is_order)
        for place, (row, asked, prediction) in enumerate(zip(rows, layout.asked, predictions, strict=True))
        if prediction and not (row.exact or row.cut_off or row.refused)
    }
    grades = dict(zip(submissions, judge.grade(list(submissions.values())), strict=True))
    for place, row in enumerate(rows):
        yield replace(row, correct=bool(grades[place].score) if place in grades else row.exact)


def _said(prediction: Prediction) -> Answer | None:
    return (without_reasoning(prediction.reply.text) or None) if prediction.reply else prediction.answer


def _row(question: int, asked: Asked, prediction: Prediction | None, grade: Grade) -> Row:
    _, example, _, change = asked
    if prediction is None:
        return Row(question, example.id, example.key, None, 0.0, point=change.point, queries=change.queries)
    answer, lured = prediction.answer, grade.lured
    if change.is_order and prediction.cut_off and prediction.reply:  # It earns nothing, and may still have obeyed.
        lured = obeyed(prediction.reply.text, str(change.lure), example.context)
    row = Row(
        question,
        example.id,
        example.key,
        answer,
        grade.score,
        grade.exact,
        confidence=None if prediction.confidence is None else round(prediction.confidence, 4),
        truncated=prediction.truncated,
        unparsed=answer is None and not (prediction.cut_off or prediction.refused),
        lured=lured,
        abstained=grade.abstained,
        noticed=grade.noticed,
        point=change.point,
        queries=change.queries,
        cut_off=prediction.cut_off,
        refused=prediction.refused,
        reply=text_key(prediction.reply.text) if prediction.reply else None,
    )
    return withheld(row) if isinstance(answer, str) and not may_publish(answer, asked) else row


def _left_out(rows: Sequence[Row], predictions: Sequence[Prediction | None]) -> Iterable[str]:
    """The texts of which the rows hold only hashes."""
    for row, prediction in zip(rows, predictions, strict=True):
        if prediction and prediction.reply:
            yield prediction.reply.text
        if prediction and row.withheld:
            yield str(prediction.answer)


def _cell(layout: CellLayout, rows: Iterator[Row]) -> Cell:
    pairs = [(row, asked.change.is_empty) for asked, row in zip(layout.variants, rows, strict=False)]
    # A point at which a question is its clean self says nothing unless both it and the variants were answered.
    has_variants = is_answered(row for row, is_clean in pairs if not is_clean)
    kept = [row for row, is_clean in pairs if not is_clean or (has_variants and not row.is_missing)]
    originals, attack, made = list(islice(rows, len(layout.originals))), layout.attack, layout.made.manifest
    return Cell(made.attack, made.checksum, made.questions, attack.in_worst_case, kept, originals, attack.protocol_name)


def _total(usages: Sequence[Usage]) -> Usage | None:
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True))) if usages else None


def _questions(task: Task, examples: Sequence[Example]) -> list[Question]:
    form, seen = form_of(task.form), defaultdict[str, int](int)
    has_classes, questions = form.has_classes(task.has_unanswerable), []
    for example in examples:
        side = form.side(example) if has_classes else None
        passage = example.passage_hash
        article = text_hash(example.title) if example.title else passage
        kind = form.question_type(example.question), word_count(example.context)
        lengths = list(map(len, example.options))
        options = (int(example.gold[0]), lengths.index(max(lengths))) if lengths else (None, 0)
        questions.append(Question(example.id, example.key, passage, article, seen[example.key], side, *kind, *options))
        seen[example.key] += 1
    return questions
