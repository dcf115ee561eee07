"""Extractive reading: overlapping windows in, the best span or an abstention out."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from msgspec.structs import replace
from tokenizers import Encoding

from mrcbench.models.reader import Prediction, Query
from mrcbench.models.readers.pairs import DOCUMENT_NUMBERS, Batch, Pair, PairEncoder
from mrcbench.models.runtime.batching import Workload
from mrcbench.models.runtime.network import Network, window_length
from mrcbench.models.settings import USUAL_ANSWER_TOKENS, ReaderSettings

DEFAULT_WINDOW = 384
DEFAULT_OVERLAP = 128
_CANDIDATES = 6
"""The best spans kept from each window: enough to pass over blank ones and find a rival."""
_FAR_ERROR = 4
"""Rounding moves overlapping spans together. Between any others, its error is about this many times as large."""
_BLANK = r"[\s\ufeff\u200b\x00-\x1f\x7f\x8f\x9f]"
"""Spaces, and the control characters that tokenizers drop but count to a neighbouring token."""
_OUTER_SPACE = re.compile(rf"\A{_BLANK}+|(?<!{_BLANK}){_BLANK}+\Z")


class Windows(NamedTuple):
    query: Query
    encoding: Encoding
    pairs: list[Pair]
    first_tokens: Sequence[int]
    """Where each window starts among the passage's tokens."""
    truncated: bool


class _Candidate(NamedTuple):
    score: float
    text: str
    log_normalizer: float
    """The log of the sum over all spans of its window, which turns the score into a probability."""
    window: int = 0
    start: int = 0
    end: int = 0


class SpanHead:
    margin_per_mean_error = 10
    workload = Workload()

    def __init__(self, network: Network, settings: ReaderSettings) -> None:
        self._model = network.model
        self._settings = settings
        self._longest = settings.max_answer_tokens or USUAL_ANSWER_TOKENS
        self._overlap = DEFAULT_OVERLAP if settings.overlap is None else settings.overlap
        is_extended = hasattr(network.config, "global_attention")
        stated = network.stated_length or DEFAULT_WINDOW
        default = stated if is_extended else min(stated, DEFAULT_WINDOW)
        self._length = window_length(network, settings.max_length, default)
        passage_first = settings.passage_first
        if passage_first is None:
            passage_first = network.config.model_type == "xlnet"
        self.encoder = PairEncoder(network, passage_first)

    def encode(self, queries: Sequence[Query]) -> list[Windows]:
        tokens = self.encoder.tokenize(text for query in queries for text in (query.context, query.question))
        space = self._length - self.encoder.special_tokens
        encoded = []
        for query in queries:
            passage, whole_question = tokens[query.context], tokens[query.question].ids
            question = whole_question[: space - min(space // 8, len(passage.ids))]
            room = max(1, space - len(question))
            step = room - min(self._overlap, room * 3 // 4)
            starts = range(0, max(1, len(passage.ids) - room + step), step)
            pairs = [self.encoder.join(passage.ids[start : start + room], question) for start in starts]
            if query.document_starts:
                ends = [end for _, end in passage.encoding.offsets]
                firsts = [bisect_right(ends, start) for start in query.document_starts]
                pairs = [_with_documents(pair, start, firsts) for pair, start in zip(pairs, starts, strict=True)]
            encoded.append(Windows(query, passage.encoding, pairs, starts, len(question) < len(whole_question)))
        return encoded

    def decide(self, encoded: Sequence[Windows], low: bool) -> list[Prediction]:
        rows = iter(self.encoder.run([pair for one in encoded for pair in one.pairs], self._best_spans, low))
        return [self._answer(one, list(islice(rows, len(one.pairs))), _FAR_ERROR) for one in encoded]

    def against_rivals(self, encoded: Sequence[Windows]) -> list[Prediction]:
        """With the lead over all spans that share no token with the answer, which is what a search has to close."""
        pairs = [pair for one in encoded for pair in one.pairs]
        rows = iter(self.encoder.run(pairs, partial(self._best_spans, with_rivals=True), low=False))
        predictions = []
        for one in encoded:
            some = list(islice(rows, len(one.pairs)))
            prediction = self._answer(one, [row[:-1] for row in some])
            if prediction.answer:
                best = max(row[2] for row in some)
                # In another window, the best span is itself a rival unless it has the answer's text.
                firsts = (
                    self._best_and_lead(one._replace(first_tokens=[at]), [row[:-1]])[0]
                    for at, row in zip(one.first_tokens, some, strict=True)
                )
                rivals = [
                    row[-1] if first.text == prediction.answer else row[2]
                    for first, row in zip(firsts, some, strict=True)
                ]
                rivals += [min(row[0] for row in some) - self._settings.null_threshold] * one.query.may_abstain
                prediction = replace(prediction, lead=best - max(*rivals, -1e9))
            predictions.append(prediction)
        return predictions

    def _best_spans(self, batch: Batch, bounds: torch.Tensor, with_rivals: bool = False) -> torch.Tensor:
        """For each window: the null score, log normaliser, best spans' scores and indices, and perhaps `_rivals`."""
        documents = batch.pop(DOCUMENT_NUMBERS, None)
        output = self._model(**batch)
        logits = torch.stack([output.start_logits, output.end_logits]).float()
        null = logits[:, :, -1 if self.encoder.summary_is_last else 0]
        positions = torch.arange(logits.shape[-1], device=logits.device)
        logits = logits.masked_fill((positions < bounds[:, :1]) | (positions >= bounds[:, 1:]), -math.inf)
        log_normalizer = torch.logaddexp(logits.logsumexp(-1), null).sum(0)
        longest = self._longest
        ends = torch.nn.functional.pad(logits[1], (0, longest - 1), value=-math.inf).unfold(1, longest, 1)
        if documents is not None:
            at_ends = torch.nn.functional.pad(documents, (0, longest - 1)).unfold(1, longest, 1)
            ends = ends.masked_fill(at_ends != documents[:, :, None], -math.inf)
        spans = (logits[0, :, :, None] + ends).flatten(1)
        scores, indices = spans.topk(min(_CANDIDATES, spans.shape[1]))
        columns = [null.sum(0)[:, None], log_normalizer[:, None], scores, indices - bounds[:, :1] * longest]
        return torch.cat([*columns, _rivals(spans, batch["input_ids"], longest)] if with_rivals else columns, dim=1)

    def _answer(self, windows: Windows, rows: list[list[float]], far: int = 1) -> Prediction:
        """The lead over the null answer, or over a span elsewhere, is divided by `far`."""
        null, null_normalizer = min((row[0], row[1]) for row in rows)
        if not math.isfinite(sum(row[0] + row[1] for row in rows)):
            return Prediction("", lead=math.nan)
        best, lead = self._best_and_lead(windows, rows, far)
        if windows.query.may_abstain:
            null_lead = (null - best.score - self._settings.null_threshold) / far
            if null_lead > 0:
                return Prediction("", math.exp(null - null_normalizer), windows.truncated, null_lead)
            lead = min(lead, -null_lead)
        return Prediction(best.text, math.exp(best.score - best.log_normalizer), windows.truncated, lead)

    def _best_and_lead(self, windows: Windows, rows: list[list[float]], far: int = 1) -> tuple[_Candidate, float]:
        """The best span that is not blank, and a bound on its lead over any with another text."""
        ranked = []
        unseen = -1e9
        for first_token, row in zip(windows.first_tokens, rows, strict=True):
            count = len(row) // 2 - 1
            unseen = max(unseen, row[1 + count])
            shift, spans = first_token * self._longest, zip(row[2 : 2 + count], row[2 + count :], strict=True)
            ranked += [(-score, shift + index, row[1], first_token) for score, index in spans if score > -math.inf]
        best, lead = None, 0.0
        for negated, index, log_normalizer, window in sorted(ranked):
            start, length = divmod(int(index), self._longest)
            end = start + length
            if best is None:
                if text := _text(windows, start, end):
                    best = _Candidate(-negated, text, log_normalizer, window, start, end)
                    lead = (best.score - unseen) / far
                continue
            is_near = window == best.window and start <= best.end and best.start <= end
            gap = (best.score + negated) / (1 if is_near else far)
            if gap < lead and _text(windows, start, end) not in ("", best.text):
                lead = gap
        return best or _Candidate(unseen, "", 0.0), lead


def _with_documents(window: Pair, start: int, first_tokens: Sequence[int]) -> Pair:
    """`start` and `first_tokens` say where the window and the further documents start among all the tokens."""
    end = start + window.passage_end - window.passage_start
    return window._replace(document_starts=tuple(first - start for first in first_tokens if start < first < end))


def _rivals(spans: torch.Tensor, ids: torch.Tensor, longest: int) -> torch.Tensor:
    """The log of the sum over each window's spans that have none of the tokens of its best one."""
    best = spans.argmax(1, keepdim=True)
    offsets = torch.arange(longest, device=ids.device).minimum(best % longest)
    is_in_best = (ids[:, :, None] == ids.gather(1, best // longest + offsets)[:, None]).any(-1)
    shares_token = torch.nn.functional.pad(is_in_best, (0, longest - 1)).unfold(1, longest, 1).cumsum(-1) > 0
    return spans.masked_fill(shares_token.flatten(1), -math.inf).logsumexp(1, keepdim=True)


def _text(windows: Windows, first_token: int, last_token: int) -> str:
    context = windows.query.context
    first, last = map(windows.encoding.token_to_chars, (first_token, last_token))
    assert first and last
    start, end = first[0], last[1]
    # A tokenizer that strips accents leaves a final one outside its offsets.
    while end < len(context) and unicodedata.category(context[end]) == "Mn":
        end += 1
    return _OUTER_SPACE.sub("", context[start:end])
