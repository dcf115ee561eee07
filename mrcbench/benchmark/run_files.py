"""Reading and writing runs, and remembering where they are."""

import re
from pathlib import Path

import msgspec

from mrcbench.base.cache import Shelf
from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, home, output_path, read_document, write_atomically
from mrcbench.base.progress import note
from mrcbench.benchmark.run import FORMAT, FORMAT_VERSION, Run, TaskRun
from mrcbench.models.history import GROUP_MEMBERS


class _Header(msgspec.Struct):
    format: str = ""
    version: object = None


class Listing(msgspec.Struct):
    model: str
    tasks: list[str]
    complete: bool


_SAVED = Shelf("runs", Listing)


def load_run(given: PathLike) -> Run:
    """A run from its file, or by the name that it got when saved without --out."""
    path = Path(given).expanduser()
    if not path.exists() and _kept_path(path.name).exists():
        path = _kept_path(path.name)
    if not path.exists():
        raise InputError(f"There is no run {path}. `mrcbench list runs` shows those that were saved.")
    what = "a whole run, as `eval --out` and `score --out` write"
    header = read_document(path, _Header, what)
    if header.format != FORMAT:
        raise InputError(f"{path} is not {what}.")
    if header.version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {header.version}. Upgrade mrcbench to read it.")
    run = read_document(path, Run, what)
    for task in run.tasks:
        if not _is_consistent(task):
            raise InputError(f"{path}: the rows of {task.name} do not match its questions. Make the run again.")
    return run


def load_system(given: PathLike) -> list[Run]:
    """One run, or the runs of a group of seeds from their folder."""
    members = sorted(Path(given).expanduser().glob(f"{GROUP_MEMBERS}.json"))
    return list(map(load_run, members or [Path(given)]))


def _is_consistent(task: TaskRun) -> bool:
    for originals, rows in [(task.clean, []), *((task.originals_of(cell), cell.rows) for cell in task.cells)]:
        answered = {row.question for row in originals}
        if not answered or max(answered) >= len(task.questions) or any(row.question not in answered for row in rows):
            return False
    return True


def claim_path(out: PathLike | None, model: str, request: str, force: bool) -> Path:
    """Where a run will go. Another run or file there is never replaced unless `force`."""
    if out is None:
        stem = re.sub(r"[^\w.-]+", "_", model.rstrip("/").rpartition("/")[2], flags=re.ASCII)
        return _kept_path(f"{stem[:60]}-{request[:8]}")
    path = output_path(out)
    if path.exists() and path.stat().st_size and not force:
        try:
            is_same = load_run(path).request == request
        except InputError:
            is_same = False
        if not is_same:
            raise InputError(f"{path} holds a different run or file. Choose another --out, or add --force.")
    return path


def save_run(run: Run, path: Path, force: bool) -> None:
    if run.failures and not force and path.exists() and path.stat().st_size and not load_run(path).failures:
        note(f"Kept the complete run that was already at {path}")
        return
    write_atomically(path, msgspec.json.encode(run) + b"\n")
    _SAVED.put({str(path.absolute()): Listing(run.model, [task.name for task in run.tasks], not run.failures)})
    note(f"Saved the run as {path}")


def saved_runs() -> dict[str, Listing]:
    return {path: listing for path, listing in _SAVED.everything().items() if Path(path).is_file()}


def _kept_path(name: str) -> Path:
    return home() / "runs" / f"{name.removesuffix('.json')}.json"
