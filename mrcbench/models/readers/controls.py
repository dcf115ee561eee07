"""Floors: what can be had without reading."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs

from mrcbench.base.errors import unknown
from mrcbench.base.hashing import digest
from mrcbench.data.examples import Answer, Form
from mrcbench.data.forms.form import form_of
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Calibrations, Prediction, Query, Reader, ReaderInfo
from mrcbench.models.settings import ReaderSettings

VERSION = 1
NO_PASSAGE = "no-passage"
_BLIND_MODEL = "google/flan-t5-small"


@dataclass
class Rule(Reader):
    name: str
    forms: frozenset[Form]
    answer: Callable[[Query], Answer]
    detail: Answer | None = None

    @property
    def info(self) -> ReaderInfo:
        return ReaderInfo(f"control:{self.name}", digest(self.name, self.detail, VERSION), is_control=True)

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        yield {query.key: Prediction(self.answer(query)) for query in queries}


class Majority(Rule):
    def for_task(self, task: Task) -> Rule:
        """The commonest answer of the evaluated split itself: the best that any constant can do."""
        counts = Counter(example.gold[0] if example.gold else "" for example in task.examples)
        label = max(sorted(counts), key=counts.__getitem__)

        def constant(query: Query) -> Answer:
            return (
                label
                if label in (candidates := form_of(query.form).candidates(query)) or not candidates
                else candidates[-1]
            )

        return Rule(self.name, self.forms, constant, label)


class WithoutPassage(Reader):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.forms = reader.forms

    def for_task(self, task: Task) -> Reader:
        return WithoutPassage(self._reader.for_task(task))

    @property
    def info(self) -> ReaderInfo:
        inner = self._reader.info
        source, fingerprint = f"control:{NO_PASSAGE}:{inner.source}", digest(NO_PASSAGE, inner.fingerprint)
        return structs.replace(inner, source=source, fingerprint=fingerprint, is_control=True)

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        return _blindly(lambda blind: self._reader.read(blind, calibrations), queries)

    def probe(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        return _blindly(self._reader.probe, queries)

    def reinterpreted(self, queries: Mapping[str, Query], stored: dict[str, Prediction]) -> dict[str, Prediction]:
        return self._reader.reinterpreted({key: _blind(query) for key, query in queries.items()}, stored)

    def texts_shown(self, query: Query) -> list[str]:
        return self._reader.texts_shown(_blind(query))

    def is_rounded(self) -> bool:
        return self._reader.is_rounded()

    def unload(self) -> None:
        self._reader.unload()


def _blindly(
    read: Callable[[list[Query]], Iterator[dict[str, Prediction]]], queries: Sequence[Query]
) -> Iterator[dict[str, Prediction]]:
    originals: dict[Query, list[str]] = {}
    for query in queries:
        originals.setdefault(_blind(query), []).append(query.key)
    keys = {blind.key: some for blind, some in originals.items()}
    for chunk in read(list(originals)):
        yield {key: prediction for blind, prediction in chunk.items() for key in keys[blind]}


def _blind(query: Query) -> Query:
    return query.with_documents(["(none)"])


RULES = {
    rule.name: rule
    for rule in (
        Rule("first-option", frozenset({Form.CHOICE}), lambda query: 0),
        Rule(
            "longest-option", frozenset({Form.CHOICE}), lambda query: query.options.index(max(query.options, key=len))
        ),
        Rule("always-abstain", frozenset({Form.SPAN, Form.OPEN}), lambda query: ""),
        Rule("echo", frozenset({Form.SPAN, Form.OPEN}), lambda query: query.context),
        # A guess that attacks seldom change earns half of a harmonic mean, where a constant earns none.
        Rule("coin-flip", frozenset({Form.YES_NO}), lambda query: len(query.context.split()) % 2 == 0),
        Majority("majority", frozenset(Form), lambda query: ""),
        Rule("word-overlap", frozenset(Form), lambda query: form_of(query.form).guess_by_overlap(query)),
    )
}


def open_control(given: str, settings: ReaderSettings, open_model: Callable[[str], Reader]) -> Reader:
    """A rule's name, or no-passage[:MODEL]."""
    name, _, model = given.partition(":")
    if name == NO_PASSAGE:
        return WithoutPassage(open_model(model or _BLIND_MODEL))
    if given not in RULES:
        raise unknown("control", given, [*RULES, NO_PASSAGE])
    settings.only(set(), f"control:{name}")
    return RULES[name]
