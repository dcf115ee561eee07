"""Small random models with real tokenizers, for testing logic."""

from functools import cache

import torch
import transformers

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
TINYROBERTA = "deepset/tinyroberta-squad2"
FLAN = "google/flan-t5-small"
ALBERT = "albert/albert-base-v2"

_SIZE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 48}
FAMILIES = {
    "bert": (DISTILBERT, _SIZE),
    "distilbert": (DISTILBERT, {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 48}),
    "roberta": (TINYROBERTA, _SIZE | {"max_position_embeddings": 514}),
    "albert": (ALBERT, _SIZE | {"embedding_size": 16}),
    "electra": (DISTILBERT, _SIZE | {"embedding_size": 16}),
    "deberta-v2": (ALBERT, _SIZE | {"relative_attention": True, "pooler_hidden_size": 32}),
    "modernbert": (
        DISTILBERT,
        _SIZE | {"bos_token_id": 101, "eos_token_id": 102, "cls_token_id": 101, "sep_token_id": 102},
    ),
    "mobilebert": (
        DISTILBERT,
        _SIZE | {"embedding_size": 16, "intra_bottleneck_size": 16, "num_feedforward_networks": 1},
    ),
    "longformer": (TINYROBERTA, _SIZE | {"max_position_embeddings": 1026, "attention_window": 16}),
}
_HEADS = {"span": "QuestionAnswering", "choice": "MultipleChoice", "yes_no": "SequenceClassification"}


@cache
def tokenizer(source):
    return transformers.AutoTokenizer.from_pretrained(source)


def save(folder, form, family="bert", seed=0, labels=("no", "yes")):
    source, size = FAMILIES[family]
    words = tokenizer(source)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(words), pad_token_id=words.pad_token_id, initializer_range=0.3, **size
    )
    if form == "yes_no":
        config.id2label = dict(enumerate(labels))
        config.label2id = {name: index for index, name in enumerate(labels)}
    torch.manual_seed(seed)
    getattr(transformers, f"AutoModelFor{_HEADS[form]}").from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)
