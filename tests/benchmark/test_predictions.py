import pytest

from mrcbench.benchmark import predictions
from mrcbench.benchmark.predictions import Attempt, Predictor
from mrcbench.data.examples import Form
from mrcbench.models.reader import Prediction, Query, Reader, ReaderInfo

QUERIES = [Query(Form.SPAN, "The ferry leaves at noon.", f"When does ferry {number} leave?") for number in range(10)]


class Interrupted(Reader):
    """It notes how many queries the cache lacks after each answer, and breaks off before the last."""

    info = ReaderInfo("interrupted", "weights")

    def read(self, queries, calibrations):
        self.lacking = []
        for query in queries[:-1]:
            yield {query.key: Prediction("noon")}
            self.lacking.append(len(Predictor(self, Attempt.new()).unanswered(queries)))
        raise KeyboardInterrupt


@pytest.mark.parametrize(("seconds", "lacking"), [(3600, [9, 8, 7, 7, 7, 7, 7, 7, 7]), (0, list(range(9, 0, -1)))])
def test_quick_chunks_are_stored_together_and_an_interruption_loses_none(monkeypatch, seconds, lacking):
    monkeypatch.setattr(predictions, "_STORED_AT_ONCE", 3)
    monkeypatch.setattr(predictions, "_SECONDS_BETWEEN_STORES", seconds)
    predictor = Predictor(reader := Interrupted(), Attempt.new())
    with pytest.raises(KeyboardInterrupt):
        predictor.predict(QUERIES, "reading")
    assert reader.lacking == lacking
    assert predictor.unanswered(QUERIES) == QUERIES[-1:]
