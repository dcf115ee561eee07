import os
import sys
import tempfile
import time
from pathlib import Path

import click
import torch
import transformers

from perf.accelerator.bench import Bench
from perf.accelerator.checks import CHECKS, run_checks
from perf.accelerator.random_models import REPLACEABLE
from perf.timing import show

_TARGET = "The target for span, with BERT-base on an H100, is 10,000 a second."


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CHECKS)))
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", help="By default, cuda.")
@click.option("--small", is_flag=True, help="Tiny models and jobs, whose rates mean nothing.")
@click.option(
    "--weights",
    type=(click.Choice(list(REPLACEABLE)), str),
    multiple=True,
    help="A kind of model, and a real checkpoint to use for it.",
)
@click.option("--time-limit", default=120, help="The seconds after which a check fails.")
def main(names, device, small, weights, time_limit):
    """Check that a device gives the CPU's results, and print its rates. The exit code is 1 if any check fails."""
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Training takes any GPU that it sees.
    elif not torch.cuda.is_available():
        raise click.UsageError("torch finds no GPU. To try the checks on the CPU, add --device cpu --small.")
    hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    print(
        f"{hardware}, {torch.get_num_threads()} threads, "
        f"torch {torch.__version__}, transformers {transformers.__version__}\n"
    )
    start, rows, failed = time.monotonic(), [], []
    with tempfile.TemporaryDirectory() as folder:
        checks = {name: CHECKS[name] for name in names or CHECKS}
        for name, passed, result in run_checks(checks, Bench(device, Path(folder), small, dict(weights)), time_limit):
            finding, rate, stock_rate = result
            rates = [figure and round(figure, 2) for figure in (rate, stock_rate, rate and rate / stock_rate)]
            rows.append([name, "passed" if passed else "FAILED", *rates, finding])
            failed += [name] * (not passed)
            # A run that is cut off still leaves its figures.
            print(f"{time.monotonic() - start:.0f} s:", *filter(None, rows[-1]), file=sys.stderr, flush=True)
    show(rows, ["check", "result", "a second", "stock recipe", "ratio", "finding"])
    print(f"\n{_TARGET} The checks took {time.monotonic() - start:.0f} seconds.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
