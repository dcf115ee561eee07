"""One model's rounds of training, resumable from its last checkpoint."""

import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
import transformers

from mrcbench.base.errors import InputError, first_line
from mrcbench.base.progress import note
from mrcbench.benchmark.sets.store import Variant
from mrcbench.models.checkpoints.files import Checkpoint, quantization_of
from mrcbench.models.checkpoints.in_memory import InMemory
from mrcbench.models.runtime.devices import explaining_out_of_memory, low_precision_type
from mrcbench.models.runtime.loading import load_pretrained, quietly
from mrcbench.models.runtime.network import Network
from mrcbench.models.settings import ReaderSettings, Runtime
from mrcbench.training.heads import HeadTraining
from mrcbench.training.items import TrainingItem
from mrcbench.training.methods import Objective, Schedule, TrainingSettings
from mrcbench.training.saving import writing_weights
from mrcbench.training.trainer import ReadingTrainer, collate

if TYPE_CHECKING:
    from mrcbench.models.readers.head_kinds import EncoderHead

_TOO_LARGE = "Training ran out of memory. Free the device, lower --batch-size or --max-length, or take a smaller model."


class Round(NamedTuple):
    rows: Sequence[Variant]
    objective: Objective
    schedule: Schedule


class Fitting:
    def __init__(
        self, checkpoint: Checkpoint, training: HeadTraining[Any], settings: TrainingSettings, seed: int
    ) -> None:
        self._training, self._settings, self._seed = training, settings, seed
        reading = ReaderSettings("float32", settings.max_length, overlap=settings.overlap)
        if quantization_of(checkpoint.config):
            raise InputError(f"{checkpoint.source} is quantised, so it cannot be trained. Start from its original.")
        transformers.set_seed(seed)  # A new head's weights are drawn now.
        with explaining_out_of_memory(_TOO_LARGE):
            self.tokenizer, self.model = load_pretrained(checkpoint, training.kind.auto_class, reading, new_head=True)
        training.name_labels(self.model.config, checkpoint.source)
        in_place = InMemory(self.model, self.tokenizer, may_copy=False)
        self.head: EncoderHead = training.kind.build(
            Network(in_place, training.kind.auto_class, reading, Runtime("cpu")), reading
        )
        if self.head.encoder.summary_is_last or self.model.config.pad_token_id is None:
            raise InputError(f"{checkpoint.source} is not an encoder of BERT's kind, which is what `train` takes.")

    def run(self, rounds: Sequence[Round], scratch: Path, options: dict[str, Any]) -> list[dict[str, Any]]:
        """Train, and return what each round used. `options` are further TrainingArguments."""
        items = [
            self._training.items(self.head, one.rows) for one in rounds
        ]  # Bad data is refused before the first step.
        return [
            self._train(one, some, scratch / f"round-{number}", options)
            for number, (one, some) in enumerate(zip(rounds, items, strict=True), 1)
        ]

    def trainer(self, one: Round, items: list[TrainingItem], folder: Path, options: dict[str, Any]) -> ReadingTrainer:
        has_gpu = torch.cuda.is_available()
        is_cpu = not has_gpu and not torch.backends.mps.is_available()
        has_bfloat16 = (has_gpu and torch.cuda.is_bf16_supported(including_emulation=False)) or (
            is_cpu and low_precision_type(torch.device("cpu"))
        )
        defaults: dict[str, Any] = {
            "num_train_epochs": one.schedule.epochs,
            "max_steps": self._settings.max_steps or -1,
            "per_device_train_batch_size": one.schedule.batch_size,
            "learning_rate": one.schedule.learning_rate,
            "bf16": self._settings.precision == "auto" and bool(has_bfloat16),
            "use_cpu": is_cpu,
            "dataloader_pin_memory": has_gpu,
            "save_steps": 500 if has_gpu else 100,
            "logging_steps": 50,
            "logging_nan_inf_filter": False,
            "save_total_limit": 2,
            "report_to": "none",
        }
        fixed: dict[str, Any] = {"output_dir": str(folder), "seed": self._seed, "remove_unused_columns": False}
        if ignored := sorted(options.keys() & {*fixed, "label_smoothing_factor"}):
            raise InputError(f"The trainer's {ignored[0]} has no effect: mrcbench sets the folder, seed and loss.")
        batches = partial(collate, self._training, self.head.encoder, one.objective)
        try:
            arguments = transformers.TrainingArguments(**defaults | options | fixed)
            if arguments.n_gpu > 1:  # The trainer would give each GPU a whole batch.
                note("Training on one GPU. To use them all, start the command with `accelerate launch`.")
                arguments._n_gpu = 1
            return ReadingTrainer(
                self._training, one.objective, items, model=self.model, args=arguments, data_collator=batches
            )
        except (TypeError, ValueError, RuntimeError, ImportError) as error:
            raise InputError(f"Cannot set up the trainer: {first_line(error)}") from None

    def _train(self, one: Round, items: list[TrainingItem], folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        trainer = self.trainer(one, items, folder, options)
        arguments = trainer.args
        batches_per_step = arguments.world_size * arguments.gradient_accumulation_steps
        if batches_per_step > 1:
            note(f"Each step takes {batches_per_step} batches of {arguments.train_batch_size} together.")
        used = {"epochs": arguments.num_train_epochs, "batch_size": arguments.train_batch_size * batches_per_step}
        used |= {"learning_rate": arguments.learning_rate, "items": len(items)}
        if arguments.max_steps > 0:
            used = {"steps": arguments.max_steps} | {name: value for name, value in used.items() if name != "epochs"}
        note("Training with " + ", ".join(f"{name} {value:g}" for name, value in used.items()))
        last, state = _last_whole_checkpoint(folder)
        if last:
            note(f"Resuming from {Path(last).name}.")
        with redirect_stdout(sys.stderr), quietly(), writing_weights(folder), explaining_out_of_memory(_TOO_LARGE):
            if last and state.global_step >= state.max_steps:  # The trainer would take one step more.
                self.model.load_state_dict(type(self.model).from_pretrained(last).state_dict())
            else:
                trainer.train(resume_from_checkpoint=last)
                state = trainer.state
        if not all(math.isfinite(float(weights.detach().sum())) for weights in self.model.parameters()):
            raise InputError("Training diverged: the weights are no longer numbers. Lower --learning-rate.")
        return used | {"steps": state.global_step, "trainer_arguments": sorted(options)}


def _last_whole_checkpoint(folder: Path) -> tuple[str | None, transformers.TrainerState]:
    """The trainer's state is written last, so a checkpoint whose state reads is whole."""
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        try:
            state = transformers.TrainerState.load_from_json(str(checkpoint / "trainer_state.json"))
        except (OSError, ValueError):
            continue
        return str(checkpoint), state
    return None, transformers.TrainerState()
