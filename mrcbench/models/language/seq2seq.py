"""Likelihoods and text from a sequence-to-sequence model, with each prompt encoded once."""

from collections.abc import Sequence
from itertools import chain, islice

import msgspec
import torch

from mrcbench.models.language.sampling import Prompt
from mrcbench.models.language.seq2seq_generation import Seq2SeqGenerator
from mrcbench.models.language.tokenizing import PromptTokenizer
from mrcbench.models.reply import Reply
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.padding import padded
from mrcbench.models.runtime.prefix_tree import Tokens


class DecoderTarget(msgspec.Struct, frozen=True, cache_hash=True):
    prompt: Tokens
    tokens: Tokens


class Seq2SeqModel:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._generator = Seq2SeqGenerator(network)
        # Targets begin as they did in training: BART's with <s>, T5's with nothing.
        whole, bare = (network.tokenizer(text_target="a", add_special_tokens=flag).input_ids for flag in (True, False))
        start, *forced = self._generator.start_tokens
        self._start_tokens = (start, *(forced or whole[: whole.index(bare[0])]))
        self._tokenizer = PromptTokenizer(network.tokenizer)

    def prompts(self, texts: Sequence[str], is_chat: bool) -> list[Tokens]:
        return self._tokenizer.tokenize(texts, not is_chat)

    def continuations(
        self, prompts: Sequence[str], endings: Sequence[Sequence[str]], is_chat: bool
    ) -> list[list[DecoderTarget]]:
        tokenizer, distinct = self._network.tokenizer, list(dict.fromkeys(chain.from_iterable(endings)))
        ids = tokenizer(text_target=distinct, add_special_tokens=False, verbose=False).input_ids
        targets = {text: tuple(some or [tokenizer.eos_token_id]) for text, some in zip(distinct, ids, strict=True)}
        return [
            [DecoderTarget(tokens, targets[ending]) for ending in some]
            for tokens, some in zip(self.prompts(prompts, is_chat), endings, strict=True)
        ]

    @staticmethod
    def length(target: DecoderTarget) -> int:
        return len(target.prompt)

    def generate(self, prompts: Sequence[Prompt]) -> list[list[Reply]]:
        return self._generator.generate(prompts)

    def likelihoods(self, targets: Sequence[DecoderTarget], low: bool) -> list[float]:
        by_prompt: dict[Tokens, list[DecoderTarget]] = {}
        for target in dict.fromkeys(targets):
            by_prompt.setdefault(target.prompt, []).append(target)
        groups = list(by_prompt.values())
        with self._network.inference(low):
            lengths = [len(prompt) for prompt in by_prompt]
            scored = self._network.batcher.map(lengths, lambda batch: self._score([groups[index] for index in batch]))
        found = {target: value for some in scored for target, value in some.items()}
        return [found[target] for target in targets]

    def _score(self, groups: list[list[DecoderTarget]]) -> list[dict[DecoderTarget, float]]:
        network = self._network
        encoded, mask = self._generator.encode([list(group[0].prompt) for group in groups])
        start_tokens = self._start_tokens
        # Targets that differ only in their last token, as letters do, share a row.
        inputs = dict.fromkeys((index, one.tokens[:-1]) for index, group in enumerate(groups) for one in group)
        rows = {key: row for row, key in enumerate(inputs)}
        ids = torch.from_numpy(padded([(*start_tokens, *tokens) for _, tokens in rows])[0])
        owners = [index for index, _ in rows]
        output = network.model(
            encoder_outputs=(encoded[owners],),
            attention_mask=mask[owners],
            decoder_input_ids=ids.to(network.device),
            use_cache=False,
        )
        each = output.logits[:, len(start_tokens) - 1 :].float().log_softmax(-1)
        # Fetched together, since each fetch waits for the device.
        places = [
            (rows[index, one.tokens[:-1]], position, token)
            for index, group in enumerate(groups)
            for one in group
            for position, token in enumerate(one.tokens)
        ]
        values = iter(each[tuple(zip(*places, strict=True))].tolist())
        return [{one: sum(islice(values, len(one.tokens))) for one in group} for group in groups]
