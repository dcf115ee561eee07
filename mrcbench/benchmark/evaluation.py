"""Making a run from a model: plan, sets, predictions, run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from msgspec import structs

from mrcbench.base import distributed
from mrcbench.base.errors import InputError, MissingResourceError, finished_together
from mrcbench.base.files import PathLike, output_path, write_outputs
from mrcbench.base.memory import collecting_seldom
from mrcbench.benchmark.grading.graders import open_judge
from mrcbench.benchmark.predictions import Attempt, Predictor
from mrcbench.benchmark.records import Seen, TaskRun
from mrcbench.benchmark.resuming import Command
from mrcbench.benchmark.runs.graded import GradedFile
from mrcbench.benchmark.runs.layout import Layout
from mrcbench.benchmark.runs.leakage import seen_in_training
from mrcbench.benchmark.runs.plan import RunPlan
from mrcbench.benchmark.runs.prediction_files import check_distinct_ids, encode_predictions
from mrcbench.benchmark.runs.recording import record_task
from mrcbench.benchmark.runs.run import Run
from mrcbench.benchmark.runs.withholding import with_whole_answers
from mrcbench.benchmark.selection import Selection
from mrcbench.benchmark.selection_options import SelectionOptions
from mrcbench.benchmark.sets.generation import MadeSets, make_sets
from mrcbench.benchmark.sets.victims import ReaderVictim
from mrcbench.data.examples import Example
from mrcbench.data.forms.grading import Judge
from mrcbench.models.checkpoints.seed_folders import group_members
from mrcbench.models.reader import Prediction, Query
from mrcbench.models.registry import Model
from mrcbench.models.settings import split_runtime


@distributed.on_main_process
@collecting_seldom()
def evaluate(
    model: object,
    *,
    name: str | None = None,
    reader_settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
    save_predictions: PathLike | None = None,
    allow_seen: bool = False,
    resume: bool = False,
    force: bool = False,
    **selection: Unpack[SelectionOptions],
) -> Run:
    """Run a model on clean and attacked questions, and save the run.

    Args:
        model: What `--model` takes, a transformers model and its tokenizer as a pair, or your own reader.
        name: What tables call the model.
        reader_settings: The model's options, such as `{"max_length": 512}`.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, the best that there is.
        cluster: `article`, `passage` or `question`, in place of the task's own unit for statistics.
        out: The file to save the run in. By default, it is kept in the cache's folder.
        save_predictions: A file to write the answers to as well, by id.
        allow_seen: Whether to score a model on passages that it was trained on.
        resume: Whether to continue the same call if it broke off, for a model that has no `model_version`.
        force: Whether to replace a different run or file.
        **selection: The selection, as in `SelectionOptions`.

    Returns:
        The run. If an attack lacked its model or data, `failures` says so, and the run has no cell for it.
    """
    evaluation = Evaluation.of(
        model,
        name=name,
        reader_settings=reader_settings,
        device=device,
        cluster=cluster,
        out=out,
        save_predictions=save_predictions,
        allow_seen=allow_seen,
        **selection,
    )
    (run,) = evaluate_together([evaluation], resume, force)
    return run


@dataclass(frozen=True)
class Evaluation:
    """A run that is planned, and where it will go."""

    tested: Model
    plan: RunPlan
    out: PathLike | None
    save_predictions: PathLike | None
    seen: list[Seen | None]
    """For each task."""

    @classmethod
    def of(
        cls,
        model: object,
        *,
        name: str | None,
        out: PathLike | None,
        reader_settings: Mapping[str, Any] | None = None,
        device: str = "auto",
        cluster: str | None = None,
        save_predictions: PathLike | None = None,
        allow_seen: bool = False,
        **selection: Unpack[SelectionOptions],
    ) -> "Evaluation":
        tested = open_model(model, reader_settings, device, name)
        plan = plan_run(tested, Selection(**selection), name).clustered_by(cluster)
        if save_predictions:
            if out and output_path(save_predictions).resolve() == output_path(out).resolve():
                raise InputError("The run and the predictions need a file each. Change --out or --save-predictions.")
            check_distinct_ids([example for one in plan.tasks for example in one.examples])
        seen = [seen_in_training(tested.reader(one.task), one, allow_seen) for one in plan.tasks]
        return cls(tested, plan, out, save_predictions, seen)

    def asks_a_volatile_model(self) -> bool:
        """The one under test, or one that a search is aimed at."""
        for one in self.plan.tasks:
            for victim in {attack.aimed_at for attack in one.attacks} - {"", self.tested.name}:
                with suppress(MissingResourceError):  # Its attack will fail alone.
                    if Model(victim, {}, self.tested.runtime).reader(one.task).info.is_volatile:
                        return True
        return self.plan.is_volatile

    def make_run(self, command: Command, force: bool) -> tuple[Run, MadeSets]:
        tested, plan, attempt, tasks = self.tested, self.plan, command.attempt_at(self.plan), []
        made = make_sets(plan.selection, plan.tasks, tested.runtime, tested, attempt)
        victims = [victim for victim in made.victims if isinstance(victim, ReaderVictim)]
        with finished_together() as going_on:
            for index, layout in enumerate(map(Layout, plan.tasks, made.sets)):
                with going_on():
                    task = _read(tested, layout, attempt, plan.judges[index])
                    searched = sum(victim.resumed for victim in victims if victim.task_name == task.name)
                    tasks.append(structs.replace(task, seen=self.seen[index], resumed=task.resumed + searched))
                tested.unload(needed_for=[later.task for later in plan.tasks[index + 1 :]])
        run, may_replace = plan.run_of(tasks, made.failures), force or command.has_saved(self.out)
        command.will_save(run)
        plan.save(run, self.out, may_replace)
        if self.save_predictions:
            write_outputs({output_path(self.save_predictions): encode_predictions(with_whole_answers(run))}, force)
        return run, made


def evaluate_together(evaluations: Sequence[Evaluation], resume: bool, force: bool) -> list[Run]:
    """Make and save the runs of one command."""
    command = Command([one.plan for one in evaluations], resume)
    for one in evaluations:
        one.plan.check_output(one.out, force or command.has_saved(one.out))
    is_volatile = any(one.asks_a_volatile_model() for one in evaluations)
    with command.tracked() if is_volatile else nullcontext():
        runs, made = zip(*(one.make_run(command, force) for one in evaluations), strict=True)
        if not (is_volatile and any(run.failures for run in runs)):
            command.finish()
            for sets in made:
                sets.finish()
    return list(runs)


def open_model(model: object, settings: Mapping[str, Any] | None, device: str, name: str | None = None) -> Model:
    if isinstance(model, str | Path) and (members := group_members(model)):
        raise InputError(
            f"{model} is a group of seeds. Name one, such as {members[0]}. In Python, evaluate_group runs them all."
        )
    runtime, reader_settings = split_runtime(settings or {}, device)
    return Model(model, reader_settings, runtime, name)


def plan_run(model: Model, selection: Selection, name: str | None = None) -> RunPlan:
    tasks = selection.plan(lambda task, form: model.reader_for(task, form) is not None)
    if not tasks:
        raise InputError(f"{model.name} can answer none of the selected tasks. Name one with --task.")
    readers = [model.reader(one.task) for one in tasks]
    judge = open_judge(selection.judge, selection.judge_settings, model.runtime)
    infos, are_wordy = [reader.info for reader in readers], [reader.is_chat for reader in readers]
    return RunPlan(name or model.name, selection, tasks, infos, judge, are_wordy)


def readings_of(model: Model, layout: Layout, attempt: Attempt) -> dict[bool, tuple[Predictor, dict[str, Query]]]:
    """Who answers, and the queries by their questions' keys, by whether the reader may abstain."""
    task = layout.plan.task
    examples: dict[bool, dict[str, Example]] = defaultdict(dict)
    for _, example, may_abstain, _ in layout.asked:
        examples[may_abstain][example.key] = example
    return {
        may_abstain: (
            Predictor(model.reader(task, may_abstain), attempt),
            {key: Query.of(example, may_abstain) for key, example in some.items()},
        )
        for may_abstain, some in examples.items()
    }


def _read(model: Model, layout: Layout, attempt: Attempt, judge: Judge | None) -> TaskRun:
    task = layout.plan.task
    info = model.reader(task, task.may_abstain).info
    graded = GradedFile(layout, info, judge)
    if earlier := graded.load(lambda may_abstain: Predictor(model.reader(task, may_abstain), attempt)):
        return earlier
    readings = readings_of(model, layout, attempt)
    found: dict[bool, dict[str, Prediction]] = {}
    with finished_together() as going_on:
        for may_abstain, (predictor, queries) in readings.items():
            with going_on():
                by_query = predictor.predict(queries.values(), f"reading {task.name}")
                found[may_abstain] = {key: by_query[query.key] for key, query in queries.items()}
    predictions = [found[asked.may_abstain][asked.example.key] for asked in layout.asked]
    recorded = record_task(layout, info, predictions, judge)
    graded.save(recorded, {may_abstain: predictor for may_abstain, (predictor, _) in readings.items()})
    return structs.replace(recorded, resumed=sum(predictor.resumed for predictor, _ in readings.values()))
