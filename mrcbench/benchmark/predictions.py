"""Predictions through the cache: each distinct input is read once, and an interrupted job resumes."""

from collections.abc import Iterable

from mrcbench.base.cache import Shelf, commit
from mrcbench.base.errors import InputError
from mrcbench.base.progress import note, progress
from mrcbench.models.reader import Calibration, Calibrations, Prediction, Query, Reader


class Predictor:
    def __init__(self, reader: Reader, request: str = "") -> None:
        """A volatile reader's answers belong to one `request`, and last until `forget`."""
        self.reader = reader
        self.info = reader.info
        self._stored = Shelf(f"predictions {self.info.key} {request * self.info.is_volatile}".rstrip(), Prediction)
        self._calibrations = Shelf(f"calibrations {self.info.key}", Calibration)

    def count_unanswered(self, queries: Iterable[Query]) -> int:
        keys = {query.key for query in queries}
        known, calibrations = self._stored.get(keys), self._calibrations.everything()
        return sum(not _is_settled(known.get(key), calibrations) for key in keys)

    def predict(self, queries: Iterable[Query], description: str) -> dict[str, Prediction]:
        """A prediction for each query's key."""
        distinct = {query.key: query for query in queries}
        known, calibrations = self._stored.get(distinct), self._calibrations.everything()
        if known and self.info.is_volatile:
            note(f"{description}: keeping {len(known):,} answers that {self.info.source} gave earlier in this run.")
        # A margin that widens on the way makes close calls of earlier answers, so look again after each pass.
        while pending := [query for key, query in distinct.items() if not _is_settled(known.get(key), calibrations)]:
            chunks = self.reader.read(pending, calibrations)
            with progress(description, len(pending)) as advance:
                for chunk in chunks:
                    commit(self._stored.entries(chunk), self._calibrations.entries(calibrations))
                    known |= chunk
                    advance(len(chunk))
            if any(query.key not in known for query in pending):
                raise InputError(f"{self.info.source} left queries without a prediction.")
        return known

    def forget(self) -> None:
        """Call when the work is safely done: the same name may be another model next time."""
        if self.info.is_volatile:
            self._stored.clear()


def predict(reader: Reader, queries: Iterable[Query], description: str) -> dict[str, Prediction]:
    predictor = Predictor(reader)
    predictions = predictor.predict(queries, description)
    predictor.forget()
    return predictions


def _is_settled(prediction: Prediction | None, calibrations: Calibrations) -> bool:
    if prediction is None or prediction.low_precision is None:
        return prediction is not None
    calibration = calibrations.get(prediction.low_precision)
    return calibration is not None and (prediction.lead or 0) > calibration.margin
