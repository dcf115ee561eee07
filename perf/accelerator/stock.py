"""The stock recipes: transformers' own models and loops, in fp32, with batches of 8 in the order given."""

import torch
import transformers

from mrcbench.data.text import with_option
from perf.encoders.plain_reader import PlainReader

BATCH = 8


def span_reader(source, device):
    def to_device(_model, arguments, inputs):
        return arguments, {name: tensor.to(device) for name, tensor in inputs.items()}

    plain = PlainReader(source)
    plain.model.to(device).register_forward_pre_hook(to_device, with_kwargs=True)
    return plain.stock


def in_batches(work, items):
    with torch.inference_mode():
        return [one for start in range(0, len(items), BATCH) for one in work(items[start : start + BATCH])]


class StockModel:
    """Each method takes one batch."""

    def __init__(self, source, head, device):
        auto_class = getattr(transformers, f"AutoModelFor{head}")
        self.model = auto_class.from_pretrained(source, dtype=torch.float32).to(device).eval()
        self.is_causal = head == "CausalLM"
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        if self.is_causal:
            self.tokenizer.padding_side = "left"
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def _inputs(self, *texts, **options):
        return self.tokenizer(*texts, padding=True, return_tensors="pt", **options).to(self.model.device)

    def classify(self, pairs):
        return self.model(**self._inputs(pairs)).logits.argmax(-1).tolist()

    def choose(self, queries):
        pairs = [(query.context, with_option(query.question, option)) for query in queries for option in query.options]
        inputs = {name: rows.unflatten(0, (len(queries), -1)) for name, rows in self._inputs(pairs).items()}
        return self.model(**inputs).logits.argmax(-1).tolist()

    def next_token(self, prompts):
        """One pass for a prompt, which scores all its letters."""
        return self.generate(prompts, 1).sequences[:, -1].tolist()

    def likelihoods(self, prompts_and_endings):
        prompts, endings = map(list, zip(*prompts_and_endings, strict=True))
        targets = self._inputs(endings, add_special_tokens=False)
        inputs = self._inputs([prompt + ending for prompt, ending in zip(prompts, endings, strict=True)])
        logits = self.model(**inputs, use_cache=False).logits[:, -1 - targets.input_ids.shape[1] : -1]
        each = logits.log_softmax(-1).gather(-1, targets.input_ids[..., None])[..., 0]
        return (each * targets.attention_mask).sum(-1).tolist()

    def generate(self, prompts, tokens, **options):
        options = {"do_sample": False, "repetition_penalty": 1.0, "num_beams": 1} | options
        options |= {"max_new_tokens": tokens, "pad_token_id": self.tokenizer.pad_token_id}
        return self.model.generate(**self._inputs(prompts), return_dict_in_generate=True, **options)

    def write(self, prompts, tokens, **options):
        return self.tokenizer.batch_decode(self.generate(prompts, tokens, **options).sequences[:, -tokens:])

    def write_until_tie(self, prompts, tokens, tie):
        """Each greedy text up to its first near-tie, after which rounding may rightly lead elsewhere."""
        output = self.generate(prompts, tokens, output_logits=True)
        best, second = torch.stack(output.logits, 1).topk(2).values.unbind(-1)
        lengths = (best - second > tie).cumprod(1).sum(1)
        written = output.sequences[:, -len(output.logits) :]
        return [
            self.tokenizer.decode(row[:length], skip_special_tokens=True)
            for row, length in zip(written, lengths, strict=True)
        ]
