"""Blockwise attention gives what torch's own does, under every kind of mask."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from mrcbench.models.runtime.cpu.attention import BlockwiseAttention
from mrcbench.models.runtime.prefix_tree import PrefixTree, common_lengths

pytestmark = pytest.mark.skipif(
    bool(torch.cpu.get_capabilities().get("amx_bf16")), reason="with AMX, oneDNN would round its products"
)
LENGTH = 420


def tree_mask():
    ordered = [(1,) * 100 + (2,) * 60, (1,) * 100 + (3,) * 60, (4,) * 200]
    return PrefixTree(ordered, common_lengths(ordered)).visible(torch.device("cpu"))


def padding():
    return (torch.arange(LENGTH) < torch.tensor([[LENGTH], [77]]))[:, None, None]


CASES = {
    "plain": lambda: {},
    "scaled": lambda: {"scale": 1.0},
    "causal": lambda: {"is_causal": True},
    "padding": lambda: {"attn_mask": padding()},
    "left padding": lambda: {"attn_mask": padding().flip(-1)},
    "tree": lambda: {"attn_mask": tree_mask()},
    "added tree": lambda: {"attn_mask": torch.where(tree_mask(), 0, torch.finfo(torch.float32).min)[None, None]},
    "window": lambda: {"attn_mask": torch.ones(LENGTH, LENGTH).tril().triu(-50).bool()},
    "bias": lambda: {"attn_mask": torch.randn(1, 4, LENGTH, LENGTH).masked_fill(~padding(), -torch.inf)},
}


def inputs(key_heads=4, keys=LENGTH):
    shapes = [(LENGTH, 4, 16), (keys, key_heads, 16), (keys, key_heads, 24)]
    return [torch.randn(2, *shape).transpose(1, 2) for shape in shapes]


def check(tensors, **options):
    kept = [tensor.clone() for tensor in tensors]
    expected = scaled_dot_product_attention(*tensors, **options)
    with BlockwiseAttention() as attention:
        found = torch.nn.functional.scaled_dot_product_attention(*tensors, **options)
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)
    assert attention._last[2], "torch's own kernel ran"
    assert all(map(torch.equal, tensors, kept))


@pytest.mark.parametrize("key_heads", [4, 2])
@pytest.mark.parametrize("case", CASES)
def test_it_equals_torchs_attention(case, key_heads):
    check(inputs(key_heads), enable_gqa=True, **CASES[case]())


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("keys", [90, 500])
def test_keys_may_be_fewer_or_more_than_queries(keys, is_causal):
    check(inputs(keys=keys), is_causal=is_causal)


def test_layers_with_different_masks_each_get_their_own():
    tensors, masks = inputs(), [padding(), tree_mask(), None]
    with BlockwiseAttention():
        found = [scaled_dot_product_attention(*tensors, mask) for mask in masks]
    torch.testing.assert_close(found, [scaled_dot_product_attention(*tensors, mask) for mask in masks])


def test_a_token_that_sees_nothing_stays_a_number():
    mask = padding().flip(-1) & torch.ones(LENGTH, LENGTH).tril().bool()
    with BlockwiseAttention():
        assert scaled_dot_product_attention(*inputs(), mask).isfinite().all()


def test_torchs_precision_setting_is_put_back():
    before = torch.backends.mkldnn.matmul.fp32_precision
    check(inputs())
    assert torch.backends.mkldnn.matmul.fp32_precision == before != "bf16"
