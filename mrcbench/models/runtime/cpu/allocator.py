"""Stopping glibc from handing large blocks back to the system, only to fault them in again."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_KEEP_EVERYTHING = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: -1}
_USUAL = {_M_MMAP_MAX: 65536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20}
"""Where glibc's own thresholds settle once large blocks have been freed."""


def keep_freed_activations() -> None:
    """For inference. glibc keeps blocks up to the size of the largest freed so far (at most 32 MiB), so free one."""
    torch.empty(31 << 20, dtype=torch.uint8)


@contextmanager
def keeping_all_freed_memory() -> Iterator[None]:
    """For training, whose blocks are larger and are needed again at every step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in _KEEP_EVERYTHING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            libc.mallopt(*setting)
