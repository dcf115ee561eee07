"""How a model is run."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Positive = Annotated[int, Meta(gt=0)]
DataType = Literal["auto", "float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class ReaderSettings:
    """Settings that can change an answer. They are part of the cache key and the signature."""

    dtype: DataType = "auto"
    max_length: Annotated[int, Meta(ge=16)] | None = None
    overlap: Annotated[int, Meta(ge=0)] = 128
    max_answer_tokens: Positive = 30
    null_threshold: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0
    yes_label: Annotated[int, Meta(ge=0, le=1)] | None = None
    passage_first: bool | None = None
    trust_remote_code: bool = False


@dataclass(frozen=True)
class Runtime:
    """Settings that change only the speed."""

    device: str = "auto"
    batch_tokens: Positive | None = None
