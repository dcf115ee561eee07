"""How often the precision guard lets through an answer that fp32 would not give."""

import click

import mrcbench
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime


def queries_of(task, number, longest):
    """Every fourth one is under CharSwap, where the model is less sure."""
    may_abstain = mrcbench.load_task(task).has_unanswerable
    variants = mrcbench.generate_attacks(tasks=task, attacks="charswap").sets[0].variants
    short = [variant for variant in variants if len(variant.source.context) <= longest]
    examples = [variant[side] for index, variant in enumerate(short) for side in ((0, 1) if index % 3 == 0 else (0,))]
    return list({query.key: query for query in (Query.of(one, may_abstain) for one in examples)}.values())[:number]


@click.command()
@click.option("--model", default="distilbert/distilbert-base-cased-distilled-squad")
@click.option("--task", default="squad")
@click.option("--questions", default=10_000)
@click.option("--longest", default=1000, help="Passages with more characters are left out, to save time.")
def main(model, task, questions, longest):
    queries = queries_of(task, questions, longest)
    reading = open_reader(model, ReaderSettings(), Runtime()).for_task(mrcbench.load_task(task)).load()
    head, found = reading.head, {True: {}, False: {}}
    decide = head.decide

    def recording(encoded, low):
        predictions = decide(encoded, low)
        found[low] |= {one.query.key: prediction for one, prediction in zip(encoded, predictions, strict=True)}
        return predictions

    head.decide, calibrations, guarded = recording, {}, {}
    for chunk in reading.read(queries, calibrations):
        guarded |= chunk
        recording(
            head.encode([query for query in queries if query.key in chunk and chunk[query.key].low_precision]), False
        )
    rough, exact = found[True], found[False]
    changed = [one.lead for key, one in rough.items() if one.answer != exact[key].answer]
    figures = {
        "answers": len(guarded),
        "changed by 16 bits": len(changed),
        "their largest lead": f"{max(changed, default=0):.3f}",
        "final margin": f"{max(one.margin for one in calibrations.values()):.3f}",
        "redone": f"{reading.tally.redone / len(guarded):.1%}",
        "missed": sum(one.answer != exact[key].answer for key, one in guarded.items()),
    }
    print(", ".join(f"{name}: {value}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
