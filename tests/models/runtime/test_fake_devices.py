"""Every reader on a GPU, and spread over two, with the CPU standing in for them."""

import accelerate
import pytest
import torch

from mrcbench import load_task
from mrcbench.data.examples import Form
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.reader import Query
from mrcbench.models.readers.entailment import Entailment
from mrcbench.models.readers.span_head import SpanHead
from mrcbench.models.registry import open_reader
from mrcbench.models.runtime import network as network_module
from mrcbench.models.runtime.network import Network
from mrcbench.models.settings import ReaderSettings, Runtime
from tests.fake_devices import FakeDevices
from tests.helpers import notes, read

pytestmark = pytest.mark.filterwarnings("ignore:.*CUDA is not available")
ON_THE_CPU = Runtime("cpu", batch_tokens=1024)


def halves(model):
    """A device map as `auto` makes it: whole blocks, with the later ones and the head on the second GPU."""

    def blocks(module, prefix):
        is_whole = type(module).__name__ in model._no_split_modules or [*module.parameters(recurse=False)]
        if is_whole or not [*module.children()]:
            return [prefix]
        return [one for name, child in module.named_children() for one in blocks(child, f"{prefix}.{name}".lstrip("."))]

    names = blocks(model, "")
    last_block = [name for name in names if type(model.get_submodule(name)).__name__ in model._no_split_modules][-1]
    places = {name: f"cuda:{int(index >= names.index(last_block))}" for index, name in enumerate(names)}
    embeddings = model.get_input_embeddings().weight
    tied = [name for name in names if getattr(model.get_submodule(name), "weight", None) is embeddings]
    return places | dict.fromkeys(tied, "cuda:0") | {name: "cuda:0" for name, _ in model.named_buffers(recurse=False)}


@pytest.fixture
def passes():
    """The number of tokens in each pass of a model."""
    return []


@pytest.fixture(params=[{"device": "cuda:1"}, {"device_map": "auto"}], ids=["one", "two"])
def on_gpus(request, monkeypatch, passes):
    load = network_module.load_pretrained

    def load_and_spread(checkpoint, auto_class, settings, device_map):
        tokenizer, model = load(checkpoint, auto_class, settings)
        model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: passes.append(inputs[0].numel()))
        if device_map:
            accelerate.dispatch_model(model, halves(model), "cuda:0", skip_keys=model._skip_keys_device_placement)
            assert {str(weights.device) for weights in model.parameters()} == {"cuda:0", "cuda:1"}
        return tokenizer, model

    monkeypatch.setattr(network_module, "load_pretrained", load_and_spread)
    monkeypatch.setattr(accelerate.big_modeling, "check_cuda_p2p_ib_support", lambda: True)
    return Runtime(**request.param, batch_tokens=ON_THE_CPU.batch_tokens)


def test_the_fake_devices_refuse_what_cuda_refuses():
    with FakeDevices():
        host, first, second = (torch.arange(3, device=name) for name in ("cpu", "cuda:0", "cuda:1"))
        for mistake in (lambda: host + first, lambda: second[first], lambda: host[first], first.numpy):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                mistake()
        assert (first[host] * torch.tensor(2)).device == second.to(first).device == torch.device("cuda:0")
        assert second.cpu().numpy().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("head", "family", "task", "scoring"),
    [
        ("span", "bert", "span", "letters"),
        ("choice", "bert", "choice", "letters"),
        ("yes_no", "bert", "yes_no", "letters"),
        *(
            (head, family, task, scoring)
            for head, family in (("causal", "llama"), ("causal", "qwen3_5_text"), ("seq2seq", "t5"))
            for task, scoring in (("span", "letters"), ("choice", "letters"), ("choice", "text"))
        ),
    ],
)
def test_a_reader_answers_as_on_the_cpu_and_by_the_same_path(
    tiny, on_gpus, passes, caplog, head, family, task, scoring
):
    def outcome(runtime):
        caplog.clear()
        passes.clear()
        settings = ReaderSettings(scoring=scoring, max_new_tokens=3) if family != "bert" else ReaderSettings()
        predictions = read(open_reader(source, settings, runtime), load_task(f"sample_{task}").examples[:3])
        said = [(one.answer, one.reply) for one in predictions]
        return said, notes(caplog), [*passes], [one.lead for one in predictions]

    source = tiny(head, family)
    *expected, leads = outcome(ON_THE_CPU)
    with FakeDevices():
        assert outcome(on_gpus) == (*expected, pytest.approx(leads, abs=1e-3))


def test_spans_in_documents_and_their_rivals(tiny, on_gpus):
    def leads(runtime):
        settings = ReaderSettings()
        head = SpanHead(Network(source, "AutoModelForQuestionAnswering", settings, runtime), settings)
        return [one.lead for one in head.against_rivals(head.encode([query]))]

    source, documents = Checkpoint(tiny("span")), ["The ferry leaves at noon.", "The bridge is shut."]
    query = Query(Form.OPEN, "", "When does it leave?").with_documents(documents)
    expected = leads(ON_THE_CPU)
    with FakeDevices():
        assert query.document_starts and leads(on_gpus) == pytest.approx(expected, abs=1e-3)


def test_entailment(tiny, on_gpus):
    def probabilities(runtime):
        checker = Entailment(Network(source, Entailment.auto_class, ReaderSettings(), runtime))
        return checker.probabilities([("The ferry leaves at noon.", "A boat leaves."), ("It rains.", "It is dry.")])

    source = Checkpoint(tiny("yes_no", labels=("contradiction", "entailment")))
    expected = probabilities(ON_THE_CPU)
    with FakeDevices():
        assert probabilities(on_gpus) == pytest.approx(expected, abs=1e-4)
