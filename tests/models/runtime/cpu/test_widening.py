"""A widened product is the exact one, rounded once."""

import pytest
import torch
from torch.nn.functional import linear, scaled_dot_product_attention

import mrcbench
from mrcbench.models.runtime import network
from mrcbench.models.runtime.cpu import widening
from tests.helpers import read, reader_of

NARROW = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


@NARROW
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("rows", [(1,), (2, 5)])
def test_a_linear_layer_is_rounded_once(monkeypatch, dtype, has_bias, rows):
    monkeypatch.setattr(widening, "_WEIGHTS_IN_A_BLOCK", 7 * 64)
    tensors = [torch.randint(-9, 9, shape) for shape in [(*rows, 64), (30, 64), (30,)][: 2 + has_bias]]
    with widening.Widening():
        found = torch.nn.functional.linear(*(tensor.to(dtype) for tensor in tensors))
    assert found.dtype == dtype
    assert torch.equal(found, linear(*(tensor.double() for tensor in tensors)).to(dtype))


@NARROW
@pytest.mark.parametrize("is_added", [False, True])
def test_attention_is_rounded_once(dtype, is_added):
    tensors, visible = list(torch.randn(3, 2, 4, 40, 16).to(dtype)), torch.ones(40, 40).tril().bool()
    mask = torch.where(visible, 0, torch.finfo(dtype).min).to(dtype) if is_added else visible
    with widening.Widening():
        found = torch.nn.functional.scaled_dot_product_attention(*tensors, attn_mask=mask)
    assert torch.equal(found, scaled_dot_product_attention(*(one.float() for one in tensors), visible).to(dtype))


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_only_what_the_processor_lacks_is_widened(monkeypatch, has_bfloat16):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(widening, "cpu_has_bfloat16", lambda: has_bfloat16)
    assert widening.is_imitated(torch.bfloat16) != has_bfloat16
    assert not widening.is_imitated(torch.float32)


def test_a_widened_model_gives_the_scores_of_a_plain_one(tiny, monkeypatch):
    examples, widened, plain_linear = mrcbench.load_task("sample_choice").examples[:6], [], widening._linear
    monkeypatch.setattr(widening, "_linear", lambda *tensors: widened.append(1) or plain_linear(*tensors))
    monkeypatch.setattr("mrcbench.models.runtime.linear.cpu_has_bfloat16", lambda: False)  # Or the layers are packed.
    confidences = []
    for is_imitated in (False, True):
        monkeypatch.setattr(network, "is_imitated", lambda _, is_imitated=is_imitated: is_imitated)
        confidences.append([one.confidence for one in read(reader_of(tiny("causal"), dtype="bfloat16"), examples)])
        assert bool(widened) == is_imitated
    assert confidences[1] == pytest.approx(confidences[0], abs=0.02)
