"""torch's private calls may go or change, and oneDNN's caches stay small."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import mrcbench
from mrcbench.models.runtime import linear as layers
from mrcbench.models.runtime.cpu import onednn
from mrcbench.models.runtime.devices import low_precision_cost
from tests.helpers import answers, read, reader_of

pytestmark = pytest.mark.skipif(
    not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")),
    reason="layers are packed only on x86",
)


def packed_layers(reader):
    return sum(isinstance(layer, onednn.PackedLinear) for layer in reader.load().network.model.modules())


@pytest.mark.parametrize("change", ["removed", "other arguments", "no bias", "another type"])
def test_a_torch_without_the_private_calls_gives_the_same_answers(tiny, monkeypatch, change):
    monkeypatch.setattr(layers, "gains_from_packing", lambda: True)
    examples, fast = mrcbench.load_task("sample_span").examples[:8], reader_of(tiny("span"))
    expected = answers(read(fast, examples))
    assert packed_layers(fast)
    reorder, linear = torch.ops.mkldnn._reorder_linear_weight, torch.ops.mkldnn._linear_pointwise
    changed = {
        "other arguments": lambda *arguments: linear(*arguments[:-1]),
        "no bias": lambda inputs, weight, _bias, *rest: linear(inputs, weight, None, *rest),
        "another type": lambda *arguments: linear(*arguments).double(),
    }
    calls = {"_reorder_linear_weight": reorder, "_linear_pointwise": changed[change]} if change in changed else {}
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**calls))
    plain = reader_of(tiny("span"))
    assert answers(read(plain, examples)) == expected
    assert not packed_layers(plain)
    assert low_precision_cost(torch.device("cpu"), torch.bfloat16, 16, 16) > 0


@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
def test_layers_are_packed_only_where_that_is_faster(tiny, monkeypatch, capability):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    assert bool(packed_layers(reader_of(tiny("span")))) == (capability == "AVX512")


def test_the_trial_of_fp32_products_is_the_same_within_a_16_bit_pass(monkeypatch):
    monkeypatch.setattr(onednn, "cpu_has_bfloat16", lambda: True)
    trial = onednn.multiplies_in_fp32.__wrapped__
    with torch.autocast("cpu", torch.bfloat16):
        within = trial()
    assert within == trial()


def test_loading_leaves_the_environment_and_the_seed_alone(monkeypatch):
    monkeypatch.setenv("LRU_CACHE_CAPACITY", "7")
    environment, seed = dict(os.environ), torch.get_rng_state()
    onednn.limit_kernel_caches()
    assert onednn.can_pack()
    assert dict(os.environ) == environment and torch.equal(torch.get_rng_state(), seed)


MANY_SHAPES = """
import torch
from mrcbench.models.runtime.cpu import onednn

onednn.limit_kernel_caches()
assert onednn.can_pack()
weight = torch.ones(64, 64)
operations = [onednn.PackedLinear(weight, None), torch.nn.functional.gelu]
if onednn.cpu_has_bfloat16():
    operations.append(lambda inputs: inputs.bfloat16() @ weight.bfloat16())
for operation in operations:
    for rows in range(100, 200):
        operation(torch.ones(rows, 64))
    print("again", flush=True)
    operation(torch.ones(100, 64))
    print("done", flush=True)
"""


@pytest.mark.parametrize("own_size", [None, "1024"])
def test_old_kernels_are_dropped_unless_the_user_sizes_the_caches(own_size):
    environment = {name: value for name, value in os.environ.items() if name not in onednn._KERNEL_CACHE_SIZES}
    environment |= dict.fromkeys(onednn._KERNEL_CACHE_SIZES if own_size else (), own_size)
    environment["ONEDNN_VERBOSE"] = "profile_create"
    log = subprocess.check_output([sys.executable, "-c", MANY_SHAPES], env=environment, text=True)
    made_again = {"cache_miss" in part.partition("done")[0] for part in log.split("again")[1:]}
    assert made_again == {own_size is None}
