"""All the checks, and running them so that none can stop the others."""

import faulthandler
import multiprocessing
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial

import transformers

from mrcbench.base.errors import first_line
from mrcbench.base.files import temporary_home
from mrcbench.base.memory import collecting_seldom
from perf.accelerator.bench import CheckError, Result
from perf.accelerator.grading import check_grader
from perf.accelerator.guards import check_out_of_memory, check_overflow, check_precision_guard
from perf.accelerator.reading import check_reader
from perf.accelerator.training import check_training
from perf.accelerator.writing import check_generating, check_writer

_prompted = partial(check_reader, form="choice", chat_template=False)
CHECKS = {
    "span": partial(check_reader, kind="span", form="span", seconds=12),
    "choice": partial(check_reader, kind="choice", form="choice"),
    "yes-no": partial(check_reader, kind="yes_no", form="yes_no"),
    "causal-letters": partial(_prompted, kind="causal", scoring="letters"),
    "causal-text": partial(_prompted, kind="causal", scoring="text"),
    "causal-generating": partial(check_generating, kind="causal"),
    "seq2seq-letters": partial(_prompted, kind="seq2seq", scoring="letters"),
    "seq2seq-generating": partial(check_generating, kind="seq2seq"),
    "writer": check_writer,
    "grader": check_grader,
    "precision-guard": check_precision_guard,
    "overflow": check_overflow,
    "out-of-memory": check_out_of_memory,
    "training": check_training,
}


def run_checks(checks, bench, time_limit):
    """Each check's name, whether it passed, and its result.

    They run in a child process, which is replaced after a failure: a CUDA error spoils every later call of its process.
    """
    pending = list(checks.items())
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            passed = True
            while pending and passed:
                name, check = pending.pop(0)
                try:
                    result = child.submit(_run, check, bench, time_limit).result()
                except CheckError as error:
                    passed, result = False, Result(str(error))
                except Exception as error:
                    traceback.print_exc()
                    passed, result = False, Result(f"{type(error).__name__}: {first_line(error)}")
                yield name, passed, result


def _run(check, bench, time_limit):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    faulthandler.dump_traceback_later(time_limit, exit=True)
    try:
        with temporary_home(), collecting_seldom(), redirect_stdout(sys.stderr):
            return check(bench)
    finally:
        faulthandler.cancel_dump_traceback_later()
