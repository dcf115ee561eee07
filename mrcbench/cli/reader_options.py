"""The options of `eval` that go to the reader, as `reader_settings`."""

from collections.abc import Callable
from typing import Any

import click

from mrcbench.cli.options import together


def _collect(context: click.Context, option: click.Parameter, value: object) -> None:
    settings = context.params.setdefault("reader_settings", {})
    if value is not None:
        settings[option.name] = value


def _setting(name: str, help: str, **attributes: Any) -> Callable[[Any], Any]:
    return click.option(name, help=help, callback=_collect, expose_value=False, default=None, **attributes)


reader_options = together(
    _setting("--device-map", "Spread a model over several devices: auto, balanced or sequential."),
    _setting("--batch-tokens", "Tokens in a batch.", type=int),
    _setting(
        "--dtype",
        "Run wholly in this type. auto gives fp32's answers, faster.",
        type=click.Choice(["auto", "float32", "bfloat16", "float16"]),
    ),
    _setting("--max-length", "Tokens in an input: 384 for span heads, else the model's limit.", type=int),
    _setting("--trust-remote-code", "Run code that comes with the model.", is_flag=True),
    _setting("--overlap", "Span heads: tokens shared by neighbouring windows (128).", type=int),
    _setting("--max-answer-tokens", "Span heads: the longest span (30, or what your own golds need).", type=int),
    _setting("--null-threshold", "Span heads: abstain if null minus the best span is above this (0).", type=float),
    _setting("--yes-label", "Classifiers: the label for yes, if their names do not say.", type=int),
    _setting("--passage-first/--question-first", "Heads: the order that the model was trained with."),
    _setting(
        "--scoring",
        "Language models and endpoints: how to choose an option (letters if local, else generate).",
        type=click.Choice(["auto", "letters", "text", "text-normalized", "generate"]),
    ),
    _setting("--chat-template/--no-chat-template", "Language models: by default, used if there is one."),
    _setting("--prompts", "Language models and endpoints: a TOML file of prompts.", metavar="FILE"),
    _setting("--shots", "Solved examples in each prompt (0).", type=int),
    _setting("--shots-from", "Where they come from, if not the task's training split.", metavar="TASK"),
    _setting(
        "--max-new-tokens",
        "The longest reply (128; 512 if open; 4,096 if it thinks first; 8,192 for endpoints).",
        type=int,
    ),
    _setting("--model-version", "Endpoints and your own code: reuse answers given under this version."),
    _setting("--base-url", "Endpoints: the address, such as http://localhost:8000/v1.", metavar="URL"),
    _setting("--api-key-env", "Endpoints: the variable that holds the key (OPENAI_API_KEY).", metavar="NAME"),
    _setting("--concurrency", "Endpoints: requests at a time (8).", type=int),
    _setting("--timeout", "Endpoints: seconds to wait for a reply (120).", type=float),
    _setting("--retries", "Endpoints: further tries of a failed request (4).", type=int),
    _setting("--accept-empty", "Endpoints: count an empty reply as unparsed, not as failed.", is_flag=True),
    _setting("--request", "Endpoints: further fields of each request. null removes one.", metavar="JSON"),
)
