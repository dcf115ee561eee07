"""Choosing a device and its kernels, and finding out what low precision gains on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from mrcbench.base.errors import IncompleteError, InputError, first_line
from mrcbench.models.runtime.cpu.onednn import cpu_has_bfloat16
from mrcbench.models.runtime.linear import pack_linear_layers

_OUT_OF_MEMORY = (
    "out of memory",  # CUDA, and MPS above its limit
    "_status_alloc_failed",  # cuBLAS and cuDNN
    "invalid buffer size",  # MPS, for one tensor that is too large
    "can't allocate memory",  # Linux and macOS
    "cannot allocate memory",  # The same, when mapping a file
    "bad_alloc",
    "not enough memory",  # Windows
    "bad allocation",
    "paging file is too small",
)
"""Only a GPU's allocator has an error type of its own."""


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use the device {name!r}: {first_line(error)}. Leave out --device.") from None


@contextmanager
def true_fp32() -> Iterator[None]:
    """Within this, fp32 keeps all its bits.

    A GPU's convolutions use TF32 by default, and many containers and scripts turn it on for matrices too. It rounds as
    float16 does, so a close call that is redone in it would be decided no better.
    """
    backends: Any = torch.backends
    operations = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv]
    lowered = [(one, one.fp32_precision) for one in operations if one.fp32_precision not in ("ieee", "none")]
    for operation, _ in lowered:
        operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        for operation, precision in lowered:
            operation.fp32_precision = "none"  # One that followed torch's general setting goes on following it.
            if operation.fp32_precision != precision:
                operation.fp32_precision = precision


@contextmanager
def attention_for_varying_shapes() -> Iterator[None]:
    """On an H100 torch prefers cuDNN's attention, which builds a plan for each new shape, and few batches share one."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def low_precision_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this device computes natively, if any."""
    if device.type == "cpu":
        return torch.bfloat16 if cpu_has_bfloat16() else None
    # As fast as bfloat16 on a GPU, with an eighth of its rounding error. An overflow is redone in fp32.
    return torch.float16 if device.type in ("cuda", "mps") else None


@torch.inference_mode()
@true_fp32()
def low_precision_cost(device: torch.device, dtype: torch.dtype, tokens: int, width: int) -> float:
    """The time that a layer of this size takes in `dtype`, as a share of its time in fp32."""
    layer = torch.nn.Sequential(torch.nn.utils.skip_init(torch.nn.Linear, width, width, device=device))
    for parameter in layer.parameters():
        parameter.fill_(0.5)
    pack_linear_layers(layer)
    inputs = torch.ones(tokens, width, device=device)
    fastest = {False: float("inf"), True: float("inf")}
    for low in (False, True) * 10:
        start = time.perf_counter()
        with torch.autocast(device.type, dtype, enabled=low):
            layer(inputs)[0, 0].item()
        fastest[low] = min(fastest[low], time.perf_counter() - start)
    return fastest[True] / fastest[False]


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        phrase in str(error).lower() for phrase in _OUT_OF_MEMORY
    )


@contextmanager
def explaining_out_of_memory(message: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise IncompleteError(message) from None
