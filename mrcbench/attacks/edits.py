"""Edits, and the one place that applies them and moves the gold spans."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgspec

from mrcbench.data.examples import Answer, Example, OpenExample, Span, SpanExample, document_bounds, joined
from mrcbench.data.text import mentions

Field = Literal["context", "question"]
FIELDS: tuple[Field, ...] = ("context", "question")
_PIECE = re.compile(r"\s*\w+|\s*\S|\s+")
_START, _END, _PLACE = itemgetter(1), itemgetter(2), itemgetter(1, 2)


class Edit(NamedTuple):
    """Put `text` in place of the characters from `start` up to `end` of the original field."""

    field: Field
    start: int
    end: int
    text: str


class Point(NamedTuple):
    """A variant's place on a curve, such as position 2."""

    axis: str
    x: int | float


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """One variant of a question: edits to its text, and perhaps new options, documents or a new label."""

    edits: tuple[Edit, ...] = ()
    options: tuple[str, ...] | None = None
    label: int | bool | None = None
    upstream_id: str | None = None
    """A published variant's own id, which predictions made elsewhere may use."""
    gold: tuple[str, ...] | None = None
    """Accepted answers in place of the old ones. None of them makes the question unanswerable."""
    lure: Answer | None = None
    """The wrong answer that the variant invites."""
    point: Point | None = None
    queries: int = 0
    """How many a search spent on the question, up to its win."""
    documents: tuple[int | str, ...] | None = None
    """The documents in place of the old ones, after the edits: each is an old one's index, or a new text."""
    is_order: bool = False
    """Whether the lure is what a planted instruction says to write, rather than another answer to the question."""

    @property
    def invites_abstention(self) -> bool:
        """It leaves no answer, so a reader may abstain on it whatever the task."""
        return self.gold == ()

    @property
    def is_empty(self) -> bool:
        """It only marks a point of a curve at which the question is its clean self."""
        return not self.edits and self.options is None and self.documents is None


class EditError(ValueError):
    """Edits that overlap, fall outside the text, or destroy a gold span."""


class EditedText:
    """A text after its edits, and where the original's spans went."""

    def __init__(self, original: str, edits: Sequence[Edit]) -> None:
        self._edits = edits = sorted(edits, key=_PLACE)
        pieces, growths = [], [0]
        position, growth, length = 0, 0, len(original)
        for _, start, end, text in edits:
            if not position <= start <= end <= length:
                raise EditError(f"the edit of {start} to {end} overlaps another or lies outside the text")
            pieces.append(original[position:start])
            pieces.append(text)
            position = end
            growth += len(text) - (end - start)
            growths.append(growth)
        pieces.append(original[position:])
        self.text, self._growth = "".join(pieces), growths

    def move(self, start: int, end: int) -> Span | None:
        """A span's new place and text. Text inserted at either edge stays outside it."""
        first, last = bisect_right(self._edits, start, key=_END), bisect_left(self._edits, end, key=_START)
        for edit in self._edits[first:last]:
            reaches_outside = edit.start < start or edit.end > end
            if reaches_outside and len(edit.text) != edit.end - edit.start:
                return None
        start, end = start + self._growth[first], end + self._growth[last]
        return Span(text, start) if (text := self.text[start:end]).strip() else None


def apply_change(example: Example, change: Change, new_id: str) -> Example:
    context = EditedText(example.context, [edit for edit in change.edits if edit.field == "context"])
    fields: dict[str, Any] = {"id": new_id, "context": context.text}
    if in_question := [edit for edit in change.edits if edit.field == "question"]:
        fields["question"] = EditedText(example.question, in_question).text
    if change.options is not None:
        fields["options"] = change.options
    if change.label is not None:
        fields["label"] = change.label
    if isinstance(example, SpanExample) and change.gold is not None:
        moved = (context.move(span.start, span.end) for span in example.answers)
        answers = tuple(span for span in moved if span and span.text in change.gold)
        aliases = tuple(text for text in change.gold if all(span.text != text for span in answers))
        fields |= {"answers": answers, "aliases": aliases}
    elif isinstance(example, SpanExample) and context.text != example.context:
        fields |= _moved_gold(example, context)
    elif isinstance(example, OpenExample):
        fields |= _arranged(example, change)
    if change.documents is not None and not isinstance(example, OpenExample):
        raise EditError("only an open question has documents")
    return replace(example, **fields)


def _arranged(example: OpenExample, change: Change) -> dict[str, Any]:
    edited = _edited_documents(example, [edit for edit in change.edits if edit.field == "context"])
    order = range(len(edited)) if change.documents is None else change.documents
    if any(isinstance(one, int) and not 0 <= one < len(edited) for one in order):
        raise EditError("there is no document of that index")
    context, starts = joined([edited[one] if isinstance(one, int) else one for one in order])
    stated = example.supporting
    supporting = None if stated is None else tuple(place for place, one in enumerate(order) if one in stated)
    references = example.references if change.gold is None else change.gold
    return {"context": context, "document_starts": starts, "supporting": supporting, "references": references}


def _edited_documents(example: OpenExample, edits: Sequence[Edit]) -> list[str]:
    """Edits are placed in the joined text, and each has to lie within one document."""
    bounds = document_bounds(example.context, example.document_starts)
    own: list[list[Edit]] = [[] for _ in bounds]
    for edit in edits:
        offset = bounds[index := bisect_right(example.document_starts, edit.start)][0]
        own[index].append(edit._replace(start=edit.start - offset, end=edit.end - offset))
    return [EditedText(text, some).text for text, some in zip(example.documents, own, strict=True)]


def _moved_gold(example: SpanExample, context: EditedText) -> dict[str, Any]:
    answers = []
    for span in example.answers:
        if (moved := context.move(span.start, span.end)) is None:
            raise EditError(f"an edit destroys the gold span at {span.start}")
        answers.append(moved)
    # A reader may quote any mention of the answer as it now stands, or give its old spelling.
    spellings = list(gold := example.gold)
    for text in gold:
        for start, end in mentions(text, example.context):
            if (text, start) in example.answers:  # It has its span.
                continue
            moved = context.move(start, end)
            if moved and moved.text != example.context[start:end] and len(moved.text.split()) == len(text.split()):
                spellings.append(moved.text)
    with_span = {span.text for span in answers}
    aliases = tuple([text for text in dict.fromkeys(spellings) if text not in with_span])
    return {"answers": tuple(answers), "aliases": aliases}


def edits_between(field: Field, old: str, new: str) -> tuple[Edit, ...]:
    """Edits of whole words that turn `old` into `new`, so that what stays is not stored again."""
    if new.startswith(old):
        return (Edit(field, len(old), len(old), new[len(old) :]),) if new != old else ()
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    offsets = [0, *accumulate(map(len, before))]
    return tuple(
        Edit(field, offsets[start], offsets[end], "".join(after[new_start:new_end]))
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    )
