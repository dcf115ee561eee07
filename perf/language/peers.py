"""Other programs that answer a language model's prompts.

A peer has `settings` to try, from the smallest up, and `read` gives its answers and their seconds.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from mrcbench.data.forms.form import form_of
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.language.interface import as_plain_text
from mrcbench.models.reader import Query
from mrcbench.models.runtime.cpu.widening import is_imitated
from perf.language.gguf_files import gguf_of
from perf.language.llama_cpp import complete, llama_server
from perf.timing import timed

NEW_TOKENS = 32
_LONGEST_PROMPT = 2048


class Item(NamedTuple):
    query: Query
    prompt: str
    endings: list[str]
    """Empty if the answer is to be written."""

    @classmethod
    def of(cls, query, prompter):
        endings = form_of(query.form).endings(query, prompter.by_text, False)
        return cls(query, as_plain_text(prompter.messages(query)), [f" {ending}" for ending in endings])

    def likeliest(self, likelihoods):
        return form_of(self.query.form).candidates(self.query)[int(np.argmax(likelihoods))]

    def parsed(self, reply):
        return form_of(self.query.form).parse_reply(reply, self.query)


class Harness:
    settings = (1, 4, 16)
    setting_name = "batches of {}"

    def __init__(self, model, device):
        # Where the CPU has to imitate bfloat16, fp32 is several times as fast.
        dtype = "float32" if device == "cpu" and is_imitated(torch.bfloat16) else "bfloat16"
        self.name = f"lm-evaluation-harness, {dtype}"
        self._is_seq2seq = Checkpoint(model).config.get("is_encoder_decoder")
        auto_class = AutoModelForSeq2SeqLM if self._is_seq2seq else AutoModelForCausalLM
        loaded = auto_class.from_pretrained(model, dtype=dtype).to(device)
        # Left to itself, it ties flan-t5's output layer to its embeddings, and cuts its prompts to 512 tokens.
        output_weights = loaded.get_output_embeddings().weight
        self._model = HFLM(loaded, tokenizer=model, max_length=_LONGEST_PROMPT)
        loaded.get_output_embeddings().weight = output_weights

    @staticmethod
    def some(items, count):
        """It shares no work between questions, so they are taken from all over."""
        return sorted(items, key=lambda item: item.query.key)[:count]

    def read(self, items, batch_size):
        self._model.batch_size_per_gpu = batch_size
        return timed(self._score if items[0].endings else self._write, items)

    def _score(self, items):
        requests = [Instance("loglikelihood", {}, (one.prompt, ending), 0) for one in items for ending in one.endings]
        likelihoods = (value for value, _ in self._model.loglikelihood(requests, disable_tqdm=True))
        return [one.likeliest(list(islice(likelihoods, len(one.endings)))) for one in items]

    def _write(self, items):
        options = {"until": ["\n"], "max_gen_toks": NEW_TOKENS, "do_sample": False}
        if self._is_seq2seq:  # It would add the prompt's length to the limit.
            options["max_length"] = NEW_TOKENS + 1
        requests = [Instance("generate_until", {}, (one.prompt, options), 0) for one in items]
        return list(map(Item.parsed, items, self._model.generate_until(requests, disable_tqdm=True)))


class LlamaCpp:
    name = "llama.cpp, f16"
    settings = (1, 4)
    setting_name = "slots: {}"

    def __init__(self, model):
        self._gguf, self._tokenizer = gguf_of(model), AutoTokenizer.from_pretrained(model)

    @staticmethod
    def some(items, count):
        """A slot reuses what a prompt shares with its last one, so questions go in the order of their prompts."""
        return sorted(items, key=lambda item: item.prompt)[:count]

    def read(self, items, slots):
        """With a new server, whose prompt cache is empty."""

        def read_in_slot(slot):
            share = items[len(items) * slot // slots : len(items) * (slot + 1) // slots]
            return [self._answer(item, lambda **fields: complete(port, id_slot=slot, **fields)) for item in share]

        with llama_server(self._gguf, slots) as port, ThreadPoolExecutor(slots) as pool:
            return timed(lambda: list(chain.from_iterable(pool.map(read_in_slot, range(slots)))))

    def _answer(self, item, ask):
        prompt, *wholes = self._tokenizer([item.prompt, *(item.prompt + ending for ending in item.endings)]).input_ids
        endings = [whole[len(prompt) :] for whole in wholes]
        if not endings:
            return item.parsed(ask(prompt=prompt, n_predict=NEW_TOKENS, stop=["\n"])["content"])
        if all(len(ending) == 1 for ending in endings):
            # With the same bias on each, the likeliest of them is written.
            bias = [[token, 100] for (token,) in endings]
            written = ask(prompt=prompt, n_predict=1, logit_bias=bias, return_tokens=True)["tokens"]
            return item.likeliest([ending == written for ending in endings])
        return item.likeliest([self._likelihood(prompt, ending, ask) for ending in endings])

    @staticmethod
    def _likelihood(prompt, ending, ask):
        """The server scores no given text, so a grammar makes it write that text."""
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in ending)
        reply = ask(prompt=prompt, n_predict=len(ending), grammar=grammar, n_probs=1)
        return sum(token["logprob"] for token in reply["completion_probabilities"])
