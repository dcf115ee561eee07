"""Requests a second against a server that takes a fixed time, beside the ideal rate."""

import multiprocessing
import time

import click

import mrcbench
from perf.fake_endpoint import completion, serving
from perf.timing import empty_cache, show, timed


def serve(latency, pipe):
    with serving(lambda *_: time.sleep(latency) or completion("Yes")) as address:
        pipe.send(address)
        pipe.recv()


@click.command()
@click.option("--task", default="boolq")
@click.option("--latency", default=0.1)
@click.option("--concurrency", default=32)
def main(task, latency, concurrency):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(latency, theirs), daemon=True).start()
    options = {"tasks": task, "reader_settings": {"base_url": ours.recv(), "concurrency": concurrency}}
    with empty_cache():
        mrcbench.generate_attacks(tasks=task, attacks="charswap")
        mrcbench.evaluate("openai:fake", **options, attacks="clean", limit=1)  # Imports.
        run, seconds = timed(mrcbench.evaluate, "openai:fake", **options, attacks="charswap")
    rate, ideal = run.tasks[0].usage.requests / seconds, concurrency / latency
    show([[run.tasks[0].usage.requests, rate, ideal, rate / ideal]], ["requests", "a second", "ideal", "share"])


if __name__ == "__main__":
    main()
