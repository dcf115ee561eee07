"""Attention through oneDNN's matrix products, for the CPUs on which torch's fused attention is slow.

Queries go a block at a time, and each block meets only the keys that its mask lets it see.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from mrcbench.models.runtime.cpu import onednn

_FEWEST_QUERIES = 32
"""Fewer, as in a step of decoding, are bound by reading the keys, which the fused kernel does best."""
_QUERIES_IN_A_BLOCK = 192
_KEY_STEP = 32
"""oneDNN compiles a kernel for each shape, so blocks come in few widths."""
_HIDDEN = -1e30
"""Finite, so that a padding token that sees nothing does not turn into NaN."""


class _Block(NamedTuple):
    row: int
    queries: slice
    keys: slice
    mask: Tensor | None
    """To add to the scores."""


class BlockwiseAttention(TorchFunctionMode):
    """Within this, it stands in for torch's `scaled_dot_product_attention`, and computes in fp32."""

    def __init__(self) -> None:
        super().__init__()
        self._last: tuple[Tensor | None, tuple[int, ...], list[_Block]] = None, (), []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (self._attend if func is scaled_dot_product_attention else func)(*args, **kwargs or {})

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Tensor:
        is_usual = query.ndim == 4 and len(query) == len(key) and key.shape[:3] == value.shape[:3] and query.is_cpu
        if not is_usual or query.shape[2] < _FEWEST_QUERIES or dropout_p or (is_causal and attn_mask is not None):
            return scaled_dot_product_attention(
                query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
            )
        rows, heads, length, width = query.shape
        layout = (rows, length, key.shape[2], is_causal)
        if self._last[0] is not attn_mask or self._last[1] != layout:  # Most models give every layer one mask.
            self._last = attn_mask, layout, _blocks(attn_mask, *layout)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else query.dtype
        output = torch.empty(rows, length, heads, value.shape[-1], dtype=dtype).transpose(1, 2)
        with torch.autocast("cpu", enabled=False), onednn.multiplying():
            key, value = _dense(key), _dense(value)
            for row, queries, keys, mask in self._last[2]:
                # Heads that share their keys are stacked, so that no key is copied for each.
                stacked = _dense(query[row, :, queries]).view(key.shape[1], -1, width)
                scores = torch.bmm(stacked.mul_(width**-0.5 if scale is None else scale), key[row, :, keys].mT)
                if mask is not None:
                    scores.view(heads, -1, scores.shape[-1]).add_(mask)
                mixed = torch.bmm(scores.softmax(-1), value[row, :, keys])
                output[row, :, queries] = mixed.view(heads, -1, value.shape[-1])
        return output


def _dense(values: Tensor) -> Tensor:
    return values.to(torch.float32, copy=True, memory_format=torch.contiguous_format)


def _blocks(mask: Tensor | None, rows: int, length: int, keys: int, is_causal: bool) -> list[_Block]:
    size = math.ceil(length / math.ceil(length / _QUERIES_IN_A_BLOCK))
    slices = [slice(start, min(length, start + size)) for start in range(0, length, size)]
    if mask is not None:
        mask = mask.expand(rows, mask.shape[-3] if mask.ndim > 2 else 1, length, keys)
        return [_masked(row, queries, mask[row, :, queries]) for row in range(rows) for queries in slices]
    if not is_causal:
        return [_Block(row, queries, slice(keys), None) for row in range(rows) for queries in slices]
    # One triangle serves every block, through a window that slides over it.
    triangle = torch.full((size, 2 * length), _HIDDEN).triu_(length + 1)
    return [
        _Block(
            row, one, slice(one.stop), triangle[: one.stop - one.start, length - one.start :][:, : min(keys, one.stop)]
        )
        for row in range(rows)
        for one in slices
    ]


def _masked(row: int, queries: slice, mask: Tensor) -> _Block:
    if len(mask) > 1 and mask.is_floating_point():  # A bias for each head, as in T5, which hides little.
        return _Block(row, queries, slice(None), mask)
    added = torch.where(mask, 0, _HIDDEN) if mask.dtype == torch.bool else mask.float().clamp(min=_HIDDEN)
    seen = (added.amax((0, 1)) > _HIDDEN).nonzero().flatten().tolist() or [0]
    keys = slice(seen[0] // _KEY_STEP * _KEY_STEP, (seen[-1] // _KEY_STEP + 1) * _KEY_STEP)
    return _Block(row, queries, keys, added[..., keys] if added[..., keys].any() else None)
