import json

import pytest

import mrcbench
from mrcbench import InputError
from mrcbench.models.language.token_counts import estimated_tokens
from perf.fake_endpoint import completion, serving
from tests.tiny_models import SMOL, tokenizer

SELECTION = {"tasks": "sample_span", "attacks": "clean", "limit": 20}
COMMAND = ("eval", "--model", "batch:files", "--task", "sample_span", "--task", "sample_choice", "--attack", "clean")


def test_the_estimate_is_of_what_is_then_sent_and_of_nothing_that_is_cached(write):
    sent = []

    def respond(body, _):
        sent.extend(message["content"] for message in body["messages"])
        return completion("Yes")

    with serving(respond) as address:
        prompts = write("p.toml", f'system = "{"Read with care. " * 20}"')
        options = SELECTION | {"reader_settings": {"base_url": address, "model_version": "1", "prompts": str(prompts)}}
        (before,) = mrcbench.estimate_cost("openai:m", price=(2, 10), reply_tokens=100, **options)
        assert not sent
        mrcbench.evaluate("openai:m", **options)
        (after,) = mrcbench.estimate_cost("openai:m", price=(2, 10), **options)
    assert before[1:4] == (len(sent) / 2, estimated_tokens(sent), 50 * len(sent)) and after[1:] == (0, 0, 0, 0)
    assert before.cost == pytest.approx((2 * before.prompt_tokens + 10 * before.reply_tokens) / 1e6)
    assert before.prompt_tokens == pytest.approx(sum(map(len, tokenizer(SMOL)(sent).input_ids)), rel=0.25)


def test_a_search_costs_its_whole_budget():
    (clean,), (searched,) = (
        mrcbench.estimate_cost("batch:files", **SELECTION | {"attacks": attack}) for attack in ("clean", "addany")
    )
    assert searched.prompt_tokens / clean.prompt_tokens == searched.requests / clean.requests > 10


def test_a_reply_is_no_longer_than_its_limit():
    (estimate,) = mrcbench.estimate_cost("batch:files", reader_settings={"max_new_tokens": 2}, **SELECTION)
    assert (estimate.reply_tokens, estimate.cost) == (2 * estimate.requests, None)


def test_the_command_totals_the_tasks(cli):
    counted = json.loads(cli(*COMMAND, "--dry-run", "--price", "15,60", "--json").stdout)
    assert counted["tasks"] == {one["task"]: one["requests"] for one in counted["estimates"]}
    assert counted["cost"] == pytest.approx((15 * counted["prompt_tokens"] + 60 * counted["reply_tokens"]) / 1e6)
    *_, requests, prompt_tokens, _, cost = cli(*COMMAND, "--dry-run", "--price", "15,60").stdout.split()
    assert (int(requests), int(prompt_tokens)) == (counted["requests"], counted["prompt_tokens"])
    assert float(cost) == pytest.approx(counted["cost"], abs=0.01)
    assert "cost" not in cli(*COMMAND, "--dry-run").stdout


@pytest.mark.parametrize("price", ["0.15", "0,15,0,60", "a,b", "-1,2", "nan,1"])
def test_a_bad_price_is_explained(cli, price):
    assert "two numbers" in cli(*COMMAND, "--dry-run", f"--price={price}", code=2).stderr


def test_a_price_never_starts_a_paid_run(cli):
    assert "go with --dry-run" in cli(*COMMAND, "--price", "1,2", code=2).stderr
    with pytest.raises(InputError, match="two numbers"):
        mrcbench.estimate_cost("batch:files", price=0.15, **SELECTION)


def test_a_letter_is_one_token():
    (estimate,) = mrcbench.estimate_cost(
        "batch:files", reader_settings={"scoring": "letters"}, tasks="sample_choice", attacks="clean"
    )
    assert estimate.reply_tokens == estimate.requests
