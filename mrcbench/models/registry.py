"""Models by name. A registered model has a checkpoint for each task, so that one row can stand for a family."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrcbench.base.errors import InputError, unknown
from mrcbench.base.files import read_bytes
from mrcbench.base.hashing import digest
from mrcbench.base.registry import Registry
from mrcbench.base.settings import configure
from mrcbench.data.catalog import TASKS
from mrcbench.data.examples import Form
from mrcbench.data.files import decode_text
from mrcbench.models.checkpoints import Checkpoint
from mrcbench.models.head_reader import HeadReader
from mrcbench.models.reader import Reader
from mrcbench.models.settings import ReaderSettings, Runtime

ANY_TASK = "default"
READERS: Registry[Callable[[str, ReaderSettings, Runtime], Reader]] = Registry("reader", {})
"""Other kinds of reader. `--model KIND:REST` calls the one named KIND with REST."""


@dataclass(frozen=True)
class Entry:
    checkpoint: str
    settings: Mapping[str, Any] = field(default_factory=dict)


Entries = Mapping[str, Entry]
"""By task name, by form, or under `default`, looked for in that order."""

_BUILT_IN: dict[str, Entries] = {
    "distilbert": {"span": Entry("distilbert/distilbert-base-cased-distilled-squad")},
    "tinyroberta": {"span": Entry("deepset/tinyroberta-squad2")},
    "roberta": {"span": Entry("deepset/roberta-base-squad2")},
}


class Model:
    """The readers behind one name, made as tasks call for them."""

    def __init__(self, name: str, settings: Mapping[str, Any], runtime: Runtime) -> None:
        self.name = name
        self._entries = registered_models().get(name) or {ANY_TASK: Entry(name)}
        self._settings = settings
        self._runtime = runtime
        self._readers: dict[str, Reader] = {}

    def reader_for(self, task: str, form: Form) -> Reader | None:
        """None if the model cannot answer the task."""
        names = (task, task.partition(":")[0], form, ANY_TASK)
        entry = next((self._entries[name] for name in names if name in self._entries), None)
        if entry is None:
            return None
        settings = configure(ReaderSettings, {**entry.settings, **self._settings}, self.name)
        key = digest(entry.checkpoint, settings)
        if key not in self._readers:
            self._readers[key] = open_reader(entry.checkpoint, settings, self._runtime)
        return self._readers[key] if form in self._readers[key].forms else None


def open_reader(source: str, settings: ReaderSettings, runtime: Runtime) -> Reader:
    kind, colon, rest = source.partition(":")
    if colon and not Path(source).exists() and len(kind) > 1:
        return READERS[kind](rest, settings, runtime)
    return HeadReader(Checkpoint(source), settings, runtime)


def registered_models() -> dict[str, Entries]:
    """The built-in models, then the user's: from MRCBENCH_MODELS, else the usual two files."""
    if chosen := os.environ.get("MRCBENCH_MODELS"):
        files = [Path(chosen).expanduser()]
    else:
        import platformdirs

        usual = (platformdirs.user_config_path("mrcbench") / "mrcbench.toml", Path("mrcbench.toml"))
        files = [file for file in usual if file.exists()]
    return _BUILT_IN | {name: entries for file in files for name, entries in _read_models(file).items()}


def _read_models(file: Path) -> dict[str, Entries]:
    try:
        document = tomllib.loads(decode_text(str(file), read_bytes(file)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    models = document.pop("models", {})
    if document or not isinstance(models, dict) or not all(isinstance(one, dict) for one in models.values()):
        raise InputError(f'{file}: give each model as a [models.NAME] table with lines like squad = "CHECKPOINT".')
    return {
        name: {task: _entry(file, f"{file}, model {name}", task, given) for task, given in tasks.items()}
        for name, tasks in models.items()
    }


def _entry(file: Path, where: str, task: str, given: object) -> Entry:
    if task not in (*Form, ANY_TASK) and "." not in task and task.partition(":")[0] not in TASKS:
        raise InputError(f"{where}: {unknown('task or form', task, [*Form, ANY_TASK, *TASKS.names()])}")
    settings = dict(given) if isinstance(given, dict) else {"checkpoint": given}
    checkpoint = settings.pop("checkpoint", None)
    if not isinstance(checkpoint, str):
        raise InputError(f'{where}: {task} needs a checkpoint, as in {task} = "OWNER/NAME".')
    configure(ReaderSettings, settings, where)
    if settings.get("trust_remote_code"):
        # The file may have come with someone else's project.
        raise InputError(f"{where}: a file cannot allow remote code. Use --trust-remote-code.")
    beside_file = file.parent / checkpoint
    is_folder = checkpoint.startswith(".") or beside_file.is_dir()
    return Entry(str(beside_file.absolute()) if is_folder else checkpoint, settings)
