"""How many questions a second the host can feed to a GPU: a whole first `evaluate`, with a network that costs nothing.

The tokenizers, prompts, readers, caches and grading are real, and batches and chunks have a GPU's size. Left out are
importing and loading, the launch of a real model's kernels, copies to the device, a prefix tree's mask, and the second
pass over close calls. Left in, though a GPU would do it, is the search of the logits for the best spans and letters.
"""

import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

import click
import torch
import transformers

import mrcbench
from mrcbench.base.memory import collecting_seldom
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Query
from mrcbench.models.registry import Model
from mrcbench.models.runtime import network, precision
from mrcbench.models.runtime.prefix_tree import PrefixTree
from mrcbench.models.settings import Runtime
from perf.timing import empty_cache, show, timed

SIZE = {"hidden_size": 2, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 2}
LOGITS = torch.randn(512, generator=torch.Generator().manual_seed(0))
"""One for each position of a window, or for each of a vocabulary's first tokens, among which are the letters."""


class FreeForQuestionAnswering(transformers.BertForQuestionAnswering):
    def forward(self, input_ids, attention_mask):
        logits = LOGITS[: input_ids.shape[1]].expand(input_ids.shape)
        return SimpleNamespace(start_logits=logits, end_logits=logits.roll(2, 1))


class FreeForCausalLM(transformers.LlamaForCausalLM):
    def forward(self, input_ids, position_ids=None, logits_to_keep=0, **_):
        kept = len(logits_to_keep) if torch.is_tensor(logits_to_keep) else logits_to_keep or input_ids.shape[1]
        return SimpleNamespace(logits=LOGITS.expand(len(input_ids), kept, -1))


class FreeForConditionalGeneration(transformers.T5ForConditionalGeneration):
    def get_encoder(self):
        return lambda input_ids, **_: SimpleNamespace(last_hidden_state=torch.zeros(*input_ids.shape, 1))

    def forward(self, decoder_input_ids, **_):
        return SimpleNamespace(logits=LOGITS.expand(*decoder_input_ids.shape, -1))


WORK = {
    "spans": ("squad", "distilbert/distilbert-base-cased-distilled-squad", FreeForQuestionAnswering),
    "letters, causal": ("race", "HuggingFaceTB/SmolLM2-135M-Instruct", FreeForCausalLM),
    "letters, seq2seq": ("race", "google/flan-t5-small", FreeForConditionalGeneration),
}


def stand_in(source, architecture):
    config = architecture.config_class(**SIZE, vocab_size=8, pad_token_id=0, decoder_start_token_id=0)
    return architecture(config), transformers.AutoTokenizer.from_pretrained(source)


def as_on_a_gpu():
    patches = ExitStack()
    patches.enter_context(patch.dict(network._BATCH_TOKENS, clear=True))
    patches.enter_context(patch.dict(precision._CHUNK_CHARACTERS, clear=True))
    patches.enter_context(patch.object(PrefixTree, "visible", lambda *_: None))
    return patches


def measured(work):
    """Seconds on the clock, and of CPU time in all threads."""
    start = time.process_time()
    return timed(work)[1], time.process_time() - start


def rates(task, model):
    """Of the reader alone, and of a whole `evaluate`: questions a second, and microseconds of CPU a question."""
    reader = Model(model, {"dtype": "float32"}, Runtime("cpu")).reader(task)
    queries = list({query.key: query for query in (Query.of(one, False) for one in task.examples)}.values())
    list(reader.read(queries[:8], {}))
    with collecting_seldom():
        alone = measured(lambda: list(reader.read(queries, {})))
    with empty_cache():
        options = {"attacks": "clean", "device": "cpu", "reader_settings": {"dtype": "float32"}}
        few = Task(name="few", examples=task.examples[:8])
        mrcbench.evaluate(reader, tasks=few, **options).summary()  # For what it imports.
        whole = measured(lambda: mrcbench.evaluate(reader, tasks=task, **options).summary())
    count = len(task.examples)
    return [round(one) for seconds, cpu in (alone, whole) for one in (count / seconds, cpu / count * 1e6)]


@click.command()
@click.option("--work", "names", multiple=True, type=click.Choice(list(WORK)), default=list(WORK))
@click.option("--questions", type=int, help="The first so many of each task. By default, all.")
def main(names, questions):
    rows = []
    for name in names:
        source, *model = WORK[name]
        task = Task(name="own", examples=mrcbench.load_task(source).examples[:questions])
        with as_on_a_gpu():
            rows.append([name, len(task.examples), *rates(task, stand_in(*model))])
    show(rows, ["work", "questions", "reader alone: a second", "CPU µs each", "evaluate: a second", "CPU µs each"])


if __name__ == "__main__":
    main()
