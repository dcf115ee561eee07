"""transformers' Trainer with our items and SCQA's objective."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any, cast

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.trainer_pt_utils import get_length_grouped_indices

from mrcbench.base.hashing import digest
from mrcbench.models.readers.pairs import PairEncoder
from mrcbench.models.runtime.cpu.training import fast_on_cpu
from mrcbench.models.runtime.devices import attention_for_varying_shapes
from mrcbench.training.heads import HeadTraining
from mrcbench.training.items import TrainingBatch, TrainingItem
from mrcbench.training.losses import contrastive_loss, stability_loss
from mrcbench.training.methods import Objective


def collate(
    training: HeadTraining[Any], encoder: PairEncoder, objective: Objective, items: Sequence[TrainingItem]
) -> TrainingBatch:
    views = [item.first for item in items] + [item.second for item in items if objective.has_two_views]
    inputs, _ = encoder.collate([pair for view in views for pair in view.pairs], torch.device("cpu"))
    batch: TrainingBatch = {
        "inputs": inputs,
        "targets": torch.tensor([view.labels for view in views]),
        "rows": torch.tensor([len(view.pairs) for view in views]),
    }
    if objective.stability:
        positions = [
            torch.tensor(item.aligned or [(at, at) for at in range(training.class_count(item.first))]) for item in items
        ]
        batch["aligned"] = pad_sequence(positions, batch_first=True, padding_value=-1)
    return batch


def batch_loss(
    model: torch.nn.Module, batch: TrainingBatch, training: HeadTraining[Any], objective: Objective
) -> Tensor:
    output = model(**training.model_inputs(batch["inputs"]), output_hidden_states=bool(objective.contrastive))
    logits = training.logits(output, batch)
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), batch["targets"].flatten())
    if objective.stability:
        views = (logits if objective.on_logits else logits.softmax(-1)).chunk(2)
        positions = batch["aligned"][:, None].expand(-1, logits.shape[1], -1, -1)
        first, second = (view.gather(-1, positions[..., side].clamp(min=0)) for side, view in enumerate(views))
        loss = loss + objective.stability * stability_loss(first, second, positions[..., 0] >= 0)
    if objective.contrastive:
        # Rows are ordered by view, so an option's positive is the same option in the other view.
        loss = loss + objective.contrastive * contrastive_loss(*output.hidden_states[-1][:, 0].float().chunk(2))
    return loss


class LengthSampler(torch.utils.data.Sampler[int]):
    """Items of similar length go together, so that little of a batch is padding.

    The order depends on the seed and the epoch alone, so a resumed run sees the same batches.
    """

    def __init__(self, lengths: list[int], batch_size: int, seed: int) -> None:
        self._lengths, self._batch_size, self._seed = lengths, batch_size, seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(int(digest(self._seed, self._epoch)[:8], 16))
        yield from get_length_grouped_indices(self._lengths, self._batch_size, generator=generator)


class ReadingTrainer(transformers.Trainer):
    def __init__(
        self, training: HeadTraining[Any], objective: Objective, items: list[TrainingItem], **arguments: Any
    ) -> None:
        super().__init__(train_dataset=items, **arguments)
        self.model_accepts_loss_kwargs = False
        self._training, self._objective = training, objective
        self._lengths = [max(len(pair.ids) for pair in item.first.pairs) for item in items]

    def train(self, *arguments: Any, **options: Any) -> Any:
        is_cpu = self.args.device.type == "cpu"
        # transformers 5.17 has only the older name.
        recomputes = any(getattr(self.args, f"{kind}_checkpointing", False) for kind in ("activation", "gradient"))
        with attention_for_varying_shapes(), fast_on_cpu(self.model, recomputes) if is_cpu else nullcontext():
            return super().train(*arguments, **options)

    def _get_train_sampler(self, train_dataset: object = None) -> LengthSampler:
        return LengthSampler(self._lengths, self.args.train_batch_size, self.args.seed)

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *_: Any, **__: Any) -> Tensor:
        return batch_loss(model, cast(TrainingBatch, inputs), self._training, self._objective)
