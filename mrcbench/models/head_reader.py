"""The reader for a checkpoint with a span, multiple-choice or yes/no head."""

import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from mrcbench.base.errors import InputError
from mrcbench.base.hashing import digest
from mrcbench.base.settings import changed
from mrcbench.data.examples import Form
from mrcbench.data.records import truth
from mrcbench.models.checkpoints import Checkpoint
from mrcbench.models.reader import Calibrations, Prediction, Query, Reader, ReaderInfo
from mrcbench.models.settings import ReaderSettings, Runtime

if TYPE_CHECKING:
    from mrcbench.models.precision import GuardedReading

VERSION = 1
"""Raise this whenever a change to the heads can change an answer: it retires cached predictions."""

_HEADS = {
    "ForQuestionAnswering": (Form.SPAN, "mrcbench.models.span_head:SpanHead"),
    "ForQuestionAnsweringSimple": (Form.SPAN, "mrcbench.models.span_head:SpanHead"),
    "ForMultipleChoice": (Form.CHOICE, "mrcbench.models.class_heads:ChoiceHead"),
    "ForSequenceClassification": (Form.YES_NO, "mrcbench.models.class_heads:YesNoHead"),
}


class HeadReader(Reader):
    def __init__(self, checkpoint: Checkpoint, settings: ReaderSettings, runtime: Runtime) -> None:
        architecture = next(iter(checkpoint.config.get("architectures") or ()), "no named architecture")
        head = next((head for ending, head in _HEADS.items() if architecture.endswith(ending)), None)
        if head is None:
            raise InputError(
                f"{checkpoint.source} ({architecture}) has no span, multiple-choice or yes/no head. "
                "An untrained head answers at random, so train the model on the task first."
            )
        form, self._head_class = head
        self.forms = frozenset({form})
        self._checkpoint = checkpoint
        self._runtime = runtime
        if form is Form.YES_NO:
            settings = replace(settings, yes_label=_yes_label(checkpoint, settings.yes_label))
        self._settings = settings
        self.reading: GuardedReading | None = None

    @cached_property
    def info(self) -> ReaderInfo:
        fingerprint = digest(self._checkpoint.fingerprint, VERSION)
        return ReaderInfo(self._checkpoint.source, fingerprint, changed(self._settings))

    def load(self) -> "GuardedReading":
        if self.reading is None:
            from mrcbench.models.network import Network
            from mrcbench.models.precision import GuardedReading

            head_class = pkgutil.resolve_name(self._head_class)
            network = Network(self._checkpoint, head_class.auto_class, self._settings, self._runtime)
            self.reading = GuardedReading(network, head_class(network, self._settings))
        return self.reading

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        return self.load().read(queries, calibrations)

    def unload(self) -> None:
        self.reading = None


def _yes_label(checkpoint: Checkpoint, chosen: int | None) -> int:
    names = checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    shown = ", ".join(map(str, names.values()))
    if len(names) != 2:
        raise InputError(f"{checkpoint.source} is not a yes/no classifier: its labels are {shown:.80}.")
    if chosen is not None:
        return chosen
    meanings = {truth(name): int(label) for label, name in names.items() if not str(name).isdecimal()}
    if meanings.keys() != {True, False}:
        raise InputError(
            f"The labels of {checkpoint.source} ({shown}) do not say which means yes. "
            "Add --yes-label 0 or 1, or name them yes and no under id2label in its config.json."
        )
    return meanings[True]
