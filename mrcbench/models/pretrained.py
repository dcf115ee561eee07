"""Loading a checkpoint through transformers, and refusing one whose answers would be random."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers

from mrcbench.base.errors import InputError, first_line
from mrcbench.models.checkpoints import Checkpoint
from mrcbench.models.settings import ReaderSettings

LARGE_MODEL_PARAMETERS = 10**9


def is_scored_as_fp32(model: Any, settings: ReaderSettings) -> bool:
    return settings.dtype == "auto" and bool(model.num_parameters() < LARGE_MODEL_PARAMETERS)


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
    try:
        with quietly(), warnings.catch_warnings():
            has_tokenizer = any(folder.glob("tokenizer*"))
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder if has_tokenizer else base, **options)
            model, loading = getattr(transformers, auto_class).from_pretrained(
                base, dtype=settings.dtype, device_map=device_map, output_loading_info=True, **options | head
            )
            if checkpoint.base:
                from peft import PeftModel

                model = model.float() if is_scored_as_fp32(model, settings) else model
                warnings.filterwarnings("error", ".*missing adapter keys")
                model = PeftModel.from_pretrained(model, str(folder)).merge_and_unload()
    except Exception as error:  # Errors from weights, tokenizers and configurations have no common base.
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
