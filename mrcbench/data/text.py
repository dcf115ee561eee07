"""What counts as the same answer, and where an answer stands in a passage."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
BLANK = re.compile(r"(?<![^\W_])_+(?![^\W_])")
"""The gap of a fill-in question, as opposed to the underscore in a name."""


def answer_tokens(text: str) -> list[str]:
    """The words that SQuAD's official scorers compare."""
    return _ARTICLE.sub(" ", _PUNCTUATION.sub("", text.lower())).split()


@lru_cache(maxsize=1 << 12)
def padded_tokens(text: str) -> str:
    """Those words between spaces, so that `in` finds whole words only."""
    return f" {' '.join(answer_tokens(text))} "


@lru_cache(maxsize=64)
def word_count(text: str) -> int:
    return len(text.split())


def fold_case(text: str) -> str:
    """Lower case with every offset kept. U+0130 is the one letter whose lower case is longer."""
    return text.replace("\u0130", "i").lower()


def find_all(needle: str, text: str) -> Iterator[int]:
    start = text.find(needle) if needle else -1
    while start >= 0:
        yield start
        start = text.find(needle, start + 1)


def is_whole_words(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def mentions(phrase: str, text: str) -> list[tuple[int, int]]:
    """The start and end of each place where `phrase` stands as whole words, in any case."""
    starts, length = find_all(fold_case(phrase), folded_passage(text)), len(phrase)
    return [(start, start + length) for start in starts if is_whole_words(text, start, start + length)]


folded_passage = lru_cache(maxsize=32)(fold_case)


def with_option(question: str, option: str) -> str:
    """The question with the option in its blank, or else after it."""
    filled, blanks = BLANK.subn(lambda _: option, question, count=1)
    return filled if blanks else f"{question} {option}"
