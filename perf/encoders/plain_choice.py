"""A multiple-choice reader written the plain way, and a trained head for it."""

import numpy as np
from transformers import AutoModelForMultipleChoice, AutoModelForSequenceClassification, AutoTokenizer

from mrcbench.data.text import with_option
from perf.encoders.plain_reader import PlainEncoder


def save_as_choice_head(cross_encoder, folder):
    """A RoBERTa cross-encoder gives one score for two texts, through the very layers that a choice head has."""
    scorer = AutoModelForSequenceClassification.from_pretrained(cross_encoder)
    model = AutoModelForMultipleChoice.from_config(scorer.config)
    model.roberta.embeddings, model.roberta.encoder = scorer.roberta.embeddings, scorer.roberta.encoder
    model.roberta.pooler.dense, model.classifier = scorer.classifier.dense, scorer.classifier.out_proj
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(cross_encoder).save_pretrained(folder)


class PlainChoiceReader(PlainEncoder):
    auto_class = AutoModelForMultipleChoice

    def _windows(self, examples):
        cut = {"truncation": "only_first", "max_length": self.window}
        return [
            {"example": number, "option": index, "inputs": self.tokenizer(example.context, text, **cut)}
            for number, example in enumerate(examples)
            for index, text in enumerate(with_option(example.question, option) for option in example.options)
        ]

    def inputs(self, batch, **padding):
        return {name: ids[:, None] for name, ids in super().inputs(batch, **padding).items()}

    def _answer(self, examples, outputs, may_abstain):
        scores = [np.zeros(len(example.options)) for example in examples]
        for batch, output in outputs:
            for window, (score,) in zip(batch, output.logits.tolist(), strict=True):
                scores[window["example"]][window["option"]] = score
        return [int(some.argmax()) for some in scores]
