"""A large task's part of a run, kept so that a repeat need not build, look up and grade each variant again."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from mrcbench.base.files import home, write_atomically
from mrcbench.base.hashing import digest
from mrcbench.base.source import SOURCE_HASH
from mrcbench.benchmark.predictions import Predictor, Receipt
from mrcbench.benchmark.records import TaskRun
from mrcbench.benchmark.runs.layout import Layout
from mrcbench.benchmark.runs.withholding import has_whole_texts
from mrcbench.data.examples import Example
from mrcbench.data.forms.grading import Judge
from mrcbench.models.reader import ReaderInfo

FEWEST_ANSWERS = 10_000
"""Fewer are graded again in a moment."""
_EXAMPLES_PER_HASH = 256


class _Graded(msgspec.Struct):
    receipts: list[tuple[bool, Receipt]]
    """For the predictions that were graded, by whether the reader could abstain."""
    task: TaskRun


class GradedFile:
    """It counts only for the same questions, sets, reader and code, and while the cache holds the same predictions."""

    def __init__(self, layout: Layout, reader: ReaderInfo, judge: Judge | None) -> None:
        self._layout, self._reader = layout, reader
        answers = len(layout.plan.examples) + sum(made.manifest.variants for _, made in layout.sets)
        # A judge may give other verdicts next time, and caches those that last by itself.
        self._is_used = answers >= FEWEST_ANSWERS and not reader.is_volatile and not judge

    def load(self, predictor_for: Callable[[bool], Predictor]) -> TaskRun | None:
        if not self._is_used:
            return None
        try:
            with self._path.open("rb") as file:
                checksum, body = file.readline(), file.read()
        except OSError:
            return None
        if checksum != _checksum(body):
            return None
        graded = msgspec.json.decode(body, type=_Graded)
        is_current = all(predictor_for(may_abstain).still_holds(receipt) for may_abstain, receipt in graded.receipts)
        if not is_current or not has_whole_texts(graded.task.rows):
            return None
        return msgspec.structs.replace(graded.task, reader=self._reader)

    def save(self, task: TaskRun, predictors: Mapping[bool, Predictor]) -> None:
        if self._is_used:
            receipts = [(may_abstain, predictor.receipt()) for may_abstain, predictor in predictors.items()]
            body = msgspec.json.encode(_Graded(receipts, task))
            with suppress(OSError):  # A read-only cache can do without it.
                write_atomically(self._path, _checksum(body) + body)

    @cached_property
    def _path(self) -> Path:
        plan, sets = self._layout.plan, []
        for attack, made in self._layout.sets:
            own_sources = None if made.sources is plan.examples else _content(made.sources)
            sets.append((attack.name, attack.in_worst_case, attack.protocol_name, made.manifest, own_sources))
        task = replace(plan.task, examples=(), source=None, spans=None), plan.task.digest
        return (
            home()
            / "graded"
            / f"{digest(self._reader, task, _content(plan.examples), plan.robust_attacks, sets)}.jsonl"
        )


def _content(examples: Sequence[Example]) -> list[str]:
    """All their fields: an example's key leaves out its id, its title and the places of its answers."""
    return [digest(examples[at : at + _EXAMPLES_PER_HASH]) for at in range(0, len(examples), _EXAMPLES_PER_HASH)]


def _checksum(body: bytes) -> bytes:
    """It covers the code too, so that after an upgrade the file is replaced, as a damaged one is."""
    return f'"{digest(SOURCE_HASH, hashlib.sha256(body).hexdigest())}"\n'.encode()
