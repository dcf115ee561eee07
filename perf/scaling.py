"""Each command on a small input and on one ten times as large, in three shapes, with readers that cost little."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import click

import mrcbench
from perf.timing import empty_cache, show, timed

EVAL = "eval --model control:word-overlap --task t.json --attack charswap --attack addsent"
SELECTION = "tasks='t.json', attacks=['charswap', 'addsent']"
FREE_READER = "lambda query: query.context[len(query.question) :][:18], reader_settings={'model_version': '1'}"
COMMANDS = {
    "export clean": "export --task t.json --attack clean --out clean.jsonl",
    "generate-attacks": "generate-attacks --task t.json --attack charswap --attack addsent",
    "--pack": "generate-attacks --task t.json --attack charswap --attack addsent --pack lists",
    "--from": "generate-attacks --task t.json --attack charswap --attack addsent --from lists",
    "eval": f"{EVAL} --out a",
    "eval, cached": f"{EVAL} --out b --save-predictions p.json",
    "score": "score --predictions p.json --task t.json --attack charswap --attack addsent --out c",
    "compare": "compare a c --slice question-type --drops",
    "report": "report a c --out r.html",
    "audit sample": "audit sample --task t.json --attack addsent --out sheet.csv",
    "augment": "augment --task t.json --attack word-swap --out more.jsonl",
    "modern, 500": "eval --model control:word-overlap --task t.json --suite modern --out m",
    "windows": "windows --model deepset/tinyroberta-squad2 --task t.json",
    "train, 1 step": "train --model sentence-transformers/all-MiniLM-L6-v2 --task t.json --max-steps 1 --out model",
    "list sets": "list sets",
    "cache size": "cache size",
    "Python: evaluate": f"mrcbench.evaluate({FREE_READER}, {SELECTION}).summary()",
    "Python: evaluate, cached": f"mrcbench.evaluate({FREE_READER}, {SELECTION}).to_pandas()",
    "Python: compare": "mrcbench.compare('a', 'c', slices='question-type', drops=True).to_pandas()",
    "cache prune": "cache prune predictions sets",
    "Python: generate_attacks": f"mrcbench.generate_attacks({SELECTION}).to_pandas()",
}
NEEDS = {
    "--pack": "generate-attacks",
    "--from": "--pack",
    "eval": "generate-attacks",
    "eval, cached": "eval",
    "score": "eval, cached",
    "compare": "score",
    "report": "score",
    "audit sample": "generate-attacks",
    "list sets": "generate-attacks",
    "cache size": "eval",
    "Python: evaluate": "generate-attacks",
    "Python: evaluate, cached": "Python: evaluate",
    "Python: compare": "score",
    "cache prune": "eval",
}
"""The command that has to run before each, for its files or caches."""


def shaped(examples, shape, size):
    """Paragraphs with `size` questions in all; in the long shape, with `size` characters to a passage."""

    def question(number, example, shift=0):
        answer = {"text": example.answers[0].text, "answer_start": example.answers[0].start + shift}
        return {"id": number, "question": f"{example.question.strip(' ?')} in case {number}?", "answers": [answer]}

    if shape == "many passages":
        paragraphs = {}
        for number, example in enumerate(islice(cycle(examples), size)):
            passage = f"{example.context} Copy {number // len(examples)}."
            paragraphs.setdefault(passage, []).append(question(number, example))
        return [{"context": passage, "qas": some} for passage, some in paragraphs.items()]
    if shape == "one passage":
        asked = cycle(one for one in examples if one.context == examples[0].context)
        return [{"context": examples[0].context, "qas": list(map(question, range(size), asked))}]
    rest = " ".join(dict.fromkeys(one.context for one in examples))
    chosen = enumerate(examples[:: len(examples) // 30])
    return [{"context": f"{one.context} {rest[at * 999 :][:size]}", "qas": [question(at, one)]} for at, one in chosen]


def measured(command, folder):
    """Seconds, seconds of CPU, and peak MiB."""
    is_python = command.startswith("mrcbench.")
    words = ["-c", f"import mrcbench; {command}"] if is_python else ["-m", "mrcbench", *command.split()]
    arguments = [sys.executable, *words]
    with Path(folder, "log").open("w") as log, subprocess.Popen(arguments, cwd=folder, stdout=log, stderr=log) as child:
        (_, status, usage), seconds = timed(os.wait4, child.pid, 0)
    assert status == 0, Path(folder, "log").read_text()
    return seconds, usage.ru_utime + usage.ru_stime, round(usage.ru_maxrss / 1024)


SIZES = {"many passages": 100_000, "one passage": 10_000, "long passages": 200_000}


def with_needs(names):
    """In the order in which they run."""
    wanted = set(names)
    for name in reversed(COMMANDS):
        if name in wanted and name in NEEDS:
            wanted.add(NEEDS[name])
    return [name for name in COMMANDS if name in wanted]


def measure_all(names, paragraphs, kept_sets):
    """Each command's figures on one input, starting from an empty cache."""
    figures = {}
    with empty_cache(), tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.json").write_text(json.dumps(paragraphs))
        sets = Path(os.environ["MRCBENCH_HOME"], "sets")
        if kept_sets and kept_sets.exists() and "generate-attacks" not in names:
            shutil.copytree(kept_sets, sets)
        for name in with_needs(names):
            figures[name] = measured(COMMANDS[name], folder)
            if kept_sets and name == "generate-attacks":
                shutil.copytree(sets, kept_sets, dirs_exist_ok=True)
    return figures


@click.command()
@click.option("--shape", "shapes", multiple=True, type=click.Choice(list(SIZES)), default=list(SIZES))
@click.option("--size", "sizes", multiple=True, type=click.Choice(["small", "large"]), default=["small", "large"])
@click.option("--command", "names", multiple=True, type=click.Choice(list(COMMANDS)), default=list(COMMANDS))
@click.option("--keep-sets", type=Path, help="A folder that saves making the sets again, where that is not timed.")
@click.option("--task", default="squadshifts_new_wiki")
def main(shapes, sizes, names, keep_sets, task):
    examples = [one for one in mrcbench.load_task(task).examples if one.answers]
    for shape in shapes:
        counts = sorted({SIZES[shape] // (10 if size == "small" else 1) for size in sizes})
        figures = [
            measure_all(names, shaped(examples, shape, count), keep_sets and keep_sets / f"{shape}-{count}")
            for count in counts
        ]
        headers = [shape, *(name for count in counts for name in (f"{count:,}: seconds", "CPU", "MiB"))]
        rows = [[name, *(value for one in figures for value in one[name])] for name in names]
        if len(counts) > 1:
            headers, rows = [*headers, "time ratio"], [[*row, row[4] / row[1]] for row in rows]
        show(rows, headers)


if __name__ == "__main__":
    main()
