"""A checkpoint loaded on a device, with its tokenizer."""

import copy
import warnings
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
from mrcbench.models.in_memory import InMemory
from mrcbench.models.linear import pack_linear_layers
from mrcbench.models.settings import ReaderSettings, Runtime

LARGE_MODEL_PARAMETERS = 10**9
_NO_LIMIT = 10**6
# On a CPU, a batch whose activations stay in the cache is faster than a larger one.
_BATCH_TOKENS = {"cpu": 1024, "mps": 8192}
_GPU_BATCH_TOKENS = 65_536
_MOST_TOKENS_IN_A_ROW = 6144


class Network:
    def __init__(
        self, weights: Checkpoint | InMemory, auto_class: str, settings: ReaderSettings, runtime: Runtime
    ) -> None:
        self.source = weights.source
        if isinstance(weights, InMemory):
            self.tokenizer, model = weights.tokenizer, _own_copy(weights.model, settings)
        else:
            self.tokenizer, model = _load(weights, auto_class, settings, runtime.device_map)
        self.config = model.config
        self.parameters: int = model.num_parameters()
        scored_as_fp32 = _is_scored_as_fp32(model, settings)
        is_placed = bool(runtime.device_map) or model is getattr(weights, "model", None)
        self.device = model.device if is_placed and model.device.type != "meta" else choose_device(runtime.device)
        self.model = model.float() if scored_as_fp32 else model
        if not is_placed:
            pack_linear_layers(self.model.to(self.device))
        keep_freed_memory()
        self.low_type = low_precision_type(self.device) if scored_as_fp32 and not is_placed else None
        self._usual_tokens = _BATCH_TOKENS.get(self.device.type, _GPU_BATCH_TOKENS)
        self.batcher = Batcher(runtime.batch_tokens or self._usual_tokens)

    @property
    def tree_tokens(self) -> int:
        """The budget of a single row, whose attention grows with its square."""
        return min(self.batcher.tokens, _MOST_TOKENS_IN_A_ROW)

    @property
    def low_precision(self) -> str | None:
        """The name of the faster, rougher arithmetic that may stand in for fp32."""
        return f"{self.device.type}/{self.low_type}" if self.low_type else None

    @cached_property
    def low_precision_cost(self) -> float:
        assert self.low_type
        return low_precision_cost(
            self.device, self.low_type, min(self._usual_tokens, 8192), self.config.get_text_config().hidden_size
        )

    @cached_property
    def max_length(self) -> int | None:
        """The longest input that the model takes, if it has a limit."""
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if positions and (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa's positions start after the padding id.
        limits = [limit for limit in (positions, self.tokenizer.model_max_length) if limit and 0 < limit < _NO_LIMIT]
        return int(min(limits)) if limits else None

    def broken(self) -> InputError:
        return InputError(
            f"{self.source} gives logits that are not numbers. "
            "Try --dtype float32; if that fails too, its weights are broken."
        )

    def checked(self, logits: torch.Tensor) -> torch.Tensor:
        if logits.isnan().any():
            raise self.broken()
        return logits

    @contextmanager
    def inference(self, low: bool = False) -> Iterator[None]:
        # A model that is too large to copy is still the user's, and may be in training.
        training = [module for module in self.model.modules() if module.training]
        self.model.eval()
        try:
            with torch.inference_mode(), torch.autocast(self.device.type, self.low_type, enabled=low):
                yield
        finally:
            for module in training:
                module.training = True


def _is_scored_as_fp32(model: Any, settings: ReaderSettings) -> bool:
    return settings.dtype == "auto" and bool(model.num_parameters() < LARGE_MODEL_PARAMETERS)


def _own_copy(model: Any, settings: ReaderSettings) -> Any:
    if model.num_parameters() >= LARGE_MODEL_PARAMETERS:
        if settings.dtype != "auto":
            raise InputError("A model this large is used as it is. Convert it yourself, and leave out dtype.")
        return model
    model = copy.deepcopy(model).float()
    model = model.merge_and_unload() if hasattr(model, "merge_and_unload") else model
    return model if settings.dtype == "auto" else model.to(getattr(torch, settings.dtype))


def _load(checkpoint: Checkpoint, auto_class: str, settings: ReaderSettings, device_map: str | None) -> tuple[Any, Any]:
    options = {"trust_remote_code": settings.trust_remote_code}
    folder, base = checkpoint.folder, (checkpoint.base or checkpoint).folder
    try:
        with _quietly(), warnings.catch_warnings():
            has_tokenizer = any(folder.glob("tokenizer*"))
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder if has_tokenizer else base, **options)
            model, loading = getattr(transformers, auto_class).from_pretrained(
                base, dtype=settings.dtype, device_map=device_map, output_loading_info=True, **options
            )
            if checkpoint.base:
                from peft import PeftModel

                model = model.float() if _is_scored_as_fp32(model, settings) else model
                warnings.filterwarnings("error", ".*missing adapter keys")
                model = PeftModel.from_pretrained(model, str(folder)).merge_and_unload()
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
