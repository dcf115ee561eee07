"""Options that several commands share. Their names are the Python API's."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import click

from mrcbench.benchmark.selection_options import OPTIONS

Command = TypeVar("Command", bound=Callable[..., Any])


_NUMBERS: dict[str, dict[str, Any]] = {"limit": {"type": click.IntRange(min=1)}, "seed": {"type": int, "default": 0}}


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _mapping(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for key, equals, value in (text.partition("=") for text in given):
        if not key.strip() or not equals:
            raise click.BadParameter(f"write {option.metavar}.")
        if mapping.setdefault(key.strip(), value) != value:
            raise click.BadParameter(f"{key.strip()} is given twice. Keep one.")
    return mapping


def _selection_option(name: str) -> Callable[[Any], Any]:
    flag, value, help, repeats = OPTIONS[name]
    kind: dict[str, Any] = {"metavar": value, "multiple": repeats} if value else {"is_flag": True}
    kind |= {"callback": _mapping} if "=" in value else _NUMBERS.get(name, {})
    return click.option(flag, name, help=help + " Repeat for more." * repeats, **kind)


_JUDGING = ("judge", "judge_settings")
selection = together(*(_selection_option(name) for name in OPTIONS if name not in _JUDGING))
own_files = together(*map(_selection_option, ("columns", "encoding", "skip_bad_rows")))
limit, attack_settings = _selection_option("limit"), _selection_option("settings")
force = click.option("--force", is_flag=True, help="Replace a file or run that already exists and differs.")
device = click.option("--device", default="auto", help="cpu, cuda, cuda:1 or mps. By default, the best there is.")


def _for_roles(command: Command) -> Command:
    """A command with no model under test gives --base-url to the writer, the solver and the judge."""

    @wraps(command)
    def with_address(base_url: str | None, **arguments: Any) -> Any:
        return command(**shared_with_authors({"base_url": base_url} if base_url else {}, arguments))

    return cast(Command, with_address)


def shared_with_authors(settings: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    names = [f"{role}_settings" for role in ("writer", "solver", "judge") if arguments.get(role)]
    if settings and not names:
        raise click.UsageError(
            "--base-url goes with --writer and --solver" + ", or with --judge" * ("judge" in arguments) + "."
        )
    return arguments | {name: settings | arguments[name] for name in names}


address = together(
    click.option("--base-url", metavar="URL", help="The endpoint of a writer, solver or judge."), _for_roles
)
making = together(device, address)
cluster = click.option(
    "--cluster",
    type=click.Choice(["article", "passage", "question"]),
    help="The independent unit for statistics, in place of the task's own.",
)
table_format = click.option(
    "--format", "style", type=click.Choice(["text", "markdown", "latex", "csv", "json"]), default="text"
)
run_output = together(
    *map(_selection_option, _JUDGING),
    click.option("--out", metavar="RUN", help="The file to save the run in."),
    click.option("--name", help="The model's name in tables."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table."),
    cluster,
    force,
)
