"""The log-likelihood of continuations under a causal language model."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, count, islice
from typing import NamedTuple

import msgspec
import torch

from mrcbench.models.language.causal_batches import PromptBatches, Shape
from mrcbench.models.runtime.logits import logits_at
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.prefix_tree import PrefixTree, Tokens, common_lengths
from mrcbench.models.runtime.shortcuts import Shortcuts
from mrcbench.models.runtime.tree_attention import TREES, TreeAttention

_TRIAL_ENDINGS = [(branch, *range(20, 27)) for branch in (13, 14, 15)]


class Continuation(msgspec.Struct, frozen=True, cache_hash=True):
    tokens: Tokens
    first: int
    """The index of the first token that is scored."""


Scores = dict[Continuation, float]
Group = list[Continuation]


class _Logits(NamedTuple):
    """What a model expects at each scored token of some continuations."""

    continuations: Group
    distinct: torch.Tensor
    rows: list[int]
    """For each scored token in turn, its row of `distinct`."""

    def scores(self) -> Scores:
        some = self.continuations
        tokens = [token for one in some for token in one.tokens[one.first :]]
        each = self.distinct.log_softmax(-1)[self.rows, tokens]
        values = iter(each.tolist())
        return {one: sum(islice(values, len(one.tokens) - one.first)) for one in some}


class _Resuming(NamedTuple):
    """A way to go on from the cache of a batch of prompts."""

    is_padded: bool
    is_stepwise: bool
    """Whether the endings are given one token at a time."""


_FASTEST_FIRST = [_Resuming(is_padded, is_stepwise) for is_stepwise in (False, True) for is_padded in (True, False)]
_SHARED_PROMPTS = "sharing a prompt among its options"


class CausalScorer:
    """Scores in prefix trees where it can, or else from each prompt's cache, or else in whole rows."""

    def __init__(self, network: Network, attention: TreeAttention, shortcuts: Shortcuts) -> None:
        self._network = network
        self._attention = attention
        self._shortcuts = shortcuts
        self._batches = PromptBatches(network, shortcuts)

    @property
    def takes_trees(self) -> bool:
        """Whether the model heeds a custom mask and positions."""
        if self._attention.obstacle:
            self._shortcuts.forgo(TREES, self._attention.obstacle)
            return False
        return self._shortcuts.allows(TREES, self._tree_trial)

    def likelihoods(self, continuations: Sequence[Continuation], low: bool) -> list[float]:
        distinct, takes_trees = dict.fromkeys(continuations), self.takes_trees
        in_trees = {one: None for one in distinct if takes_trees and self._attention.fits(len(one.tokens))}
        by_prompt: dict[Tokens, Group] = {}
        for one in distinct:
            if one not in in_trees:
                by_prompt.setdefault(one.tokens[: one.first], []).append(one)
        branching = [group for group in by_prompt.values() if self._gains_from_cache(group)]
        way = self._way_to_resume() if branching else None
        with self._network.inference(low):
            found = self._in_trees(list(in_trees)) | (self._from_caches(branching, way) if way else {})
            found |= self._in_rows([one for one in distinct if one not in found])
        return [found[one] for one in continuations]

    def _in_trees(self, continuations: Group) -> Scores:
        order = sorted(continuations, key=lambda one: one.tokens[:-1])
        inputs = [one.tokens[:-1] for one in order]
        shared = common_lengths(inputs)
        batches = self._network.batcher.consume(
            len(order),
            lambda start, _budget: self._attention.tree_size(inputs, shared, start),
            lambda start, end: self._tree_logits(
                order[start:end], PrefixTree(inputs[start:end], shared[start:end])
            ).scores(),
        )
        return {one: value for _, _, scores in batches for one, value in scores.items()}

    def _tree_logits(self, some: Group, tree: PrefixTree) -> _Logits:
        places, rows = _distinct(path[one.first - 1 :] for one, path in zip(some, tree.paths, strict=True))
        logits = self._attention.logits(tree.tokens, tree.positions, tree.visible(self._network.device), places)
        return _Logits(some, logits, rows)

    def _in_rows(self, continuations: Group) -> Scores:
        """Continuations that differ only in their last token, as letters do, share a row."""
        by_input: dict[Tokens, Group] = {}
        for one in continuations:
            by_input.setdefault(one.tokens[:-1], []).append(one)
        groups = list(by_input.values())
        return self._batches.run(
            [Shape(len(row)) for row in by_input],
            lambda batch: self._row_logits([groups[index] for index in batch]).scores(),
            self._shortcuts.steady_length,
        )

    def _row_logits(self, groups: list[Group]) -> _Logits:
        # Padding comes last, where a causal model cannot see it.
        ids, _ = self._batches.padded([group[0].tokens[:-1] for group in groups], "right")
        width = ids.shape[1]
        places, rows = _distinct(
            range(row * width + one.first - 1, row * width + len(one.tokens) - 1)
            for row, group in enumerate(groups)
            for one in group
        )
        return _Logits([*chain(*groups)], logits_at(self._network.model, places, ids, use_cache=False), rows)

    def _gains_from_cache(self, group: Group) -> bool:
        if len({one.tokens[one.first : -1] for one in group}) == 1:
            return False
        fits = max(len(one.tokens) for one in group) <= self._batches.max_length
        if not fits:
            cause = f"some prompts are longer than {self._batches.max_length} tokens"
            self._shortcuts.forgo(_SHARED_PROMPTS, cause)
        return fits

    def _from_caches(self, groups: list[Group], way: _Resuming) -> Scores:
        return self._batches.run(
            [Shape(some[0].first, max(len(one.tokens) - one.first for one in some), len(some)) for some in groups],
            lambda batch: self._resumed_logits([groups[index] for index in batch], way).scores(),
            self._batches.max_length if way.is_padded else 0,
        )

    def _resumed_logits(self, groups: list[Group], way: _Resuming) -> _Logits:
        """One pass over the prompts. Then all their endings go on together, each from a copy of its prompt's cache."""
        batches, some = self._batches, [*chain(*groups)]
        ids, mask = batches.padded([group[0].tokens[: group[0].first] for group in groups], "left")
        cache = batches.new_cache()
        logits = [batches.logits(range(ids.shape[1] - 1, ids.numel(), ids.shape[1]), ids, mask, cache)]
        owners = [owner for owner, group in enumerate(groups) for _ in group]
        cache.reorder_cache(torch.tensor(owners))
        mask, rows, row_numbers = mask[owners], [[owner] for owner in owners], count(len(groups))
        endings = [one.tokens[one.first : -1] for one in some]
        longest = max(map(len, endings))
        step = 1 if way.is_stepwise else longest
        for start in range(0, longest, step):
            parts = [ending[start : start + step] for ending in endings]
            ids, _ = batches.padded(parts, "right")
            mask = torch.cat([mask, torch.ones_like(ids)], dim=1)
            places = [row * step + at for row, part in enumerate(parts) for at in range(len(part))]
            logits.append(batches.logits(places, ids, mask, cache))
            for place in places:
                rows[place // step].append(next(row_numbers))
        return _Logits(some, torch.cat(logits), [*chain(*rows)])

    def _way_to_resume(self) -> _Resuming | None:
        causes: list[str] = []
        for way in _FASTEST_FIRST:
            if not (cause := self._shortcuts.obstacle(way, partial(self._cache_trial, way))):
                if causes:
                    self._shortcuts.forgo("scoring the options of a padded batch in one pass", causes[0])
                return way
            causes.append(cause)
        self._shortcuts.forgo(_SHARED_PROMPTS, causes[-1])
        return None

    def _tree_trial(self) -> tuple[torch.Tensor, torch.Tensor]:
        some = [Continuation((11, 12, *ending), 1) for ending in _TRIAL_ENDINGS]
        inputs = [one.tokens[:-1] for one in some]
        return self._beside_plain(self._tree_logits(some, PrefixTree(inputs, common_lengths(inputs))))

    def _cache_trial(self, way: _Resuming) -> tuple[torch.Tensor, torch.Tensor]:
        if way.is_padded:
            self._batches.check_padding_leaves_no_state()
        self._batches.check_state_is_resumed(way.is_stepwise)
        first, second = self._batches.trial_prompts(way.is_padded)
        groups = [
            [Continuation((*prompt, *ending), len(prompt)) for ending in endings]
            for prompt, endings in ((first, _TRIAL_ENDINGS[:1]), (second, _TRIAL_ENDINGS[1:]))
        ]
        return self._beside_plain(self._resumed_logits(groups, way))

    def _beside_plain(self, found: _Logits) -> tuple[torch.Tensor, torch.Tensor]:
        return found.distinct[found.rows], torch.cat(
            [self._row_logits([[one]]).distinct for one in found.continuations]
        )


def _distinct(places: Iterable[Iterable[int]]) -> tuple[list[int], list[int]]:
    """The distinct places, and where each of those given is among them."""
    rows: dict[int, int] = {}
    where = [rows.setdefault(place, len(rows)) for place in chain.from_iterable(places)]
    return list(rows), where
