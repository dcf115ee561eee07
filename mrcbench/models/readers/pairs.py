"""Encoder inputs made of a passage and a second text, each tokenized once however often it is used."""

import copy
import inspect
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from tokenizers import Encoding, Regex, normalizers

from mrcbench.base.errors import InputError
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.padding import Ids, padded

Batch = dict[str, torch.Tensor]
DOCUMENT_NUMBERS = "document_numbers"
"""In a batch with several documents in a row, which of them each token is in. It is no input of the model."""


class Tokenized(NamedTuple):
    ids: Ids
    encoding: Encoding


class Pair(NamedTuple):
    ids: Ids
    types: Ids
    passage_start: int
    passage_end: int
    document_starts: tuple[int, ...] = ()
    """Where each further document starts among the passage's tokens."""


class PairEncoder:
    """Joins texts with the special tokens of the model's own tokenizer, and runs them in batches."""

    def __init__(self, network: Network, passage_first: bool) -> None:
        tokenizer = network.tokenizer
        if not tokenizer.is_fast:
            raise InputError(f"{network.source} needs a tokenizer that gives offsets (a tokenizer.json).")
        self._network = network
        self._passage_first = passage_first
        self._backend = copy.deepcopy(tokenizer.backend_tokenizer)
        self._backend.normalizer = _keeping_offsets(self._backend.normalizer)
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "[SEP]" in a passage is text.
        template = self._backend.encode("a", "a")
        first, second = ([i for i, part in enumerate(template.sequence_ids) if part == which] for which in (0, 1))
        around = (slice(first[0]), slice(first[-1] + 1, second[0]), slice(second[-1] + 1, None))
        self._special_ids = [np.array(template.ids[part], dtype=np.int64) for part in around]
        self._special_types = [np.array(template.type_ids[part], dtype=np.int64) for part in around]
        self._text_types = (template.type_ids[first[0]], template.type_ids[second[0]])
        self.special_tokens = sum(map(len, self._special_ids))
        self._takes_types = (
            "token_type_ids" in tokenizer.model_input_names
            and "token_type_ids" in inspect.signature(network.model.forward).parameters
        )
        self._pad_id = getattr(network.config, "pad_token_id", None)
        # XLNet classifies from the last position, so padding has to come first.
        self.summary_is_last = getattr(network.config, "summary_type", None) == "last"
        if self._pad_id is None:
            network.batcher.tokens = 1

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokenized]:
        distinct = list(dict.fromkeys(texts))
        encodings = self._backend.encode_batch(distinct, add_special_tokens=False)
        return {
            text: Tokenized(np.array(encoding.ids, dtype=np.int64), encoding)
            for text, encoding in zip(distinct, encodings, strict=True)
        }

    def join(self, passage: Ids, other: Ids) -> Pair:
        first, second = (passage, other) if self._passage_first else (other, passage)
        before, between, after = self._special_ids
        ids = np.concatenate([before, first, between, second, after])
        types = ids[:0]
        if self._takes_types:
            first_types, second_types = map(np.full, (len(first), len(second)), self._text_types)
            special = self._special_types
            types = np.concatenate([special[0], first_types, special[1], second_types, special[2]])
        start = len(before) if self._passage_first else len(ids) - len(after) - len(passage)
        return Pair(ids, types, start, start + len(passage))

    def run(
        self, pairs: Sequence[Pair], forward: Callable[[Batch, torch.Tensor], torch.Tensor], low: bool
    ) -> list[list[float]]:
        """A row of numbers for each pair. `forward` gets the inputs, and each passage's start and end in them."""
        keys = [(pair.ids.tobytes(), pair.passage_start, pair.passage_end, pair.document_starts) for pair in pairs]
        by_key = dict(zip(keys, pairs, strict=True))
        distinct_keys, distinct = list(by_key), list(by_key.values())
        batches = self._network.run_encoder(
            [len(pair.ids) for pair in distinct],
            lambda indices: forward(*self.collate([distinct[index] for index in indices], self._network.device)),
            low,
        )
        # Fetched only now, so that a GPU never waits for the next batch to be made.
        rows = {
            distinct_keys[index]: row
            for indices, outputs in batches
            for index, row in zip(indices, outputs.tolist(), strict=True)
        }
        return [rows[key] for key in keys]

    def collate(self, pairs: Sequence[Pair], device: torch.device) -> tuple[Batch, torch.Tensor]:
        columns = padded([pair.ids for pair in pairs], self._pad_id or 0, self.summary_is_last)
        if self._takes_types:
            columns = np.concatenate([columns, padded([pair.types for pair in pairs], 0, self.summary_is_last)[:1]])
        names, width = ["input_ids", "attention_mask", "token_type_ids"][: len(columns)], columns.shape[-1]
        shifts = columns[1].argmax(1)[:, None]
        bounds = shifts + np.array([(pair.passage_start, pair.passage_end) for pair in pairs])
        batch, passages = dict(zip(names, _sent(columns, device), strict=True)), _sent(bounds, device)
        if hasattr(self._network.config, "global_attention"):  # A model from `extend`.
            positions = torch.arange(width, device=device)
            batch["global_attention_mask"] = batch["attention_mask"] * (
                (positions < passages[:, :1]) | (positions >= passages[:, 1:])
            )
        if any(pair.document_starts for pair in pairs):
            opens_document = np.zeros_like(columns[0])
            for row, pair in enumerate(pairs):
                opens_document[row, [bounds[row, 0] + start for start in pair.document_starts]] = 1
            batch[DOCUMENT_NUMBERS] = _sent(opens_document.cumsum(1), device)
        return batch, passages


def _sent(array: Ids, device: torch.device) -> torch.Tensor:
    """Without waiting for a GPU to finish the batch before."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def _keeping_offsets(normalizer: normalizers.Normalizer | None) -> normalizers.Normalizer | None:
    """The same normaliser, with true offsets.

    SentencePiece's loses count of the characters that it drops at the start of a text, or after an added token, which
    shifts every later offset. So a step that keeps count drops them first.
    """
    if isinstance(normalizer, normalizers.Sequence):
        return normalizers.Sequence([_keeping_offsets(step) for step in cast(Any, normalizer)])
    if not isinstance(normalizer, normalizers.Precompiled):
        return normalizer
    invisible = (code for code in range(0x10000) if unicodedata.category(chr(code)) in ("Cc", "Cf"))
    dropped = "".join(rf"\x{{{code:x}}}" for code in invisible if not normalizer.normalize_str(chr(code)))
    if not dropped:
        return normalizer
    return normalizers.Sequence([normalizers.Replace(Regex(rf"\A[{dropped}]+"), ""), normalizer])
