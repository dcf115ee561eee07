import math
from random import Random
from types import SimpleNamespace

import pytest
import torch

import mrcbench
from mrcbench.base.cache import CacheTable
from mrcbench.benchmark.predictions import predict
from mrcbench.data.examples import Form
from mrcbench.models.reader import Calibration, Prediction, Query, Reader, ReaderInfo
from mrcbench.models.readers.best_answer import best_of
from mrcbench.models.readers.controls import WithoutPassage
from mrcbench.models.runtime import network, precision
from mrcbench.models.runtime.batching import Workload
from mrcbench.models.runtime.precision import GuardedReading
from tests.helpers import answers, read, read_cached, reader_of

QUERIES = [Query(Form.YES_NO, f"passage {number}", "q") for number in range(6000)]


class NoisyReader(Reader):
    """Each query has a true logit, to which low precision adds `noise`."""

    info = ReaderInfo("noisy", "0")
    margin_per_mean_error = 10
    workload = Workload()

    def __init__(self, noise, cost=0.4):
        self.noise = noise
        network = SimpleNamespace(
            source="noisy", low_precision="rough", low_precision_cost=cost, device=torch.device("cpu"), parameters=1
        )
        self.reading = GuardedReading(network, self)

    def encode(self, queries):
        return queries

    def decide(self, queries, low):
        return [
            best_of([0, truth(query) + (self.noise(query) if low else 0)], [False, True], False) for query in queries
        ]

    def read(self, queries, calibrations):
        return self.reading.read(queries, calibrations)


def truth(query):
    return Random(query.key).gauss(0, 3)


def small_noise(query):
    return Random(query.context).gauss(0, 0.02)


def wrong_answers(reader):
    predictions = predict(reader, QUERIES, "test")
    return sum(predictions[query.key].answer != (truth(query) > 0) for query in QUERIES)


def test_close_calls_are_redone_and_little_else():
    assert sum((truth(query) > 0) != (truth(query) + small_noise(query) > 0) for query in QUERIES) > 5
    reader = NoisyReader(small_noise)
    assert wrong_answers(reader) == 0
    assert reader.reading.tally.rough == len(QUERIES)
    assert reader.reading.tally.redone < 0.12 * len(QUERIES)


def test_a_miss_widens_the_margin_for_earlier_answers_too(monkeypatch):
    monkeypatch.setitem(precision._CHUNK_CHARACTERS, "cpu", 2000)
    # Large errors that calibration cannot see, and that only the random 1% can reveal.
    chunks = NoisyReader(small_noise).reading._chunks(QUERIES)
    calibrating = {query.key for chunk in chunks[:4] for query in chunk}

    def noise(query):
        is_hit = query.key not in calibrating and 0.5 < abs(truth(query)) < 1
        return -math.copysign(3, truth(query)) if is_hit else small_noise(query)

    assert wrong_answers(NoisyReader(noise)) == 0


def test_calibration_redoes_the_closest_calls_and_no_sample_of_its_own():
    reader = NoisyReader(lambda query: small_noise(query) / 100)
    predictions = predict(reader, QUERIES[:400], "test")
    closest = sorted(QUERIES[:400], key=lambda query: abs(truth(query)))[: precision.CALIBRATION_QUESTIONS - 2]
    assert not any(predictions[query.key].low_precision for query in closest)
    assert reader.reading.tally.redone < precision.CALIBRATION_QUESTIONS + 12


def test_ties_do_not_pass_for_a_small_error():
    """Options that a tokenizer cannot tell apart tie in any precision."""

    class Tying(NoisyReader):
        def decide(self, queries, low):
            tie, found = best_of([0, 0], [False, True], False), super().decide(queries, low)
            return [tie if truth(query) < -1 else one for query, one in zip(queries, found, strict=True)]

    # None of them is audited, as happens by chance in a small sample.
    queries = [query for query in QUERIES if int(query.key, 16) % precision.AUDITED_ONE_IN]
    predictions = predict(Tying(small_noise), queries, "test")
    assert [predictions[query.key].answer for query in queries] == [truth(query) > 0 for query in queries]


def test_a_margin_for_leads_that_were_measured_otherwise_is_left_to_its_own_answers():
    reader, earlier = NoisyReader(small_noise), Prediction(True, lead=9.0, low_precision="rough")
    calibrations = CacheTable(f"calibrations {reader.info.key}", Calibration)
    calibrations.put({"rough": Calibration(2.0, 0.2)})
    CacheTable(f"predictions {reader.info.key}", Prediction).put({QUERIES[0].key: earlier})
    assert predict(reader, QUERIES, "test")[QUERIES[0].key] == earlier
    assert reader.reading.tally.redone < 0.12 * len(QUERIES)
    assert calibrations.everything()["rough"].margin == 2


def test_an_understated_lead_widens_the_margin_too():
    reading = NoisyReader(lambda query: math.copysign(0.09, truth(query))).reading
    some = [query for query in QUERIES if abs(truth(query)) > 0.1]
    _, calibration = reading.decide(some, some, Calibration(margin=0.1, close_share=0.05))
    assert calibration.margin == pytest.approx(0.09 * precision.WIDENING)


@pytest.mark.parametrize("fault", [lambda query: math.nan, lambda query: int("no number")])
def test_a_failure_of_low_precision_does_not_outlast_its_process(fault):
    predict(failing := NoisyReader(fault), QUERIES[:400], "test")
    predict(healthy := NoisyReader(small_noise), QUERIES[400:800], "test")
    assert (failing.reading.tally.rough, healthy.reading.tally.rough) == (0, 400)


def test_an_overflow_is_redone():
    assert wrong_answers(NoisyReader(lambda query: math.nan if query.key.startswith("f") else small_noise(query))) == 0


@pytest.mark.parametrize(
    ("noise", "cost", "most"),
    [(small_noise, 0.95, 0), (lambda query: 50 * small_noise(query), 0.4, 500), (lambda query: math.nan, 0.4, 0)],
)
def test_low_precision_is_dropped_where_it_gains_nothing(monkeypatch, noise, cost, most):
    monkeypatch.setitem(precision._CHUNK_CHARACTERS, "cpu", 2000)
    reader = NoisyReader(noise, cost)
    assert wrong_answers(reader) == 0
    assert reader.reading.tally.rough <= most


def test_an_interrupted_job_ends_with_the_same_predictions(monkeypatch, tmp_path):
    monkeypatch.setitem(precision._CHUNK_CHARACTERS, "cpu", 9000)
    whole = predict(NoisyReader(small_noise), QUERIES, "test")
    monkeypatch.setenv("MRCBENCH_HOME", str(tmp_path / "other"))
    calls = iter(range(3000))
    with pytest.raises(ZeroDivisionError):
        predict(NoisyReader(lambda query: small_noise(query) / (next(calls, None) is not None)), QUERIES, "test")
    resumed = NoisyReader(small_noise)
    assert predict(resumed, QUERIES, "test") == whole
    assert resumed.reading.tally.rough < 4000


@pytest.fixture
def with_bfloat16(monkeypatch):
    """torch imitates it on a CPU that has none."""
    monkeypatch.setattr(network, "low_precision_type", lambda _: torch.bfloat16)


@pytest.mark.usefixtures("with_bfloat16")
@pytest.mark.parametrize("family", ["bert", "deberta-v2", "longformer", "modernbert"])
def test_bfloat16_gives_the_answers_of_fp32(tiny, family):
    attacked = mrcbench.generate_attacks(tasks="sample_span", attacks="charswap").sets[0]
    examples = [example for variant in attacked.variants for example in variant]
    reader = reader_of(tiny("span", family))
    reader.load().network.low_precision_cost = -1  # Use it, though so small a model gains nothing.
    guarded = read_cached(reader, examples, True)
    assert any(prediction.low_precision for prediction in guarded)
    assert answers(guarded) == answers(read(reader_of(tiny("span", family), dtype="float32"), examples, True))


@pytest.mark.usefixtures("with_bfloat16")
@pytest.mark.parametrize("is_blind", [False, True])
def test_a_search_sees_a_language_model_in_fp32(tiny, is_blind):
    reader = reader_of(tiny("causal", "llama")).for_task(mrcbench.load_task("sample_yes_no"))
    reader.local.load().network.low_precision_cost = -1
    reader = WithoutPassage(reader) if is_blind else reader
    queries = [Query(Form.YES_NO, "The doors are green.", f"Is door {number} green?") for number in range(150)]
    found = {key: one for chunk in reader.probe(queries) for key, one in chunk.items()}
    assert len(found) == len(queries) and not any(one.low_precision for one in found.values())
