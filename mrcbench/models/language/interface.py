"""What every language model is asked, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mrcbench.models.reply import Reply

Message = dict[str, str]
"""A `role` (system, user or assistant) and its `content`."""


class Sampling(NamedTuple):
    """One way to continue a prompt. By default, greedily."""

    temperature: float = 0.0
    seed: int = 0
    banned_words: tuple[str, ...] = ()
    """Only a local model heeds these."""


class Request(NamedTuple):
    messages: Sequence[Message]
    max_tokens: int | None = None
    """None leaves it to the model's settings."""
    samples: Sequence[Sampling] = (Sampling(),)
    in_sentences: bool = False
    """Whether the reply may run to sentences and lists, so that a local model's limits for a phrase do not suit it."""
    wants_top_tokens: bool = False
    """Whether a server is asked for the likeliest first tokens, in place of a whole reply."""

    @classmethod
    def of(cls, text: str, max_tokens: int | None = None, samples: Sequence[Sampling] = (Sampling(),)) -> "Request":
        return cls([{"role": "user", "content": text}], max_tokens, samples)


class LanguageModel(ABC):
    """Making one is cheap: nothing is loaded or sent before it is asked."""

    source: str
    is_chat = True
    """Whether it takes turns, rather than going on from plain text."""
    is_volatile = False
    """Whether the same fingerprint may be another model tomorrow."""
    keeps_replies = False
    """Whether asking again costs nothing, so that a cache would only hold a copy."""

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def stream(self, requests: Sequence[Request]) -> Iterator[dict[int, list[Reply]]]:
        """The distinct replies to each request, by its index, in batches as they finish.

        Requests that fail do not stop the others. They raise IncompleteError after the last batch.
        """

    def at_hand(self, requests: Sequence[Request]) -> dict[int, list[Reply]]:
        """The replies that it has without any work or change to a file, by index."""
        return {}

    def generate(self, requests: Sequence[Request]) -> list[list[Reply]]:
        """The distinct replies to each request, in the requests' order."""
        found = {index: replies for batch in self.stream(requests) for index, replies in batch.items()}
        return [found[index] for index in range(len(requests))]


def as_plain_text(messages: Sequence[Message]) -> str:
    """A conversation for a model with no chat template: each reply goes on from its prompt."""
    joints = ("", *(" " if message["role"] == "assistant" else "\n\n" for message in messages[1:]))
    return "".join(joint + message["content"] for joint, message in zip(joints, messages, strict=True))
