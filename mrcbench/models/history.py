"""What a model was trained on, as `train` records it beside the weights."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from mrcbench.base.cache import Shelf
from mrcbench.base.files import read_document

FILE_NAME = "mrcbench_config.json"
GROUP_MEMBERS = "seed-*"
TRAINED = Shelf("trained models", str)
"""The folder of each model that was trained here, by name."""


class History(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal["mrcbench-training"] = "mrcbench-training"
    version: Literal[1] = 1
    stages: list[dict[str, Any]] = []
    """Each round of training, with its data and settings, the earliest first."""
    attacks: list[str] = []
    passages: list[str] = []
    """Hashes of the clean passages."""
    source_ids: list[str] = []
    """The questions behind attacked copies whose clean passages were not in the data."""
    reader_settings: dict[str, Any] = {}
    """How its inputs were cut, which reading then follows by default."""


def read_history(folder: Path) -> History | None:
    path = folder / FILE_NAME
    return read_document(path, History, "a record of training") if path.exists() else None


def group_members(model: str) -> list[Path]:
    """The checkpoints of a group of seeds; none for any other model."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = Path(TRAINED.get([model]).get(model, model))
    is_group = folder.is_dir() and not (folder / "config.json").exists()
    return sorted(one for one in folder.glob(GROUP_MEMBERS) if (one / FILE_NAME).exists()) if is_group else []
