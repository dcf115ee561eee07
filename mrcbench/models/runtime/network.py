"""A checkpoint loaded on a device, with its tokenizer."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import torch

from mrcbench.base.errors import InputError
from mrcbench.models.checkpoints.files import Checkpoint, has_unbounded_positions, quantization_of
from mrcbench.models.checkpoints.in_memory import InMemory
from mrcbench.models.runtime.batching import Batcher
from mrcbench.models.runtime.cpu.allocator import keep_freed_activations
from mrcbench.models.runtime.cpu.attention import BlockwiseAttention
from mrcbench.models.runtime.cpu.onednn import limit_kernel_caches, multiplies_in_fp32
from mrcbench.models.runtime.cpu.streams import in_streams, stream_count
from mrcbench.models.runtime.cpu.widening import Widening, is_imitated
from mrcbench.models.runtime.cross_attention import absorb_cross_attention
from mrcbench.models.runtime.devices import (
    attention_for_varying_shapes,
    choose_device,
    explaining_out_of_memory,
    is_out_of_memory,
    low_precision_cost,
    low_precision_type,
    true_fp32,
)
from mrcbench.models.runtime.linear import pack_linear_layers
from mrcbench.models.runtime.loading import LARGE_MODEL_PARAMETERS, is_quantized, is_scored_as_fp32, load_pretrained
from mrcbench.models.settings import ReaderSettings, Runtime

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
        limit_kernel_caches()
        with explaining_out_of_memory(
            f"{self.source} does not fit in memory. Free the device, or try --dtype bfloat16, --device-map auto, "
            "another --device or a quantised checkpoint."
        ):
            device_map = runtime.device_map
            if isinstance(weights, InMemory):
                self.tokenizer = weights.tokenizer
                model = _own_copy(weights.model, settings) if weights.may_copy else weights.model
            else:
                if quantization_of(weights.config):  # Its layers are laid out for one device as they load.
                    device_map = device_map or str(choose_device(runtime.device))
                self.tokenizer, model = load_pretrained(weights, auto_class, settings, device_map)
            self.config = model.config
            self.parameters: int = model.num_parameters()
            scored_as_fp32 = is_scored_as_fp32(model, settings)
            is_placed = bool(device_map) or model is getattr(weights, "model", None)
            self.device = model.device if is_placed and model.device.type != "meta" else choose_device(runtime.device)
            self.model = model.float() if scored_as_fp32 else model
            if not is_placed:
                pack_linear_layers(self.model.to(self.device))
                absorb_cross_attention(self.model)
        keep_freed_activations()
        # Architectures with an attention of their own, such as BigBird, may change themselves as they run.
        is_stateless = not is_placed and self.config._attn_implementation == "sdpa"
        self._allows_streams = self.device.type == "cpu" and is_stateless
        self.low_type = low_precision_type(self.device) if scored_as_fp32 and not is_placed else None
        self._usual_tokens = _BATCH_TOKENS.get(self.device.type, _GPU_BATCH_TOKENS)
        self.batcher = Batcher(runtime.batch_tokens or self._usual_tokens)

    @property
    def tree_tokens(self) -> int:
        """The budget of a single row, whose attention grows with its square."""
        return min(self.batcher.tokens, _MOST_TOKENS_IN_A_ROW)

    @property
    def is_rounded(self) -> bool:
        return self.model.dtype.itemsize < torch.float32.itemsize or is_quantized(self.model)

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
        return None if has_unbounded_positions(self.config.to_dict()) else self.stated_length

    @cached_property
    def stated_length(self) -> int | None:
        """The length that its configuration or tokenizer gives, which is usually the one that it was trained at."""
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
            with true_fp32(), attention_for_varying_shapes(), self._computing(low):
                yield
        finally:
            for module in training:
                module.training = True

    @contextmanager
    def _computing(self, low: bool) -> Iterator[None]:
        """The part of `inference` that holds for one thread only."""
        with torch.inference_mode(), torch.autocast(self.device.type, self.low_type, enabled=low), self._kernels():
            yield

    def _kernels(self) -> AbstractContextManager[Any]:
        """What stands in for those of torch's operations that are slow on this device."""
        if self.device.type != "cpu":
            return nullcontext()
        if is_imitated(self.model.dtype):
            return Widening()
        return BlockwiseAttention() if multiplies_in_fp32() else nullcontext()

    def run_encoder(
        self, lengths: Sequence[int], work: Callable[[list[int]], torch.Tensor], low: bool
    ) -> list[tuple[list[int], torch.Tensor]]:
        """As `Batcher.run`, for work that keeps no state, so that a CPU may take several batches at once."""
        with self.inference(low):
            batches = [batch for batch, _ in self.batcher.run(lengths, len)] if self._allows_streams else []
            if (streams := stream_count(len(batches))) > 1:
                try:
                    return list(zip(batches, in_streams(self._computing(low)(work), batches, streams), strict=True))
                except (RuntimeError, MemoryError) as error:
                    if not is_out_of_memory(error):
                        raise
                    self._allows_streams = False
            return list(self.batcher.run(lengths, work))


def _own_copy(model: Any, settings: ReaderSettings) -> Any:
    if model.num_parameters() >= LARGE_MODEL_PARAMETERS or is_quantized(model):
        if settings.dtype != "auto":
            raise InputError("A large or quantised model is used as it is. Convert it yourself, and leave out dtype.")
        return model
    model = copy.deepcopy(model).float()
    model = model.merge_and_unload() if hasattr(model, "merge_and_unload") else model
    return model if settings.dtype == "auto" else model.to(getattr(torch, settings.dtype))


def window_length(network: Network, chosen: int | None, default: int) -> int:
    limit = network.max_length
    if chosen and limit and chosen > limit:
        raise InputError(f"{network.source} takes at most {limit} tokens, so max_length cannot be {chosen}.")
    return chosen or min(default, limit or default)
