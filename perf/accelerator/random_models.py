"""Randomly initialised models with the sizes of BERT-base, DeBERTa-v3-base, SmolLM2-135M and flan-t5-base."""

import json
from importlib.resources import files

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors

_SPECIAL = {"pad_token": "<pad>", "eos_token": "</s>", "bos_token": "<s>"}
_IDS = {f"{name}_id": index for index, name in enumerate(_SPECIAL)}
_BERT = {"model_type": "bert", "vocab_size": 30_522}
_DEBERTA = {
    "model_type": "deberta-v2",
    "vocab_size": 128_100,
    **{"hidden_size": 768, "pooler_hidden_size": 768, "intermediate_size": 3072},
    **{"num_hidden_layers": 12, "num_attention_heads": 12},
    **{"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"], "share_att_key": True},
    "id2label": dict(enumerate(["entailment", "neutral", "contradiction"])),
}
_LLAMA = {
    "model_type": "llama",
    "vocab_size": 49_152,
    **{"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30},
    **{"num_attention_heads": 9, "num_key_value_heads": 3},
}
_T5 = {
    "model_type": "t5",
    "vocab_size": 32_128,
    **{"d_model": 768, "d_ff": 2048, "num_layers": 12, "num_heads": 12, "feed_forward_proj": "gated-gelu"},
    "decoder_start_token_id": 0,
}
_SMALL = {"vocab_size": 6000, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
_SMALL |= {"num_attention_heads": 2, "num_key_value_heads": 1, "pooler_hidden_size": 32, "initializer_range": 0.2}
_SMALL_T5 = {"vocab_size": 6000, "d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
_SHARPENING = 12
"""With attention as even as it starts, a deep model writes one token over and over, whatever is in its cache. Sharper
attention also magnifies rounding errors, so it is kept from models that score, and from the encoder."""

REPLACEABLE = {
    "span": ("QuestionAnswering", _BERT),
    "choice": ("MultipleChoice", _BERT),
    "yes_no": ("SequenceClassification", _BERT | {"id2label": {0: "no", 1: "yes"}}),
    "causal": ("CausalLM", _LLAMA),
    "seq2seq": ("Seq2SeqLM", _T5),
    "grader": ("SequenceClassification", _DEBERTA),
}
"""The kinds for which real weights may be given."""
_KINDS = REPLACEABLE | {
    "overflowing": REPLACEABLE["span"],
    "no_dropout": ("QuestionAnswering", _BERT | {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}),
    "wide": ("QuestionAnswering", _BERT | _SMALL | {"num_hidden_layers": 1, "intermediate_size": 16_384}),
}


@torch.no_grad()
def save(kind, folder, is_small, writes):
    head, settings = _KINDS[kind]
    if is_small and kind != "wide":
        settings = settings | (_SMALL_T5 if kind == "seq2seq" else _SMALL)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(**settings, **_IDS)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    if kind == "overflowing":  # Its activations pass float16's largest number, as those of T5 do.
        layer = model.base_model.encoder.layer[0]
        layer.intermediate.dense.weight *= 1e5
        layer.output.dense.weight /= 1e5
    if kind == "seq2seq":  # T5's input and output share embeddings, and large ones make it repeat its last token.
        model.shared.weight *= 0.1
    for name, weights in model.named_parameters():
        is_decoders_query = name.endswith((".q.weight", ".q_proj.weight")) and not name.startswith("encoder.")
        if is_decoders_query and writes and not is_small:
            weights *= _SHARPENING
    model.save_pretrained(folder)
    _tokenizer(config.vocab_size, kind).save_pretrained(folder)


def _tokenizer(size, kind):
    """Trained on the sample, and filled up with made-up words, so that whatever a model writes can be read."""
    trained = ByteLevelBPETokenizer()
    text = files("mrcbench.data").joinpath("sample.json").read_text("utf-8")
    trained.train_from_iterator([text], size, min_frequency=1, show_progress=False, special_tokens=[*_SPECIAL.values()])
    description = json.loads(trained.to_str())
    vocabulary = description["model"]["vocab"]
    vocabulary |= {f"Ġword{index}": index for index in range(len(vocabulary), size)}
    tokenizer = Tokenizer.from_str(json.dumps(description))
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A" if kind == "causal" else "$A </s>",
        pair="<s> $A </s> $B:1 </s>:1",
        special_tokens=[(token, index) for index, token in enumerate(_SPECIAL.values())],
    )
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (kind not in ("causal", "seq2seq"))]
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=inputs, **_SPECIAL)
