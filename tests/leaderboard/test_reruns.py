"""Entries are re-run as they were made, also those of file version 1."""

from pathlib import Path

import pytest
from msgspec.structs import replace

import mrcbench
from mrcbench import InputError
from mrcbench.benchmark.runs.withholding import restored, whole_texts
from mrcbench.benchmark.suites import SUITES, Attacks, Suite
from mrcbench.data.examples import Form
from mrcbench.leaderboard.pins import Pins
from mrcbench.leaderboard.verification import NotReproducedError, reproduce
from mrcbench.leaderboard.version1_replies import version1_answer
from mrcbench.models.reader import Query
from mrcbench.models.readers import prompted
from mrcbench.models.readers.best_answer import best_of
from mrcbench.models.settings import Runtime

VERSION1_PROMPT = (
    r'span = "Answer the question with a short phrase copied from the passage.\n\n'
    r'Passage: {passage}\n\nQuestion: {question}\nAnswer:"'
)


@pytest.fixture(autouse=True)
def suite(monkeypatch):
    monkeypatch.setitem(SUITES.items, "own", Suite(1, 4, {"span": Attacks(())}, ("sample_span",)))


def rerun(run, model=None):
    pins = Pins("own.v1", Path("sets"))
    pins.of(run.tasks[0].name, True)
    return reproduce(run, pins, 100, model, Runtime())


def version1_run(model, **settings):
    """What version 1 stored: none of its default limits, and answers read even from unfinished replies."""
    Path("prompts.toml").write_text(VERSION1_PROMPT)
    run = mrcbench.evaluate(
        model, suite="own", reader_settings={"prompts": "prompts.toml", "max_new_tokens": 32} | settings
    )
    (task,) = run.tasks
    texts, examples = whole_texts(task.clean), {one.key: one for one in mrcbench.load_task("sample_span").examples}

    def stored(row):
        answer = version1_answer(restored(row, texts).reply, Query.of(examples[row.input], False))
        return replace(row, answer=answer, reply=None, withheld=None, cut_off=False)

    reader = replace(task.reader, settings={"prompt": task.reader.settings["prompt"]}, parser=0)
    return replace(run, version=1, tasks=[replace(task, reader=reader, clean=list(map(stored, task.clean)))])


@pytest.mark.parametrize(
    ("kind", "family", "settings"), [("causal", "llama", {}), ("seq2seq", "t5", {"max_length": 512})]
)
def test_written_answers_of_version_1_are_reproduced_and_a_trimmed_one_is_caught(tiny, kind, family, settings):
    run = version1_run(tiny(kind, family), **settings)
    rows = run.tasks[0].clean
    assert rerun(run) == len(rows)
    rows[0] = replace(rows[0], answer=rows[0].answer[:-2], truncated=True)
    with pytest.raises(NotReproducedError, match="1 of"):
        rerun(run)


@pytest.mark.parametrize("dtype", ["auto", "bfloat16"])
def test_only_a_model_in_16_bits_may_differ_in_a_few_written_answers(tiny, dtype):
    settings = {"dtype": dtype, "max_new_tokens": 2}
    run = mrcbench.evaluate(tiny("causal", "llama"), suite="own", reader_settings=settings)
    rows = run.tasks[0].clean
    rows[0] = replace(rows[0], answer="another", withheld=None)
    if dtype == "bfloat16":
        assert rerun(run) == len(rows) - 1
        rows[:3] = [replace(row, answer="another", withheld=None) for row in rows[:3]]
    with pytest.raises(NotReproducedError):
        rerun(run)


@pytest.mark.parametrize(
    ("dtype", "lead", "passes"), [("bfloat16", 0.25, True), ("bfloat16", 2.0, False), ("auto", 0.25, False)]
)
def test_only_a_model_in_16_bits_may_differ_in_its_close_calls(tiny, monkeypatch, dtype, lead, passes):
    monkeypatch.setitem(SUITES.items, "own", Suite(1, 4, {"choice": Attacks(())}, ("sample_choice",)))
    run = mrcbench.evaluate(tiny("causal", "llama"), suite="own", reader_settings={"dtype": dtype})
    monkeypatch.setattr(prompted, "best_of", lambda *given: replace(best_of(*given), lead=lead))
    rows = run.tasks[0].clean
    rows[0] = replace(rows[0], answer=int(not rows[0].answer))
    if passes:
        assert rerun(run) == len(rows) - 1
    else:
        with pytest.raises(NotReproducedError, match="1 of"):
            rerun(run)


def test_a_refusal_names_its_cause(tiny):
    Path("prompts.toml").write_text('span = "{passage} {question}"')
    settings = {"prompts": "prompts.toml", "max_new_tokens": 2}
    run = mrcbench.evaluate(tiny("causal", "llama"), suite="own", reader_settings=settings)
    for version in (1, run.version):
        with pytest.raises(InputError, match="cannot be run again, because it was made with prompts"):
            rerun(replace(run, version=version))
    with pytest.raises(InputError, match="has other weights"):
        rerun(run, tiny("causal", "llama", seed=1))


@pytest.mark.parametrize(
    ("reply", "options", "answer"),
    [
        ("The answer is **rye**.", (), "rye"),
        ("It holds rye, I think\nor oats", (), "It holds rye, I think"),
        ("The passage does not say.", (), ""),
        ("<think>rye", (), None),
        ("B. oats", ("rye", "oats"), 1),
        ("A or B", ("rye", "oats"), None),
    ],
)
def test_the_rules_of_version_1_stay_as_they_were(reply, options, answer):
    query = Query(Form.CHOICE if options else Form.SPAN, "Some rye is here.", "What is in it?", options)
    assert version1_answer(reply, query) == answer
