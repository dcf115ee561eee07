"""The answers of fp32 at nearly the speed of 16 bits.

Low precision does the bulk. A question whose answer leads by less than a margin is redone in fp32, as is a
random 1%. The margin comes from the model's own rounding error, and stays well above every error that shows.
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

CALIBRATION_QUESTIONS = 40
"""At least so many are computed in both types. They are the closest calls, most of which are redone anyway."""
_SAMPLE_PER_CALIBRATION_QUESTION = 8
WIDENING = 1.25
AUDITED_ONE_IN = 100
_LEADS_VERSION = 2
"""A margin holds only for leads that were measured as its own were, so each version has its own calibration."""
_WORTHWHILE_COST = 0.9
_CHUNK_CHARACTERS = {"cpu": 400_000, "mps": 500_000}
_GPU_CHUNK_CHARACTERS = 3_000_000
"""Small enough that little is lost to a kill, and large enough that few batches are ragged."""
_CHUNK_PARAMETERS = 100_000_000
"""A larger model gets smaller chunks in proportion, down to the size below."""
_FEWEST_CHUNK_CHARACTERS = {"cpu": 32_000, "mps": 100_000}
_FEWEST_GPU_CHUNK_CHARACTERS = 500_000
"""Enough to fill a few batches, and for a passage with all its questions and attacked copies."""

Job = tuple[list[Query], Calibration | None]
ChunkStages = distributed.Stages[Job, tuple[list[Prediction], Calibration | None]]


class Head(Protocol):
    workload: Workload

    @property
    def margin_per_mean_error(self) -> int | None:
        """How far the tail of its rounding errors reaches. None if it allows no low precision."""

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
        self.low_precision_failure: str | None = None

    def read(
        self, queries: Sequence[Query], calibrations: Calibrations | None, load: Callable[[], ChunkStages] | None = None
    ) -> Iterator[dict[str, Prediction]]:
        """The predictions by key, a chunk at a time, and all in fp32 if there is nowhere to keep a calibration.

        `load` gives what `stages` gives, in any process.
        """
        low, calibrations = (None, {}) if calibrations is None else (self._calibration_name, calibrations)
        is_long_job = len(queries) >= 3 * CALIBRATION_QUESTIONS
        chunks = self._chunks(queries)
        if low and low not in calibrations and is_long_job and self._pays(close_share=0):
            sample: list[Query] = []
            while chunks and len(sample) < _SAMPLE_PER_CALIBRATION_QUESTION * CALIBRATION_QUESTIONS:
                sample += chunks.pop(0)
            predictions, calibration = self._calibrate(sample, self.head.encode(sample))
            if calibration:
                calibrations[low] = calibration
            yield _by_key(sample, predictions)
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

    @property
    def _calibration_name(self) -> str | None:
        """None if low precision is ruled out."""
        low = self.network.low_precision
        return f"{low}/v{_LEADS_VERSION}" if low and self.head.margin_per_mean_error else None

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
        return not self.low_precision_failure and self.network.low_precision_cost + close_share < _WORTHWHILE_COST

    def _rough(self, encoded: Sequence[Any]) -> list[Prediction] | None:
        """None if the architecture cannot run in 16 bits, which may show only on some inputs."""
        try:
            with explaining_out_of_memory("Out of memory. Free the device, or use --device-map auto or --device cpu."):
                return self.head.decide(encoded, low=True)
        except IncompleteError:  # A lack of memory says nothing about the architecture.
            raise
        except (RuntimeError, TypeError, ValueError) as error:  # An error that has another cause comes again in fp32.
            self._give_up_low_precision(f"16 bits failed with {first_line(error)}")
            return None

    def _give_up_low_precision(self, cause: str) -> None:
        """For this process only, since the cause may lie in these questions or in a library's version."""
        self.low_precision_failure = cause
        note(f"{self.network.source} runs more slowly, in fp32 alone: {cause}")

    def _exact(self, encoded: Sequence[Any]) -> list[Prediction]:
        return self._finite(self.head.decide(encoded, low=False))

    def _finite(self, predictions: list[Prediction]) -> list[Prediction]:
        if any(math.isnan(prediction.lead or 0) for prediction in predictions):
            raise self.network.broken()
        return predictions

    def _calibrate(
        self, sample: Sequence[Query], encoded: Sequence[Any]
    ) -> tuple[list[Prediction], Calibration | None]:
        """Redo the closest calls, until the margin that their errors give leaves no further one."""
        if (rough := self._rough(encoded)) is None:
            return self._exact(encoded), None
        exact: dict[int, Prediction] = {}
        # Inputs that the model cannot tell apart tie in any precision, so a tie says nothing of the error.
        leads = {index: one.lead for index, one in enumerate(rough) if one.lead and math.isfinite(one.lead)}
        if len(leads) < CALIBRATION_QUESTIONS:
            self._give_up_low_precision("its scores overflow or tie in 16 bits.")
            return self._exact(encoded), None
        doubtful = _doubtful(sample, rough, sorted(leads.values())[CALIBRATION_QUESTIONS - 1])
        while doubtful:
            exact |= self._redone(encoded, doubtful)
            errors = [_error(rough[index], one) for index, one in exact.items() if index in leads]
            margin = max((self.head.margin_per_mean_error or 0) * fmean(errors), WIDENING * max(errors))
            doubtful = [index for index in _doubtful(sample, rough, margin) if index not in exact]
        return self._merged(rough, exact), Calibration(margin, fmean(_is_close(one, margin) for one in rough))

    def _guarded(
        self, chunk: Sequence[Query], encoded: Sequence[Any], calibration: Calibration
    ) -> tuple[list[Prediction], Calibration]:
        if (rough := self._rough(encoded)) is None:
            return self._exact(encoded), calibration
        exact = self._redone(encoded, _doubtful(chunk, rough, calibration.margin))
        for index, one in exact.items():
            if (wider := WIDENING * _error(rough[index], one)) > calibration.margin:
                # The caller asks again for every stored answer that the wider margin makes a close call.
                growth = wider / max(calibration.margin, 1e-9)
                calibration = Calibration(wider, min(1.0, calibration.close_share * growth))
        return self._merged(rough, exact), calibration

    def _redone(self, encoded: Sequence[Any], indices: list[int]) -> dict[int, Prediction]:
        return dict(zip(indices, self._exact([encoded[index] for index in indices]), strict=True))

    def _merged(self, rough: list[Prediction], exact: dict[int, Prediction]) -> list[Prediction]:
        self.tally.rough += len(rough)
        self.tally.redone += len(exact)
        low = self._calibration_name
        return [exact.get(index) or replace(one, low_precision=low) for index, one in enumerate(rough)]


def _doubtful(queries: Sequence[Query], rough: Sequence[Prediction], margin: float) -> list[int]:
    return [
        index
        for index, query in enumerate(queries)
        if _is_close(rough[index], margin) or int(query.key, 16) % AUDITED_ONE_IN == 0
    ]


def _by_key(queries: Sequence[Query], predictions: Sequence[Prediction]) -> dict[str, Prediction]:
    return {query.key: prediction for query, prediction in zip(queries, predictions, strict=True)}


def _is_close(prediction: Prediction, margin: float) -> bool:
    return not (prediction.lead or 0) > margin  # NaN is close too.


def _error(rough: Prediction, exact: Prediction) -> float:
    """How far low precision was off in its answer's lead. Only an error above the lead changes an answer."""
    true_lead = (exact.lead or 0) * (1 if exact.answer == rough.answer else -1)
    return abs((rough.lead or 0) - true_lead)
