"""A causal model's logits at chosen tokens, with its large last layer computed nowhere else."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch


def logits_at(model: Any, places: Sequence[int], input_ids: torch.Tensor, **inputs: Any) -> torch.Tensor:
    """One row for each place, which counts through the whole batch, row after row.

    `logits_to_keep` cannot do this: not every model takes it, and Accelerate moves it to the first of a model's
    devices, though it is used on the last. An index on the CPU suits them all.
    """
    index, is_selected = torch.tensor(places), False

    def select(_layer: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        nonlocal is_selected
        states, *rest = arguments
        is_selected = states.shape[:-1] == input_ids.shape
        return (states.flatten(0, 1)[index][None], *rest) if is_selected else arguments

    last_layer = model.get_output_embeddings()
    with nullcontext() if last_layer is None else last_layer.register_forward_pre_hook(select):
        logits: torch.Tensor = model(input_ids=input_ids, **inputs).logits.flatten(0, 1)
    return (logits if is_selected else logits[index]).float()
