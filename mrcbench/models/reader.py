"""What a reader is asked, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from mrcbench.base.hashing import digest
from mrcbench.base.memory import cached_attribute
from mrcbench.data.examples import Answer, Example, Form, document_bounds, joined, split_documents
from mrcbench.data.tasks import Task
from mrcbench.models.checkpoints.history import History
from mrcbench.models.reply import Reply


@dataclass(frozen=True)
class Query:
    """All that a reader sees of a question. The gold answer is not in it."""

    form: Form
    context: str
    question: str
    options: tuple[str, ...] = ()
    may_abstain: bool = False
    document_starts: tuple[int, ...] = ()
    """Where each document after the first starts in `context`."""

    @classmethod
    def of(cls, example: Example, may_abstain: bool) -> "Query":
        return cls(
            example.form, example.context, example.question, example.options, may_abstain, example.document_starts
        )

    @property
    def documents(self) -> tuple[str, ...]:
        """The documents, of which `context` is the joined text. A passage is one document."""
        return split_documents(self.context, self.document_starts)

    def with_documents(self, documents: Sequence[str]) -> "Query":
        context, starts = joined(documents)
        return replace(self, context=context, document_starts=starts)

    def cut_to(self, length: int) -> "Query":
        """With no more of the documents than the first `length` characters of their joined text."""
        bounds = document_bounds(self.context, self.document_starts)
        return self.with_documents([self.context[start : min(end, length)] for start, end in bounds if start < length])

    @cached_attribute
    def key(self) -> str:
        return digest(self.form, self.context, self.question, self.options, self.may_abstain, *self.document_starts)


class Prediction(msgspec.Struct, frozen=True, omit_defaults=True):
    answer: Answer | None
    """None if the reply was cut off, was refused or could not be parsed."""
    confidence: float | None = None
    truncated: bool = False
    """The reader could not take the whole input."""
    lead: float | None = None
    """How far, in logits, the answer is ahead of the nearest other one."""
    low_precision: str | None = None
    """The device and type that it was computed in, if fp32 might have given other logits."""
    reply: Reply | None = None
    """What a language model wrote."""
    cut_off: bool = False
    refused: bool = False


class Calibration(msgspec.Struct, frozen=True):
    """What is known of one model's rounding error in one low-precision type."""

    margin: float
    """A smaller lead is a close call, and is redone in fp32."""
    close_share: float


Calibrations = dict[str, Calibration]


class ReaderInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that decides a reader's answers."""

    source: str
    fingerprint: str
    settings: dict[str, Any] = {}
    is_volatile: bool = False
    """It has no weights to hash and no version, so its answers are used by a later command only under `resume`."""
    is_control: bool = False
    parser: int = 0
    """The version of the rules by which its replies are read, if it writes any."""

    @property
    def key(self) -> str:
        """Replies are cached as written, so the parser's version is no part of it."""
        return digest(self.fingerprint, self.settings, *["replies"] * bool(self.parser))


class Reader(ABC):
    """Answers queries. Making one is cheap: nothing is loaded before `read`."""

    forms: frozenset[Form]
    is_chat = False
    """Whether a chat model writes its answers, which may then be wordy."""

    @property
    @abstractmethod
    def info(self) -> ReaderInfo: ...

    @abstractmethod
    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        """Predictions by query key, a chunk at a time. Each chunk is stored along with `calibrations`."""

    def reinterpreted(self, queries: Mapping[str, Query], stored: dict[str, Prediction]) -> dict[str, Prediction]:
        """Stored predictions, by query key, with their replies read by today's rules."""
        return stored

    def probe(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        """As `read`, for a search: with no low precision, and with the lead over answers that share no word."""
        return self.read(queries, {})

    def texts_shown(self, query: Query) -> list[str]:
        """What it would be sent for the query, as far as that is known here."""
        return [query.context, query.question, *query.options]

    def for_task(self, task: Task) -> "Reader":
        """The reader to use on one task, such as this one with that task's prompt."""
        return self

    def history(self) -> History | None:
        """What it was trained on, where that is on record."""
        return None

    def is_rounded(self) -> bool:
        """Whether it runs wholly in low precision, so that its closest calls depend on the batch and the hardware."""
        return False

    def unload(self) -> None:  # noqa: B027
        """Free whatever `read` loaded."""
