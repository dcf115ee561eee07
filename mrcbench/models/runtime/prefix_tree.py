"""Token sequences with their common beginnings stored, and so computed, once."""

from collections.abc import Sequence
from itertools import pairwise
from operator import indexOf, ne

import numpy as np
import torch

Tokens = tuple[int, ...]


def common_length(first: Tokens, second: Tokens) -> int:
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return indexOf(map(ne, first, second), True)


def common_lengths(ordered: Sequence[Tokens]) -> list[int]:
    """What each sequence shares with the one before it."""
    return [0, *(common_length(*pair) for pair in pairwise(ordered))]


class PrefixTree:
    """Sorted sequences laid out in one row, depth first. `paths` says where each one's tokens went."""

    def __init__(self, ordered: Sequence[Tokens], shared: Sequence[int]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.paths: list[list[int]] = []
        path: list[int] = []
        for sequence, common in zip(ordered, [0, *shared[1:]], strict=True):
            path = path[:common] + list(range(len(self.tokens), len(self.tokens) + len(sequence) - common))
            self.tokens += sequence[common:]
            self.positions += range(common, len(sequence))
            self.paths.append(path)

    def visible(self, device: torch.device) -> torch.Tensor | None:
        """For each token, the tokens that it follows, and itself. None if that is simply all before it."""
        count = len(self.tokens)
        if self.positions[-1] == count - 1:
            return None
        last_descendant = np.empty(count, dtype=np.int64)
        for path in self.paths:
            last_descendant[path] = path[-1]
        index = torch.arange(count, device=device)
        return (index <= index[:, None]) & (index[:, None] <= torch.from_numpy(last_descendant).to(device))
