"""From the scores of a few candidate answers to a prediction."""

import math
from collections.abc import Sequence

from mrcbench.data.examples import Answer
from mrcbench.models.reader import Prediction

MARGIN_PER_MEAN_ERROR = 18
"""For the precision guard. It allows for a long tail of rounding errors, since one option is as far as another."""


def best_of(logits: Sequence[float], answers: Sequence[Answer], truncated: bool) -> Prediction:
    """The answer with the highest logit; the first of them on a tie."""
    if not math.isfinite(sum(logits)):
        return Prediction(answers[0], lead=math.nan)
    best, second, *_ = sorted(logits, reverse=True)
    confidence = 1 / sum(math.exp(logit - best) for logit in logits)
    return Prediction(answers[logits.index(best)], confidence, truncated, best - second)
