"""The stored form of an adversarial set: a line of manifest, then its edits by content hash."""

import gzip
import hashlib
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from mrcbench.attacks.attack import AttackInfo, Outcome
from mrcbench.base.files import decode_document, file_label, home, write_atomically

_UNREADABLE = (OSError, EOFError, zlib.error, msgspec.MsgspecError)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal["mrcbench-set"] = "mrcbench-set"
    version: Literal[1] = 1
    task: str
    attack: AttackInfo
    questions: int
    covered: int
    variants: int
    declined: dict[str, int]
    """Questions by the reason that they have no variant."""
    strength: float
    """Words added, removed or altered, as a share of the covered questions' words."""
    checksum: str

    @property
    def coverage(self) -> float:
        return self.covered / self.questions if self.questions else 0.0

    def row(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "attack": str(self.attack),
            "seed": self.attack.seed,
            "questions": self.questions,
            "variants": self.variants,
            "coverage": self.coverage,
            "strength": self.strength,
            "declined": ", ".join(f"{reason}: {count}" for reason, count in self.declined.items()),
            "checksum": self.checksum[:12],
        }


def set_path(task: str, attack: str, key: str) -> Path:
    return home() / "sets" / f"{set_label(task, attack)}--{key}.jsonl.gz"


def set_label(task: str, attack: str) -> str:
    return file_label(f"{task[:60]}--{attack}")


def encode_outcomes(outcomes: Mapping[str, Outcome]) -> tuple[bytes, str]:
    """The body of a set file, and its checksum."""
    body = msgspec.json.encode(outcomes, order="deterministic")
    return body, hashlib.sha256(body).hexdigest()


def write_set(path: Path, manifest: Manifest, body: bytes) -> None:
    write_atomically(path, gzip.compress(b"%b\n%b\n" % (msgspec.json.encode(manifest), body), 3, mtime=0))


def read_set(path: Path) -> tuple[Manifest, dict[str, Outcome]] | None:
    """None if the file is missing or damaged."""
    stored = read_encoded_set(path)
    return stored and (stored[0], decode_outcomes(path, stored[1]))


def read_encoded_set(path: Path) -> tuple[Manifest, bytes] | None:
    """As `read_set`, with a body that is checked and not yet decoded."""
    try:
        head, _, body = gzip.decompress(path.read_bytes()).rstrip().partition(b"\n")
        manifest = msgspec.json.decode(head, type=Manifest)
    except _UNREADABLE:
        return None
    return (manifest, body) if hashlib.sha256(body).hexdigest() == manifest.checksum else None


def decode_outcomes(path: Path, body: bytes) -> dict[str, Outcome]:
    return decode_document(path, body, dict[str, Outcome], "a set that this version can read, so delete it")


def stored_sets() -> dict[Path, Manifest]:
    manifests = {}
    for path in sorted((home() / "sets").glob("*.jsonl.gz")):
        if "--imported-" in path.name:
            continue  # The sets that were taken from it are listed.
        try:
            with gzip.open(path) as file:
                manifests[path] = msgspec.json.decode(file.readline(), type=Manifest)
        except _UNREADABLE:
            continue  # It is made again when next needed.
    return manifests
