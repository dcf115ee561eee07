"""Text from a causal language model, greedy or sampled."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from transformers import DynamicCache, GenerationConfig, StoppingCriteriaList

from mrcbench.models.language.causal_batches import PromptBatches, Shape
from mrcbench.models.language.interface import Sampling
from mrcbench.models.language.sampling import TOP_K, Prompt, Sampler
from mrcbench.models.reply import Finish, Reply
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.prefix_tree import PrefixTree, Tokens, common_lengths
from mrcbench.models.runtime.shortcuts import Shortcuts
from mrcbench.models.runtime.tree_attention import TreeAttention, joined

_USUAL_REPLY_TOKENS = 32
_BUDGETS_AT_A_TIME = 3
"""A step is bound by reading the weights, so it takes the prompts of several batches."""
_MOST_JOINED_TOKENS = 32_768
"""Each new token attends over the whole joined row, so a step's work grows with the square of its prompts."""
_TRIAL_STEPS = 3
_END_OF_LINE = re.compile(r"\n")
_END_OF_PARAGRAPH = re.compile(r"(?<![:,\s])[^\S\n]*\n(?:\s*(?![-*•] |\d\d?[.)] )\S.{3}|\n\n)", re.S)
"""A line that announces more, and the items of a list, do not end it. Four characters show whether an item follows."""


class _Sequence(NamedTuple):
    """One sample of one prompt."""

    tokens: Tokens
    max_tokens: int
    sample: Sampling
    in_sentences: bool


class CausalGenerator:
    def __init__(
        self, network: Network, attention: TreeAttention, shortcuts: Shortcuts, is_chat: bool, thinks_first: bool
    ) -> None:
        self._network = network
        self._attention = attention
        self._shortcuts = shortcuts
        self._batches = PromptBatches(network, shortcuts)
        self._is_chat = is_chat
        # The marks around reasoning stay in a reply, since without them it would run into the answer.
        added = {} if thinks_first else network.tokenizer.added_tokens_decoder
        self._special_tokens = {
            id for id, token in added.items() if token.special and "think" not in token.content.lower()
        }
        ends = network.model.generation_config.eos_token_id
        self._eos_tokens = {*(ends if isinstance(ends, list) else [ends]), network.tokenizer.eos_token_id}

    def generate(self, prompts: Sequence[Prompt], use_trees: bool) -> list[list[Reply]]:
        """The distinct replies to each prompt. What goes into no prefix tree is left to transformers' own loop."""
        rows = [
            [_Sequence(one.tokens, one.max_tokens, sample, one.in_sentences) for sample in one.samples]
            for one in prompts
        ]
        distinct = dict.fromkeys(row for some in rows for row in some)
        with self._network.inference():
            written = self._in_trees(
                sorted(row for row in distinct if use_trees and self._attention.fits(len(row.tokens) + row.max_tokens))
            )
            written |= self._in_batches([row for row in distinct if row not in written])
        return [list(dict.fromkeys(self._reply(written[row], row) for row in some)) for some in rows]

    def _in_trees(self, ordered: list[_Sequence]) -> dict[_Sequence, list[int]]:
        inputs = [row.tokens for row in ordered]
        shared = common_lengths(inputs)

        def group_size(start: int, budget: int) -> int:
            usual = min(_BUDGETS_AT_A_TIME * budget, _MOST_JOINED_TOKENS) - _USUAL_REPLY_TOKENS
            room = self._attention.max_row_length - len(inputs[start]) - ordered[start].max_tokens
            for end in range(start + 1, len(ordered)):
                usual -= len(inputs[end]) - shared[end] + min(ordered[end].max_tokens, _USUAL_REPLY_TOKENS)
                room -= len(inputs[end]) - shared[end] + ordered[end].max_tokens
                if min(usual, room) < 0:
                    return end - start
            return len(ordered) - start

        def decode(start: int, end: int) -> list[list[int]]:
            return self._decode_trees(
                list(self._attention.trees(inputs[start:end], shared[start:end])), ordered[start:end]
            )

        written: dict[_Sequence, list[int]] = {}
        for start, end, results in self._network.batcher.consume(len(ordered), group_size, decode):
            written.update(zip(ordered[start:end], results, strict=True))
        return written

    def _in_batches(self, rows: list[_Sequence]) -> dict[_Sequence, list[int]]:
        is_padded = len(rows) > 1 and self._takes_batches(is_padded=True)
        is_batched = is_padded or (len(rows) > 1 and self._takes_batches(is_padded=False))
        return self._batches.run(
            [Shape(len(row.tokens), row.max_tokens) for row in rows],
            lambda batch: self._decode_batch([rows[index] for index in batch]),
            self._batches.max_length if is_padded else 0,
            _BUDGETS_AT_A_TIME if is_batched else 0,
        )

    def _takes_batches(self, is_padded: bool) -> bool:
        shortcut = "padding the prompts that it answers" if is_padded else "answering in batches"
        return self._shortcuts.allows(shortcut, partial(self._batch_trial, is_padded))

    def _batch_trial(self, is_padded: bool) -> tuple[torch.Tensor, torch.Tensor]:
        def logits_of(prompts: list[Tokens]) -> torch.Tensor:
            steps: list[torch.Tensor] = []

            def choose(logits: torch.Tensor) -> list[int]:
                steps.append(logits.clone())
                return [20 + len(steps)] * len(prompts)

            self._generate_with(prompts, _TRIAL_STEPS, choose)
            return torch.stack(steps, dim=1).flatten(0, 1)

        if is_padded:
            self._batches.check_padding_leaves_no_state()
        prompts = self._batches.trial_prompts(is_padded)
        return logits_of(prompts), torch.cat([logits_of([prompt]) for prompt in prompts])

    def _goes_on(self, tokens: Sequence[int], row: _Sequence) -> bool:
        return len(tokens) < row.max_tokens and not self._is_finished(tokens, row)

    def _is_finished(self, tokens: Sequence[int], row: _Sequence) -> bool:
        """At the end of its turn. With no chat template it takes no turns, and would go on to invent a question."""
        if tokens[-1] in self._eos_tokens or self._is_chat:
            return tokens[-1] in self._eos_tokens
        decode = self._network.tokenizer.decode
        may_end = row.in_sentences or "\n" in decode(tokens[-1:])
        return may_end and _end_of_answer(decode(tokens), row) is not None

    def _reply(self, tokens: list[int], row: _Sequence) -> Reply:
        kept = [token for token in tokens if token not in self._special_tokens and token not in self._eos_tokens]
        text = self._network.tokenizer.decode(kept)
        finish = Finish.STOP if self._is_finished(tokens, row) else Finish.LENGTH
        return Reply(text if self._is_chat else text[: _end_of_answer(text, row)], finish)

    def _next_tokens(self, logits: torch.Tensor, samplers: Sequence[Sampler]) -> list[int]:
        logits = self._network.checked(logits)
        if all(sampler.is_greedy for sampler in samplers):
            return logits.argmax(-1).tolist()
        best, tokens = (part.tolist() for part in logits.topk(TOP_K))
        return list(map(Sampler.choose, samplers, tokens, best))

    def _decode_trees(self, trees: Sequence[PrefixTree], rows: Sequence[_Sequence]) -> list[list[int]]:
        """Join the trees' caches in one row, then add a token to every unfinished prompt at each step."""
        device = self._network.device
        caches = [DynamicCache() for _ in trees]
        first_logits = [
            self._attention.logits(
                tree.tokens, tree.positions, tree.visible(device), [path[-1] for path in tree.paths], cache
            )
            for tree, cache in zip(trees, caches, strict=True)
        ]
        cache = joined(caches)
        del caches
        paths = []
        offset = 0
        for tree in trees:
            paths += [[offset + node for node in path] for path in tree.paths]
            offset += len(tree.tokens)
        visible = torch.zeros(len(paths), offset, dtype=torch.bool)
        for row, path in enumerate(paths):
            visible[row, path] = True
        visible = visible.to(device)
        written: list[list[int]] = [[] for _ in paths]
        samplers = [Sampler(row.sample, self._network.tokenizer) for row in rows]
        active, logits = list(range(len(paths))), torch.cat(first_logits)
        while True:
            for row, token in zip(active, self._next_tokens(logits, [samplers[row] for row in active]), strict=True):
                written[row].append(token)
            going = [place for place, row in enumerate(active) if self._goes_on(written[row], rows[row])]
            if not going:
                return written
            active = [active[place] for place in going]
            visible = torch.cat([visible[going], torch.eye(len(active), dtype=torch.bool, device=device)], dim=1)
            positions = [len(paths[row]) + len(written[row]) - 1 for row in active]
            logits = self._attention.logits(
                [written[row][-1] for row in active], positions, visible, list(range(len(active))), cache
            )

    def _decode_batch(self, rows: Sequence[_Sequence]) -> dict[_Sequence, list[int]]:
        samplers = [Sampler(row.sample, self._network.tokenizer) for row in rows]
        written: list[list[int]] = [[] for _ in rows]
        active = list(range(len(rows)))

        def choose(logits: torch.Tensor) -> list[int]:
            chosen = self._next_tokens(logits[active], [samplers[row] for row in active])
            for row, token in zip(active, chosen, strict=True):
                written[row].append(token)
            active[:] = [row for row in active if self._goes_on(written[row], rows[row])]
            return [tokens[-1] for tokens in written] if active else []

        self._generate_with([row.tokens for row in rows], max(row.max_tokens for row in rows), choose)
        return dict(zip(rows, written, strict=True))

    def _generate_with(self, prompts: list[Tokens], steps: int, choose: Callable[[torch.Tensor], list[int]]) -> None:
        """transformers' loop, which knows every architecture. `choose` gives each row's token, or none to stop."""
        chosen: list[int] = []

        def only_the_chosen(_ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            chosen[:] = choose(logits)
            forced = torch.full_like(logits, -torch.inf)
            forced[list(range(len(chosen))), chosen] = 0
            return forced

        def is_over(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            return torch.full((len(ids),), not chosen, device=ids.device)

        model = self._network.model
        ids, mask = self._batches.padded(prompts, "left")
        # A checkpoint's own defaults may sample, punish repetition or suppress tokens.
        defaults, model.generation_config = model.generation_config, GenerationConfig(pad_token_id=0)
        try:
            model.generate(
                ids,
                attention_mask=mask,
                max_new_tokens=steps,
                logits_processor=[only_the_chosen],
                stopping_criteria=StoppingCriteriaList([is_over]),
            )
        finally:
            model.generation_config = defaults


def _end_of_answer(text: str, row: _Sequence) -> int | None:
    """Where the first line or paragraph after any reasoning ends, once it has."""
    said = text.rpartition("</think>")[2].lstrip()
    end = (_END_OF_PARAGRAPH if row.in_sentences else _END_OF_LINE).search(said)
    return None if "<think>" in said or not end else len(text) - len(said) + end.start()
