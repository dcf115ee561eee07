"""Commands that make and compare runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import mrcbench
from mrcbench.cli import options
from mrcbench.cli.output import print_json, stop_if_incomplete

if TYPE_CHECKING:
    from mrcbench.benchmark.run import Run
    from mrcbench.leaderboard.comparison import Comparison


def _reader_setting(*names: str, **attributes: Any) -> Callable[[options.Command], options.Command]:
    """An option that is collected in `reader_settings` if the user gives it."""

    def collect(context: click.Context, option: click.Parameter, value: object) -> None:
        settings = context.params.setdefault("reader_settings", {})
        if value is not None:
            settings[option.name] = value

    return click.option(*names, callback=collect, expose_value=False, default=None, **attributes)


@click.command("eval")
@click.option("--model", required=True, help="A hub id, a folder or a registered name.")
@options.selection
@options.run_output
@click.option("--save-predictions", metavar="FILE", help="Also write the answers as a SQuAD predictions file.")
@options.device
@click.option("--batch-tokens", type=click.IntRange(min=1), metavar="N", help="Tokens in a batch.")
@_reader_setting(
    "--dtype",
    type=click.Choice(["auto", "float32", "bfloat16", "float16"]),
    help="Run wholly in this type. auto gives fp32's answers, faster.",
)
@_reader_setting("--max-length", type=int, help="Tokens in a window: 384 for spans, else the model's limit.")
@_reader_setting("--overlap", type=int, help="Tokens shared by neighbouring windows (128).")
@_reader_setting("--max-answer-tokens", type=int, help="The longest span (30).")
@_reader_setting("--null-threshold", type=float, help="Abstain if null minus the best span is above this (0).")
@_reader_setting("--yes-label", type=int, help="A classifier's label for yes, if its names do not say.")
@_reader_setting("--passage-first/--question-first", help="The order that the model was trained with.")
@_reader_setting("--trust-remote-code", is_flag=True, help="Run code that comes with the model.")
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Run a model on clean and attacked questions."""
    _print_run(mrcbench.evaluate(**arguments), as_json)


@click.command()
@click.option("--predictions", required=True, metavar="FILE", help="One JSON object from id to answer.")
@options.selection
@options.run_output
def score(as_json: bool, **arguments: Any) -> None:
    """Score predictions that were made elsewhere."""
    _print_run(mrcbench.score(**arguments), as_json)


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--format", "style", type=click.Choice(["text", "markdown", "json"]), default="text")
@options.cluster
def compare(runs: tuple[str, ...], style: str, cluster: str | None) -> None:
    """Test runs against the first, question by question."""
    print_comparison(mrcbench.compare(*runs, cluster=cluster), style)


def print_comparison(comparison: "Comparison", style: str) -> None:
    from mrcbench.leaderboard.rendering import as_markdown, as_text
    from mrcbench.leaderboard.tables import comparison_blocks

    if style == "json":
        print_json(comparison)
    else:
        click.echo({"text": as_text, "markdown": as_markdown}[style](comparison_blocks(comparison)))


def _print_run(run: "Run", as_json: bool) -> None:
    from mrcbench.leaderboard.rendering import as_text
    from mrcbench.leaderboard.tables import summary_blocks

    summary = run.summary()
    if as_json:
        print_json(summary)
        for note in summary.notes:
            click.echo(note, err=True)
    else:
        click.echo(as_text(summary_blocks(summary)))
    stop_if_incomplete(run.failures)
