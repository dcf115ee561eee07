"""Rows of different lengths as one batch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]


def padded(rows: Sequence[Sequence[int] | Ids], padding: int = 0, on_left: bool = False) -> Ids:
    """The ids, and then the mask that hides their padding. NumPy takes Python's integers faster than torch does."""
    lengths = np.array([len(row) for row in rows])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    if on_left:
        is_token = is_token[:, ::-1]
    batch = np.full((2, *is_token.shape), padding, dtype=np.int64)
    batch[0][is_token], batch[1] = np.concatenate(rows), is_token
    return batch
