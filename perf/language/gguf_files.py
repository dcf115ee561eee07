"""A SmolLM2 checkpoint as a 16-bit GGUF file. conda-forge's llama.cpp comes without a converter."""

import json

import gguf
import torch
from platformdirs import user_cache_path
from safetensors import safe_open

from mrcbench.models.checkpoints.files import Checkpoint

_SMOLLM_VOCABULARY = 49_152


def is_convertible(model):
    """llama.cpp has to be told a tokenizer's family, and only this one's is known here."""
    config = Checkpoint(model).config
    return (config.get("model_type"), config.get("vocab_size")) == ("llama", _SMOLLM_VOCABULARY)


def gguf_of(model):
    """Converted once, and kept apart from the caches that benchmarks empty."""
    checkpoint = Checkpoint(model)
    path = user_cache_path("mrcbench-perf", ensure_exists=True) / f"{model.replace('/', '--')}-f16.gguf"
    if not path.exists():
        write_gguf(checkpoint, partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def write_gguf(checkpoint, path):
    writer = gguf.GGUFWriter(path, "llama")
    _add_architecture(writer, checkpoint.config)
    _add_tokenizer(writer, checkpoint)
    _add_weights(writer, checkpoint)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer, checkpoint):
    tokenizer = json.loads((checkpoint.folder / "tokenizer.json").read_bytes())
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(checkpoint.folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer, checkpoint):
    config = checkpoint.config
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for file in sorted(checkpoint.folder.glob("*.safetensors")):
        with safe_open(file, "pt") as stored:
            for name in sorted(stored.keys()):
                weights = stored.get_tensor(name)
                if name.endswith(("q_proj.weight", "k_proj.weight")):
                    # transformers rotates a head's first half against its second, and llama.cpp rotates neighbours.
                    weights = weights.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)
                weights = weights.to(torch.float16 if weights.ndim > 1 else torch.float32)
                writer.add_tensor(names.get_name(name, (".weight",)), weights.numpy())
