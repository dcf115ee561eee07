"""16-bit models on a CPU that has no 16-bit arithmetic, which torch imitates at an eighth of the rate of fp32.

The weights stay in 16 bits. Each product is taken in fp32 and rounded once, as 16-bit hardware does it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from mrcbench.models.runtime.cpu.onednn import cpu_has_bfloat16

_NARROW_TYPES = (torch.bfloat16, torch.float16)
_WEIGHTS_IN_A_BLOCK = 2**20
"""A widened block is still in the processor's cache when it is multiplied."""
_FEWEST_ROWS = 3
"""With fewer, widening the weights costs more than it saves."""


def is_imitated(dtype: torch.dtype) -> bool:
    is_native = cpu_has_bfloat16() if dtype == torch.bfloat16 else torch.cpu.get_capabilities().get("amx_fp16")
    return torch.backends.cpu.get_cpu_capability().startswith("AVX") and dtype in _NARROW_TYPES and not is_native


class Widening(TorchFunctionMode):
    """Within this, linear layers and attention compute in fp32, and take and give 16 bits."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is linear and len(args) > 1 and all(map(_is_narrow, args[:2])):
            return _linear(*args, **kwargs)
        if func is scaled_dot_product_attention and args and _is_narrow(args[0]):
            return func(*map(_widened, args), **{name: _widened(one) for name, one in kwargs.items()}).to(args[0].dtype)
        return func(*args, **kwargs)


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if weight.ndim != 2 or inputs.numel() < _FEWEST_ROWS * weight.shape[1]:
        return linear(inputs, weight, bias)
    wide, outputs = inputs.float(), inputs.new_empty(*inputs.shape[:-1], len(weight))
    step = max(1, _WEIGHTS_IN_A_BLOCK // weight.shape[1])
    for start in range(0, len(weight), step):
        block = slice(start, start + step)
        outputs[..., block] = linear(wide, weight[block].float(), None if bias is None else bias[block].float())
    return outputs


def _is_narrow(value: Any) -> bool:
    """Quantised weights are subclasses, which have products of their own."""
    return type(value) in (Tensor, torch.nn.Parameter) and value.is_cpu and value.dtype in _NARROW_TYPES


def _widened(value: Any) -> Any:
    return value.float() if _is_narrow(value) else value
