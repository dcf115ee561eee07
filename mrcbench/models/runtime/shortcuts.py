"""Which shortcuts a causal model allows, such as custom masks and padding, and notes on those that it does not."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import torch

from mrcbench.base.errors import first_line
from mrcbench.base.progress import note
from mrcbench.models.runtime.devices import is_out_of_memory
from mrcbench.models.runtime.network import Network

_NO_LIMIT = 10**9
_FP32_TOLERANCE, _TOLERANCE_IN_16_BITS = 1e-3, 0.5
"""For the mean error in the log-probabilities of the whole vocabulary, after any one token.

In bfloat16, rounding alone comes to about 0.2, and positions that are ignored to 0.9 or more.
"""
_ATTEMPTS = 2

Trial = Callable[[], tuple[torch.Tensor, torch.Tensor]]
"""Gives rows of logits by a shortcut, and the same in the plain way."""


class UnfitError(Exception):
    """Raised by a trial that finds by itself what rules its shortcut out."""


class Shortcuts:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._obstacles: dict[Hashable, str | None] = {}
        self._note_once = cache(note)
        config = network.config.get_text_config()
        self.sliding_window: int | None = getattr(config, "sliding_window", None)
        self.other_window = least(getattr(config, "window_size", None), getattr(config, "attention_chunk_size", None))
        self.steady_length = least(network.max_length, *_lengths_that_rescale(config))
        """Up to this many tokens, the length of a row makes no difference to how its tokens are computed."""

    def allows(self, shortcut: str, trial: Trial) -> bool:
        if cause := self.obstacle(shortcut, trial):
            self.forgo(shortcut, cause)
        return not cause

    def obstacle(self, shortcut: Hashable, trial: Trial) -> str | None:
        """Why the shortcut does not give the plain way's result on this model, which is tried rather than assumed."""
        for _ in range(_ATTEMPTS):
            if shortcut not in self._obstacles:
                self._try(shortcut, trial)
        return self._obstacles.get(shortcut, "memory ran out in a trial, which will be repeated")

    def forgo(self, shortcut: str, cause: str) -> None:
        self._note_once(f"{self._network.source} runs more slowly, without {shortcut}: {cause.rstrip('.')}.")

    def _try(self, shortcut: Hashable, trial: Trial) -> None:
        try:
            with self._network.inference():
                found, expected = (logits.log_softmax(-1) for logits in trial())
                worst = float(torch.where(found == expected, 0, found - expected).abs().mean(-1).max())
        except UnfitError as error:
            self._obstacles[shortcut] = str(error)
        except Exception as error:  # A model refuses what it does not expect with any kind of error.
            if not is_out_of_memory(error):  # That says nothing about the shortcut.
                self._obstacles[shortcut] = f"a trial failed with {type(error).__name__}: {first_line(error)}"
        else:
            tolerance = _FP32_TOLERANCE if self._network.model.dtype == torch.float32 else _TOLERANCE_IN_16_BITS
            self._obstacles[shortcut] = None if worst < tolerance else "a trial gave other results than the plain way"


def least(*limits: int | None) -> int:
    return min(filter(None, limits), default=_NO_LIMIT)


def _lengths_that_rescale(config: Any) -> list[int | None]:
    """LongRoPE goes by the longest row of a batch, and Llama 4's temperature by the place in a row, padding and all."""
    rotary = getattr(config, "rope_parameters", None) or {}
    return [
        rotary.get("original_max_position_embeddings") if rotary.get("rope_type") == "longrope" else None,
        getattr(config, "original_max_position_embeddings", None),
        config.floor_scale - 1 if getattr(config, "attn_temperature_tuning", False) else None,
    ]
