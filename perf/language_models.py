"""Language-model reading beside lm-evaluation-harness and llama.cpp, on questions with their suite's attacks.

Needs `pip install ".[perf]"`, and `llama-server` on the PATH. Loading is outside everyone's time.
conda-forge builds llama.cpp without AVX, so a build for your own processor is the stronger peer.
"""

import gc
import math
import shutil
from typing import NamedTuple

import click

import mrcbench
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.runtime.loading import LARGE_MODEL_PARAMETERS
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.language.gguf_files import is_convertible
from perf.language.peers import NEW_TOKENS, Harness, Item, LlamaCpp
from perf.timing import show, timed

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base")
WORKS = {
    # The task and the scoring.
    "letters": ("race", "letters"),
    "text": ("race", "text"),
    "yes-no": ("boolq", "letters"),
    "spans": ("squad", "letters"),
}


class Result(NamedTuple):
    way: str
    answers: dict
    """By query."""
    rate: float


def suite_queries(task, count):
    """`count` clean questions, which come passage by passage, and all that the default suite makes of them."""
    clean = task.sample(count)[:count]
    sets = mrcbench.generate_attacks(tasks=task, limit=count).sets
    attacked = [example for one in sets for original, example in one.variants if original in clean]
    return list(dict.fromkeys(Query.of(example, False) for example in clean + attacked))


def read_ours(model, dtype, device, task, scoring, queries):
    """The predictions by query, their rate, whether all were made in fp32, and the prompter."""
    settings = ReaderSettings(dtype=dtype, scoring=scoring, chat_template=False, max_new_tokens=NEW_TOKENS)
    reader = open_reader(model, settings, Runtime(device)).for_task(task)
    list(reader.read([Query(task.form, "A passage.", "A question?", queries[0].options)], {}))
    chunks, seconds = timed(list, reader.read(queries, {}))
    found = {key: prediction for chunk in chunks for key, prediction in chunk.items()}
    is_exact = not reader.is_rounded() and not any(one.low_precision for one in found.values())
    reader.unload()
    gc.collect()  # A large model's copies would not fit side by side.
    return {query: found[query.key] for query in queries}, len(queries) / seconds, is_exact, reader.prompter


def read_peer(peer, items, seconds):
    """At the setting that does best on a trial, as many of the items as take about `seconds`."""

    def read(count, setting):
        some = peer.some(items, count)
        answers, taken = peer.read(some, setting)
        # In questions of the mean length, so that a few long or short ones do not skew the rate.
        done = len(items) * sum(len(one.prompt) for one in some) / sum(len(one.prompt) for one in items)
        way = f"{peer.name}, {peer.setting_name.format(setting)}"
        return Result(way, {one.query: answer for one, answer in zip(some, answers, strict=True)}, done / taken)

    chosen, *larger = peer.settings
    best = read(1, chosen)
    if (count := min(len(items), math.ceil(best.rate * seconds / 2))) > 1:
        best = read(count, chosen)
    for setting in larger:
        if chosen >= count or (tried := read(count, setting)).rate < best.rate:
            break
        best, chosen = tried, setting
    more = min(len(items), int(best.rate * seconds))
    return read(more, chosen) if more > count else best


def compare(model, device, works, questions, seconds):
    """A row for each work and each way to do it."""
    peers = [Harness(model, device)]
    if is_convertible(model) and shutil.which("llama-server"):
        peers.append(LlamaCpp(model))
    else:
        print(f"llama.cpp is left out for {model}. It needs llama-server on the PATH, and a SmolLM2 model.")
    for work in works:
        task_name, scoring = WORKS[work]
        task = mrcbench.load_task(task_name)
        queries = suite_queries(task, questions)
        ours, rate, is_exact, prompter = read_ours(model, "auto", device, task, scoring, queries)
        items = [Item.of(query, prompter) for query in queries]
        results = [read_peer(peer, items, seconds) for peer in peers]
        checked = list(dict.fromkeys(query for result in results for query in result.answers))
        reference = ours if is_exact else read_ours(model, "float32", device, task, scoring, checked)[0]
        fastest = max(result.rate for result in results)
        way = "mrcbench" + ", all in fp32" * is_exact
        for result in (Result(way, {query: one.answer for query, one in ours.items()}, rate), *results):
            # The peers do not say which replies were cut off.
            pairs = [(reference[query], answer) for query, answer in result.answers.items() if query in reference]
            differing = sum(exact.answer != answer and not exact.cut_off for exact, answer in pairs)
            yield (
                work,
                result.way,
                len(result.answers),
                result.rate,
                f"{differing} of {len(pairs)}",
                result.rate / fastest,
            )


@click.command()
@click.option("--model", "models", multiple=True, default=MODELS)
@click.option("--work", "works", multiple=True, default=list(WORKS), type=click.Choice(list(WORKS)))
@click.option("--device", default="cpu", help="For mrcbench and the harness.")
@click.option("--questions", type=int, help="Clean questions in each work: 64, or 6 from a billion parameters up.")
@click.option("--seconds", type=float, help="About how long a peer reads each work, after its trial: 5, or 10.")
def main(models, works, device, questions, seconds):
    for model in models:
        is_large = Checkpoint(model).count_parameters() >= LARGE_MODEL_PARAMETERS
        # A small model's job has to be long enough for the precision guard, as that of a whole suite is.
        usual_questions, usual_seconds = (6, 10) if is_large else (64, 5)
        rows = list(compare(model, device, works, questions or usual_questions, seconds or usual_seconds))
        print(f"\n{model}\n")
        show(rows, ["work", "way", "questions", "a second", "answers unlike fp32's", "ratio to the fastest peer"])


if __name__ == "__main__":
    main()
