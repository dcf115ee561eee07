"""Batches of whole prompts, for what goes into no prefix tree."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from transformers import DynamicCache

from mrcbench.models.runtime.loading import cache_argument
from mrcbench.models.runtime.logits import logits_at
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.padding import padded
from mrcbench.models.runtime.prefix_tree import Tokens
from mrcbench.models.runtime.shortcuts import Shortcuts, UnfitError, least

_TRIAL_TOKENS = 40
_LONGEST_WINDOW_TRIED = 1024

Item = TypeVar("Item")
Result = TypeVar("Result")


class Shape(NamedTuple):
    """What one item takes up in a batch."""

    length: int
    added: int = 0
    """How many tokens may follow its prompt."""
    rows: int = 1


class PromptBatches:
    def __init__(self, network: Network, shortcuts: Shortcuts) -> None:
        self._network = network
        self._steady_length = shortcuts.steady_length
        window = least(shortcuts.sliding_window, shortcuts.other_window)
        is_window_tried = window <= _LONGEST_WINDOW_TRIED
        self.max_length = least(shortcuts.steady_length, None if is_window_tried else window)
        """The longest row for which a trial speaks."""
        self._trial_length = max(2, min(window * is_window_tried + _TRIAL_TOKENS, self.max_length - 8))

    def trial_prompts(self, is_padded: bool) -> list[Tokens]:
        """One that passes the window, and another of that length or a short one, which padding would harm most."""
        lengths = (self._trial_length, 3 if is_padded else self._trial_length)
        return [tuple(11 + (row + 7 * at) % 31 for at in range(length)) for row, length in enumerate(lengths)]

    def check_padding_leaves_no_state(self) -> None:
        """An exact check, since 16-bit rounding would hide a small leak from a comparison of logits."""
        if any(state[1].any() for state in self._recurrent_states([(11, 12, 13), ()])):
            raise UnfitError("padding leaks into its state")

    def _recurrent_states(self, rows: Sequence[Tokens]) -> list[torch.Tensor]:
        """What its recurrent layers hold after these rows. A state that the cache lacks cannot be checked or copied."""
        if not any((cache := self.new_cache()).is_linear):
            return []
        self.logits([0], *self.padded(rows, "left"), cache)
        if not (states := _states(cache, "conv_states") + _states(cache, "recurrent_states")):
            raise UnfitError("it keeps its state outside the cache")
        return states

    def check_state_is_resumed(self, is_stepwise: bool) -> None:
        """Another exact check. Some recurrent layers start afresh when they are given more than one token."""
        rows = [(11, 12, 13)]
        if not self._recurrent_states(rows) or is_stepwise:
            return
        ids, mask = self.padded(rows, "left")
        results = []
        for factor in (1, 0):
            self.logits([0], ids, mask, cache := self.new_cache())
            for state in _states(cache, "recurrent_states"):
                state *= factor
            if _states(cache, "recurrent_states"):
                results.append(self.logits([0], ids, mask.repeat(1, 2), cache))
        if results and torch.equal(*results):
            raise UnfitError("it resumes its state only for one token at a time")

    def new_cache(self) -> Any:
        return DynamicCache(config=self._network.config)

    def logits(self, places: Sequence[int], ids: torch.Tensor, mask: torch.Tensor, cache: Any) -> torch.Tensor:
        """After the cached tokens. `mask` covers those and then the new ones."""
        model, new = self._network.model, slice(-ids.shape[1], None)
        inputs = {"attention_mask": mask[:, new] if all(cache.is_linear) else mask, "use_cache": True}
        inputs[cache_argument(model)] = cache
        if "position_ids" in inspect.signature(model.forward).parameters:
            inputs["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)[:, new]
        return logits_at(model, places, ids, **inputs)

    def padded(self, rows: Sequence[Tokens], side: str) -> tuple[torch.Tensor, torch.Tensor]:
        """The token ids, and the mask that hides their padding."""
        ids, mask = torch.from_numpy(padded(rows, on_left=side == "left")).to(self._network.device)
        return ids, mask

    def run(
        self,
        shapes: Sequence[Shape],
        work: Callable[[list[int]], dict[Item, Result]],
        max_padded_length: int,
        share_of_budget: float = 1,
    ) -> dict[Item, Result]:
        """What `work` gives for each batch of indices. Past `max_padded_length`, a batch has items of one length."""
        order = sorted(range(len(shapes)), key=shapes.__getitem__, reverse=True)

        def size(start: int, budget: int) -> int:
            longest, added, room = shapes[order[start]], 0, budget * share_of_budget
            for end in range(start, len(order)):
                shape = shapes[order[end]]
                added = max(added, shape.added)
                room -= longest.length + shape.added * (shape.rows - 1)
                needs_padding = shape.length < longest.length
                is_steady = longest.length + added <= self._steady_length or shape.added == longest.added
                if room < 0 or not is_steady or (needs_padding and longest.length + added > max_padded_length):
                    return end - start
            return len(order) - start

        batches = self._network.batcher.consume(len(order), size, lambda start, end: work(order[start:end]))
        return {item: result for _, _, results in batches for item, result in results.items()}


def _states(cache: Any, kind: str) -> list[torch.Tensor]:
    return [state for layer in cache.layers for state in getattr(layer, kind, {}).values() if state is not None]
