"""A whole first `evaluate` of an encoder beside its peers, on clean and CharSwap questions."""

import copy
import random
import tempfile
from pathlib import Path

import click
import torch

import mrcbench
from mrcbench.benchmark.predictions import predict
from mrcbench.data.examples import Form
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.encoders.engines import ENGINES, export, open_engine
from perf.encoders.plain_choice import PlainChoiceReader, save_as_choice_head
from perf.encoders.plain_reader import PlainReader
from perf.timing import empty_cache, show, timed

SPAN_MODEL, CROSS_ENCODER = "distilbert/distilbert-base-cased-distilled-squad", "cross-encoder/qnli-distilroberta-base"
TRIAL_QUESTIONS = 24


def at_its_best(plain, name, path, outputs, examples):
    """The plain reader on this engine, with all cores on one batch or each on its own, whichever is faster."""
    trials = []
    for streams in {1, torch.get_num_threads()}:
        peer = copy.copy(plain)
        peer.model, peer.streams = open_engine(name, path, outputs, streams), streams
        peer.length_sorted(examples[:4])
        trials.append((timed(peer.length_sorted, examples)[1], streams, peer))
    return min(trials)[2]


def tokens(plain, examples):
    return sum(int(plain.sample_inputs([example])["attention_mask"].sum()) for example in examples)


def windows(plain, examples):
    return sum(len(plain.sample_inputs([example])["attention_mask"]) for example in examples)


def questions(task, size):
    variants = mrcbench.generate_attacks(tasks=task, attacks="charswap", limit=size).sets[0].variants
    return [variant[index % 2] for index, variant in enumerate(variants)]


def first_evaluation(model, task, settings):
    """Our time includes hashing and loading the weights, calibration, the cache, the run file and the statistics."""
    with empty_cache():
        _, seconds = timed(
            lambda: mrcbench.evaluate(
                model, tasks=task, attacks="clean", device="cpu", reader_settings=settings
            ).summary()
        )
        queries = [Query.of(example, task.has_unanswerable) for example in task.examples]
        cached = predict(open_reader(model, ReaderSettings(**settings), Runtime("cpu")).for_task(task), queries, "ours")
    return [cached[query.key] for query in queries], seconds


@click.command()
@click.option("--model", help="By default DistilBERT, or on a choice task a head made of a cross-encoder.")
@click.option("--task", default="squad")
@click.option("--questions", "sizes", default=[2000, 500], multiple=True, help="Repeat for several jobs.")
@click.option(
    "--peer-questions", default=400, help="A peer's rate is steady, so it reads a random sample of this size."
)
@click.option("--stock/--no-stock", default=True, help="Time plain torch too, on an eighth of that sample.")
def main(model, task, sizes, peer_questions, stock):
    loaded = mrcbench.load_task(task)
    is_choice, may_abstain = loaded.form is Form.CHOICE, loaded.has_unanswerable
    with tempfile.TemporaryDirectory() as folder:
        if is_choice and not model:
            save_as_choice_head(CROSS_ENCODER, model := f"{folder}/choice")
        model = model or SPAN_MODEL
        plain = PlainChoiceReader(model, 512) if is_choice else PlainReader(model)
        path = Path(folder, "model.onnx")
        outputs = export(plain.model, plain.sample_inputs(loaded.examples[:2]), path)
        trial = loaded.examples[-TRIAL_QUESTIONS // (1 + 3 * is_choice) :]
        peers = {name: at_its_best(plain, name, path, outputs, trial) for name in ENGINES}
        ways = {name: (peer.length_sorted, 1, tokens) for name, peer in peers.items()}
        if stock:
            ways |= {"torch, sorted by length": (plain.length_sorted, 8, tokens)}
            ways |= {"The stock recipe": (plain.stock, 8, windows)}  # It pads each to one length.
        for size in sizes:
            with empty_cache():
                examples = questions(task, size)
            settings = {} if is_choice else {"max_answer_tokens": 30}  # The plain reader's limit.
            predictions, seconds = first_evaluation(
                model, Task(name="mixed", examples=examples, has_unanswerable=may_abstain), settings
            )
            answers = {example: one.answer for example, one in zip(examples, predictions, strict=True)}
            rate, mean_tokens = len(examples) / seconds, tokens(plain, examples) / len(examples)
            sample, rows = random.Random(0).sample(examples, min(len(examples), peer_questions)), []
            for name, (read, every, work) in ways.items():
                some = sample[::every]
                found, taken = timed(read, some, may_abstain)
                theirs = work(plain, some) / work(plain, examples) * len(examples) / taken
                differing = sum(answers[example] != answer for example, answer in zip(some, found, strict=True))
                rows.append((name, theirs, rate / theirs, f"{differing} of {len(some)}"))
            redone = sum(not one.low_precision for one in predictions) / len(examples)
            print(f"\n{len(examples)} questions of {mean_tokens:.0f} tokens, {redone:.1%} of them in fp32")
            show([("mrcbench", rate), *rows], ["way", "questions a second", "mrcbench's ratio", "answers unlike ours"])


if __name__ == "__main__":
    main()
