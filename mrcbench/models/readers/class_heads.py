"""Heads that choose among a few answers: multiple choice and yes/no."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import torch

from mrcbench.data.text import with_option
from mrcbench.models.reader import Prediction, Query
from mrcbench.models.readers.best_answer import MARGIN_PER_MEAN_ERROR, best_of
from mrcbench.models.readers.pairs import Batch, Pair, PairEncoder
from mrcbench.models.runtime.batching import Workload
from mrcbench.models.runtime.network import Network, window_length
from mrcbench.models.settings import ReaderSettings

_LENGTH_WITHOUT_LIMIT = 512


class Inputs(NamedTuple):
    pairs: list[Pair]
    truncated: bool


class ClassHead:
    """Reads the passage beside each of a query's texts. What does not fit is cut from the passage's end."""

    passage_first: bool
    margin_per_mean_error = MARGIN_PER_MEAN_ERROR
    workload = Workload(reads_each_option=True)

    def __init__(self, network: Network, settings: ReaderSettings) -> None:
        self._network = network
        self._settings = settings
        self._length = window_length(network, settings.max_length, network.stated_length or _LENGTH_WITHOUT_LIMIT)
        chosen = settings.passage_first
        self.encoder = PairEncoder(network, self.passage_first if chosen is None else chosen)

    def _texts(self, query: Query) -> list[str]:
        return [query.question]

    def _logits(self, batch: Batch, _bounds: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self._network.model(**batch).logits
        return logits.float()

    def encode(self, queries: Sequence[Query]) -> list[Inputs]:
        texts = [self._texts(query) for query in queries]
        tokens = self.encoder.tokenize([*(query.context for query in queries), *(t for some in texts for t in some)])
        encoded = []
        for query, some in zip(queries, texts, strict=True):
            passage = tokens[query.context].ids
            space = self._length - self.encoder.special_tokens
            whole = [tokens[text].ids for text in some]
            # A text that would leave the passage no room keeps its end, where the option stands.
            others = [other if len(other) < space else other[-(space // 2) :] for other in whole]
            pairs = [self.encoder.join(passage[: space - len(other)], other) for other in others]
            encoded.append(Inputs(pairs, len(passage) + max(map(len, whole)) > space))
        return encoded

    def logits(self, encoded: Sequence[Inputs], low: bool) -> list[list[float]]:
        """For each query, the logits of all its pairs in a row."""
        rows = iter(self.encoder.run([pair for one in encoded for pair in one.pairs], self._logits, low))
        return [[logit for row in islice(rows, len(one.pairs)) for logit in row] for one in encoded]


class ChoiceHead(ClassHead):
    passage_first = True

    def _texts(self, query: Query) -> list[str]:
        return [with_option(query.question, option) for option in query.options]

    def _logits(self, batch: Batch, bounds: torch.Tensor) -> torch.Tensor:
        # The head scores each option alone, so options batch freely whatever their number.
        return super()._logits({name: tensor[:, None] for name, tensor in batch.items()}, bounds)

    def decide(self, encoded: Sequence[Inputs], low: bool) -> list[Prediction]:
        logits = self.logits(encoded, low)
        return [best_of(row, range(len(row)), one.truncated) for one, row in zip(encoded, logits, strict=True)]


class YesNoHead(ClassHead):
    passage_first = False

    def decide(self, encoded: Sequence[Inputs], low: bool) -> list[Prediction]:
        answers = [label == self._settings.yes_label for label in (0, 1)]
        logits = self.logits(encoded, low)
        return [best_of(row, answers, one.truncated) for one, row in zip(encoded, logits, strict=True)]
