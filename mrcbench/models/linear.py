"""Linear layers for inference.

On x86 CPUs torch multiplies fp32 matrices through MKL, and lays the weights out again at each call.
oneDNN, with the weights laid out once, does the same arithmetic at up to twice the rate.
"""

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 512
_HEAD_OUTPUTS = 8
"""A layer with no more outputs than this gives logits, which are never rounded to 16 bits."""


class PackedLinear(nn.Module):
    """A linear layer in oneDNN's layout. Under autocast it uses a low-precision copy, made on first use."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        self.bias = None if layer.bias is None else layer.bias.detach()
        self._weights: dict[torch.dtype, Tensor] = {self.weight.dtype: self.weight}

    def forward(self, inputs: Tensor) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else self.weight.dtype
        if dtype not in self._weights:
            weight = self.weight.to_dense().to(dtype)
            self._weights[dtype] = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.to(dtype), self._weights[dtype], self.bias, "none", [], ""
        )
        return outputs


class ExactLinear(nn.Module):
    """A linear layer that autocast leaves alone."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            return nn.functional.linear(inputs.to(self.weight.dtype), self.weight, self.bias)


def pack_linear_layers(model: nn.Module) -> None:
    """Replace the model's linear layers in place. It can no longer be trained or saved."""
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for module in list(model.modules()):
        for name, layer in list(module.named_children()):
            if type(layer) is not nn.Linear:
                continue
            if layer.out_features <= _HEAD_OUTPUTS:
                setattr(module, name, ExactLinear(layer))
            elif has_onednn and layer.weight.device.type == "cpu" and layer.weight.dtype == torch.float32:
                setattr(module, name, PackedLinear(layer))
