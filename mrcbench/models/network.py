"""A checkpoint loaded on a device, with its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
import transformers

from mrcbench.base.errors import InputError, first_line
from mrcbench.models.batching import Batcher
from mrcbench.models.checkpoints import Checkpoint
from mrcbench.models.devices import choose_device, keep_freed_memory, low_precision_cost, low_precision_type
from mrcbench.models.linear import pack_linear_layers
from mrcbench.models.settings import ReaderSettings, Runtime

LARGE_MODEL_PARAMETERS = 10**9
_NO_LIMIT = 10**6
# On a CPU, a batch whose activations stay in the cache is faster than a larger one.
_BATCH_TOKENS = {"cpu": 1024, "mps": 8192}
_GPU_BATCH_TOKENS = 65_536


class Network:
    def __init__(self, checkpoint: Checkpoint, auto_class: str, settings: ReaderSettings, runtime: Runtime) -> None:
        self.source = checkpoint.source
        self.device = choose_device(runtime.device)
        self.tokenizer, model = _load(checkpoint, auto_class, settings)
        self.config = model.config
        scored_as_fp32 = settings.dtype == "auto" and model.num_parameters() < LARGE_MODEL_PARAMETERS
        self.model = (model.float() if scored_as_fp32 else model).to(self.device).eval()
        pack_linear_layers(self.model)
        keep_freed_memory()
        self.low_type = low_precision_type(self.device) if scored_as_fp32 else None
        self._usual_tokens = _BATCH_TOKENS.get(self.device.type, _GPU_BATCH_TOKENS)
        self.batcher = Batcher(runtime.batch_tokens or self._usual_tokens)

    @property
    def low_precision(self) -> str | None:
        """The name of the faster, rougher arithmetic that may stand in for fp32."""
        return f"{self.device.type}/{self.low_type}" if self.low_type else None

    @cached_property
    def low_precision_cost(self) -> float:
        assert self.low_type
        return low_precision_cost(self.device, self.low_type, min(self._usual_tokens, 8192), self.config.hidden_size)

    @cached_property
    def max_length(self) -> int | None:
        """The longest input that the model takes, if it has a limit."""
        positions = getattr(self.config, "max_position_embeddings", None)
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if positions and (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa's positions start after the padding id.
        limits = [limit for limit in (positions, self.tokenizer.model_max_length) if limit and 0 < limit < _NO_LIMIT]
        return int(min(limits)) if limits else None

    @contextmanager
    def inference(self, low: bool = False) -> Iterator[None]:
        with torch.inference_mode(), torch.autocast(self.device.type, self.low_type, enabled=low):
            yield


def _load(checkpoint: Checkpoint, auto_class: str, settings: ReaderSettings) -> tuple[Any, Any]:
    options = {"trust_remote_code": settings.trust_remote_code}
    folder = checkpoint.folder
    try:
        with _quietly():
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
            model, loading = getattr(transformers, auto_class).from_pretrained(
                folder, dtype=settings.dtype, output_loading_info=True, **options
            )
    except Exception as error:  # Errors from weights, tokenizers and configurations have no common base.
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{checkpoint.source} needs its own code to load. If you trust it, add --trust-remote-code."
            ) from None
        raise InputError(f"Cannot load {checkpoint.source}: {first_line(error)}") from None
    if missing := sorted(loading["missing_keys"]):
        raise InputError(
            f"{checkpoint.source} is partly untrained: it has no weights for {', '.join(missing[:3])}. "
            "Its answers would be random, so train it on the task first."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"{checkpoint.source} has no tokenizer. Save one there with tokenizer.save_pretrained().")
    return tokenizer, model


@contextmanager
def _quietly() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **{**options, "delay": 5}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
