import pytest
import torch
from transformers import BertConfig
from transformers.models.bert.modeling_bert import BertIntermediate

from mrcbench.models.runtime import linear
from mrcbench.models.runtime.cpu.onednn import can_pack

pytestmark = pytest.mark.skipif(not can_pack(), reason="this CPU keeps torch's linear layers")


class GatedIntermediate(BertIntermediate):
    """A checkpoint's own code may keep BERT's names and compute something else."""

    def forward(self, states):
        gate, values = self.dense(states).chunk(2, -1)
        return self.intermediate_act_fn(gate) * values


@pytest.mark.parametrize(("kind", "is_fused"), [(BertIntermediate, True), (GatedIntermediate, False)])
def test_gelu_is_fused_only_where_it_is_known_to_follow_the_layer(monkeypatch, kind, is_fused):
    monkeypatch.setattr(linear, "gains_from_packing", lambda: True)
    block, states = kind(BertConfig(hidden_size=16, intermediate_size=32)), torch.randn(5, 16)
    with torch.inference_mode():
        expected = block(states)
        linear.pack_linear_layers(block)
        torch.testing.assert_close(block(states), expected)
    assert block.dense.ends_in_gelu == is_fused
