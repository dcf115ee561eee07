"""Readers for transformers checkpoints: fine-tuned heads and language models."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mrcbench.base.errors import InputError
from mrcbench.base.settings import changed, configure
from mrcbench.data.tasks import Task
from mrcbench.models.checkpoints.files import Checkpoint, has_unbounded_positions
from mrcbench.models.checkpoints.history import History, read_history
from mrcbench.models.language.local import UNBOUNDED_LENGTH, LocalModel, architecture_of, writes_text
from mrcbench.models.reader import Calibrations, Prediction, Query, Reader, ReaderInfo
from mrcbench.models.readers.head_kinds import HEAD_KINDS, HeadKind
from mrcbench.models.readers.local import LocalReading
from mrcbench.models.readers.prompted import PromptedReader
from mrcbench.models.runtime.local_weights import LocalWeights, Weights
from mrcbench.models.settings import LOADING, PROMPTING, ReaderSettings, Runtime

if TYPE_CHECKING:
    from mrcbench.models.readers.head_kinds import EncoderHead
    from mrcbench.models.runtime.network import Network
    from mrcbench.models.runtime.precision import GuardedReading


def local_reader(weights: Weights, settings: ReaderSettings, runtime: Runtime) -> Reader:
    architecture = architecture_of(weights)
    if writes_text(weights):
        return _language_reader(weights, settings, runtime)
    for kind in HEAD_KINDS:
        if architecture.endswith(kind.architectures):
            return HeadReader(weights, settings, runtime, kind)
    raise InputError(
        f"{weights.source} ({architecture}) has no span, multiple-choice or yes/no head, and writes no text. "
        "An untrained head answers at random, so train the model first, with `mrcbench train`."
    )


def _language_reader(weights: Weights, settings: ReaderSettings, runtime: Runtime) -> Reader:
    settings = settings.only(LOADING | PROMPTING | {"chat_template"}, weights.source)
    if has_unbounded_positions(weights.config):
        settings = replace(settings, max_length=settings.max_length or UNBOUNDED_LENGTH)
    return PromptedReader(LocalModel(weights, settings, runtime), settings)


class HeadReader(Reader):
    def __init__(
        self, weights: Weights, settings: ReaderSettings, runtime: Runtime, kind: HeadKind["EncoderHead"]
    ) -> None:
        if history := _history(weights):
            settings = configure(ReaderSettings, history.reader_settings | changed(settings), weights.source)
        settings = kind.settings_for_weights(settings.only(kind.settings, weights.source), weights)
        self.forms = frozenset({kind.form, *kind.further_forms})
        self.kind, self._settings = kind, settings
        self._cache_versions: dict[str, int] = {}
        self._weights = LocalWeights(weights, kind.auto_class, settings, runtime)
        self._reading = LocalReading(self._weights, self._head)

    def for_task(self, task: Task) -> "HeadReader":
        reader = copy.copy(self)
        reader._cache_versions = self.kind.cache_versions(task)
        if (settings := self.kind.settings_for_task(self._settings, task)) != self._settings:
            reader._settings = settings
            reader._reading = LocalReading(self._weights, reader._head)
        return reader

    def _head(self, network: "Network") -> "EncoderHead":
        return self.kind.build(network, self._settings)

    @property
    def info(self) -> ReaderInfo:
        settings = changed(self._settings) | self._cache_versions
        return ReaderInfo(self._weights.stored.source, self._weights.fingerprint, settings)

    def history(self) -> History | None:
        return _history(self._weights.stored)

    def load(self) -> "GuardedReading":
        return self._reading.load()

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        return self._reading.read(queries, calibrations)

    def probe(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        return self.load().probe(queries)

    def is_rounded(self) -> bool:
        return self._weights.network.is_rounded

    def unload(self) -> None:
        self._weights.unload()


def _history(weights: Weights) -> History | None:
    return read_history(weights.folder) if isinstance(weights, Checkpoint) else None
