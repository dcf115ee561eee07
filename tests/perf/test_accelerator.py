import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from msgspec.structs import replace

from mrcbench.models.reader import Prediction
from mrcbench.models.readers.checkpoint import HeadReader
from mrcbench.models.runtime.devices import low_precision_type
from mrcbench.models.runtime.network import Network
from mrcbench.training.trainer import ReadingTrainer
from perf.accelerator import __main__ as command
from perf.accelerator.bench import Bench, CheckError, Result
from perf.accelerator.checks import CHECKS
from perf.accelerator.reading import require_same_answers, require_same_leads

ROOT = Path(__file__).parents[2]
FAULTY = "cpu:0"
"""Another name for the CPU, by which a fault can be put on the device and spare the reference."""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(FAULTY, tmp_path_factory.mktemp("models"), is_small=True)


def test_every_check_passes_on_the_cpu_with_no_network(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "MRCBENCH_DATA": "", "NLTK_DATA": ""}
    arguments = [sys.executable, "-m", "perf.accelerator", "--device", "cpu", "--small"]
    done = subprocess.run(arguments, cwd=ROOT, env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in done.stdout.splitlines() if "| passed" in line]
    assert [row[0] for row in rows] == list(CHECKS)
    assert [row[0] for row in rows if not (row[2] and row[3])] == ["precision-guard", "overflow", "out-of-memory"]


@pytest.mark.parametrize("name", [name for name in CHECKS if name not in ("out-of-memory", "training")])
def test_a_device_that_computes_wrongly_fails(name, bench, monkeypatch):
    load = Network.__init__

    def load_with_noise(network, weights, auto_class, settings, runtime):
        load(network, weights, auto_class, settings, runtime)
        if runtime.device == FAULTY:
            embeddings = network.model.get_input_embeddings().weight.data
            # Text shows only a fault that changes a token, while leads show a slight one.
            size = 0.5 if name.endswith(("generating", "writer")) else 0.02
            embeddings += size * embeddings.std() * torch.randn_like(embeddings)

    monkeypatch.setattr(Network, "__init__", load_with_noise)
    with pytest.raises(CheckError, match="differ"):
        CHECKS[name](bench)


@pytest.mark.skipif(not low_precision_type(torch.device("cpu")), reason="needs a CPU with bfloat16")
def test_a_wrong_answer_from_low_precision_fails(bench, monkeypatch):
    read = HeadReader.read

    def unguarded(*arguments):
        for chunk in read(*arguments):
            yield {key: replace(one, answer="wrong") if one.low_precision else one for key, one in chunk.items()}

    monkeypatch.setattr(HeadReader, "read", unguarded)
    with pytest.raises(CheckError, match="answers differ"):
        CHECKS["precision-guard"](bench)


def test_another_training_step_fails(bench, monkeypatch):
    compute_loss, signs = ReadingTrainer.compute_loss, iter([1, -1])
    monkeypatch.setattr(ReadingTrainer, "compute_loss", lambda *given, **_: next(signs) * compute_loss(*given))
    with pytest.raises(CheckError, match="a step differs"):
        CHECKS["training"](bench)


def test_a_near_tie_may_fall_either_way():
    require_same_leads([Prediction("one", lead=2e-5)], [Prediction("other", lead=1e-5)])
    with pytest.raises(CheckError):
        require_same_answers([Prediction("one", lead=2e-5)], [Prediction("other", lead=0.01)])
    with pytest.raises(CheckError):
        require_same_leads([Prediction("one", lead=float("nan"))], [Prediction("one", lead=1)])


def hang(_bench):
    time.sleep(600)


def succeed(_bench):
    return Result("fine")


def test_a_check_that_hangs_stops_no_other_and_sets_the_exit_code(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(command, "CHECKS", {"first": hang, "second": succeed})
    result = CliRunner().invoke(command.main, ["--device", "cpu", "--small", "--time-limit", "1"])
    assert result.exit_code == 1 and "Failed: first\n" in result.output and "second passed fine" in result.output


def test_memory_that_never_runs_out_fails(bench):
    with pytest.raises(CheckError, match="no allocation failed"):
        CHECKS["out-of-memory"](bench, spare_bytes=1 << 40)
