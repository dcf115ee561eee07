"""A served model, scored by the log-probabilities of its first token."""

import json
import math
import shutil
from itertools import permutations

import pytest

import mrcbench
from mrcbench.base.errors import AwaitingRepliesError, InputError
from mrcbench.data.examples import ChoiceExample, YesNoExample
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.fake_endpoint import completion, serving
from perf.language.gguf_files import gguf_of
from perf.language.llama_cpp import HOST, llama_server
from tests import batch_files
from tests.helpers import answers, read, reader_of, span_example
from tests.tiny_models import SMOL

PASSAGE = "Ines keeps bees. Omar repairs clocks. Tilda grows pears."
CHOICE = ChoiceExample(id="c", context=PASSAGE, question="Who keeps bees?", options=("Omar", "Ines", "Tilda"), label=1)
YES_NO = YesNoExample(id="y", context=PASSAGE, question="Does Ines keep bees?", label=True)
SELECTION = {"tasks": "sample_choice", "attacks": "clean", "limit": 8}


def listing(*tokens, text=None, finish="length"):
    """A reply of one token. `tokens` are texts with their probabilities, the likeliest first."""
    status, headers, body = completion(tokens[0][0] if text is None else text, finish)
    listed = [{"token": token, "logprob": math.log(share) if share else -9999.0} for token, share in tokens]
    body["choices"][0]["logprobs"] = {"content": [listed[0] | {"top_logprobs": listed}]}
    body["usage"]["completion_tokens"] = 1
    return status, headers, body


def error(status, message):
    return status, {}, {"error": {"message": message}}


def served(address, **settings):
    return open_reader("openai:served", ReaderSettings(**{"scoring": "letters"} | settings), Runtime(base_url=address))


def ask(respond, example=CHOICE, **settings):
    """The prediction, and the requests that it took. `respond` is a reply, or a function of the request."""
    bodies = []

    def handle(body, _):
        bodies.append(body)
        return respond(body) if callable(respond) else respond

    with serving(handle) as address:
        return *read(served(address, **settings), [example]), bodies


@pytest.mark.parametrize(
    ("example", "tokens", "answer", "confidence"),
    [
        (CHOICE, [("The", 0.6), ("B", 0.2), ("A", 0.15), ("C", 0.05)], 1, 0.5),
        (CHOICE, [(" C", 0.6), ("A", 0.2), ("C", 0.1), ("B", 0.1)], 2, 2 / 3),
        (CHOICE, [("ĠB", 0.5), ("▁A", 0.25), ("C", 0.25)], 1, 0.5),
        (CHOICE, [("B", 0.6), ("A", 0.1), ("B", 0.05), ("C", 0.05)], 1, 0.8),
        (CHOICE, [("B", 0.8), ("The", 0.1)], 1, 0.8),
        (CHOICE, [("The", 0.8), ("C", 0.1)], 2, 1 / 3),
        (CHOICE, [("C", 1), ("A", 0), ("B", 0)], 2, 1),
        (CHOICE, [("The", 1), ("A", 0), ("B", 0)], None, None),
        (CHOICE, [("Ines", 0.5), ("a", 0.2), ("D", 0.1), ("An", 0.1)], None, None),
        (CHOICE, [("", 0.9), ("A", 0.01)], None, None),
        (YES_NO, [("yes", 0.5), ("No", 0.3), ("Yes", 0.1)], False, 0.75),
        (YES_NO, [("yes", 0.9), ("no", 0.1)], True, 0.9),
    ],
)
def test_the_likeliest_listed_answer_is_taken_and_none_is_guessed(example, tokens, answer, confidence):
    prediction, _ = ask(listing(*tokens), example)
    assert (prediction.answer, prediction.confidence) == (answer, pytest.approx(confidence))
    assert not (prediction.cut_off or prediction.refused)


def test_the_request_is_for_one_token_after_the_prompt_of_a_local_model():
    _, (body,) = ask(listing(("B", 0.9)), max_new_tokens=500)
    local = reader_of(SMOL).for_task(Task(name="own", examples=[CHOICE]))
    assert body["messages"] == local.prompter.messages(Query.of(CHOICE, False))
    assert (body["max_completion_tokens"], body["logprobs"], body["top_logprobs"]) == (1, True, 20)
    assert body["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_model_that_would_say_nothing_still_has_a_likeliest_letter():
    assert ask(listing(("", 0.9), ("B", 0.05), finish="stop"))[0].answer == 1


def test_half_a_character_is_unparsed_and_a_filtered_prompt_refused():
    assert ask(completion("\ufffd", "length"))[0].answer is None
    assert ask(lambda body: completion("", "content_filter") if "logprobs" in body else completion("Green"))[0].refused


@pytest.mark.parametrize(
    "complaint", ["Range of top_logprobs should be [0, 5]", "Requested logprobs of 20, but the max allowed is 5."]
)
def test_fields_that_the_server_rejects_give_way(complaint):
    def respond(body):
        if "chat_template_kwargs" in body:
            return error(400, "Unrecognized request argument supplied: chat_template_kwargs")
        return error(400, complaint) if body["top_logprobs"] > 5 else listing(("B", 0.9))

    prediction, bodies = ask(respond)
    assert (prediction.answer, [body["top_logprobs"] for body in bodies]) == (1, [20, 20, 5])


def with_reasoning(reply):
    reply[2]["choices"][0]["message"]["reasoning_content"] = "Okay"
    return reply


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("B"), "replies without the log-probabilities"),
        (completion("", "length"), "replies without the log-probabilities"),
        (error(403, "You are not allowed to request logprobs from this model"), "refuses to give"),
        (error(400, "Logprobs is not enabled for models/gemini-2.5-pro"), "refuses to give"),
        (listing(("<think>", 0.99), ("A", 1e-9), text=""), "thinks before"),
        (listing(("<|channel|>", 0.99), ("A", 1e-9), text=""), "thinks before"),
        (with_reasoning(listing(("Okay", 0.9), ("A", 0.01), text="")), "thinks before"),
    ],
)
def test_a_model_that_cannot_be_scored_so_is_never_scored_in_another_way(reply, cause):
    with pytest.raises(InputError, match=f"{cause}.*--scoring generate"):
        ask(reply)


def test_what_cannot_be_scored_costs_no_request():
    many = ChoiceExample(id="m", context=PASSAGE, question="Which?", options=tuple(map(str, range(27))), label=0)
    bodies = []
    with pytest.raises(InputError, match="too many"):
        ask(bodies.append, many)
    with pytest.raises(InputError, match="no likelihood of a given text"):
        ask(bodies.append, scoring="text")
    assert not bodies


def test_the_default_under_its_own_name_is_the_same_reader():
    def info(reader, example):
        return reader.for_task(Task(name="own", examples=[example])).info

    default, span = served(None, scoring="auto"), span_example(PASSAGE, answer="Ines")
    assert info(reader_of(SMOL, scoring="letters"), CHOICE) == info(reader_of(SMOL), CHOICE)
    assert info(served(None, scoring="generate"), CHOICE) == info(default, CHOICE) != info(served(None), CHOICE)
    assert info(served(None), span) == info(default, span)


def test_a_run_says_how_it_was_scored_and_shares_no_answers_with_the_other_way(cli):
    bodies = []

    def respond(body, _):
        bodies.append(body)
        return listing(("Yes", 0.6), ("No", 0.2)) if body.get("logprobs") else completion("No.")

    def run(*more):
        bodies.clear()
        model = ("--model", "openai:served", "--base-url", address, "--model-version", 1)
        result = cli("eval", *model, "--task", "sample_yes_no", "--attack", "clean", "--limit", 20, "--json", *more)
        shown = json.loads(result.stdout)
        return shown["cells"][0]["metrics"]["yes_accuracy"], "scoring=letters" in shown["signature"], len(bodies)

    with serving(respond) as address:
        assert run() == (0, False, 20)
        assert run("--scoring", "letters") == (100, True, 20)
        assert run("--scoring", "letters") == (100, True, 0)


def test_batch_files_are_scored_alike():
    def evaluate():
        return mrcbench.evaluate("batch:files", reader_settings={"scoring": "letters"}, **SELECTION)

    def reply_to_all(reply):
        with pytest.raises(AwaitingRepliesError):
            evaluate()
        requests, response = batch_files.requests_in("files"), {"status_code": reply[0], "body": reply[2]}
        batch_files.save("files", [{"custom_id": one["custom_id"], "response": response} for one in requests])
        return {one["body"]["top_logprobs"] for one in requests}

    assert reply_to_all(error(400, "top_logprobs must be less than or equal to 5")) == {20}
    assert reply_to_all(listing(("The", 0.5), ("C", 0.3))) == {5}
    assert {row.answer for row in evaluate().tasks[0].clean} == {2}


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on the PATH")
def test_llama_cpp_gives_the_answers_and_confidences_of_the_local_model():
    people, works = ("Ines", "Omar", "Tilda"), ("keeps bees", "repairs clocks", "grows pears")
    choices = [
        ChoiceExample(id=f"{work}{order}", context=PASSAGE, question=f"Who {work}?", options=order, label=0)
        for work in works
        for order in permutations(people)
    ]
    claims = [
        YesNoExample(id=f"{name}{work}", context=PASSAGE, question=f"Is it true that {name} {work}?", label=True)
        for name in people
        for work in works
    ]
    local, ours, theirs = reader_of(SMOL, dtype="float32"), [], []
    with llama_server(gguf_of(SMOL)) as port:
        for examples in (choices, claims):
            ours += read(local, examples)
            theirs += read(served(f"http://{HOST}:{port}/v1"), examples)
    assert [one.confidence for one in theirs] == pytest.approx([one.confidence for one in ours], abs=0.02)
    clear = [index for index, one in enumerate(ours) if one.lead > 0.05]  # The server computes in 16 bits.
    assert len(clear) > 20 and len(set(map(str, answers(ours)))) > 2
    assert [theirs[index].answer for index in clear] == [ours[index].answer for index in clear]
