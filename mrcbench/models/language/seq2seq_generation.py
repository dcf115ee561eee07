"""Text from a sequence-to-sequence model, greedy or sampled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from mrcbench.models.language.sampling import TOP_K, Prompt, Sampler
from mrcbench.models.reply import Finish, Reply
from mrcbench.models.runtime.loading import cache_argument
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.padding import padded

_TOKENS_PER_BATCH_TOKEN = 6
"""A decoding step handles one token of each row, so it takes more rows than an encoder to fill the cores."""


class _Hypothesis(NamedTuple):
    """The samples of one prompt that agree so far, and so share one row of the batch."""

    prompt: int
    tokens: tuple[int, ...]
    samples: list[Sampler]


class Seq2SeqGenerator:
    def __init__(self, network: Network) -> None:
        self._network = network
        generation = network.model.generation_config
        forced = generation.forced_bos_token_id
        self.start_tokens: tuple[int, ...] = (generation.decoder_start_token_id, *([] if forced is None else [forced]))
        ends = generation.eos_token_id
        self._ends = set(ends if isinstance(ends, list) else [ends])
        self._banned = [words[0] for words in generation.bad_words_ids or () if len(words) == 1]

    def generate(self, prompts: Sequence[Prompt]) -> list[list[Reply]]:
        """The distinct texts for each prompt."""
        network = self._network
        ids = [list(prompt.tokens) for prompt in prompts]
        costs = [
            1 + len(some) * len(one.samples) // _TOKENS_PER_BATCH_TOKEN for some, one in zip(ids, prompts, strict=True)
        ]
        with network.inference():
            return network.batcher.map(
                costs, lambda batch: self._decode([ids[i] for i in batch], [prompts[i] for i in batch])
            )

    def encode(self, ids: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The encoder's states and their mask. It runs in the smaller batches that suit it."""
        network = self._network

        def states(batch: list[int]) -> list[torch.Tensor]:
            rows = padded([ids[index] for index in batch], network.tokenizer.pad_token_id)
            some, mask = torch.from_numpy(rows).to(network.device)
            encoder = network.model.get_encoder()
            return list(encoder(input_ids=some, attention_mask=mask).last_hidden_state.to(network.device))

        lengths = list(map(len, ids))
        encoded = pad_sequence(network.batcher.map(lengths, states), batch_first=True)
        return encoded, (torch.arange(encoded.shape[1]) < torch.tensor(lengths)[:, None]).to(encoded.device).long()

    def _decode(self, ids: list[list[int]], prompts: list[Prompt]) -> list[list[Reply]]:
        network = self._network
        encoded, mask = self.encode(ids)
        rows = [
            _Hypothesis(index, self.start_tokens, [Sampler(sample, network.tokenizer) for sample in prompt.samples])
            for index, prompt in enumerate(prompts)
        ]
        results: list[list[Reply]] = [[] for _ in prompts]
        name = cache_argument(network.model)
        cache: Any = None
        while rows:
            last = torch.tensor(
                [row.tokens if cache is None else row.tokens[-1:] for row in rows], device=network.device
            )
            output = network.model(
                encoder_outputs=(encoded,), attention_mask=mask, decoder_input_ids=last, use_cache=True, **{name: cache}
            )
            cache = output[name]
            parents, children = [], []
            for parent, child in self._branch(rows, network.checked(output.logits[:, -1].float())):
                is_finished = child.tokens[-1] in self._ends
                if is_finished or len(child.tokens) - len(self.start_tokens) >= prompts[child.prompt].max_tokens:
                    text = network.tokenizer.decode(child.tokens, skip_special_tokens=True).strip()
                    results[child.prompt].append(Reply(text, Finish.STOP if is_finished else Finish.LENGTH))
                else:
                    parents.append(parent)
                    children.append(child)
            if children and parents != list(range(len(rows))):
                kept = torch.tensor(parents, device=network.device)
                cache.reorder_cache(kept)
                encoded, mask = encoded[kept], mask[kept]
            rows = children
        return [list(dict.fromkeys(some)) for some in results]

    def _branch(self, rows: list[_Hypothesis], logits: torch.Tensor) -> list[tuple[int, _Hypothesis]]:
        """Each row's continuations, with the row's place in the batch."""
        logits[:, self._banned] = -torch.inf
        best, tokens = (part.tolist() for part in logits.topk(TOP_K))
        branches = []
        for place, row in enumerate(rows):
            by_token: dict[int, list[Sampler]] = {}
            for sample in row.samples:
                by_token.setdefault(sample.choose(tokens[place], best[place]), []).append(sample)
            branches += [
                (place, _Hypothesis(row.prompt, (*row.tokens, token), some)) for token, some in by_token.items()
            ]
        return branches
