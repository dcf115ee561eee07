"""Small random models with real tokenizers, for testing logic."""

from copy import deepcopy
from functools import cache

import torch
import transformers

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
TINYROBERTA = "deepset/tinyroberta-squad2"
FLAN = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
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
_GROUPED = _SIZE | {"num_key_value_heads": 1, "max_position_embeddings": 2048, "eos_token_id": 2, "bos_token_id": 1}
_HYBRID = {
    "num_hidden_layers": 2,
    "layer_types": ["linear_attention", "full_attention"],
    "head_dim": 16,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
WRITERS = {
    "llama": (SMOL, _GROUPED),
    "mistral": (SMOL, _GROUPED | {"sliding_window": 170}),
    "gpt2": (SMOL, {"n_embd": 32, "n_layer": 1, "n_head": 2, "eos_token_id": 2, "bos_token_id": 1}),
    "bloom": (SMOL, {"hidden_size": 32, "n_layer": 1, "n_head": 2}),
    "mamba": (SMOL, {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4}),
    "qwen3_5_text": (SMOL, _GROUPED | _HYBRID),
    "t5": (FLAN, {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}),
}
_FP32_ONLY = {
    "deberta": (TINYROBERTA, _SIZE | {"relative_attention": True, "pooler_hidden_size": 32}),
    "big_bird": (DISTILBERT, _SIZE | {"sep_token_id": 102, "block_size": 4, "num_random_blocks": 1}),
}
_ROTARY = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}}
_QWEN_VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 48, "num_heads": 2, "out_hidden_size": 32}
MULTIMODAL = {
    "mistral3": ({"model_type": "mistral"}, _SIZE | {"model_type": "pixtral", "head_dim": 16}),
    "qwen2_vl": (_ROTARY, {"depth": 1, "embed_dim": 32, "hidden_size": 32, "num_heads": 2}),
    "qwen2_5_vl": (_ROTARY, _QWEN_VISION),
    "qwen3_vl": (_ROTARY, _QWEN_VISION | {"deepstack_visual_indexes": []}),
    "qwen3_5": ({"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}, _QWEN_VISION),
    "gemma3": ({}, _SIZE),
    "llava": ({"model_type": "llama"}, _SIZE | {"model_type": "clip_vision_model"}),
}
"""The settings of each one's text and vision parts."""
_HEADS = {
    "span": "QuestionAnswering",
    "choice": "MultipleChoice",
    "yes_no": "SequenceClassification",
    "causal": "CausalLM",
    "seq2seq": "Seq2SeqLM",
}


@cache
def tokenizer(source):
    return transformers.AutoTokenizer.from_pretrained(source)


def save(folder, form, family="bert", seed=0, labels=("no", "yes")):
    source, size = (FAMILIES | WRITERS | _FP32_ONLY)[family]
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


def save_multimodal(folder, family):
    """Returns the model."""
    words, (text, vision) = tokenizer(SMOL), deepcopy(MULTIMODAL[family])
    text = _GROUPED | {"vocab_size": len(words), "head_dim": 16, "pad_token_id": 0, "initializer_range": 0.3} | text
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=vision)
    model = transformers.AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return model
