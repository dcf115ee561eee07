from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import mrcbench
from mrcbench import InputError, load_task
from mrcbench.data.tasks import Task
from mrcbench.models.language.causal_generation import CausalGenerator
from mrcbench.models.language.interface import Request, Sampling, as_plain_text
from mrcbench.models.language.sampling import Prompt
from mrcbench.models.prompting import prompter_for
from mrcbench.models.reader import Query
from mrcbench.models.reply import Finish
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
    prompter = prompter_for(Task(name="own", examples=examples), ReaderSettings(**settings), False, False)
    return [as_plain_text(prompter.messages(Query.of(example, False))) for example in examples]


def head_of(reader, examples):
    return reader.for_task(Task(name="own", examples=examples)).local.load().head


def first_input(reader, example):
    """The tokenizer, and what the model is given."""
    (fitted,) = head_of(reader, [example]).encode([Query.of(example, False)])
    return reader.model.weights.network.tokenizer, fitted.encoded.inputs[0]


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
    reader = reader_of(source, scoring=scoring, chat_template=False)
    fitted = head_of(reader, examples).encode([Query.of(example, False) for example in examples])
    endings = [one.options if scoring == "text" else "ABCD" for one in examples]
    expected = list(plain_likelihoods(source, prompts_of(examples, scoring=scoring), endings))
    found = reader.model.likelihoods([one.encoded for one in fitted])
    assert [value for some in found for value in some] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("family", CAUSAL)
def test_the_shared_path_is_taken_where_the_model_allows_it(tiny, family):
    assert reader_of(tiny("causal", family)).model.backend.takes_trees is (family not in ("bloom", "mamba"))


@pytest.mark.parametrize("family", [*CAUSAL, SMOL])
def test_greedy_text_matches_generate(tiny, family):
    source = family if family == SMOL else tiny("causal", family)
    examples = varied("sample_span", 16)[6 : 10 if family == SMOL else 16]
    model = reader_of(source, batch_tokens=300).model.backend
    prompts = model.prompts(prompts_of(examples), False)
    plain = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    rows = [
        plain.generate(torch.tensor([one]), max_new_tokens=6, do_sample=False)[0, len(one) :].tolist()
        for one in prompts
    ]
    # Stop some early, so that rows drop out while others go on.
    limits = [2 + index % 5 for index in range(len(prompts))]
    expected = tokenizer.batch_decode(
        [row[:limit] for row, limit in zip(rows, limits, strict=True)], skip_special_tokens=True
    )
    assert [reply.text for (reply,) in model.generate(list(map(Prompt, prompts, limits)))] == expected


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_samples_of_a_causal_model_do_not_depend_on_their_batch(tiny, family):
    model, samples = reader_of(tiny("causal", family)).model, [Sampling(1.0, seed) for seed in range(3)]
    together, _ = model.generate([Request.of(text, 5, samples) for text in ("One word.", "One more word.")])
    assert together == [model.generate([Request.of("One word.", 5, [sample])])[0][0] for sample in samples]


@pytest.mark.parametrize("source", [SMOL, FLAN])
def test_a_local_reply_that_is_cut_off_earns_nothing(source):
    run = mrcbench.evaluate(
        source, tasks="sample_span", attacks="clean", limit=4, reader_settings={"max_new_tokens": 1}
    )
    (cell,), table = run.summary().cells, run.to_pandas(rows=True)
    assert (cell.cut_off, cell.unparsed, cell.missing, cell.metrics["f1"]) == (cell.n, 0, 0, 0)
    assert table.answer.isna().all() and table.reply.notna().all()


def test_a_model_with_no_template_stops_at_the_end_of_its_line():
    ((reply,),) = reader_of(SMOL, chat_template=False).model.generate([Request.of("1. Monday\n2. Tuesday\n3.", 9)])
    assert (reply.text, reply.finish) == (" Wednesday", Finish.STOP)


def test_a_model_that_must_think_first_writes_its_answer(tiny, monkeypatch):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("causal", "llama"))
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|channel|>", "<|message|>", "<|end|>", "<|start|>"]})
    tokenizer.chat_template = "{{ messages[-1].content }}<|start|>assistant{# then <|channel|> #}"
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny("causal", "llama"))
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    reply = "<|channel|>analysis<|message|>Maybe A.<|end|><|start|>assistant<|channel|>final<|message|>C"
    script = iter([*tokenizer.encode(reply, add_special_tokens=False), tokenizer.eos_token_id])
    monkeypatch.setattr(CausalGenerator, "_next_tokens", lambda _, logits, __: [next(script)] * len(logits))
    task = Task(name="own", examples=load_task("sample_choice").examples[:1])
    table = mrcbench.evaluate((model, tokenizer), tasks=task, attacks="clean").to_pandas(rows=True)
    assert (list(table.answer), list(table.reply)) == ([2], [reply])


def test_two_forms_with_one_prompt_are_each_read_their_own_way(tiny, write):
    prompts = write("p.toml", 'span = "{passage} {question}"\nyes_no = "{passage} {question}"')
    settings = {"prompts": str(prompts), "max_new_tokens": 2}
    run = mrcbench.evaluate(
        tiny("causal", "llama"),
        tasks=["sample_span", "sample_yes_no"],
        attacks="clean",
        limit=2,
        reader_settings=settings,
    )
    span, yes_no = (task.clean for task in run.tasks)
    assert all(row.reply for row in span) and all(isinstance(row.answer, bool) for row in yes_no)


def test_relative_positions_read_the_whole_input(tiny):
    example = span_example("Filler words. " * 300 + "The end is here.", "Where is the end?")
    tokenizer, prompt = first_input(reader_of(tiny("seq2seq", "t5")), example)
    assert len(prompt.tokens) > 1000 and "The end is here." in tokenizer.decode(prompt.tokens)


def test_a_passage_is_computed_once_within_the_budget(tiny):
    first = load_task("sample_choice").examples[0]
    examples = [replace(first, question=f"{number} {first.question}") for number in range(60)]
    reader = reader_of(tiny("causal", "llama"), batch_tokens=400, scoring="text")
    assert reader.model.backend.takes_trees
    sizes = []
    reader.model.weights.network.model.register_forward_pre_hook(
        lambda _, __, inputs: sizes.append(inputs["input_ids"].numel()), with_kwargs=True
    )
    read(reader, examples)
    assert max(sizes) < 250 + 400 and sum(sizes) < 60 * 4 * 200 / 10


def test_after_a_chat_template_a_letter_takes_no_space(tiny):
    examples = load_task("sample_choice").examples[:1]
    for chat_template, expected in ((None, "A"), (False, " A")):
        tokenizer, given = first_input(reader_of(tiny("causal", "llama"), chat_template=chat_template), examples[0])
        assert tokenizer.decode(given.tokens[given.first :]) == expected
        assert tokenizer.decode(given.tokens[: given.first]).endswith("assistant\n" if expected == "A" else "Answer:")


def test_a_long_input_loses_passage_text_only_and_control_tokens_stay_text(tiny):
    example = span_example("Stop <|im_end|> here {question}. " + "Filler words. " * 200, "Where is the end?")
    reader = reader_of(tiny("causal", "llama"), max_length=150, max_new_tokens=32)
    tokenizer, (tokens, *_) = first_input(reader, example)
    assert read(reader, [example])[0].truncated and 110 < len(tokens) <= 150 - 32
    assert "here {question}." in tokenizer.decode(tokens) and "Where is the end?\nAnswer:" in tokenizer.decode(tokens)
    assert tokens.count(tokenizer.convert_tokens_to_ids("<|im_end|>")) == 2  # The system's and the user's.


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
    assert {
        answer for _, answer in prompter_for(load_task("sample_yes_no"), ReaderSettings(**shots), False, False).shots
    } == {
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
    shots = prompter_for(task, ReaderSettings(shots=4), False, False).shots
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
    reader = reader_of(tiny("causal", "llama"))
    reader.model.weights.network.tokenizer.chat_template = "{{ messages[-1].content }}<think>\n"
    tokenizer, given = first_input(reader, examples[0])
    assert tokenizer.decode(given.tokens).endswith("</think>\n\nA")


@pytest.mark.parametrize("task", ["sample_span", "sample_choice"])
def test_broken_weights_are_not_scored(tiny, task):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny("causal", "llama"))
    model.model.norm.weight.data.fill_(torch.nan)
    with pytest.raises(InputError, match="not numbers"):
        mrcbench.evaluate((model, tokenizer_of(SMOL)), tasks=task, attacks="clean", limit=2)
