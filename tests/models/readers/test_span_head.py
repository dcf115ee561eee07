import math
import unicodedata
from types import SimpleNamespace

import pytest
import torch

import mrcbench
from mrcbench import InputError, load_task
from mrcbench.models.reader import Query
from mrcbench.models.readers.span_head import _rivals
from perf.encoders.plain_reader import PlainReader
from tests.helpers import answers, read, reader_of, span_example
from tests.tiny_models import DISTILBERT, FAMILIES, TINYROBERTA

FILLER = "The weather stayed mild and nothing of note took place that day. "


@pytest.fixture(scope="module", params=[DISTILBERT, TINYROBERTA])
def real_reader(request):
    return reader_of(request.param)


def with_logits(reader, logits_for):
    """Put a function of the input ids in the model's place."""
    head = reader.load().head
    head._model = lambda input_ids, **_: SimpleNamespace(
        **dict(zip(("start_logits", "end_logits"), logits_for(input_ids), strict=True))
    )
    return reader.load().network.tokenizer


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_match_a_plain_reader_over_several_windows(tiny, family):
    examples = load_task("sample_span").examples[::9]
    expected = PlainReader(tiny("span", family), window=64, overlap=16).stock(examples, may_abstain=True)
    assert answers(read(reader_of(tiny("span", family), max_length=64, overlap=16), examples, True)) == expected


def test_real_answers_match_a_plain_reader(real_reader):
    examples = load_task("sample_span").examples[::10]
    expected = PlainReader(real_reader.info.source).length_sorted(examples)
    assert answers(read(real_reader, examples)) == expected


def test_the_answer_is_exact_wherever_it_stands(real_reader):
    openings = ["", "🎉🎉 ", "Cafe\u0301 news. ", "\ufeff", "\n\n\n", "Use [SEP] and </s> here. ", FILLER * 85]
    examples = [span_example(f"{opening}Maria lives in Amsterdam.", "Where does Maria live?") for opening in openings]
    assert answers(read(real_reader, examples)) == ["Amsterdam"] * len(openings)


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
@pytest.mark.parametrize("word", ["Amsterdam", unicodedata.normalize("NFD", "Bogotá"), "1,000"])
def test_offsets_under_each_kind_of_tokenizer(tiny, family, word):
    reader = reader_of(tiny("span", family))

    def after_in_before_stop(ids):
        before, after = (tokenizer(text, add_special_tokens=False).input_ids[-1] for text in ("lives in", "a."))
        return (ids == before).roll(1, 1).float(), (ids == after).roll(-1, 1).float()

    tokenizer = with_logits(reader, after_in_before_stop)
    assert answers(read(reader, [span_example(f"She lives in {word}.", "Where")])) == [word]


@pytest.mark.parametrize(("words", "truncated"), [(300, False), (900, True)])
def test_a_very_long_question_still_gets_an_answer(tiny, words, truncated):
    (prediction,) = read(reader_of(tiny("span")), [span_example(FILLER * 30, "why " * words)])
    assert prediction.answer and prediction.answer in FILLER * 30
    assert prediction.truncated is truncated


@pytest.mark.parametrize(
    ("may_abstain", "threshold", "lowest_null", "expected"),
    [(True, 0, 1.0, "Oslo"), (True, 0, 3.0, ""), (True, 5, 3.0, "Oslo"), (False, 0, 3.0, "Oslo")],
)
def test_the_null_score_is_the_minimum_over_windows(tiny, may_abstain, threshold, lowest_null, expected):
    reader = reader_of(tiny("span"), null_threshold=threshold)

    def logits(ids):
        assert len(ids) >= 2
        values = 2.0 * (ids == tokenizer.convert_tokens_to_ids("Oslo"))
        values[:, 0] = torch.where((ids == tokenizer.convert_tokens_to_ids("Paris")).any(1), lowest_null, 9.0)
        return values, values

    tokenizer = with_logits(reader, logits)
    reader.load().network.batcher.tokens = 4096
    assert answers(read(reader, [span_example(f"Paris. {FILLER * 55} Oslo.")], may_abstain)) == [expected]


@pytest.mark.parametrize(("near", "far", "lead"), [(0.3, 2.0, 0.3), (0.3, 0.8, 0.2), (2.0, 0.4, 0.1)])
def test_a_rival_elsewhere_counts_as_closer_than_one_that_overlaps(tiny, near, far, lead):
    reader = reader_of(tiny("span"), max_answer_tokens=2)

    def logits(ids):
        oslo, paris = (ids == tokenizer.convert_tokens_to_ids(word) for word in ("Oslo", "Paris"))
        starts = 20.0 * oslo + (20 - far) * paris
        return starts, 20.0 * oslo + 20.0 * paris + (20 - near) * oslo.roll(1, 1)

    tokenizer = with_logits(reader, logits)
    (prediction,) = read(reader, [span_example(f"Paris{FILLER[3:]}Oslo{FILLER[3:]}")])
    assert (prediction.answer, prediction.lead) == ("Oslo", pytest.approx(lead, abs=1e-4))


def test_batch_size_and_order_change_nothing(tiny):
    examples = [
        span_example(one.context[: 60 + 5 * index], one.question)
        for index, one in enumerate(load_task("sample_span").examples)
    ]
    one_by_one = read(reader_of(tiny("span"), batch_tokens=1), examples)
    together = read(reader_of(tiny("span"), batch_tokens=8000), examples[::-1])[::-1]
    assert answers(together) == answers(one_by_one)
    assert [one.confidence for one in together] == pytest.approx([one.confidence for one in one_by_one], abs=1e-4)


def test_a_window_past_the_models_limit_is_refused(tiny):
    with pytest.raises(InputError, match="at most 512 tokens"):
        reader_of(tiny("span", "roberta"), max_length=513).load()


def test_rivals_are_the_spans_with_no_token_of_the_best():
    torch.manual_seed(0)
    ids, longest = torch.tensor([[5, 6, 7, 8, 6, 9, 4]]), 3
    spans = torch.randn(1, 7, longest)
    spans[0, 1, 1] = 9  # The tokens 6 and 7.
    spans[0, 5, 2] = spans[0, 6, 1:] = -math.inf
    free = [spans[0, start, length] for start, length in ((0, 0), (3, 0), (5, 0), (5, 1), (6, 0))]
    assert _rivals(spans.flatten(1), ids, longest).item() == pytest.approx(torch.stack(free).logsumexp(0).item())


def test_probing_gives_the_answers_of_reading(tiny):
    reader = reader_of(tiny("span"), max_length=48, overlap=16)
    queries = [Query.of(one, True) for one in mrcbench.load_task("sample_span").examples]
    probed, read = (
        {key: one.answer for chunk in way for key, one in chunk.items()}
        for way in (reader.probe(queries), reader.read(queries, {}))
    )
    assert probed == read


def test_the_longest_answer_follows_the_golds(write):
    reason = "the old ferry had lost both of its engines in the storm, " * 4 + "and nobody would lend another"
    row = {"context": f"The line closed because {reason}.", "question": "Why did the line close?", "answer": reason}
    reader, task = reader_of(DISTILBERT), mrcbench.load_task(write("t.jsonl", [row]))
    assert (
        reader.for_task(task).info.settings["max_answer_tokens"]
        >= len(reader.load().network.tokenizer.tokenize(reason))
        > 30
    )
    assert reader.for_task(mrcbench.load_task("sample_span")).info.settings == {}
    assert reader_of(DISTILBERT, max_answer_tokens=30).for_task(task).info.settings == {"max_answer_tokens": 30}
