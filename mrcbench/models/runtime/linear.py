"""Linear layers for inference: packed for oneDNN where that works, and never rounded where they give logits."""

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation, NewGELUActivation

from mrcbench.models.runtime.cpu.onednn import PackedLinear, can_pack, cpu_has_bfloat16, gains_from_packing

_HEAD_OUTPUTS = 8
"""A layer with no more outputs than this gives logits, which are never rounded to 16 bits."""
_LAYERS_BEFORE_GELU = {"Intermediate": ("dense", "intermediate_act_fn"), "FFN": ("lin1", "activation")}
"""By the end of a block's class name, in the families of BERT and DistilBERT: a layer, and the activation after it."""


class Exact(nn.Module):
    """A linear layer that autocast leaves alone."""

    def __init__(self, layer: nn.Linear | PackedLinear, dtype: torch.dtype) -> None:
        super().__init__()
        self.layer = layer
        self._dtype = dtype

    @property
    def weight(self) -> Tensor:
        return self.layer.weight

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            outputs: Tensor = self.layer(inputs.to(self._dtype))
            return outputs


def pack_linear_layers(model: nn.Module) -> None:
    """Replace the model's linear layers in place. It can no longer be trained or saved."""
    packable_types = (
        [torch.float32, *[torch.bfloat16] * cpu_has_bfloat16()] if gains_from_packing() and can_pack() else []
    )
    vocabulary = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None  # type: ignore[operator]
    for module in list(model.modules()):
        for name, layer in list(module.named_children()):
            if type(layer) is NewGELUActivation:  # The same formula, in one pass for eight.
                setattr(module, name, nn.GELU("tanh"))
            if type(layer) is not nn.Linear:
                continue
            is_head = layer.out_features <= _HEAD_OUTPUTS
            is_packable = layer.weight.device.type == "cpu" and layer.weight.dtype in packable_types
            fast = PackedLinear(layer.weight, layer.bias) if is_packable and not is_head else layer
            setattr(module, name, Exact(fast, layer.weight.dtype) if is_head or layer is vocabulary else fast)
        _fuse_gelu(module)


def _fuse_gelu(module: nn.Module) -> None:
    if not type(module).__module__.startswith("transformers.models."):
        return  # A checkpoint's own code may keep the names and do more between the two.
    for ending, (layer_name, activation_name) in _LAYERS_BEFORE_GELU.items():
        layer, activation = getattr(module, layer_name, None), getattr(module, activation_name, None)
        is_known = type(module).__name__.endswith(ending) and type(activation) is GELUActivation
        if is_known and isinstance(layer, PackedLinear):
            layer.ends_in_gelu = True
            setattr(module, activation_name, nn.Identity())
