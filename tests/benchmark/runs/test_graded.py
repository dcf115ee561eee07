import os
import time
from pathlib import Path

import pytest

import mrcbench
from mrcbench.base import cache
from mrcbench.base.files import temporary_home
from mrcbench.benchmark import evaluation
from mrcbench.benchmark.runs import graded
from mrcbench.models.reader import Calibration, Prediction, Reader, ReaderInfo

PASSAGE = "The harbour of Velm opened in spring. Its keeper, Odile Marr, painted the lighthouse green."
ROWS = [
    {"id": "keeper", "context": PASSAGE, "question": "Who keeps the harbour?", "answer": "Odile Marr"},
    {"id": "colour", "context": PASSAGE, "question": "Which colour is the lighthouse?", "answer": "green"},
]


class Constant(Reader):
    forms = frozenset({"span"})

    def __init__(self, answer="Odile Marr", **identity):
        self.answer, self.identity, self.asked = answer, identity, 0

    @property
    def info(self):
        return ReaderInfo("constant", "weights", **self.identity)

    def read(self, queries, calibrations):
        self.asked += len(queries)
        margin = calibrations.setdefault("bf16", Calibration(0.5, 0.0)).margin
        yield {one.key: Prediction(self.answer, 0.25, lead=margin + 1, low_precision="bf16") for one in queries}


@pytest.fixture(autouse=True)
def gradings(monkeypatch, write):
    """A list that grows each time a task is graded."""
    write("task.jsonl", ROWS)
    calls, record_task = [], evaluation.record_task
    monkeypatch.setattr(graded, "FEWEST_ANSWERS", 1)
    monkeypatch.setattr(evaluation, "record_task", lambda *given: calls.append(1) or record_task(*given))
    return calls


def saved(reader=None, **options):
    options = {"tasks": "task.jsonl", "attacks": "word-swap"} | options
    mrcbench.evaluate(reader or Constant(), out="run.json", force=True, **options)
    return Path("run.json").read_bytes()


def saved_afresh(reader=None, **options):
    with temporary_home():
        return saved(reader, **options)


def drop(kind):
    cache.drop_tables([table.name for table in cache.table_sizes() if table.name.startswith(kind)])


@pytest.mark.parametrize("attacks", ["clean", "word-swap", "evidence-removal"])
def test_a_repeat_writes_the_same_run_without_grading(gradings, attacks):
    assert saved(attacks=attacks) == saved(attacks=attacks)
    assert len(gradings) == 1


@pytest.mark.parametrize(
    "change",
    [{"id": "other"}, {"title": "Velm"}, {"answer": "Marr"}, {"source_passage_hash": "0123456789ab"}],
    ids=lambda change: next(iter(change)),
)
def test_an_edited_question_is_graded_again(write, change):
    before = saved()
    write("task.jsonl", [ROWS[0] | change, ROWS[1]])
    assert before != saved() == saved_afresh()


@pytest.mark.parametrize("options", [{"seed": 1}, {"cluster": "question"}, {"language": "de"}, {"attacks": "clean"}])
def test_another_selection_is_graded_again(options):
    assert saved() != saved(**options) == saved_afresh(**options)


@pytest.mark.parametrize("identity", [{"parser": 2}, {"settings": {"length": 1}}, {"is_volatile": True}])
def test_another_reader_is_graded_again(identity):
    saved()
    assert saved(Constant("green", **identity)) == saved_afresh(Constant("green", **identity))


def test_predictions_that_were_dropped_or_replaced_are_not_reused():
    before = saved()
    drop("predictions")
    saved(Constant("green"), cluster="question")
    assert before != saved() == saved_afresh(Constant("green"))
    drop("predictions")
    assert saved() == before


def test_a_wider_margin_has_close_calls_read_again():
    before, reader = saved(), Constant("green")
    cache.CacheTable(f"calibrations {reader.info.key}", Calibration).put({"bf16": Calibration(9.0, 0.0)})
    assert saved(reader) != before and reader.asked


def test_withheld_answers_that_were_pruned_are_kept_again():
    saved(Constant(PASSAGE))
    drop("replies")
    saved(Constant(PASSAGE), save_predictions="answers.json")
    assert PASSAGE in Path("answers.json").read_text()


def test_a_judge_is_asked_again():
    verdicts = [saved(judge=lambda *given, verdict=verdict: verdict) for verdict in (True, False)]
    assert [run.count(b'"correct":false') for run in verdicts] == [0, 2]


def test_other_code_or_a_damaged_file_is_graded_again(gradings, home, monkeypatch):
    first = saved()
    (file,) = (home / "graded").iterdir()
    file.write_bytes(file.read_bytes().replace(b'"score":0.0', b'"score":0.5'))
    assert saved() == first and len(gradings) == 2
    monkeypatch.setattr(graded, "SOURCE_HASH", "upgraded")
    assert saved() == first and len(gradings) == 3
    assert list((home / "graded").iterdir()) == [file]


def test_pruning_predictions_removes_it(home):
    saved()
    (file,) = (home / "graded").iterdir()
    os.utime(file, (time.time() - 60,) * 2)
    mrcbench.prune_cache("predictions")
    assert not file.exists()
