"""How a model is run."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from mrcbench.base.progress import note
from mrcbench.base.settings import changed, configure

Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
USUAL_ANSWER_TOKENS = 30


@dataclass(frozen=True)
class ReaderSettings:
    """Settings that can change an answer. They are part of the cache key and the signature."""

    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    max_length: Annotated[int, Meta(ge=16)] | None = None
    trust_remote_code: bool = False

    overlap: Count | None = None
    max_answer_tokens: Positive | None = None
    null_threshold: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0
    yes_label: Annotated[int, Meta(ge=0, le=1)] | None = None
    passage_first: bool | None = None

    scoring: Literal["auto", "letters", "text", "text-normalized", "generate"] = "auto"
    """`auto` is `letters` for a local model, and `generate` for one that is served."""
    chat_template: bool | None = None
    prompts: str | None = None
    """A TOML file of prompts."""
    shots: Count = 0
    shots_from: str | None = None
    max_new_tokens: Positive | None = None

    model_version: str | None = None
    """Stands in for the weights of an endpoint or of your own code, so that answers can be reused."""
    request: str | None = None
    """Further fields of an endpoint's requests, as a JSON object."""

    def only(self, names: set[str], source: str) -> "ReaderSettings":
        """Without the settings that a reader has no use for, which would pass for having had an effect."""
        if unused := sorted(changed(self).keys() - names):
            note(f"{source} has no use for {', '.join(unused)}.")
        return replace(self, **{name: getattr(ReaderSettings, name) for name in unused})


LOADING = {"dtype", "max_length", "trust_remote_code"}
PROMPTING = {"prompts", "shots", "shots_from", "max_new_tokens", "scoring"}


@dataclass(frozen=True)
class Runtime:
    """Where and how fast a model runs. None of it can come from a file."""

    device: str = "auto"
    device_map: str | None = None
    batch_tokens: Positive | None = None

    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    concurrency: Annotated[int, Meta(ge=1, le=1000)] = 8
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    retries: Count = 4
    accept_empty: bool = False


def split_runtime(settings: Mapping[str, Any], device: str) -> tuple[Runtime, dict[str, Any]]:
    """The runtime, and the settings that are left for the reader."""
    names = {field.name for field in fields(Runtime)}
    runtime = {"device": device} | {name: value for name, value in settings.items() if name in names}
    return configure(Runtime, runtime, "the model"), {name: settings[name] for name in settings.keys() - names}
