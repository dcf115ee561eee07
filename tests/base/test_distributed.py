"""Scripts under torchrun, in which all processes evaluate or only one does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

SCRIPT = """
import os, pathlib, time, torch.distributed as dist, mrcbench
from mrcbench.base import distributed, rendezvous

rank = int(os.environ["RANK"])
rendezvous._SCRIPT_SECONDS = 1

def evaluate(label):
    def reader(query):
        pathlib.Path(f"{label}-read-by-{rank}-of-{distributed.size()}").touch()
        return "x"

    run = mrcbench.evaluate(reader, name=label, tasks="sample_span", attacks="clean", limit=2)
    pathlib.Path(f"{run.model}-returned-in-{rank}").touch()
"""
ALONE = {"one-read-by-0-of-1", "one-returned-in-0"}
CASES = {
    "the others have ended": ("if rank == 0: evaluate('one')", ALONE),
    "the others are at a barrier, and then all evaluate": (
        "dist.init_process_group('gloo')\nif rank == 0: evaluate('one')\ndist.barrier()\n"
        "rendezvous._SCRIPT_SECONDS = 60\nevaluate('all')",
        ALONE | {"all-read-by-0-of-2", "all-returned-in-0", "all-returned-in-1"},
    ),
    "the main process is late": (
        "dist.init_process_group('gloo')\nif rank == 0: time.sleep(4)\nevaluate('all')",
        {"all-read-by-0-of-2", "all-returned-in-0", "all-returned-in-1"},
    ),
    "another is late": (
        "while rank and not os.path.exists('one-returned-in-0'): time.sleep(0.1)\nevaluate('one')",
        ALONE | {"one-read-by-1-of-1", "one-returned-in-1"},
    ),
}


SPREADING = """
import os, pathlib, pytest
from mrcbench.base import distributed, rendezvous
from mrcbench.base.files import home

rendezvous._SCRIPT_SECONDS = 60
shared, variable = home(), os.environ["MRCBENCH_HOME"]

class Counter:
    calls = 0

    def __call__(self, item):
        assert os.environ["MRCBENCH_HOME"] == variable
        self.calls += 1
        return item, os.environ["RANK"], self.calls, home() == shared

def nested(item):
    return sum(distributed.spread(abs, [item, -item, item]))

@distributed.on_main_process
def job():
    with pytest.raises(ValueError, match="worker"):
        list(distributed.spread(int, ["1", "worker", "3"]))
    return list(distributed.spread(Counter(), "abcde")), list(distributed.spread(nested, [1, 2, 3]))

counted, sums = job()
assert counted == [
    ("a", "0", 1, True), ("b", "1", 1, False), ("c", "0", 2, True), ("d", "1", 2, False), ("e", "0", 3, True)
]
assert sums == [3, 6, 9] and home() == shared
pathlib.Path("returned-in-" + os.environ["RANK"]).touch()
"""


PREFETCHING = """
import os, pathlib, threading
from mrcbench.base import distributed, rendezvous

rendezvous._SCRIPT_SECONDS = 60
prepared = [threading.Event() for _ in range(5)]

def prepare(item):
    prepared[item].set()
    return -item

def finish(item, negated):
    assert item >= 3 or prepared[item + 2].wait(20), "this process's next item is not being prepared"
    return negated, os.environ["RANK"]

def load():
    assert threading.current_thread() is threading.main_thread()  # The choice of a GPU holds for one thread.
    pathlib.Path("loaded-in-" + os.environ["RANK"]).touch(exist_ok=False)
    return prepare, finish

@distributed.on_main_process
def job():
    return list(distributed.spread_prefetched(load, [])), list(distributed.spread_prefetched(load, range(5)))

assert job() == ([], [(0, "0"), (-1, "1"), (-2, "0"), (-3, "1"), (-4, "0")])
"""


def torchrun(script):
    """The marks that two processes of the script leave."""
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [sys.executable, *launcher, f"--master-port={free_port()}", script]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=200, check=True)
    return {path.name for path in Path().glob("*-*-*")}


@pytest.mark.parametrize("case", CASES)
def test_no_process_waits_for_ever(write, case):
    ending, expected = CASES[case]
    assert torchrun(write("script.py", SCRIPT + ending)) == expected


def test_workers_keep_their_work_report_errors_and_stay_out_of_the_caches(write):
    assert torchrun(write("script.py", SPREADING)) == {"returned-in-0", "returned-in-1"}


def test_each_process_prepares_its_next_item_while_it_works(write):
    assert torchrun(write("script.py", PREFETCHING)) == {"loaded-in-0", "loaded-in-1"}
