"""How often the precision guard lets through an answer that fp32 would not give.

On a CPU without bfloat16, its rounding is imitated: products take 16 bits, add up in fp32, and give 16 bits.
"""

from contextlib import ExitStack
from unittest.mock import patch

import click
import torch
from torch.nn.functional import linear, scaled_dot_product_attention

import mrcbench
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.runtime import network
from mrcbench.models.runtime.cpu.widening import Widening
from mrcbench.models.runtime.devices import choose_device, low_precision_type
from mrcbench.models.settings import ReaderSettings, Runtime

USUAL_COST_OF_BFLOAT16 = 0.5


class WideningAutocast(Widening):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func not in (linear, scaled_dot_product_attention) or not torch.is_autocast_enabled("cpu"):
            return func(*args, **kwargs or {})
        rounded = [one.bfloat16() if torch.is_tensor(one) and one.is_floating_point() else one for one in args]
        with torch.autocast("cpu", enabled=False):
            return super().__torch_function__(func, types, rounded, kwargs)


def with_16_bits():
    patches = ExitStack()
    if not low_precision_type(choose_device(Runtime().device)):
        print("This CPU has no bfloat16, so its rounding is imitated.")
        patches.enter_context(patch.object(network, "low_precision_type", lambda _: torch.bfloat16))
        patches.enter_context(patch.object(network, "low_precision_cost", lambda *_: USUAL_COST_OF_BFLOAT16))
        patches.enter_context(patch.object(network.Network, "_kernels", lambda _: WideningAutocast()))
    return patches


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
    click.get_current_context().with_resource(with_16_bits())
    queries = queries_of(task, questions, longest)
    reader = open_reader(model, ReaderSettings(), Runtime()).for_task(mrcbench.load_task(task))
    reading = getattr(reader, "local", reader).load()
    head, found = reading.head, {True: {}, False: {}}
    if not head.margin_per_mean_error:
        raise click.UsageError("On this task the model writes its answers, which is always done in fp32.")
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
