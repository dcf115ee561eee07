"""Checkpoints as people have them: quantised, multimodal, too large, or unable to run in 16 bits."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers

import mrcbench
from mrcbench import InputError
from mrcbench.base.errors import IncompleteError
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.checkpoints.in_memory import InMemory
from mrcbench.models.language.causal import CausalModel
from mrcbench.models.language.sampling import Prompt
from mrcbench.models.reader import Query
from mrcbench.models.readers.class_heads import YesNoHead
from mrcbench.models.readers.head_kinds import YES_NO_HEAD
from mrcbench.models.runtime import network as network_module
from mrcbench.models.runtime import precision
from mrcbench.models.runtime.network import Network
from mrcbench.models.settings import ReaderSettings, Runtime
from tests import tiny_models
from tests.helpers import answers, notes, read, reader_of, span_example


def network_of(weights, auto_class="AutoModelForCausalLM", **settings):
    weights = Checkpoint(weights) if isinstance(weights, str) else weights
    return Network(weights, auto_class, ReaderSettings(**settings), Runtime("cpu"))


def test_only_a_position_table_limits_the_input(tiny):
    assert network_of(tiny("seq2seq", "t5"), "AutoModelForSeq2SeqLM").max_length is None
    assert network_of(tiny("span", "roberta"), "AutoModelForQuestionAnswering").max_length == 512


def test_a_head_on_relative_positions_keeps_the_length_that_it_was_trained_at(tiny):
    network = network_of(tiny("yes_no", "t5"), YES_NO_HEAD.auto_class)
    network.tokenizer.model_max_length = 100
    query = Query.of(span_example("word " * 700), False)
    for chosen, length in ((None, 100), (600, 600)):
        (inputs,) = YesNoHead(network, ReaderSettings(max_length=chosen)).encode([query])
        assert len(inputs.pairs[0].ids) == length


@pytest.mark.parametrize("family", tiny_models.MULTIMODAL)
def test_a_model_that_also_takes_images_reads_text(tmp_path, family):
    reference = tiny_models.save_multimodal(tmp_path / "model", family)
    model = CausalModel(network_of(str(tmp_path / "model")), is_chat=True, thinks_first=False)
    texts = ["The regatta is held in", "The regatta is over, and the crews row to"]
    endings = [one for some in model.continuations(texts, [["Paris", "the old harbour"]] * 2, False) for one in some]
    with torch.inference_mode():
        for one, found in zip(endings, model.likelihoods(endings, low=False), strict=True):
            each = reference(input_ids=torch.tensor([one.tokens])).logits[0].log_softmax(-1)
            expected = sum(each[at - 1, one.tokens[at]] for at in range(one.first, len(one.tokens)))
            assert found == pytest.approx(float(expected), abs=1e-3)
        prompts = model.prompts(texts, False)
        replies = model.generate([Prompt(prompt, 5) for prompt in prompts])
        for prompt, found in zip(prompts, (reply.text for (reply,) in replies), strict=True):
            tokens = list(prompt)
            for _ in range(5):
                tokens.append(int(reference(input_ids=torch.tensor([tokens])).logits[0, -1].argmax()))
            assert found == tiny_models.tokenizer(tiny_models.SMOL).decode(tokens[len(prompt) :])


def with_quantization(source, **quantization):
    config = Path(shutil.copytree(source, "packed"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": quantization}))
    return "packed"


def test_a_quantised_checkpoint_is_neither_cast_nor_moved_nor_repacked(tiny, monkeypatch):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny("causal", "llama"), dtype="bfloat16")
    model.is_quantized, model.to, asked = True, None, {}

    def load(_folder, **options):
        asked.update(options)
        return model, {"missing_keys": [], "mismatched_keys": []}

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", load)
    in_memory = InMemory(model, tiny_models.tokenizer(tiny_models.SMOL))
    for weights in (with_quantization(tiny("causal", "llama"), quant_method="gptq", bits=4), in_memory):
        network = network_of(weights)
        assert network.model is model and type(model.lm_head) is torch.nn.Linear and not network.low_precision
    assert asked["device_map"] == "cpu"
    with pytest.raises(InputError, match="leave out dtype"):
        network_of(in_memory, dtype="float16")


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_model_that_torch_quantised_answers_as_it_does_alone(tiny):
    words = tiny_models.tokenizer(tiny_models.DISTILBERT)
    task = mrcbench.load_task("sample_yes_no")
    keys = set()
    for seed in (0, 1):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(tiny("yes_no", seed=seed))
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
        assert network_of(InMemory(model, words), YES_NO_HEAD.auto_class).model is model
        run = mrcbench.evaluate((model, words), tasks=task, attacks="clean", limit=2)
        keys.add(run.tasks[0].reader.key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("quantization", "message"),
    [
        ({"quant_method": "aqlm"}, "aqlm, which needs a library.*pip install"),
        ({"quant_method": "homemade"}, "homemade, which transformers cannot read"),
    ],
)
def test_a_quantisation_that_cannot_run_here_is_explained(tiny, quantization, message):
    with pytest.raises(InputError, match=message):
        network_of(with_quantization(tiny("causal", "llama"), **quantization))


@pytest.mark.parametrize("step", ["from_pretrained", "float", "to"])
@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA"),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes."),
        OSError("The paging file is too small for this operation to complete. (os error 1455)"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("Invalid buffer size: 19.45 GB"),
        MemoryError(),
    ],
)
def test_a_model_that_is_too_large_is_explained(tiny, monkeypatch, step, error):
    def fail(*_, **__):
        raise error

    folder = tiny("span")
    monkeypatch.setattr(transformers.BertForQuestionAnswering, step, fail)
    with pytest.raises(IncompleteError, match=r"does not fit in memory.*--device-map"):
        network_of(folder, "AutoModelForQuestionAnswering")


@pytest.fixture
def in_16_bits(monkeypatch):
    monkeypatch.setattr(network_module, "low_precision_type", lambda _: torch.bfloat16)
    monkeypatch.setattr(network_module, "low_precision_cost", lambda *_: -1.0)
    monkeypatch.setattr(precision, "CALIBRATION_QUESTIONS", 4)


@pytest.mark.usefixtures("in_16_bits")
@pytest.mark.parametrize(("form", "family"), [("span", "deberta"), ("span", "big_bird"), ("choice", "big_bird")])
def test_an_architecture_that_fails_in_16_bits_is_read_in_fp32(tiny, form, family):
    examples = mrcbench.load_task(f"sample_{form}").examples[:16]
    # One at a time, since BigBird's sparse attention sees padding.
    reader, exact = (reader_of(tiny(form, family), batch_tokens=1, dtype=dtype) for dtype in ("auto", "float32"))
    assert answers(read(reader, examples)) == answers(read(exact, examples))
    assert reader.load().tally.rough == 0


@pytest.mark.usefixtures("in_16_bits")
def test_16_bits_may_fail_after_the_trial(tiny, caplog, monkeypatch):
    monkeypatch.setattr(precision, "_SAMPLE_PER_CALIBRATION_QUESTION", 1)
    monkeypatch.setitem(precision._CHUNK_CHARACTERS, "cpu", 2000)
    examples, reader = mrcbench.load_task("sample_span").examples[:16], reader_of(tiny("span"))
    reading = reader.load()

    def fail_later(*_):
        if reading.tally.rough and torch.is_autocast_enabled("cpu"):
            raise RuntimeError("value cannot be converted without overflow")

    reading.network.model.register_forward_pre_hook(fail_later)
    assert answers(read(reader, examples)) == answers(read(reader_of(tiny("span"), dtype="float32"), examples))
    assert 4 <= reading.tally.rough < len(examples)
    (said,) = notes(caplog)
    assert "fp32 alone" in said and "cannot be converted" in said


@pytest.mark.usefixtures("in_16_bits")
def test_running_out_of_memory_does_not_rule_out_16_bits(tiny):
    examples, reader = mrcbench.load_task("sample_span").examples[:16], reader_of(tiny("span"))
    reading = reader.load()

    def fail(*_):
        if torch.is_autocast_enabled("cpu"):
            raise torch.OutOfMemoryError("CUDA")

    with reading.network.model.register_forward_pre_hook(fail), pytest.raises(IncompleteError, match="Out of memory"):
        read(reader, examples)
    read(reader, examples)
    assert reading.tally.rough == 16
