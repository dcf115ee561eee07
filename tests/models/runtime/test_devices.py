import pytest
import torch

import mrcbench
from tests.helpers import read, reader_of

BACKENDS = torch.backends


def kernels():
    matrices = BACKENDS.cuda.matmul.fp32_precision, BACKENDS.mkldnn.matmul.fp32_precision
    return *matrices, BACKENDS.cudnn.conv.fp32_precision, BACKENDS.cuda.cudnn_sdp_enabled()


@pytest.fixture
def kernels_in_use():
    """The settings at each layer's forward pass, in a script that has traded precision for speed."""
    gpu, cpu = BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul
    usual = gpu.fp32_precision, cpu.fp32_precision
    gpu.fp32_precision, cpu.fp32_precision = "tf32", "bf16"
    seen = set()
    with torch.nn.modules.module.register_module_forward_hook(
        lambda layer, *_: seen.add(kernels()) if isinstance(layer, torch.nn.Embedding) else None
    ):
        yield seen
    afterwards = kernels()
    gpu.fp32_precision, cpu.fp32_precision = usual
    assert afterwards == ("tf32", "bf16", "tf32", True)


def test_reading_uses_true_fp32_and_no_cudnn_attention(tiny, kernels_in_use):
    read(reader_of(tiny("span")), mrcbench.load_task("sample_span").examples[:2])
    assert kernels_in_use == {("ieee", "ieee", "ieee", False)}


def test_training_keeps_the_scripts_precision_but_uses_no_cudnn_attention(tiny, kernels_in_use):
    mrcbench.train(tiny("span"), "sample_span", "trained", max_steps=1, limit=2)
    assert kernels_in_use == {("tf32", "bf16", "tf32", False)}
