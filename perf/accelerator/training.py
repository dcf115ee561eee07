"""The check of a training step."""

import tempfile
from itertools import cycle, islice
from pathlib import Path

import torch
import transformers

import mrcbench
from perf import training
from perf.accelerator.bench import Result, require
from perf.accelerator.questions import sample

_TOLERANCES = {"float32": 0.002, "auto": 0.2}
"""For the difference of two steps, as a share of the CPU's. `auto` may mix in bfloat16."""


def check_training(bench):
    source = bench.model("no_dropout")
    expected = _step(source, "cpu", "float32")
    errors = {}
    for precision, tolerance in _TOLERANCES.items():
        errors[precision] = error = float((_step(source, bench.device, precision) - expected).norm() / expected.norm())
        require(error < tolerance, f"with precision {precision}, a step differs from the CPU's by {error:.1%}")
    steps = 2 if bench.is_small or bench.device == "cpu" else 100
    examples = list(islice(cycle(sample("span").examples), steps * training.BATCH))
    with tempfile.TemporaryDirectory() as folder:
        return Result(
            f"step within {errors['float32']:.0e} in fp32, {errors['auto']:.0e} by default",
            training.our_rate(bench.model("span"), examples, "plain", Path(folder)),
            training.stock_rate(bench.model("span"), examples, Path(folder)),
        )


def _step(source, device, precision):
    """The change to all weights. Adam's first step is the gradient's sign, which rounding can flip, so this is SGD."""
    settings = {"method": "scqa", "preset": "released-code", "precision": precision}
    settings |= {"max_steps": 1, "batch_size": 4, "learning_rate": 1.0}
    arguments = {"optim": "sgd", "use_cpu": device != "cuda", "disable_tqdm": True}
    with tempfile.TemporaryDirectory() as folder:
        trained = mrcbench.train(source, sample("span"), Path(folder, "out"), trainer_arguments=arguments, **settings)
        return _weights(trained) - _weights(source)


def _weights(source):
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(source)
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()
