"""Commands that make runs."""

from typing import TYPE_CHECKING, Any

import click

import mrcbench
from mrcbench.benchmark.selection_options import OPTIONS
from mrcbench.cli import options
from mrcbench.cli.comparisons import print_comparison
from mrcbench.cli.output import print_json, print_rows, stop_if_incomplete
from mrcbench.cli.reader_options import reader_options
from mrcbench.cli.sets import print_writing_costs

if TYPE_CHECKING:
    from mrcbench.benchmark.runs.run import Run

_ROUGHNESS = (
    "Tokens are estimates, for the model under test alone. The length of its replies is a guess that leaves out "
    "reasoning, unless you give --reply-tokens."
)


def _price(context: click.Context, option: click.Parameter, given: str | None) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        prompts, replies = map(float, given.split(","))
    except ValueError:
        raise click.BadParameter("give two numbers, as in 0.15,0.60.") from None
    return prompts, replies


@click.command("eval")
@click.option(
    "--model",
    required=True,
    help="A hub id, a folder, a registered name, openai:NAME, batch:FOLDER, python:MODULE:OBJECT or control:NAME.",
)
@options.selection
@options.run_output
@click.option("--save-predictions", metavar="FILE", help="Also write the answers as a SQuAD predictions file.")
@click.option("--allow-seen", is_flag=True, help="Score a model on passages that it was trained on.")
@click.option("--resume", is_flag=True, help="Continue a command that broke off, for a model with no --model-version.")
@click.option("--dry-run", is_flag=True, help="Only count what the model would be asked, and estimate its tokens.")
@click.option("--price", metavar="IN,OUT", callback=_price, help="For --dry-run: per million input and output tokens.")
@click.option("--reply-tokens", type=click.IntRange(min=0), help="For --dry-run: a usual reply, with its reasoning.")
@click.option("--attack-seeds", type=click.IntRange(min=1), default=1, help="Make a group of runs, one for each seed.")
@options.device
@reader_options
def evaluate(as_json: bool, dry_run: bool, attack_seeds: int, **arguments: Any) -> None:
    """Run a model on clean and attacked questions."""
    from mrcbench.models.checkpoints.seed_folders import group_members

    if dry_run and attack_seeds > 1:
        raise click.UsageError("--dry-run counts the requests of one --seed. Leave out --attack-seeds.")
    estimating = {name: arguments.pop(name) for name in ("price", "reply_tokens")}
    if not dry_run and any(value is not None for value in estimating.values()):
        raise click.UsageError("--price and --reply-tokens go with --dry-run.")
    if dry_run:
        _print_estimates(arguments | estimating, as_json)
    elif attack_seeds > 1 or group_members(arguments["model"]):
        runs = mrcbench.evaluate_group(attack_seeds=attack_seeds, **arguments)
        print_comparison(mrcbench.compare(runs), "json" if as_json else "text")
        stop_if_incomplete(runs[0].failures)
    else:
        _print_run(mrcbench.evaluate(**arguments), as_json)


def _print_estimates(arguments: dict[str, Any], as_json: bool) -> None:
    for output in ("name", "cluster", "out", "save_predictions", "allow_seen", "force"):
        del arguments[output]
    estimates = mrcbench.estimate_cost(**arguments)
    names = ["requests", "prompt_tokens", "reply_tokens", *["cost"] * (arguments["price"] is not None)]
    rows = [{name: getattr(one, name) for name in ("task", *names)} for one in estimates]
    totals = {name: sum(row[name] for row in rows) for name in names}
    costs = []
    if arguments["writer"]:
        address = {name: value for name, value in arguments["reader_settings"].items() if name == "base_url"}
        selection = options.shared_with_authors(address, arguments)
        costs = mrcbench.count_writing(**{name: selection[name] for name in OPTIONS})
    if as_json:
        writing = {"writing": [cost._asdict() for cost in costs]} if costs else {}
        print_json(totals | {"tasks": {one.task: one.requests for one in estimates}, "estimates": rows} | writing)
    else:
        if costs:
            print_writing_costs(costs)
        rows.append({"task": "total"} | totals)
        print_rows([{name.replace("_", " "): _shown(value) for name, value in row.items()} for row in rows])
        click.echo(_ROUGHNESS, err=True)


def _shown(value: object) -> str:
    return f"{value:.{4 if value < 1 else 2}f}" if isinstance(value, float) else str(value)


@click.command()
@click.option(
    "--predictions", required=True, metavar="FILE", help="Answers by id, as JSON, JSON lines, CSV or a workbook."
)
@options.selection
@options.run_output
@options.address
def score(as_json: bool, **arguments: Any) -> None:
    """Score predictions that were made elsewhere."""
    _print_run(mrcbench.score(**arguments), as_json)


def _print_run(run: "Run", as_json: bool) -> None:
    from mrcbench.reporting.rendering import as_text
    from mrcbench.reporting.run_tables import summary_blocks

    summary = run.summary()
    if as_json:
        print_json(summary)
        for note in summary.notes:
            click.echo(note, err=True)
    else:
        click.echo(as_text(summary_blocks(summary)))
    stop_if_incomplete(run.failures)
