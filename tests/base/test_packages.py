import json
import os
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import openpyxl
import peft
import pytest
import transformers

import mrcbench
from mrcbench.base.packages import FEATURES, explaining_missing_packages

COMMANDS = """
import json, sys
from click.testing import CliRunner
import mrcbench
from mrcbench.cli.main import main

for name in mrcbench.__all__:
    getattr(mrcbench, name)
for line in json.loads(sys.argv[1]):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    print(json.dumps([result.exit_code, result.output]))
"""
EVAL = "eval --limit 2 --attack clean --model"


@pytest.fixture
def without_packages(tmp_path):
    """Run commands in a copy of this environment from which the packages of single features are gone."""
    packages = tmp_path / "packages"
    packages.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name.partition("-")[0].lower() not in FEATURES:
            (packages / entry.name).symlink_to(entry)
    path = os.pathsep.join([str(Path(mrcbench.__file__).parent.parent), str(packages)])

    def run(lines):
        command = [sys.executable, "-S", "-c", COMMANDS, json.dumps(list(lines))]
        printed = subprocess.check_output(
            command, env=os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"}, text=True
        )
        return list(map(json.loads, printed.splitlines()))

    return run


def test_local_models_run_without_the_packages_of_other_features(tiny, without_packages):
    causal = tiny("causal", "llama")
    lines = [f"{EVAL} {tiny(form)} --task sample_{form}" for form in ("span", "choice", "yes_no")]
    for model in (causal, tiny("seq2seq", "t5")):
        lines += [f"{EVAL} {model} --task sample_span --task sample_choice --max-new-tokens 3"]
    adapter = peft.LoraConfig(task_type="CAUSAL_LM")
    peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(causal), adapter).save_pretrained("adapter")
    *results, (code, output) = without_packages([*lines, f"{EVAL} ./adapter --task sample_choice"])
    assert [(code, "clean" in output) for code, output in results] == [(0, True)] * len(lines), results
    assert code == 2 and "Loading an adapter needs the package peft" in output


def test_a_feature_names_the_package_that_it_lacks(tiny, write, without_packages):
    openpyxl.Workbook().save("book.xlsx")
    write("own.jsonl", [{"context": "Der Hund schläft im warmen Haus.", "question": "Wer schläft?", "answer": "Hund"}])
    server = socket.create_server(("127.0.0.1", 0))
    control = f"{EVAL} control:echo --task"
    needs = {
        f"train --model {tiny('span')} --task sample_span --out trained": "accelerate",
        f"{control} someone/questions": "datasets",
        f"{control} own.jsonl": "py3langid",
        f"{control} own.jsonl --language de": "langcodes",
        f"{control} book.xlsx": "openpyxl",
        f"{EVAL} openai:served --base-url http://127.0.0.1:{server.getsockname()[1]} --task sample_span": "openai",
        "export --task sample_span --attack clean --out rows.parquet": "pyarrow",
        f"{control} sample_span --attack charswap": "nltk",
        f"{control} sample_span --attack keyboard-typo": "nlpaug",
    }
    with server:
        results = without_packages(needs)
    for package, (code, output) in zip(needs.values(), results, strict=True):
        assert code and f"needs the package {package}. Run `pip install {package}`." in output
    assert "clean" in results[-1][1]  # An attack fails alone.


def test_english_prose_is_attacked_without_the_language_identifier(write, without_packages):
    context = "The keeper of the harbour lives in the lighthouse. She is the one who paints it in the spring."
    write("own.jsonl", [{"context": context, "question": "Where is the home of the keeper?", "answer": "lighthouse"}])
    ((code, output),) = without_packages(["eval --model control:echo --task own.jsonl --attack word-swap"])
    assert code == 0, output


def test_another_missing_module_is_left_as_it_is():
    with pytest.raises(ModuleNotFoundError), explaining_missing_packages():
        import nltk.no_such_module  # noqa: F401
