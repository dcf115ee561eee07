"""A span reader written the plain way, sharing no code with mrcbench: the peer for speed and for answers."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer


class PlainEncoder:
    auto_class = None
    streams = 1
    """How many batches run at once."""

    def __init__(self, source, window=384, overlap=128):
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.model = self.auto_class.from_pretrained(source, dtype=torch.float32).eval()
        self.window, self.overlap = window, overlap
        self._input_names = set(inspect.signature(self.model.forward).parameters)

    def stock(self, examples, may_abstain=False):
        """fp32, padded to the window, batches of 8."""
        windows = self._windows(examples)
        batches = [windows[start : start + 8] for start in range(0, len(windows), 8)]
        return self._answer(examples, self._run(batches, padding="max_length", max_length=self.window), may_abstain)

    def length_sorted(self, examples, may_abstain=False, tokens=1024):
        """fp32, sorted by length, padded to the longest of each batch."""
        windows = sorted(self._windows(examples), key=lambda window: -len(window["inputs"]["input_ids"]))
        batches = []
        while windows:
            size = max(1, tokens // len(windows[0]["inputs"]["input_ids"]))
            batches.append(windows[:size])
            windows = windows[size:]
        return self._answer(examples, self._run(batches, padding="longest"), may_abstain)

    def sample_inputs(self, examples):
        return self.inputs(self._windows(examples))

    def inputs(self, batch, **padding):
        padded = self.tokenizer.pad([window["inputs"] for window in batch], return_tensors="pt", **padding)
        return {name: ids for name, ids in padded.items() if name in self._input_names}

    def _run(self, batches, **padding):
        @torch.inference_mode()
        def run(batch):
            return batch, self.model(**self.inputs(batch, **padding))

        if self.streams == 1:
            return map(run, batches)
        with ThreadPoolExecutor(self.streams) as threads:
            return list(threads.map(run, batches))


class PlainReader(PlainEncoder):
    auto_class = AutoModelForQuestionAnswering

    def _windows(self, examples):
        windows = []
        for number, example in enumerate(examples):
            whole = self.tokenizer(example.question, example.context, return_offsets_mapping=True, verbose=False)
            offsets = whole.pop("offset_mapping")
            passage = [index for index, part in enumerate(whole.sequence_ids()) if part == 1]
            room = self.window - (len(offsets) - len(passage))
            for start in range(0, len(passage), room - self.overlap):
                inside = passage[start : start + room]
                kept = [*range(passage[0]), *inside, *range(passage[-1] + 1, len(offsets))]
                windows.append(
                    {
                        "example": number,
                        "inputs": {name: [values[index] for index in kept] for name, values in whole.items()},
                        "offsets": [offsets[index] for index in kept],
                        "passage": range(passage[0], passage[0] + len(inside)),
                    }
                )
                if start + room >= len(passage):
                    break
        return windows

    def _answer(self, examples, outputs, may_abstain):
        best = [(-np.inf, "")] * len(examples)
        null = [np.inf] * len(examples)
        for batch, output in outputs:
            for window, starts, ends in zip(
                batch, output.start_logits.tolist(), output.end_logits.tolist(), strict=True
            ):
                number, offsets = window["example"], window["offsets"]
                null[number] = min(null[number], starts[0] + ends[0])
                top_ends = sorted(window["passage"], key=lambda index: -ends[index])[:20]
                for start in sorted(window["passage"], key=lambda index: -starts[index])[:20]:
                    for end in top_ends:
                        if 0 <= end - start < 30 and starts[start] + ends[end] > best[number][0]:
                            text = examples[number].context[offsets[start][0] : offsets[end][1]].strip()
                            if text:
                                best[number] = (starts[start] + ends[end], text)
        return ["" if may_abstain and floor > score else text for (score, text), floor in zip(best, null, strict=True)]
