"""The tokens of many prompts, with each paragraph that they share tokenized once.

Tokens can merge across a paragraph's start or a prompt's end. So an addition is tokenized together with the word
before it, and joined on only where both sides agree on a token of that word. Otherwise the text is tokenized whole.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

from mrcbench.models.runtime.prefix_tree import Tokens, common_length

_PARAGRAPH_START = re.compile(r"\n(?<=\n\n)(?=[^\W_])")
_UP_TO_LAST_WORD = re.compile(r"(?s).*(?=\s[^\W_])")
_TRIAL = "First, 1234 words.\n\nQuestion: a  café _ .\nA. Yes\nAnswer:", ("A", " no", "\n")


class _Seam(NamedTuple):
    """How a text's tokens change when more is added to it."""

    overlap: list[int]
    """What they must end with: a token that stays, and those that merge with the addition."""
    replacement: Tokens


class PromptTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        whole, bare = (self._whole(["a"], flag)["a"] for flag in (True, False))
        start = whole.index(bare[0]) if bare and bare[0] in whole else 0
        self._special = whole[:start], whole[start + len(bare) :]

    def tokenize(self, texts: Sequence[str], add_special_tokens: bool) -> list[Tokens]:
        return [alone for alone, *_ in self.with_endings(texts, [()] * len(texts), add_special_tokens)]

    def with_endings(
        self, texts: Sequence[str], endings: Sequence[Sequence[str]], add_special_tokens: bool
    ) -> list[list[Tokens]]:
        """For each text, its tokens alone, and then with each of its endings."""
        joined = self._joined(texts, endings, add_special_tokens) if self._joins else [None] * len(texts)
        left = {
            index: [texts[index] + ending for ending in ("", *endings[index])]
            for index, some in enumerate(joined)
            if not some
        }
        whole = self._whole(chain.from_iterable(left.values()), add_special_tokens)
        return [some or [whole[text] for text in left[index]] for index, some in enumerate(joined)]

    @cached_property
    def _joins(self) -> bool:
        """Not for a tokenizer written in Python, nor for one that searches for the best split of a whole text."""
        if not getattr(self._tokenizer, "is_fast", False):
            return False
        backend = self._tokenizer.backend_tokenizer
        splits_words = backend.pre_tokenizer and len(backend.pre_tokenizer.pre_tokenize_str("a b")) > 1
        if not splits_words and type(backend.model).__name__ != "BPE":
            return False
        text, endings = _TRIAL
        expected = self._whole((text + ending for ending in ("", *endings)), True)
        return self._joined([text], [endings], True) == [list(expected.values())]

    def _joined(
        self, texts: Sequence[str], endings: Sequence[Sequence[str]], add_special_tokens: bool
    ) -> list[list[Tokens] | None]:
        """None for a text with a seam that does not hold."""
        paragraphs = [[first, *map("\n".__add__, rest)] for first, *rest in map(_PARAGRAPH_START.split, texts)]
        last_words = [_last_word(some[-1]) for some in paragraphs]
        at_ends = ((word, ending) for word, some in zip(last_words, endings, strict=True) for ending in some)
        seams = self._seams(chain(*map(pairwise, paragraphs), at_ends))
        openings = self._whole((some[0] for some in paragraphs), False)
        before, after = self._special if add_special_tokens else ((), ())

        def join(own_paragraphs: list[str], last_word: str, own_endings: Sequence[str]) -> list[Tokens] | None:
            tokens = [*before, *openings[own_paragraphs[0]]]
            for pair in pairwise(own_paragraphs):
                overlap, replacement = seams[pair]
                if not overlap or tokens[-len(overlap) :] != overlap:
                    return None
                tokens[-len(overlap) :] = replacement
            alone = tuple(tokens)
            found = [alone + after]
            for ending in own_endings:
                overlap, replacement = seams[last_word, ending]
                if not overlap or tokens[-len(overlap) :] != overlap:
                    return None
                found.append(alone[: -len(overlap)] + (replacement + after))
            return found

        return list(map(join, paragraphs, last_words, endings))

    def _seams(self, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], _Seam]:
        """For each text and what is added to it."""
        words = {pair: _last_word(pair[0]) for pair in dict.fromkeys(pairs)}
        tokens = self._whole((text for (_, added), word in words.items() for text in (word, word + added)), False)
        return {pair: _seam(tokens[word], tokens[word + pair[1]]) for pair, word in words.items()}

    def _whole(self, texts: Iterable[str], add_special_tokens: bool) -> dict[str, Tokens]:
        if not (distinct := list(dict.fromkeys(texts))):
            return {}
        ids = self._tokenizer(
            distinct,
            add_special_tokens=add_special_tokens,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        ).input_ids
        return dict(zip(distinct, map(tuple, ids), strict=True))


def _last_word(text: str) -> str:
    """From the last space or line break that stands before a letter or digit."""
    match = _UP_TO_LAST_WORD.match(text)
    return text[match.end() :] if match else text


def _seam(word: Tokens, extended: Tokens) -> _Seam:
    """With no overlap if the addition changes even the word's first token."""
    common = common_length(word, extended)
    return _Seam(list(word[common - 1 :]), extended[common - 1 :]) if common else _Seam([], ())
