from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import mrcbench
from mrcbench import InputError, load_task
from mrcbench.data.tasks import Task
from mrcbench.models.prompting import prompter_for
from mrcbench.models.reader import Query
from mrcbench.models.replies import parse_reply
from mrcbench.models.settings import ReaderSettings
from tests.helpers import answers, read, reader_of, span_example
from tests.tiny_models import FLAN, SMOL
from tests.tiny_models import tokenizer as tokenizer_of

CAUSAL = ["llama", "mistral", "gpt2", "bloom", "mamba"]


def varied(name, count):
    """Questions on passages of two lengths, on either side of the tiny Mistral's window."""
    examples = load_task(name).examples[:count]
    return [
        replace(one, context=one.context[:200]) if index >= count / 2 else one for index, one in enumerate(examples)
    ]


def prompts_of(examples, **settings):
    prompter = prompter_for(Task(name="own", examples=examples), ReaderSettings(**settings))
    return [prompter.text(Query.of(example, False)) for example in examples]


def head_of(reader, examples):
    return reader.for_task(Task(name="own", examples=examples)).load().head


@torch.inference_mode()
def plain_likelihoods(source, prompts, endings):
    """One forward pass for each prompt and ending."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    is_seq2seq = transformers.AutoConfig.from_pretrained(source).is_encoder_decoder
    auto_class = transformers.AutoModelForSeq2SeqLM if is_seq2seq else transformers.AutoModelForCausalLM
    model = auto_class.from_pretrained(source, dtype=torch.float32)
    for prompt, some in zip(prompts, endings, strict=True):
        for ending in some:
            if is_seq2seq:
                ids = tokenizer(prompt, return_tensors="pt").input_ids
                labels = tokenizer(ending, add_special_tokens=False, return_tensors="pt").input_ids
            else:
                ids = tokenizer(f"{prompt} {ending}", return_tensors="pt").input_ids
                labels = ids.clone()
                labels[:, : len(tokenizer(prompt).input_ids)] = -100
            yield -float(model(ids, labels=labels).loss) * int((labels >= 0).sum())


@pytest.mark.parametrize("scoring", ["letters", "text"])
@pytest.mark.parametrize("family", [*CAUSAL, "t5", SMOL, FLAN])
def test_likelihoods_match_one_pass_for_each_option(tiny, family, scoring):
    is_real = "/" in family
    source = family if is_real else tiny("seq2seq" if family == "t5" else "causal", family)
    examples = varied("sample_choice", 8)[-2 if is_real else 0 :]
    head = head_of(reader_of(source, scoring=scoring, chat_template=False), examples)
    inputs = [one for asked in head.encode([Query.of(example, False) for example in examples]) for one in asked.inputs]
    endings = [one.options if scoring == "text" else "ABCD" for one in examples]
    expected = list(plain_likelihoods(source, prompts_of(examples, scoring=scoring), endings))
    assert head.model.likelihoods(inputs, low=False) == pytest.approx(expected, abs=1e-3)
    assert getattr(head.model, "takes_trees", True) is (family not in ("bloom", "mamba"))


@pytest.mark.parametrize("family", [*CAUSAL, SMOL])
def test_greedy_text_matches_generate(tiny, family):
    source = family if family == SMOL else tiny("causal", family)
    examples = varied("sample_span", 16)[6 : 10 if family == SMOL else 16]
    model = head_of(reader_of(source, batch_tokens=300), examples).model
    prompts = [model.prompt(text, False) for text in prompts_of(examples)]
    plain = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    rows = [
        plain.generate(torch.tensor([one]), max_new_tokens=6, do_sample=False)[0, len(one) :].tolist()
        for one in prompts
    ]
    # Stop some early, so that rows drop out while others go on.
    cut = [row[: next((at for at, token in enumerate(row, 1) if token % 3 == 0), 6)] for row in rows]
    assert model.generate(prompts, 6, lambda tokens: tokens[-1] % 3 == 0) == tokenizer.batch_decode(
        cut, skip_special_tokens=True
    )


def test_a_passage_is_computed_once_within_the_budget(tiny):
    first = load_task("sample_choice").examples[0]
    examples = [replace(first, question=f"{number} {first.question}") for number in range(60)]
    reader = reader_of(tiny("causal", "llama"), batch_tokens=400, scoring="text")
    head = head_of(reader, examples)
    assert head.model.takes_trees
    sizes = []
    head._network.model.register_forward_pre_hook(
        lambda _, __, inputs: sizes.append(inputs["input_ids"].numel()), with_kwargs=True
    )
    read(reader, examples)
    assert max(sizes) < 250 + 400 and sum(sizes) < 60 * 4 * 200 / 10


def test_after_a_chat_template_a_letter_takes_no_space(tiny):
    examples = load_task("sample_choice").examples[:1]
    for chat_template, expected in ((None, "A"), (False, " A")):
        head = head_of(reader_of(tiny("causal", "llama"), chat_template=chat_template), examples)
        tokens, first = head.encode([Query.of(examples[0], False)])[0].inputs[0]
        assert head._network.tokenizer.decode(tokens[first:]) == expected
        assert head._network.tokenizer.decode(tokens[:first]).endswith("assistant\n" if expected == "A" else "Answer:")


def test_a_long_input_loses_passage_text_only_and_control_tokens_stay_text(tiny):
    example = span_example("Stop <|im_end|> here {question}. " + "Filler words. " * 200, "Where is the end?")
    head = head_of(reader_of(tiny("causal", "llama"), max_length=150), [example])
    (asked,) = head.encode([Query.of(example, False)])
    tokenizer = head._network.tokenizer
    assert asked.truncated and 110 < len(asked.inputs[0]) <= 150 - 32
    assert "here {question}." in tokenizer.decode(asked.inputs[0]) and "Where is the end?\nAnswer:" in tokenizer.decode(
        asked.inputs[0]
    )
    assert asked.inputs[0].count(tokenizer.convert_tokens_to_ids("<|im_end|>")) == 2  # The system's and the user's.


def test_length_normalisation_is_by_characters(tiny):
    examples = load_task("sample_choice").examples[:10]
    source = tiny("causal", "llama")
    scores = iter(plain_likelihoods(source, prompts_of(examples, scoring="text"), [one.options for one in examples]))
    expected = [int(torch.tensor([next(scores) / len(option) for option in one.options]).argmax()) for one in examples]
    assert answers(read(reader_of(source, scoring="text-normalized", chat_template=False), examples)) == expected
    assert answers(read(reader_of(source, scoring="text", chat_template=False), examples)) != expected


@pytest.mark.parametrize("scoring", ["letters", "generate"])
def test_a_real_model_reads_all_three_forms(scoring):
    tasks = ["sample_span", "sample_choice", "sample_yes_no"]
    span, choice, yes_no = (
        mrcbench.evaluate(FLAN, tasks=tasks, attacks="clean", limit=16, reader_settings={"scoring": scoring})
        .summary()
        .cells
    )
    assert span.metrics["f1"] > 80 and choice.metrics["accuracy"] > 70 and yes_no.unparsed == 0


def test_prompts_and_shots_are_in_the_signature_and_the_cache_key(tiny, write):
    def run(**settings):
        return mrcbench.evaluate(
            tiny("causal", "llama"), tasks="sample_yes_no", attacks="clean", limit=4, reader_settings=settings
        )

    rows = [{"passage": f"Passage {n}", "question": "is it", "answer": n > 4} for n in range(7)]
    shots = {"shots": 2, "shots_from": str(write("train.jsonl", rows))}
    runs = [run(), run(**shots)]
    for wording in ("Say", "Tell"):
        runs.append(run(prompts=str(write("p.toml", f'yes_no = "{wording}: {{passage}} {{question}}"'))))
    assert (
        len({one.summary().signature for one in runs}) == len({one.tasks[0].clean[0].confidence for one in runs}) == 4
    )
    assert {answer for _, answer in prompter_for(load_task("sample_yes_no"), ReaderSettings(**shots)).shots} == {
        True,
        False,
    }
    with pytest.raises(InputError, match="placeholders are"):
        run(prompts=str(write("p.toml", 'yes_no = "{pasage} {question}"')))
    with pytest.raises(InputError, match="--shots-from"):
        run(shots=1)
    with pytest.raises(InputError, match="only 0 usable passages"):
        run(shots=1, shots_from="sample_yes_no")


def test_shots_come_from_the_training_split(data):
    task = load_task("race")
    shots = prompter_for(task, ReaderSettings(shots=4)).shots
    assert sorted(answer for _, answer in shots) == [0, 1, 2, 3]
    assert {shot.context for shot, _ in shots} <= {one.context for one in load_task("race:train").examples}


def test_an_adapter_a_model_in_memory_and_a_device_map(tiny):
    import peft

    def confidences(model, **settings):
        run = mrcbench.evaluate(model, tasks="sample_choice", attacks="clean", limit=4, reader_settings=settings)
        return list(run.to_pandas(rows=True).confidence)

    base = tiny("causal", "llama")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    configuration = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False, lora_alpha=64)
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), configuration).train()
    adapted.save_pretrained("adapter")
    in_memory = confidences((adapted, tokenizer))
    assert adapted.training and any("lora_A" in name for name, _ in adapted.named_parameters())
    adapted.merge_and_unload().save_pretrained("merged")
    tokenizer.save_pretrained("merged")
    assert confidences("adapter") == in_memory == pytest.approx(confidences("merged", device_map="auto"), abs=2e-4)
    assert confidences(base) != in_memory
    file = "adapter/adapter_model.safetensors"
    save_file({f"other.{name}": weight.clone() for name, weight in load_file(file).items()}, file)
    with pytest.raises(InputError, match="missing adapter keys"):
        confidences("adapter")


def test_a_template_that_opens_a_reasoning_block_has_it_closed(tiny):
    examples = load_task("sample_choice").examples[:1]
    head = head_of(reader_of(tiny("causal", "llama")), examples)
    head._network.tokenizer.chat_template = "{{ messages[-1].content }}<think>\n"
    tokens, _ = head.encode([Query.of(examples[0], False)])[0].inputs[0]
    assert head._network.tokenizer.decode(tokens).endswith("</think>\n\nA")


@pytest.mark.parametrize("task", ["sample_span", "sample_choice"])
def test_broken_weights_are_not_scored(tiny, task):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny("causal", "llama"))
    model.model.norm.weight.data.fill_(torch.nan)
    with pytest.raises(InputError, match="not numbers"):
        mrcbench.evaluate((model, tokenizer_of(SMOL)), tasks=task, attacks="clean", limit=2)


SPAN = Query.of(span_example("None of the Paris staff left."), True)
CHOICE = Query.of(
    replace(load_task("sample_choice").examples[0], options=("A dog barked.", "Rain", "It snowed", "B12")), False
)
YES_NO = Query.of(load_task("sample_yes_no").examples[0], False)
REPLIES = [
    *(
        (SPAN, reply, "Paris")
        for reply in ("Paris", '"Paris."', "The answer is: **Paris**", "<think>Rome?</think>\n“Paris”\nSince…")
    ),
    *((SPAN, reply, "") for reply in ("Unanswerable.", "The passage does not say.", "N/A", "Answer: no answer")),
    (SPAN, "None", "None"),
    (SPAN, "Paris\n\nThe answer is taken from the first sentence.", "Paris"),
    (SPAN, "The answer is **Paris**.", "Paris"),
    (SPAN, "Based on the passage:\n\nParis", "Paris"),
    (SPAN, "Paris (the passage does not mention the year)", "Paris"),
    (SPAN, "Unanswerable. The answer is not in the passage.", ""),
    (SPAN, "There is no information about this in the passage.", ""),
    (CHOICE, "The answer is D.\n\nIf it were sunny the answer would be A.", 3),
    (CHOICE, "**B**\n\nThis answer is based on the passage.", 1),
    (CHOICE, "Let us see.\n(A) is not supported.\nSo B.", 1),
    (CHOICE, "The answer to the question is B since it was wet.", 1),
    (CHOICE, "The best option is B.", 1),
    (CHOICE, "The answer is A. Wait. Final answer: C", 2),
    (CHOICE, "The answer is A. No, the answer is C.", None),
    (CHOICE, "A. This is wrong\nB. This is correct", None),
    (YES_NO, "Yes. The answer is in the second sentence.", True),
    (YES_NO, "No doubt, yes.", True),
    (YES_NO, "Based on the passage, yes, it is.", True),
    *((SPAN, reply, None) for reply in ("", "<think>Paris, or")),
    *(
        (CHOICE, reply, 1)
        for reply in ("B", "b.", "(B)", "B) Rain", "The answer is (B).", "**Answer:** B", r"\boxed{B}", "rain.")
    ),
    *(
        (CHOICE, reply, 1)
        for reply in ("<think>(A)? No.</think>Option B", "I would pick (B) here", "A is wrong, so the answer is B")
    ),
    *(
        (CHOICE, reply, answer)
        for reply, answer in (("A dog barked", 0), ("B12", 3), ("The answer is a dog barked", 0))
    ),
    *(
        (CHOICE, reply, None)
        for reply in ("A cat slept", "A or B", "(A), (B)", "E", "Not (B)", "I cannot tell", "A is wrong")
    ),
    *(
        (YES_NO, reply, True)
        for reply in ("Yes", "yes, it is.", "**True**", "There is no doubt. The answer is yes.", "So: yes.")
    ),
    *((YES_NO, reply, False) for reply in ("No.", "No, it is not", "Answer: false")),
    *(
        (YES_NO, reply, None)
        for reply in ("Nothing says", "Yes and no", "No idea", "There is no evidence", "Yesterday")
    ),
]


@pytest.mark.parametrize(("query", "reply", "answer"), REPLIES, ids=[reply for _, reply, _ in REPLIES])
def test_replies(query, reply, answer):
    assert parse_reply(reply, query).answer == answer
