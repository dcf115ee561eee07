"""Absorbed cross-attention gives the logits of transformers' own T5."""

import copy

import pytest
import torch
from peft import LoraConfig
from transformers import T5Config, T5ForConditionalGeneration

from mrcbench.models.runtime.cross_attention import absorb_cross_attention
from mrcbench.models.runtime.linear import pack_linear_layers
from mrcbench.models.runtime.loading import cache_argument


def stepwise_logits(model, ids, mask, answer):
    """Three tokens at once, and then one from a cache whose rows have changed places."""
    name, order = cache_argument(model), torch.tensor([1, 0])
    first = model(input_ids=ids, attention_mask=mask, decoder_input_ids=answer[:, :3], use_cache=True)
    first[name].reorder_cache(order)
    last = model(
        encoder_outputs=(first.encoder_last_hidden_state[order],),
        attention_mask=mask[order],
        decoder_input_ids=answer[order, 3:],
        **{name: first[name]},
    )
    return torch.cat([first.logits, last.logits[order]], 1)


def tiny_t5(attention="sdpa"):
    sizes = {"vocab_size": 50, "d_model": 24, "d_kv": 5, "d_ff": 16, "num_heads": 3, "num_layers": 2}
    return T5ForConditionalGeneration(T5Config(**sizes, attn_implementation=attention)).eval()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize(("lengths", "is_absorbed"), [((90, 90), True), ((90, 7), True), ((20, 7), False)])
def test_the_logits_are_those_of_the_plain_model(attention, lengths, is_absorbed):
    plain = tiny_t5(attention)
    fast, key_calls = copy.deepcopy(plain), []
    pack_linear_layers(fast)
    fast.decoder.block[0].layer[1].EncDecAttention.k.register_forward_hook(lambda *_: key_calls.append(1))
    absorb_cross_attention(fast)
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
    inputs = torch.randint(50, mask.shape), mask, torch.randint(50, (2, 4))
    with torch.inference_mode():
        torch.testing.assert_close(stepwise_logits(fast, *inputs), stepwise_logits(plain, *inputs))
    assert bool(key_calls) != is_absorbed


@pytest.mark.parametrize("adapted", ["k", "v"])
def test_an_adapter_that_is_not_merged_still_counts(adapted):
    model, inputs = tiny_t5(), {"input_ids": torch.randint(50, (2, 90)), "decoder_input_ids": torch.randint(50, (2, 3))}
    model.add_adapter(LoraConfig(target_modules=[adapted], init_lora_weights=False))
    with torch.inference_mode():
        expected = model.eval()(**inputs).logits
        absorb_cross_attention(model)
        torch.testing.assert_close(model(**inputs).logits, expected)
