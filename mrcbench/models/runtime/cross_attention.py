"""T5's attention to a long prompt, without a key and a value for each of the prompt's tokens.

An answer has few tokens, so the key weights go on its queries, and the value weights on what they gather. That is the
same sum in another order, and saves a seventh of the model's work.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mrcbench.models.runtime.cpu.onednn import PackedLinear

_SHORTEST_PROMPT = 64
"""A shorter prompt's keys and values cost less than the two further products at each step."""
_MOST_QUERIES = 32
"""More, as when a span head gives its decoder the whole input, cost more than the keys and values."""


class AbsorbedAttention(nn.Module):
    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, states: Tensor, *, key_value_states: Tensor, mask: Tensor | None, **others: Any) -> Any:
        plain, prompt = self.plain, key_value_states
        if prompt.shape[1] < _SHORTEST_PROMPT or states.shape[1] > _MOST_QUERIES:
            return plain(states, key_value_states=prompt, mask=mask, **others)
        heads, width = plain.n_heads, prompt.shape[-1]
        queries = plain.q(states).unflatten(-1, (heads, -1)).float()
        with torch.autocast(states.device.type, enabled=False):
            queries = torch.einsum("bqhk,hkd->bhqd", queries, plain.k.weight.view(heads, -1, width))
            scores = torch.einsum("bhqd,bpd->bhqp", queries, prompt.float())
            if mask is not None:
                scores = scores.where(mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
            gathered = torch.einsum("bhqp,bpd->bhqd", scores.softmax(-1), prompt.float())
            values = torch.einsum("bhqd,hkd->bqhk", gathered, plain.v.weight.view(heads, -1, width))
        return plain.o(values.flatten(-2)), None, None


def absorb_cross_attention(model: Any) -> None:
    """Replace it in place, in a T5 of transformers' own that has fp32 weights and masks that are tensors."""
    if model.dtype != torch.float32 or model.config._attn_implementation not in ("sdpa", "eager"):
        return
    for layer in list(model.modules()):
        kind = type(layer)
        if (kind.__module__, kind.__name__) == ("transformers.models.t5.modeling_t5", "T5LayerCrossAttention"):
            plain = layer.EncDecAttention
            # A layer with an adapter computes more than its weight shows.
            if {type(plain.k), type(plain.v)} <= {nn.Linear, PackedLinear}:
                layer.EncDecAttention = AbsorbedAttention(plain)
