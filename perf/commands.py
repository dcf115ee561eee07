"""Whole commands beside the time that importing torch takes."""

import subprocess
import sys
import tempfile
from pathlib import Path

from perf.timing import empty_cache, show, timed

EVAL = "eval --model distilbert --task squad --attack charswap --limit 500 --out run"
COMMANDS = ["--help", "list tasks", "list attacks", "compare run run", EVAL]
BOARD = Path(__file__).parents[1] / "leaderboard"
TIMED_ONCE = [("generate-attacks", "--suite=lite")]
TIMED_ONCE += [("leaderboard", *words, "--board", BOARD) for words in (["verify"], ["build", "--check"])]


def main():
    with empty_cache(), tempfile.TemporaryDirectory() as folder:

        def seconds(*arguments, tries=5):
            command = [sys.executable, *arguments]
            return min(
                timed(subprocess.run, command, cwd=folder, check=True, capture_output=True)[1] for _ in range(tries)
            )

        rows = [[f"{EVAL} (from nothing)", seconds("-m", "mrcbench", *EVAL.split(), tries=1)]]
        rows += [[command, seconds("-m", "mrcbench", *command.split())] for command in COMMANDS]
        rows += [[" ".join(words[:2]), seconds("-m", "mrcbench", *words, tries=1)] for words in TIMED_ONCE]
        torch = seconds("-c", "import torch")
    show([[*row, row[1] / torch] for row in rows], ["command", "seconds", "share of importing torch"])


if __name__ == "__main__":
    main()
