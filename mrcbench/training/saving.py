"""Writing a checkpoint, which appears whole or not at all and never replaces another."""

import shutil
from pathlib import Path
from typing import Any

import msgspec

from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, output_path
from mrcbench.models.history import FILE_NAME, History


def new_folder(given: PathLike) -> Path:
    folder = Path(given).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{given} exists, and a checkpoint never replaces anything. Choose another --out.")
    output_path(folder / FILE_NAME)
    return folder


def scratch_for(folder: Path, request: str) -> Path:
    """Where unfinished work waits, apart from that of any other request."""
    return folder.with_name(f".{folder.name}.{request[:12]}.partial")


def save_checkpoint(model: Any, tokenizer: Any, history: History | None, scratch: Path, folder: Path) -> None:
    from mrcbench.models.pretrained import quietly

    staged = scratch / "finished"
    with quietly():
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
    if history:
        (staged / FILE_NAME).write_bytes(msgspec.json.encode(history))
    staged.rename(new_folder(folder))
    shutil.rmtree(scratch)
