"""Loading a checkpoint through transformers, and refusing one whose answers would be random."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto
from transformers.quantizers.auto import AutoHfQuantizer

from mrcbench.base.errors import InputError, first_line
from mrcbench.base.packages import explaining_missing_packages
from mrcbench.models.checkpoints.files import Checkpoint, quantization_of
from mrcbench.models.runtime.devices import is_out_of_memory
from mrcbench.models.settings import ReaderSettings

LARGE_MODEL_PARAMETERS = 10**9
_QUANTIZED_LAYERS = ("torch.ao.", "optimum.quanto.")


def is_scored_as_fp32(model: Any, settings: ReaderSettings) -> bool:
    return settings.dtype == "auto" and model.num_parameters() < LARGE_MODEL_PARAMETERS and not is_quantized(model)


def is_quantized(model: Any) -> bool:
    """By transformers, or by a library that swapped the weights or layers behind its back."""
    return (
        bool(getattr(model, "is_quantized", False))
        or any(type(weights) is not torch.nn.Parameter or weights.element_size() == 1 for weights in model.parameters())
        or any(type(layer).__module__.startswith(_QUANTIZED_LAYERS) for layer in model.modules())
    )


def cache_argument(model: Any) -> str:
    """The name under which the model takes and returns its cache. It would ignore another name without a word."""
    parameters = inspect.signature(model.forward).parameters
    return next((name for name in ("past_key_values", "cache_params") if name in parameters), "cache")


def load_pretrained(
    checkpoint: Checkpoint,
    auto_class: str,
    settings: ReaderSettings,
    device_map: str | None = None,
    new_head: bool = False,
) -> tuple[Any, Any]:
    """The tokenizer and the model."""
    options = {"trust_remote_code": settings.trust_remote_code}
    head: dict[str, Any] = {"num_labels": 2, "ignore_mismatched_sizes": True} if new_head else {}
    folder, base = checkpoint.folder, (checkpoint.base or checkpoint).folder
    quantization = quantization_of(checkpoint.config)
    method = quantization.get("quant_method", "its method")
    try:
        with quietly(), warnings.catch_warnings(), explaining_missing_packages():
            if quantization and not AutoHfQuantizer.supports_quant_method(quantization):
                # transformers would go on, and take the packed numbers for weights.
                raise ValueError(f"it is quantised with {method}, which transformers cannot read.")
            has_tokenizer = any(folder.glob("tokenizer*"))
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder if has_tokenizer else base, **options)
            model, loading = _loader(auto_class, checkpoint.config).from_pretrained(
                base, dtype=settings.dtype, device_map=device_map, output_loading_info=True, **options | head
            )
            if checkpoint.base:
                from peft import PeftModel

                model = model.float() if is_scored_as_fp32(model, settings) else model
                warnings.filterwarnings("error", ".*missing adapter keys")
                adapted = PeftModel.from_pretrained(model, str(folder))
                # Merging would round the adapter's small changes away.
                model = adapted.get_base_model() if quantization else adapted.merge_and_unload()
    except Exception as error:  # Errors from weights, tokenizers and configurations have no common base.
        if is_out_of_memory(error):
            raise
        if quantization and isinstance(error, ImportError):
            raise InputError(
                f"{checkpoint.source} is quantised with {method}, which needs a library that is missing or too old: "
                f"{first_line(error)}"
            ) from None
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{checkpoint.source} needs its own code to load. If you trust it, add --trust-remote-code."
            ) from None
        raise InputError(f"Cannot load {checkpoint.source}: {first_line(error)}") from None
    # In training the head may be new, and so may a pooler, which span models lack.
    body = f"{model.base_model_prefix}." if model.base_model is not model else ""
    missing = sorted([*loading["missing_keys"], *(key for key, *_ in loading["mismatched_keys"])])
    if missing := [key for key in missing if not new_head or (key.startswith(body) and "pooler" not in key)]:
        raise InputError(
            f"{checkpoint.source} is partly untrained: it has no weights for {', '.join(missing[:3])}. "
            "Its answers would be random, so train it on the task first, with `mrcbench train`."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"{checkpoint.source} has no tokenizer. Save one there with tokenizer.save_pretrained().")
    return tokenizer, model


def _loader(auto_class: str, config: dict[str, Any]) -> Any:
    """Most models that also take images have no class for text alone, and read text all the same."""
    kind = config.get("model_type")
    is_causal = kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or auto_class in config.get("auto_map", ())
    takes_images = kind in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    if auto_class == "AutoModelForCausalLM" and takes_images and not is_causal:
        return transformers.AutoModelForImageTextToText
    return getattr(transformers, auto_class)


@contextmanager
def quietly() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **{**options, "delay": 5}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
