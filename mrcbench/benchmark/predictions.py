"""Predictions through the cache: each distinct input is read once, and an interrupted job resumes."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mrcbench.base.cache import CacheEntry, CacheTable, commit
from mrcbench.base.errors import InputError
from mrcbench.base.hashing import digest
from mrcbench.base.progress import progress
from mrcbench.models.reader import Calibration, Calibrations, Prediction, Query, Reader

_STORED_AT_ONCE = 2_000
_SECONDS_BETWEEN_STORES = 2.0
"""Past the first answers, chunks that come faster are stored together: a store rewrites much of a large table."""


class Attempt(NamedTuple):
    """One command's try at a run. A volatile reader's answers belong to it, since the next may meet another model."""

    id: str
    replaces: str | None = None
    is_resumable: bool = False

    @classmethod
    def new(cls) -> "Attempt":
        return cls(secrets.token_hex(12))


class Receipt(NamedTuple):
    """Which predictions a reader gave, so that what was made from them can be checked against the cache."""

    reader: str
    queries: list[str]
    checksum: str


class Predictor:
    def __init__(self, reader: Reader, attempt: Attempt) -> None:
        self.reader = reader
        self.info = reader.info
        self.resumed = 0
        """How many of a volatile reader's answers came from an earlier command."""
        self._attempt = attempt
        self._latest: dict[str, Prediction] = {}
        self._stored = self._table(attempt.id)
        self._calibrations = CacheTable(f"calibrations {self.info.key}", Calibration)

    def _table(self, attempt: str) -> CacheTable[Prediction]:
        return CacheTable(f"predictions {self.info.key} {attempt * self.info.is_volatile}".rstrip(), Prediction)

    def unanswered(self, queries: Iterable[Query]) -> list[Query]:
        distinct = {query.key: query for query in queries}
        known, calibrations = self._stored.get(distinct), self._calibrations.everything()
        return [query for key, query in distinct.items() if not _is_settled(known.get(key), calibrations)]

    def predict(self, queries: Iterable[Query], description: str) -> dict[str, Prediction]:
        """A prediction for each query's key."""
        distinct = {query.key: query for query in queries}
        known, calibrations = self._stored.get(distinct), self._calibrations.everything()
        if self.info.is_volatile:
            self.resumed = len(known)
            if self._attempt.replaces:
                self._table(self._attempt.replaces).clear()
        # A margin that widens on the way makes close calls of earlier answers, so look again after each pass.
        while pending := [query for key, query in distinct.items() if not _is_settled(known.get(key), calibrations)]:
            chunks = self.reader.read(pending, calibrations)
            with progress(description, len(pending)) as advance, self._storing(calibrations) as store:
                for chunk in chunks:
                    store(chunk)
                    known |= chunk
                    advance(len(chunk))
            if any(query.key not in known for query in pending):
                raise InputError(f"{self.info.source} left queries without a prediction.")
        self._latest = known
        return self.reader.reinterpreted(distinct, known)

    @contextmanager
    def _storing(self, calibrations: Calibrations) -> Iterator[Callable[[dict[str, Prediction]], None]]:
        """Yield a function that stores a chunk. What it holds back is stored at the end, however that comes."""
        waiting: list[CacheEntry] = []
        count, due = 0, 0.0

        def flush() -> None:
            commit(waiting, self._calibrations.entries(calibrations))
            waiting.clear()

        def store(chunk: dict[str, Prediction]) -> None:
            nonlocal count, due
            waiting.extend(self._stored.entries(chunk))
            count += len(chunk)
            if count <= _STORED_AT_ONCE or time.monotonic() >= due:
                flush()
                due = time.monotonic() + _SECONDS_BETWEEN_STORES

        try:
            yield store
        finally:
            if waiting:
                flush()

    def receipt(self) -> Receipt:
        """For what `predict` last gave."""
        return Receipt(digest(self.info), list(self._latest), digest(list(self._latest.values())))

    def still_holds(self, receipt: Receipt) -> bool:
        """Whether `predict` would give the very same for those queries, and ask nothing."""
        known, calibrations = self._stored.get(receipt.queries), self._calibrations.everything()
        predictions = list(map(known.get, receipt.queries))
        is_same = (receipt.reader, receipt.checksum) == (digest(self.info), digest(predictions))
        return is_same and all(_is_settled(one, calibrations) for one in predictions)

    def forget(self) -> None:
        """Drop a volatile reader's answers, where no later command could resume them."""
        if self.info.is_volatile:
            self._stored.clear()


def predict(reader: Reader, queries: Iterable[Query], description: str) -> dict[str, Prediction]:
    predictor = Predictor(reader, Attempt.new())
    predictions = predictor.predict(queries, description)
    predictor.forget()
    return predictions


def _is_settled(prediction: Prediction | None, calibrations: Calibrations) -> bool:
    if prediction is None or prediction.low_precision is None:
        return prediction is not None
    calibration = calibrations.get(prediction.low_precision)
    return calibration is not None and (prediction.lead or 0) > calibration.margin
