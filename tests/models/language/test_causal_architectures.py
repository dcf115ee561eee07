"""Models that take no prefix tree, or not at every length, against one plain pass for each sequence."""

import random
from copy import deepcopy

import pytest
import torch
import transformers
from msgspec.structs import astuple

from mrcbench.base.errors import IncompleteError
from mrcbench.models.checkpoints.in_memory import InMemory
from mrcbench.models.language.causal import CausalModel
from mrcbench.models.language.causal_scoring import Continuation
from mrcbench.models.language.sampling import Prompt
from mrcbench.models.runtime.network import Network
from mrcbench.models.settings import ReaderSettings, Runtime
from tests import tiny_models
from tests.helpers import notes

VOCABULARY = 300
_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_LLAMA = _SIZE | {"intermediate_size": 48, "num_key_value_heads": 1, "head_dim": 16}
_SLIDING = _LLAMA | {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
_LLAMA4 = _LLAMA | {"intermediate_size_mlp": 48, "num_local_experts": 2, "no_rope_layers": [1, 0]}
_LONGROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
_JAMBA = {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2}
BATCHED = {
    "qwen3_5": ("qwen3_5_text", tiny_models.WRITERS["qwen3_5_text"][1]),
    "llama4": ("llama4_text", _LLAMA4 | {"attention_chunk_size": 16}),
    "gpt_oss": ("gpt_oss", _SLIDING | {"num_local_experts": 2, "num_experts_per_tok": 1}),
    "gemma3": ("gemma3_text", _SLIDING),
    "mistral": ("mistral", _LLAMA | {"sliding_window": 16}),
    "mamba": ("mamba", {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4}),
    "mamba2": ("mamba2", {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4, "num_heads": 4, "head_dim": 8,
                          "n_groups": 1, "chunk_size": 8}),
    "jamba": ("jamba", _LLAMA | _JAMBA),
    "lfm2": ("lfm2", _LLAMA | {"layer_types": ["conv", "full_attention"]}),
    "bloom": ("bloom", _SIZE),
    "falcon": ("falcon", _SIZE | {"alibi": True}),
    "mpt": ("mpt", _SIZE),
}  # fmt: skip
STEPWISE = ("mamba", "jamba")
"""Their layers resume a state only for one token at a time."""
AWKWARD = {
    "biased convolution": ("lfm2", BATCHED["lfm2"][1] | {"conv_bias": True}),
    "no mask": ("rwkv", {"hidden_size": 16, "num_hidden_layers": 2}),
    "state outside the cache": ("recurrent_gemma", _LLAMA | {"num_hidden_layers": 3, "lru_width": 32}),
    "no cache": ("openai-gpt", _SIZE),
    "temperature by place": ("llama4_text", _LLAMA4 | {"floor_scale": 32, "attn_scale": 2.0}),
    "rotation by length": ("llama", _LLAMA | {"rope_parameters": _LONGROPE | {"original_max_position_embeddings": 36}}),
}
OTHERS = {
    "llama": ("llama", _LLAMA),
    "long gemma3": ("gemma3_text", _SLIDING | {"sliding_window": 56}),
    "long llama4": ("llama4_text", _LLAMA4),
}
_random = random.Random(0)
PROMPTS = [tuple(_random.choices(range(20, VOCABULARY), k=length)) for length in (45, 41, 41, 30, 23, 18)]
LETTERS = [(50,), (51,), (52,), (53,)]
TEXTS = [(50,), (51, 60), (52, 61, 62, 63), (53, 64, 65)]
LIMITS = [4, 6, 3, 6, 1, 5]


class Tested:
    """A random model as mrcbench runs it, with the size of each of its passes, and a plain copy."""

    __test__ = False

    def __init__(self, name, dtype="auto"):
        family, size = (BATCHED | AWKWARD | OTHERS)[name]
        tokens = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **deepcopy(size) | tokens)
        self.plain = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        for weights in self.plain.parameters():  # Biases start at zero, where they would hide a leak.
            weights += 0.2 * torch.randn_like(weights)
        self.tokenizer = tiny_models.tokenizer(tiny_models.SMOL)
        weights = InMemory(self.plain, self.tokenizer)
        self.network = Network(weights, "AutoModelForCausalLM", ReaderSettings(dtype=dtype), Runtime("cpu"))
        self.model = CausalModel(self.network, is_chat=True, thinks_first=False)
        self.passes, self.logits, self.memory = [], [], 10**6
        self.network.model.register_forward_pre_hook(self._count, with_kwargs=True)
        self.network.model.register_forward_hook(lambda _, __, out: self.logits.append(out.logits[..., 0].numel()))

    def _count(self, _model, _arguments, inputs):
        if inputs["input_ids"].numel() > self.memory:
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.passes.append(inputs["input_ids"].numel())

    def counted(self, work):
        """The result of a second go, when the trials are over."""
        work()
        self.passes.clear()
        self.logits.clear()
        return work()

    def check_scores(self, endings):
        some = [Continuation(prompt + ending, len(prompt)) for prompt in PROMPTS for ending in endings]
        expected = []
        for tokens, first in map(astuple, some):
            each = self.plain(torch.tensor([tokens[:-1]])).logits[0].log_softmax(-1)
            expected.append(float(sum(each[at - 1, tokens[at]] for at in range(first, len(tokens)))))
        assert self.counted(lambda: self.model.likelihoods(some, low=False)) == pytest.approx(expected, abs=1e-3)

    def check_replies(self, limits=LIMITS):
        expected = []
        for prompt, limit in zip(PROMPTS, limits, strict=True):
            ids = torch.tensor([prompt])
            written = self.plain.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=limit)
            expected.append(self.tokenizer.decode(written[0, len(prompt) :], skip_special_tokens=True))
        replies = self.counted(lambda: self.model.generate(list(map(Prompt, PROMPTS, limits))))
        assert [reply.text for (reply,) in replies] == expected


@pytest.mark.parametrize("name", BATCHED)
def test_prompts_are_computed_once_and_together(name, caplog):
    tested, padded = Tested(name), len(PROMPTS) * len(PROMPTS[0])
    tested.check_scores(LETTERS)
    assert (tested.passes, tested.logits) == ([padded], [len(PROMPTS)])
    tested.check_scores(TEXTS)
    options = len(PROMPTS) * len(TEXTS)
    assert tested.passes == [padded, *([options] * 3 if name in STEPWISE else [options * 3])]
    assert sum(tested.logits) == len(PROMPTS) * (1 + sum(len(text) - 1 for text in TEXTS))
    tested.check_replies()
    assert (tested.passes, tested.logits) == ([padded] + [len(PROMPTS)] * 5, [len(PROMPTS)] * 6)
    said, *more = notes(caplog)
    assert len(more) == (name in STEPWISE)
    assert any(cause in said for cause in ("layers of the type", "positions of tokens", "window of 16 tokens"))


@pytest.mark.parametrize("name", AWKWARD)
def test_padding_that_would_change_a_result_is_left_out(name):
    tested = Tested(name)
    tested.check_scores(LETTERS)
    assert sum(tested.passes) <= len(PROMPTS) * len(PROMPTS[0])
    tested.check_scores(TEXTS)
    tested.check_replies()


@pytest.mark.parametrize("dtype", ["auto", "bfloat16"])
def test_a_model_into_which_padding_leaks_gets_batches_of_one_length(caplog, dtype):
    tested = Tested("biased convolution", dtype)
    tested.counted(lambda: tested.model.generate([Prompt(prompt, 1) for prompt in PROMPTS]))
    assert tested.passes == [45, 2 * 41, 30, 23, 18]
    assert sum("without padding" in said and "leaks" in said for said in notes(caplog)) == 1


def test_a_state_outside_the_cache_is_neither_padded_nor_resumed_in_16_bits(caplog):
    tested = Tested("state outside the cache", "bfloat16")
    some = [Continuation(prompt + ending, len(prompt)) for prompt in PROMPTS for ending in TEXTS]
    tested.model.likelihoods(some, low=False)
    tested.model.generate([Prompt(prompt, 1) for prompt in PROMPTS])
    forgone = [said for said in notes(caplog) if "outside the cache" in said]
    assert len(forgone) == 2 and "sharing a prompt" in forgone[0] and "without padding" in forgone[1]


@pytest.mark.parametrize(("name", "passes"), [("qwen3_5", 2), ("gemma3", 2), ("jamba", 4)])
def test_16_bits_take_the_same_ways(name, passes):
    tested = Tested(name, "bfloat16")
    some = [Continuation(prompt + ending, len(prompt)) for prompt in PROMPTS for ending in TEXTS]
    tested.counted(lambda: tested.model.likelihoods(some, low=False))
    assert len(tested.passes) == passes


@pytest.mark.parametrize("name", ["llama", "long gemma3", "long llama4"])
def test_prompts_within_the_window_are_answered_in_one_row(name, caplog):
    tested = Tested(name)
    tested.check_replies()
    assert tested.passes == [sum(map(len, PROMPTS)), 5, 5, 4, 3, 2] and not notes(caplog)


def test_long_replies_outgrow_the_room_in_the_cache():
    Tested("llama").check_replies([40, 3, 25, 60, 1, 9])


def test_batches_shrink_when_memory_runs_out():
    tested = Tested("qwen3_5")
    tested.memory = 100
    tested.check_replies()
    assert len(tested.passes) < sum(LIMITS)
    tested.network.batcher.tokens = 1024
    tested.check_scores(TEXTS)
    tested.memory = 20
    with pytest.raises(IncompleteError, match="Out of memory on a single input"):
        tested.model.generate([Prompt(PROMPTS[0], 2)])


def test_running_out_of_memory_in_a_trial_decides_nothing(caplog):
    tested = Tested("llama")
    tested.memory = 0
    assert not tested.model.takes_trees and "memory ran out" in caplog.text
    tested.memory = 1000
    assert tested.model.takes_trees


def test_a_small_budget_does_not_excuse_a_model_from_its_trial(caplog):
    def refuse_masks(_model, _arguments, inputs):
        if "attention_mask" in inputs:
            raise ValueError("masks must have two dimensions")

    tested = Tested("llama")
    tested.network.batcher.tokens = 8
    tested.network.model.register_forward_pre_hook(refuse_masks, with_kwargs=True)
    tested.check_scores(LETTERS)
    (said,) = notes(caplog)
    assert "ValueError: masks must have two dimensions" in said
