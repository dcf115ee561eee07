"""A leaderboard's folder: its entries, their runs, and the edit lists that pin each suite's questions."""

import gzip
import hashlib
from pathlib import Path
from typing import Literal

import msgspec

from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, file_label, read_document, write_atomically
from mrcbench.base.hashing import digest
from mrcbench.benchmark.runs.files import decode_run
from mrcbench.benchmark.runs.run import Run
from mrcbench.data.formats.archives import read_unpacked

DEFAULT_FOLDER = "leaderboard"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal["mrcbench-entry"] = "mrcbench-entry"
    version: Literal[1] = 1
    model: str
    suite: str
    checksum: str
    """Of the run."""
    revision: str
    parameters: int | None
    trained_on: dict[str, bool]
    """By task, as the submitter states it."""
    trained_on_attacks: list[str] = []
    reproduced: int = 0
    """How many answers a re-run of the model gave again."""

    @property
    def stem(self) -> str:
        return f"{file_label(f'{self.suite}--{self.model}').lower()}--{digest(self.suite, self.model)[:6]}"


def checksum_of(run: Run) -> str:
    return hashlib.sha256(msgspec.json.encode(run)).hexdigest()


class Board:
    def __init__(self, folder: PathLike = DEFAULT_FOLDER) -> None:
        self.folder = Path(folder).expanduser()

    def sets(self, suite: str) -> Path:
        return self.folder / "sets" / file_label(suite)

    def entries(self) -> list[Entry]:
        entries = []
        for path in sorted((self.folder / "entries").glob("*.json")):
            entries.append(read_document(path, Entry, "a leaderboard entry of this version"))
            if path != self._entry_path(entries[-1]):
                raise InputError(f"{path} holds the entry of another model or suite. Add it with `leaderboard add`.")
        return entries

    def run_of(self, entry: Entry) -> Run:
        content = read_unpacked(path := self._run_path(entry))
        run = decode_run(path, content)
        # Of the stored bytes, since a later version may write the same run with further fields.
        checksum = hashlib.sha256(content).hexdigest()
        if (checksum, run.model, run.suite) != (entry.checksum, entry.model, entry.suite):
            raise InputError(f"{path} was altered after it was added: it does not match its entry.")
        return run

    def store(self, entry: Entry, run: Run, force: bool) -> None:
        """The entry is written after its run and names it by content, so an interruption leaves the board whole."""
        earlier = next((one for one in self.entries() if one.stem == entry.stem), None)
        if earlier and earlier.checksum != entry.checksum and not force:
            lost = {task.name for task in self.run_of(earlier).tasks} - {task.name for task in run.tasks}
            advice = f" That removes its {', '.join(sorted(lost))}: to keep all, give all its runs at once." * bool(
                lost
            )
            raise InputError(f"{earlier.model} has another run on this board. Add --force to replace it.{advice}")
        if earlier and earlier.checksum == entry.checksum:
            # A machine without the checkpoint knows only its fingerprint.
            is_unknown = entry.revision == run.tasks[0].reader.fingerprint
            entry = msgspec.structs.replace(
                entry,
                revision=earlier.revision if is_unknown else entry.revision,
                reproduced=earlier.reproduced,
                parameters=entry.parameters or earlier.parameters,
                trained_on=earlier.trained_on | entry.trained_on,
                trained_on_attacks=entry.trained_on_attacks or earlier.trained_on_attacks,
            )
        write_atomically(self._run_path(entry), gzip.compress(msgspec.json.encode(run), mtime=0))
        self.update(entry)
        if earlier and self._run_path(earlier) != self._run_path(entry):
            self._run_path(earlier).unlink(missing_ok=True)

    def update(self, entry: Entry) -> None:
        write_atomically(self._entry_path(entry), msgspec.json.format(msgspec.json.encode(entry)) + b"\n")

    def _entry_path(self, entry: Entry) -> Path:
        return self.folder / "entries" / f"{entry.stem}.json"

    def _run_path(self, entry: Entry) -> Path:
        return self.folder / "runs" / f"{entry.stem}--{file_label(entry.checksum[:8])}.json.gz"
