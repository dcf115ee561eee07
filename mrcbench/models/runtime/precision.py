"""The answers of fp32 at nearly the speed of 16 bits.

Low precision does the bulk. A question whose answer leads by less than a margin is redone in fp32, as is a
random 1%. The margin comes from the model's own rounding error, and widens whenever a larger error shows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Protocol

from msgspec.structs import replace

from mrcbench.base import distributed
from mrcbench.base.errors import IncompleteError, first_line
from mrcbench.base.progress import note
from mrcbench.models.reader import Calibration, Calibrations, Prediction, Query
from mrcbench.models.runtime.batching import Workload, chunks_of, prefetched
from mrcbench.models.runtime.devices import explaining_out_of_memory
from mrcbench.models.runtime.network import Network

CALIBRATION_QUESTIONS = 64
MARGIN_PER_MEAN_ERROR = 18
"""Rounding errors have a long tail: about one in a thousand is this many times the mean."""
WIDENING = 1.25
AUDITED_ONE_IN = 100
_WORTHWHILE_COST = 0.9
_FP32_ONLY = Calibration(margin=0.0, close_share=1.0)
_CHUNK_CHARACTERS = {"cpu": 200_000, "mps": 500_000}
_GPU_CHUNK_CHARACTERS = 3_000_000
"""Chunks take seconds: little is lost to a kill, and few batches are ragged."""
_CHUNK_PARAMETERS = 200_000_000
"""A larger model gets smaller chunks in proportion, down to the size below."""
_FEWEST_CHUNK_CHARACTERS = {"cpu": 32_000, "mps": 100_000}
_FEWEST_GPU_CHUNK_CHARACTERS = 500_000
"""Enough to fill a few batches, and for a passage with all its questions and attacked copies."""

Job = tuple[list[Query], Calibration | None]
ChunkStages = distributed.Stages[Job, tuple[list[Prediction], Calibration | None]]


class Head(Protocol):
    allows_low_precision: bool
    workload: Workload

    def encode(self, queries: Sequence[Query]) -> Sequence[Any]: ...

    def decide(self, encoded: Sequence[Any], low: bool) -> list[Prediction]: ...


@dataclass
class Tally:
    """How many questions were computed in low precision, and how many of those again in fp32."""

    rough: int = 0
    redone: int = 0


class GuardedReading:
    def __init__(self, network: Network, head: Head) -> None:
        self.network = network
        self.head = head
        self.tally = Tally()
        self._low_precision_fails = False

    def read(
        self, queries: Sequence[Query], calibrations: Calibrations, load: Callable[[], ChunkStages] | None = None
    ) -> Iterator[dict[str, Prediction]]:
        """The predictions by key, a chunk at a time. `load` gives what `stages` gives, in any process."""
        low = self.network.low_precision if self.head.allows_low_precision else None
        is_long_job = len(queries) >= 3 * CALIBRATION_QUESTIONS
        if low and low not in calibrations and is_long_job and self._pays(close_share=0):
            shuffled = sorted(queries, key=lambda query: query.key)
            sample, queries = shuffled[:CALIBRATION_QUESTIONS], shuffled[CALIBRATION_QUESTIONS:]
            exact, calibrations[low] = self._calibrate(self.head.encode(sample))
            yield _by_key(sample, exact)
        chunks = self._chunks(queries)
        key = low or ""
        if load and distributed.size() > 1:
            results = distributed.spread_prefetched(load, [(chunk, calibrations.get(key)) for chunk in chunks])
        else:
            results = (self.decide(*pair, calibrations.get(key)) for pair in prefetched(self.head.encode, chunks))
        for chunk, (predictions, calibration) in zip(chunks, results, strict=True):
            if calibration and calibration.margin > calibrations[key].margin:
                calibrations[key] = calibration
            yield _by_key(chunk, predictions)

    def stages(self) -> ChunkStages:
        return lambda job: self.head.encode(job[0]), lambda job, encoded: self.decide(job[0], encoded, job[1])

    def probe(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        for chunk, encoded in prefetched(self.head.encode, self._chunks(queries)):
            rivalry = getattr(self.head, "against_rivals", None)
            yield _by_key(chunk, self._finite(rivalry(encoded)) if rivalry else self._exact(encoded))

    def _chunks(self, queries: Sequence[Query]) -> list[list[Query]]:
        device = self.network.device.type
        most = _CHUNK_CHARACTERS.get(device, _GPU_CHUNK_CHARACTERS)
        fewest = min(most, _FEWEST_CHUNK_CHARACTERS.get(device, _FEWEST_GPU_CHUNK_CHARACTERS))
        size = max(fewest, most // max(1, self.network.parameters // _CHUNK_PARAMETERS))
        return chunks_of(queries, size, self.head.workload)

    def decide(
        self, chunk: Sequence[Query], encoded: Sequence[Any], calibration: Calibration | None
    ) -> tuple[list[Prediction], Calibration | None]:
        """The predictions, and the calibration as they leave it."""
        if calibration and self._pays(calibration.close_share):
            return self._guarded(chunk, encoded, calibration)
        return self._exact(encoded), calibration

    def _pays(self, close_share: float) -> bool:
        return not self._low_precision_fails and self.network.low_precision_cost + close_share < _WORTHWHILE_COST

    def _rough(self, encoded: Sequence[Any]) -> list[Prediction] | None:
        """None if the architecture cannot run in 16 bits, which may show only on some inputs."""
        try:
            with explaining_out_of_memory("Out of memory. Free the device, or use --device-map auto or --device cpu."):
                return self.head.decide(encoded, low=True)
        except IncompleteError:  # A lack of memory says nothing about the architecture.
            raise
        except (RuntimeError, TypeError, ValueError) as error:  # An error that has another cause comes again in fp32.
            self._low_precision_fails = True
            note(f"{self.network.source} runs more slowly, in fp32 alone: 16 bits failed with {first_line(error)}")
            return None

    def _exact(self, encoded: Sequence[Any]) -> list[Prediction]:
        return self._finite(self.head.decide(encoded, low=False))

    def _finite(self, predictions: list[Prediction]) -> list[Prediction]:
        if any(math.isnan(prediction.lead or 0) for prediction in predictions):
            raise self.network.broken()
        return predictions

    def _calibrate(self, encoded: Sequence[Any]) -> tuple[list[Prediction], Calibration]:
        rough, exact = self._rough(encoded), self._exact(encoded)
        if rough is None:
            return exact, _FP32_ONLY
        self.tally.rough += len(rough)
        self.tally.redone += len(rough)
        errors = [abs(error) for error in map(_overstatement, rough, exact) if math.isfinite(error)]
        if len(errors) < len(rough):  # The type overflows on this model.
            note(f"{self.network.source} runs more slowly, in fp32 alone: its numbers overflow in 16 bits.")
            return exact, _FP32_ONLY
        margin = max(MARGIN_PER_MEAN_ERROR * fmean(errors), WIDENING * max(errors))
        return exact, Calibration(margin, fmean(_is_close(prediction, margin) for prediction in rough))

    def _guarded(
        self, chunk: Sequence[Query], encoded: Sequence[Any], calibration: Calibration
    ) -> tuple[list[Prediction], Calibration]:
        if (rough := self._rough(encoded)) is None:
            return self._exact(encoded), calibration
        predictions = [replace(prediction, low_precision=self.network.low_precision) for prediction in rough]
        doubtful = [
            index
            for index, query in enumerate(chunk)
            if _is_close(rough[index], calibration.margin) or int(query.key, 16) % AUDITED_ONE_IN == 0
        ]
        for index, exact in zip(doubtful, self._exact([encoded[index] for index in doubtful]), strict=True):
            predictions[index] = exact
            if (error := _overstatement(rough[index], exact)) > calibration.margin:
                # The caller asks again for every stored answer that the wider margin makes a close call.
                growth = WIDENING * error / max(calibration.margin, 1e-9)
                calibration = Calibration(WIDENING * error, min(1.0, calibration.close_share * growth))
        self.tally.rough += len(chunk)
        self.tally.redone += len(doubtful)
        return predictions, calibration


def _by_key(queries: Sequence[Query], predictions: Sequence[Prediction]) -> dict[str, Prediction]:
    return {query.key: prediction for query, prediction in zip(queries, predictions, strict=True)}


def _is_close(prediction: Prediction, margin: float) -> bool:
    return not (prediction.lead or 0) > margin  # NaN is close too.


def _overstatement(rough: Prediction, exact: Prediction) -> float:
    """By how much low precision overstated its answer's lead. Only an error above the lead changes an answer."""
    true_lead = (exact.lead or 0) * (1 if exact.answer == rough.answer else -1)
    return (rough.lead or 0) - true_lead
