"""Making a run: from a model, or from predictions made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, check_writable, write_output
from mrcbench.base.hashing import digest
from mrcbench.base.progress import note
from mrcbench.base.version import VERSION
from mrcbench.benchmark.generation import Sets, make_sets
from mrcbench.benchmark.prediction_files import PredictionsFile, check_distinct_ids, encode_predictions
from mrcbench.benchmark.predictions import predict
from mrcbench.benchmark.recording import examples_to_answer, record_task
from mrcbench.benchmark.run import Run, TaskRun
from mrcbench.benchmark.run_files import claim_path, save_run
from mrcbench.benchmark.selection import Selection, SelectionOptions, TaskPlan
from mrcbench.data.examples import Example
from mrcbench.data.tasks import as_cluster
from mrcbench.models.reader import Prediction, Query, Reader, ReaderInfo
from mrcbench.models.registry import Model
from mrcbench.models.settings import Runtime


def evaluate(
    model: PathLike,
    *,
    name: str | None = None,
    reader_settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    batch_tokens: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    save_predictions: PathLike | None = None,
    force: bool = False,
    **selection: Unpack[SelectionOptions],
) -> Run:
    """Run a model (a hub id, a folder or a registered name) on clean and attacked questions, and save the run."""
    chosen = Selection(**selection)
    runtime = Runtime(device, batch_tokens)
    system = Model(str(model), reader_settings or {}, runtime)
    plans = chosen.plan(lambda task, form: system.reader_for(task, form) is not None)
    if not plans:
        raise InputError(f"{system.name} can answer none of the selected tasks. Name one with --task.")
    readers = [_reader_for(system, plan) for plan in plans]
    if save_predictions:
        check_writable(Path(save_predictions))
        check_distinct_ids([example for plan in plans for example in plan.examples])
    job = _RunJob(name or system.name, chosen, plans, [reader.info for reader in readers], cluster, out, force)
    all_sets = job.sets(runtime)
    tasks = []
    for index, (plan, sets, reader) in enumerate(zip(job.plans, all_sets, readers, strict=True)):
        tasks.append(_read_task(plan, sets, reader))
        if reader not in readers[index + 1 :]:
            reader.unload()
    run = job.finish(tasks)
    if save_predictions:
        write_output(Path(save_predictions), encode_predictions(run), force)
    return run


def score(
    predictions: PathLike,
    *,
    name: str | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **selection: Unpack[SelectionOptions],
) -> Run:
    """Score a predictions file, and save the run. A missing prediction scores zero."""
    chosen = Selection(**selection)
    file = PredictionsFile(Path(predictions))
    plans = chosen.plan()
    info = ReaderInfo(file.path.name, file.fingerprint)
    job = _RunJob(name or file.path.stem, chosen, plans, [info] * len(plans), cluster, out, force)

    all_sets = job.sets(Runtime())
    upstream_ids = {ours: theirs for sets in all_sets for _, one in sets for ours, theirs in one.upstream_ids().items()}

    def prediction_for(example: Example) -> Prediction | None:
        answer = file.answer_to(example, upstream_ids.get(example.id))
        return None if answer is None else Prediction(answer)

    tasks = [record_task(plan, sets, info, prediction_for) for plan, sets in zip(job.plans, all_sets, strict=True)]
    return job.finish(tasks, unknown_ids=len(file.unused_ids))


def _reader_for(model: Model, plan: TaskPlan) -> Reader:
    task = plan.task
    if reader := model.reader_for(task.name, task.form):
        return reader
    raise InputError(
        f"{model.name} cannot answer {task.name}: it has no {task.form} head. "
        "Choose another task, or register a model with a checkpoint for each task."
    )


def _read_task(plan: TaskPlan, sets: Sets, reader: Reader) -> TaskRun:
    examples = examples_to_answer(plan, sets)
    queries = {example.key: Query.of(example, plan.task.has_unanswerable) for example in examples}
    predictions = predict(reader, queries.values(), f"reading {plan.task.name}")
    return record_task(plan, sets, reader.info, lambda example: predictions[queries[example.key].key])


class _RunJob:
    """The steps before and after the answers, which are the same wherever those come from."""

    def __init__(
        self,
        name: str,
        selection: Selection,
        plans: Sequence[TaskPlan],
        readers: Sequence[ReaderInfo],
        cluster: str | None,
        out: PathLike | None,
        force: bool,
    ) -> None:
        self.plans = [
            replace(plan, task=replace(plan.task, cluster=as_cluster(cluster))) if cluster else plan for plan in plans
        ]
        asked = [(plan.identity, reader.key) for plan, reader in zip(plans, readers, strict=True)]
        self._name = name
        self._selection = selection
        self._request = digest(asked, selection.seed, selection.limit, sorted(selection.rejected))
        self._failures: list[str] = []
        self._out, self._force = out, force
        self._claim()

    def _claim(self) -> Path:
        return claim_path(self._out, self._name, self._request, self._force)

    def sets(self, runtime: Runtime) -> list[Sets]:
        return make_sets(self._selection, self.plans, runtime, self._failures)

    def finish(self, tasks: list[TaskRun], unknown_ids: int = 0) -> Run:
        selection = self._selection
        run = Run(
            mrcbench=VERSION,
            model=self._name,
            suite=f"{selection.suite_name}.v{selection.suite.version}",
            limit=selection.limit,
            seed=selection.seed,
            request=self._request,
            failures=self._failures,
            unknown_ids=unknown_ids,
            tasks=tasks,
        )
        path = self._claim()  # Again: something else may have been written there meanwhile.
        save_run(run, path)
        note(f"Saved the run as {path}")
        return run
