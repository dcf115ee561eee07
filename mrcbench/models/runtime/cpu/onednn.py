"""oneDNN, through which linear layers run faster on x86 CPUs. All of torch's private calls for it are here.

torch multiplies fp32 matrices through MKL, and lays the weights out again at each call. oneDNN, with the weights laid
out once, does the same arithmetic at up to twice the rate.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 512
_KERNEL_CACHE_SIZES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}
"""oneDNN and torch's wrapper each keep a kernel for every shape, and batches come in many shapes. At the default of
1,024 kernels, those pin much of the heap."""


class PackedLinear(nn.Module):
    """A linear layer in oneDNN's layout. Under autocast it uses a low-precision copy, made on first use."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.bias = None if bias is None else bias.detach()
        self.ends_in_gelu = False
        self._dtype = weight.dtype
        self._packed = {weight.dtype: _packed(weight.detach())}

    @cached_property
    def weight(self) -> Tensor:
        """For the few architectures that use a layer's weight directly."""
        return self._packed[self._dtype].to_dense()

    def forward(self, inputs: Tensor) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else self._dtype
        if dtype not in self._packed:
            self._packed[dtype] = _packed(self._packed[self._dtype].to_dense().to(dtype))
        ending: tuple[str, list[float], str] = ("gelu", [], "none") if self.ends_in_gelu else ("none", [], "")
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs.to(dtype), self._packed[dtype], self.bias, *ending)
        return outputs


def _packed(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    return packed


def gains_from_packing() -> bool:
    """Without AVX-512, a packed layer is a sixth slower than torch's own."""
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def cpu_has_bfloat16() -> bool:
    return any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))


@cache
def multiplies_in_fp32() -> bool:
    """Whether `multiplying` keeps full precision and gains speed: on a CPU with bfloat16 but without AMX.

    oneDNN takes the leave to round only with AMX, where torch's own attention is fast anyway. That is tried, too.
    """
    if not cpu_has_bfloat16() or torch.cpu.get_capabilities().get("amx_bf16"):
        return False
    first, second = _whole_numbers(4, 128, 64) + 2**-10, _whole_numbers(4, 64, 128)
    with torch.autocast("cpu", enabled=False):  # The first caller may be computing in 16 bits.
        if not can_pack():
            return False
        with multiplying():
            found = torch.bmm(first, second)
    return torch.equal(found.double(), torch.bmm(first.double(), second.double()))


@contextmanager
def multiplying() -> Iterator[None]:
    """Send fp32 matrix products through oneDNN, which torch does only where it is allowed to round them."""
    setting = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, setting.fp32_precision = setting.fp32_precision, "bf16"
    try:
        yield
    finally:
        setting.fp32_precision = before


def can_pack() -> bool:
    """Whether a packed layer gives a plain layer's result on this CPU and this torch, which is found by trying one."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return False
    # Small whole numbers, whose sums are exact in both precisions.
    weight, bias, inputs = _whole_numbers(24, 32), _whole_numbers(24), _whole_numbers(2, 5, 32)
    try:
        with small_kernel_caches():
            layer = PackedLinear(weight, bias)
            for low in {False, cpu_has_bfloat16()}:
                with torch.autocast("cpu", torch.bfloat16, enabled=low):
                    found, expected = layer(inputs), nn.functional.linear(inputs, weight, bias)
                if found.dtype != expected.dtype or not torch.equal(found, expected):
                    return False
            layer.ends_in_gelu = True
            found, expected = layer(inputs), nn.functional.gelu(nn.functional.linear(inputs, weight, bias))
        return torch.equal(layer.weight, weight) and torch.allclose(found, expected, atol=1e-5)
    except Exception:  # A private call may change in any way.
        return False


def limit_kernel_caches() -> None:
    """Bound the caches behind torch's own CPU operations, by running those operations first."""
    matrix = _whole_numbers(64, 64)
    with small_kernel_caches():
        nn.functional.gelu(matrix)
        torch.mm(matrix.bfloat16(), matrix.bfloat16())


@contextmanager
def small_kernel_caches() -> Iterator[None]:
    """A cache takes its size from the environment when it is first used, and keeps it. A user's own size stands."""
    added = {name: size for name, size in _KERNEL_CACHE_SIZES.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _whole_numbers(*shape: int) -> Tensor:
    """From -2 to 2, drawn without touching the global seed."""
    return torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32, device="cpu")
