"""Span reading beside the stock recipe and length-sorted fp32, on clean and CharSwap questions."""

import click

import mrcbench
from mrcbench.benchmark.predictions import predict
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.plain_reader import PlainReader
from perf.timing import empty_cache, show, timed


@click.command()
@click.option("--model", default="distilbert/distilbert-base-cased-distilled-squad")
@click.option("--task", default="squad")
@click.option("--questions", default=2000)
@click.option("--stock-every", default=10, help="The stock recipe, whose rate is steady, reads every Nth question.")
def main(model, task, questions, stock_every):
    with empty_cache():
        may_abstain = mrcbench.load_task(task).has_unanswerable
        variants = mrcbench.generate_attacks(tasks=task, attacks="charswap", limit=questions).sets[0].variants
        examples = [variant[index % 2] for index, variant in enumerate(variants)]
        queries = [Query.of(example, may_abstain) for example in examples]
        plain = PlainReader(model)
        plain.stock(examples[:8])
        reader = open_reader(model, ReaderSettings(), Runtime("cpu"))
        # Hashing and loading the weights, calibration and caching are inside our time. The peers' loading is not.
        predictions, seconds = timed(predict, reader, queries, "mrcbench")
    reference, sorted_seconds = timed(plain.length_sorted, examples, may_abstain)
    some = examples[::stock_every]
    stock_rate = len(some) / timed(plain.stock, some, may_abstain)[1]
    rate, sorted_rate = len(examples) / seconds, len(examples) / sorted_seconds
    rates = {"stock recipe": stock_rate, "length-sorted fp32": sorted_rate, "mrcbench": rate}
    show([(name, one, rate / one) for name, one in rates.items()], ["way", "questions a second", "mrcbench's ratio"])
    changed = sum(predictions[query.key].answer != answer for query, answer in zip(queries, reference, strict=True))
    tally = reader.load().tally
    print(f"{changed} of {len(examples)} answers differ from fp32's.")
    print(f"{tally.rough} questions ran in low precision; {tally.redone} of them were redone in fp32.")


if __name__ == "__main__":
    main()
