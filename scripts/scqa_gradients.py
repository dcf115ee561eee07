"""Measures the gradients of SCQA's two losses on a trained span model: their size, and what they do to alignment.

python -m scripts.scqa_gradients MODEL
"""

from statistics import fmean

import click
import torch
from tabulate import tabulate

import mrcbench
from mrcbench.benchmark.sets.store import Variant
from mrcbench.data.examples import Form
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.runtime.cpu.allocator import keeping_all_freed_memory
from mrcbench.training.fitting import Fitting
from mrcbench.training.heads import head_training
from mrcbench.training.methods import Objective, TrainingSettings
from mrcbench.training.trainer import batch_loss, collate

_SPAN = head_training(Form.SPAN)
_LOSSES = {"stability": Objective(stability=1.0), "contrastive": Objective(contrastive=1.0)}


def gradient(model: torch.nn.Module, loss: torch.Tensor) -> torch.Tensor:
    parts = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    return torch.cat([part.flatten() for part in parts]).double()


def measure(fitting: Fitting, variants: list[Variant], seed: int) -> dict[str, tuple[float, float]]:
    """For each loss at weight 1: its gradient's norm over the task's, and its cosine with alignment's."""
    model, encoder = fitting.model, fitting.head.encoder
    attacked = collate(_SPAN, encoder, Objective(), _SPAN.items(fitting.head, variants))
    states = model.eval()(**attacked["inputs"], output_hidden_states=True).hidden_states[-1][:, 0]
    first, second = torch.nn.functional.normalize(states, dim=-1).chunk(2)
    alignment = gradient(model, (first - second).square().sum(-1).mean())
    items = _SPAN.items(fitting.head, [Variant(one.source, one.source) for one in variants])

    def under(objective: Objective) -> torch.Tensor:
        torch.manual_seed(seed)  # With the same dropout, the task's part cancels.
        return gradient(model, batch_loss(model.train(), collate(_SPAN, encoder, objective, items), _SPAN, objective))

    task = under(Objective())
    gradients = {name: under(objective) - task for name, objective in _LOSSES.items()}
    return {
        name: (float(one.norm() / task.norm()), float(torch.cosine_similarity(one, alignment, dim=0)))
        for name, one in gradients.items()
    }


@click.command()
@click.argument("model")
@click.option("--task", default="squad")
@click.option("--batches", default=8, help="Of 12 questions each.")
def main(model: str, task: str, batches: int) -> None:
    fitting = Fitting(Checkpoint(model), _SPAN, TrainingSettings(), seed=0)
    variants = mrcbench.generate_attacks(tasks=task, attacks="charswap", limit=12 * batches).sets[0].variants
    with keeping_all_freed_memory():
        measured = [measure(fitting, list(variants[batch::batches][:12]), batch) for batch in range(batches)]
    rows = []
    for name in _LOSSES:
        sizes, cosines = zip(*(one[name] for one in measured), strict=True)
        rows.append((name, fmean(sizes), fmean(cosines), f"{sum(cosine > 0 for cosine in cosines)} of {batches}"))
    print(tabulate(rows, ["loss", "norm over the task's", "cosine with alignment's", "batches that lower it"]))


if __name__ == "__main__":
    main()
