"""Running a causal model over a prefix tree, under a mask that lets each token see only its own branch."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from mrcbench.models.runtime.loading import cache_argument
from mrcbench.models.runtime.logits import logits_at
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.prefix_tree import PrefixTree, Tokens
from mrcbench.models.runtime.shortcuts import Shortcuts, least

TREES = "sharing the beginnings of prompts"
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_SPARE_STEPS = 16
_UNRELATED_SHARE = 3
"""Attention costs the square of a tree's size, so unrelated prompts fill only this fraction of the budget."""


class TreeAttention:
    def __init__(self, network: Network, shortcuts: Shortcuts) -> None:
        self._network = network
        self._shortcuts = shortcuts
        self._cache_argument = cache_argument(network.model)
        config = network.config.get_text_config()
        takes_positions = "position_ids" in inspect.signature(network.model.forward).parameters
        layers = set(getattr(config, "layer_types", None) or ())
        self.obstacle = None
        """Why the architecture rules out trees, if it does."""
        if others := layers - _ATTENTION_LAYERS:
            self.obstacle = f"it has layers of the type {min(others)}"
        elif not takes_positions or getattr(config, "alibi", None):
            self.obstacle = "it cannot be told the positions of tokens"
        # The window of a sliding layer lies in its mask alone, which ours replaces.
        window = None if "sliding_attention" in layers else shortcuts.sliding_window
        self.max_row_length = least(shortcuts.steady_length, shortcuts.other_window, window)
        """The most tokens in a row, all its branches together."""
        self._max_length = least(self.max_row_length, shortcuts.sliding_window)

    def fits(self, length: int) -> bool:
        """Whether no attention window applies to a sequence of this length."""
        if length > self._max_length:
            self._shortcuts.forgo(TREES, f"some are longer than its window of {self._max_length} tokens")
        return length <= self._max_length

    def tree_size(self, ordered: Sequence[Tokens], shared: Sequence[int], start: int) -> int:
        """How many sequences from `start` on go into one tree."""
        size, budget = len(ordered[start]), self._network.tree_tokens
        for end in range(start + 1, len(ordered)):
            new = len(ordered[end]) - shared[end]
            limit = len(ordered[start]) + budget if shared[end] >= new else budget // _UNRELATED_SHARE
            size += new
            if new and size > min(limit, self.max_row_length):
                return end - start
        return len(ordered) - start

    def trees(self, ordered: Sequence[Tokens], shared: Sequence[int]) -> Iterator[PrefixTree]:
        start = 0
        while start < len(ordered):
            end = start + self.tree_size(ordered, shared, start)
            yield PrefixTree(ordered[start:end], shared[start:end])
            start = end

    def logits(
        self,
        tokens: list[int],
        positions: list[int],
        visible: torch.Tensor | None,
        wanted: list[int],
        cache: Any = None,
    ) -> torch.Tensor:
        """The logits after the `wanted` tokens of one row."""
        network = self._network
        ids, places = torch.from_numpy(np.array([[tokens], [positions]], np.int64)).to(network.device)
        inputs = {"position_ids": places, "use_cache": cache is not None}
        if visible is not None:
            hidden = torch.full(
                (), torch.finfo(network.model.dtype).min, dtype=network.model.dtype, device=network.device
            )
            inputs["attention_mask"] = torch.where(visible, 0, hidden)[None, None]
        if cache is not None:
            inputs[self._cache_argument] = cache
        return logits_at(network.model, wanted, ids, **inputs)


def joined(caches: Sequence[Any]) -> Any:
    """One cache with the rows of all these in a single row."""
    cache: Any = DynamicCache()
    cache.layer_class_to_replicate = _RoomyLayer
    for index, layers in enumerate(zip(*(one.layers for one in caches), strict=True)):
        keys, values = (torch.cat([getattr(layer, part) for layer in layers], dim=-2) for part in ("keys", "values"))
        cache.update(keys, values, index)
    return cache


class _RoomyLayer(DynamicLayer):
    """Keeps room for further tokens, where transformers' own layer copies all that it holds at every step."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self._stores = [key_states, value_states]
            self.keys, self.values = key_states, value_states
            return key_states, value_states
        start, count = self.get_seq_length(), key_states.shape[-2]
        if start + count > self._stores[0].shape[-2]:
            self._stores = [torch.nn.functional.pad(store, (0, 0, 0, count * _SPARE_STEPS)) for store in self._stores]
        for store, states in zip(self._stores, (key_states, value_states), strict=True):
            store[..., start : start + count, :] = states
        keys, values = (store[..., : start + count, :] for store in self._stores)
        self.keys, self.values = keys, values
        return keys, values
