"""The `mrcbench` command."""

import errno
import io
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from typing import Any

import click

from mrcbench.base.errors import IncompleteError, InputError
from mrcbench.base.memory import collecting_seldom
from mrcbench.base.packages import explaining_missing_packages
from mrcbench.base.version import VERSION
from mrcbench.cli.audit import audit
from mrcbench.cli.cache import cache
from mrcbench.cli.comparisons import compare, report
from mrcbench.cli.demo import demo
from mrcbench.cli.experiments import alignment, recipe, sweep
from mrcbench.cli.leaderboard import leaderboard
from mrcbench.cli.listing import list_command
from mrcbench.cli.output import EXIT_BAD_INPUT, EXIT_INCOMPLETE, fail
from mrcbench.cli.runs import evaluate, score
from mrcbench.cli.sets import export, generate_attacks, preview
from mrcbench.cli.training import augment, extend, train, windows


def _silent_unless_leading() -> AbstractContextManager[object]:
    """Under `accelerate launch`, one process prints the result."""
    from mrcbench.base.distributed import is_main_process

    return nullcontext() if is_main_process() else redirect_stdout(io.StringIO())


class Commands(click.Group):
    """Turns the errors that a user can act on into one message and an exit code."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with _silent_unless_leading(), collecting_seldom(), explaining_missing_packages():
                return super().invoke(context)
        except InputError as error:
            fail(str(error), EXIT_BAD_INPUT)
        except IncompleteError as error:
            fail(str(error), EXIT_INCOMPLETE)
        except KeyboardInterrupt:
            fail("Interrupted. Finished work is kept, and the same command resumes from it.", EXIT_INCOMPLETE)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            fail(f"{error}. Finished work is kept: put that right and repeat the command.", EXIT_INCOMPLETE)


@click.group(
    cls=Commands,
    commands=[
        demo,
        list_command,
        generate_attacks,
        preview,
        export,
        evaluate,
        score,
        compare,
        report,
        leaderboard,
        audit,
        augment,
        train,
        extend,
        windows,
        sweep,
        recipe,
        alignment,
        cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION, prog_name="mrcbench")
def main() -> None:
    """Measure how much a reading-comprehension model loses under attack.

    MRCBENCH_DATA is a folder of upstream data files, looked in before any download.
    MRCBENCH_HOME holds the caches.
    """
