"""What a language model wrote, and why it stopped."""

from enum import StrEnum

import msgspec


class Finish(StrEnum):
    """Why a reply ended."""

    STOP = "stop"
    LENGTH = "length"
    REFUSED = "refused"
    """By the model, or by a filter in front of it."""
    TOO_LONG = "too_long"
    """The server would not take so long a prompt."""


class Usage(msgspec.Struct, frozen=True):
    """What requests to an endpoint took."""

    requests: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    """As the model wrote it, with any reasoning."""
    finish: Finish = Finish.STOP
    usage: Usage | None = None
    top_tokens: tuple[tuple[str, float], ...] | None = None
    """The likeliest first tokens with their log-probabilities, if a server gave them."""

    @property
    def is_finished(self) -> bool:
        return self.finish is Finish.STOP

    @property
    def is_unexplained_silence(self) -> bool:
        """With a reason, saying nothing is the model's doing. Without one, it is the server's."""
        return self.is_finished and not self.text.strip() and not self.top_tokens
