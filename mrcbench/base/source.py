"""A hash of the package's own code, for cached results that any change to it could alter."""

import hashlib
import sys
from pathlib import Path

from mrcbench.base.hashing import digest
from mrcbench.base.version import VERSION


def source_hash(folder: Path) -> str:
    """Python's version counts, since it brings the Unicode tables."""
    paths = filter(Path.is_file, folder.rglob("*.py"))  # An editor's lock is a link to nothing.
    files = sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)
    return digest(VERSION, sys.version, files)


SOURCE_HASH = source_hash(Path(__file__).parents[1])
"""Taken on import, so that an upgrade under a running process is not taken for the code that runs."""
