"""Training on a CPU, where page faults and random numbers would otherwise cost more than the matrices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mrcbench.models.runtime.cpu.allocator import keeping_all_freed_memory
from mrcbench.models.runtime.cpu.onednn import limit_kernel_caches

_LEVELS = 1 << 16


@contextmanager
def fast_on_cpu(model: Any, recomputes: bool) -> Iterator[None]:
    """Train `model` within this. `recomputes` says whether it uses activation checkpointing."""
    limit_kernel_caches()
    # With dropout, torch's fused attention falls back to a plain one in fp32.
    model.set_attn_implementation("eager")
    # Activation checkpointing repeats dropout in the backward pass, where it would be torch's and draw another mask.
    with keeping_all_freed_memory(), nullcontext() if recomputes else _CheapDropout():
        yield


def dropout(values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """torch's dropout from 16 random bits for each value, which come seven times as fast as its own draws."""
    dropped = min(round(p * _LEVELS), _LEVELS - 1)
    if not training or not dropped:
        return values
    bits = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    is_kept = bits[: values.numel()].view(values.shape).ge_(dropped - _LEVELS // 2)
    return values * is_kept.to(values.dtype) * (_LEVELS / (_LEVELS - dropped))


class _CheapDropout(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (dropout if func is torch.nn.functional.dropout else func)(*args, **kwargs or {})
