"""From a task's answers to its part of a run."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain

from msgspec.structs import astuple

from mrcbench.base.hashing import digest
from mrcbench.benchmark.generation import Sets
from mrcbench.benchmark.metrics import score_answer
from mrcbench.benchmark.run import Cell, Question, Row, TaskRun
from mrcbench.benchmark.selection import TaskPlan
from mrcbench.data.examples import Example, Form
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Prediction, ReaderInfo, Usage


def examples_to_answer(plan: TaskPlan, sets: Sets) -> list[Example]:
    return [*_clean_questions(plan, sets), *(variant.example for _, one in sets for variant in one.variants)]


def _clean_questions(plan: TaskPlan, sets: Sets) -> list[Example]:
    """The sample, then any further originals of published sets."""
    examples = chain(plan.examples, *(one.sources for _, one in sets))
    return list({(example.id, example.key): example for example in examples}.values())


def record_task(
    plan: TaskPlan, sets: Sets, reader: ReaderInfo, prediction_for: Callable[[Example], Prediction | None]
) -> TaskRun:
    task = plan.task
    clean = _clean_questions(plan, sets)
    places = {(example.id, example.key): index for index, example in enumerate(clean)}

    usages: dict[str, Usage | None] = {}

    def row(source: Example, example: Example) -> Row:
        prediction = prediction_for(example)
        if prediction is None:
            return Row(places[source.id, source.key], example.id, example.key, None, 0.0)
        score = score_answer(example, prediction.answer, task.has_unanswerable)
        confidence = None if prediction.confidence is None else round(prediction.confidence, 4)
        usages[example.key] = prediction.usage
        answer, place = prediction.answer, places[source.id, source.key]
        return Row(place, example.id, example.key, answer, *score, confidence, prediction.truncated, answer is None)

    cells = [
        Cell(
            one.manifest.attack,
            one.manifest.checksum,
            one.manifest.questions,
            attack.in_worst_case,
            [row(*variant) for variant in one.variants],
            [] if one.sources is plan.examples else [row(source, source) for source in one.sources],
            attack.protocol,
        )
        for attack, one in sets
    ]
    is_whole = set(plan.robust_attacks or ()) <= {attack.name for attack, _ in sets}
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
        questions=_questions(task, clean),
        clean=[row(example, example) for example in plan.examples],
        cells=cells,
        usage=_total([usage for usage in usages.values() if usage]),
    )


def _total(usages: Sequence[Usage]) -> Usage | None:
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True))) if usages else None


@lru_cache(maxsize=64)
def text_hash(text: str) -> str:
    """Stands for a passage or an article in what is published."""
    return digest(text)[:12]


def _questions(task: Task, examples: Sequence[Example]) -> list[Question]:
    seen: Counter[str] = Counter()
    questions = []
    for example in examples:
        side = None
        if task.form is Form.YES_NO:
            side = bool(example.gold[0])
        elif task.has_unanswerable:
            side = bool(example.gold)
        passage, article = text_hash(example.context), text_hash(example.title or example.context)
        questions.append(Question(example.id, example.key, passage, article, seen[example.key], side))
        seen[example.key] += 1
    return questions
