"""The kinds of question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Protocol

from mrcbench.base.hashing import digest, text_hash
from mrcbench.base.memory import cached_attribute

Answer = str | int | bool
"""A span's text or a free reply ("" to abstain), an option's index, or yes (True) or no."""
BETWEEN_DOCUMENTS = "\n\n"


class Form(StrEnum):
    """Each has a module of its name in `mrcbench.data.forms`."""

    SPAN = "span"
    CHOICE = "choice"
    YES_NO = "yes_no"
    OPEN = "open"


def joined(documents: Sequence[str]) -> tuple[str, tuple[int, ...]]:
    """The documents as one text, and where each after the first starts in it."""
    starts = accumulate(len(text) + len(BETWEEN_DOCUMENTS) for text in documents[:-1])
    return BETWEEN_DOCUMENTS.join(documents), tuple(starts)


def document_bounds(context: str, starts: Sequence[int]) -> list[tuple[int, int]]:
    """Where each document starts and ends in the joined text, of which the end may have been cut off."""
    starts = [start for start in starts if start <= len(context)]
    return list(zip([0, *starts], [*(start - len(BETWEEN_DOCUMENTS) for start in starts), len(context)], strict=True))


def split_documents(context: str, starts: Sequence[int]) -> tuple[str, ...]:
    return tuple(context[start:end] for start, end in document_bounds(context, starts)) if starts else (context,)


class Posed(Protocol):
    """A question as a reader meets it."""

    @property
    def context(self) -> str: ...
    @property
    def question(self) -> str: ...
    @property
    def options(self) -> tuple[str, ...]: ...
    @property
    def documents(self) -> tuple[str, ...]: ...


class Span(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True, kw_only=True)
class Example:
    form: ClassVar[Form]
    id: str
    context: str
    question: str
    title: str = ""
    options: tuple[str, ...] = ()
    document_starts: tuple[int, ...] = ()
    """Where each document after the first starts in `context`."""
    source_passage_hash: str = field(default="", compare=False)
    """For a row that `export` or `augment` wrote: the hash of its passage before any attack."""

    @property
    def passage_hash(self) -> str:
        return self.source_passage_hash or text_hash(self.context)

    @cached_attribute
    def documents(self) -> tuple[str, ...]:
        """A passage is one document."""
        return split_documents(self.context, self.document_starts)

    @property
    def gold(self) -> tuple[Answer, ...]:
        """Every accepted answer; none if the question is unanswerable."""
        raise NotImplementedError

    @property
    def spans(self) -> tuple[Span, ...]:
        """The gold spans, in a form that has any."""
        return ()

    @property
    def answer_texts(self) -> tuple[str, ...]:
        """The accepted answers as text: a span's golds or the right option, and nothing for yes or no."""
        return ()

    @cached_attribute
    def key(self) -> str:
        """The content hash, which ignores the id, the title and the order of accepted answers."""
        return digest(self.form, self.context, self.question, self.options, sorted(self.gold))


@dataclass(frozen=True, kw_only=True)
class SpanExample(Example):
    form = Form.SPAN
    answers: tuple[Span, ...]
    aliases: tuple[str, ...] = ()
    """Accepted answers that have no span."""

    @cached_attribute
    def gold(self) -> tuple[str, ...]:
        if len(self.answers) == 1 and not self.aliases:
            return (self.answers[0].text,)
        return tuple(dict.fromkeys([span.text for span in self.answers] + [*self.aliases]))

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.answers

    @property
    def answer_texts(self) -> tuple[str, ...]:
        return self.gold


@dataclass(frozen=True, kw_only=True)
class ChoiceExample(Example):
    form = Form.CHOICE
    label: int

    @property
    def gold(self) -> tuple[int]:
        return (self.label,)

    @property
    def answer_texts(self) -> tuple[str, ...]:
        return (self.options[self.label],)


@dataclass(frozen=True, kw_only=True)
class YesNoExample(Example):
    form = Form.YES_NO
    label: bool

    @property
    def gold(self) -> tuple[bool]:
        return (self.label,)


@dataclass(frozen=True, kw_only=True)
class OpenExample(Example):
    form = Form.OPEN
    references: tuple[str, ...]
    """Right answers in any wording. It is enough to give one."""
    supporting: tuple[int, ...] | None = None
    """The indexes of the documents that the answer rests on, where that is stated."""
    wrong_answers: tuple[str, ...] = ()
    """Those that some of the documents are known to give."""

    @classmethod
    def of(cls, documents: Sequence[str], **fields: Any) -> "OpenExample":
        context, starts = joined(documents)
        return cls(context=context, document_starts=starts, **fields)

    @property
    def gold(self) -> tuple[str, ...]:
        return self.references

    @property
    def answer_texts(self) -> tuple[str, ...]:
        return self.references

    @cached_attribute
    def key(self) -> str:
        answers = sorted(self.references), sorted(self.wrong_answers)
        return digest(self.form, self.documents, self.question, answers, self.supporting)


def as_open(example: Example) -> OpenExample:
    """The same question, with its passage as the one document and its golds as references."""
    return OpenExample(
        id=example.id,
        title=example.title,
        context=example.context,
        question=example.question,
        source_passage_hash=example.source_passage_hash,
        references=example.answer_texts,
        supporting=(0,) if example.gold else None,
    )
