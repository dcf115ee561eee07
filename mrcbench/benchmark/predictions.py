"""Predictions through the cache: each distinct input is read once, and an interrupted job resumes."""

from collections.abc import Iterable

from mrcbench.base.cache import Shelf, commit
from mrcbench.base.progress import progress
from mrcbench.models.reader import Calibration, Calibrations, Prediction, Query, Reader


def predict(reader: Reader, queries: Iterable[Query], description: str) -> dict[str, Prediction]:
    """A prediction for each query's key."""
    distinct = {query.key: query for query in queries}
    stored = Shelf(f"predictions {reader.info.key}", Prediction)
    stored_calibrations = Shelf(f"calibrations {reader.info.key}", Calibration)
    known = stored.get(distinct)
    calibrations = stored_calibrations.everything()
    # A margin that widens on the way makes close calls of earlier answers, so look again after each pass.
    while pending := [query for key, query in distinct.items() if not _is_settled(known.get(key), calibrations)]:
        chunks = reader.read(pending, calibrations)
        with progress(description, len(pending)) as advance:
            for chunk in chunks:
                commit(stored.entries(chunk), stored_calibrations.entries(calibrations))
                known |= chunk
                advance(len(chunk))
    return known


def _is_settled(prediction: Prediction | None, calibrations: Calibrations) -> bool:
    if prediction is None or prediction.low_precision is None:
        return prediction is not None
    calibration = calibrations.get(prediction.low_precision)
    return calibration is not None and (prediction.lead or 0) > calibration.margin
