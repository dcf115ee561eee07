"""What a text generator is asked, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple


class Sample(NamedTuple):
    """One way to continue a prompt. By default, greedily."""

    temperature: float = 0.0
    seed: int = 0
    banned_words: tuple[str, ...] = ()


class Prompt(NamedTuple):
    text: str | tuple[int, ...]
    """The text, or its tokens."""
    max_tokens: int
    samples: Sequence[Sample] = (Sample(),)


class Written(NamedTuple):
    text: str
    is_finished: bool
    """False if it was stopped at the prompt's `max_tokens`."""
