"""A model behind an OpenAI-compatible endpoint."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any

import msgspec

from mrcbench.base.errors import IncompleteError, InputError, first_line
from mrcbench.base.hashing import digest
from mrcbench.data.examples import Form
from mrcbench.data.tasks import Task
from mrcbench.models.prompting import Prompter, described, prompter_for
from mrcbench.models.reader import Calibrations, Prediction, Query, Reader, ReaderInfo, Usage
from mrcbench.models.replies import parse_reply
from mrcbench.models.settings import PROMPTING, ReaderSettings, Runtime

VERSION = 1
"""Raise this whenever a change to requests or parsing can change an answer."""
DEFAULT_NEW_TOKENS = 512
_FAILURES_IN_A_ROW = 16
"""After this many, each already retried, the endpoint is taken to be down."""
_SECONDS_BETWEEN_SAVES = 0.25
_TOO_LONG = re.compile(r"context.{0,20}(?:length|size|window)|(?:prompt|input) is too long", re.I)
_SHORTEST_PASSAGE = 200


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Tokens(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Tokens | None = None


class _RequestError(Exception):
    """A request gave no reply. It is never scored or cached."""


@dataclass
class EndpointReader(Reader):
    model: str
    settings: ReaderSettings
    runtime: Runtime
    prompter: Prompter | None = None
    forms = frozenset(Form)

    def __post_init__(self) -> None:
        if not self.model:
            raise InputError("Name the served model, as in --model openai:NAME.")
        self.settings = self.settings.only(PROMPTING | {"model_version", "request"}, self.model)
        self._address = self.runtime.base_url or os.environ.get("OPENAI_BASE_URL")
        if self._address and not self._address.startswith(("http://", "https://")):
            raise InputError("The endpoint's address must start with http:// or https://, as in http://HOST:8000/v1.")
        try:
            extra = dict(json.loads(self.settings.request or "{}"))
        except (ValueError, TypeError):
            raise InputError('The request setting must be a JSON object, such as {"seed": 1}.') from None
        fields = {"temperature": 0, "max_tokens": self.settings.max_new_tokens or DEFAULT_NEW_TOKENS} | extra
        self._fields = {name: value for name, value in fields.items() if value is not None}

    def for_task(self, task: Task) -> "EndpointReader":
        return replace(self, prompter=prompter_for(task, self.settings))

    @property
    def info(self) -> ReaderInfo:
        assert self.prompter
        # The address may hold a password, so only its hash is kept.
        fingerprint = digest(self._address, self.model, VERSION)
        settings = described(self.settings, self.prompter)
        return ReaderInfo(f"openai:{self.model}", fingerprint, settings, is_volatile=not self.settings.model_version)

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        client, is_over = self._client(), Event()

        def ask(query: Query) -> tuple[str, Prediction | Exception | None]:
            try:
                return query.key, None if is_over.is_set() else self._ask(client, query)
            except (_RequestError, InputError) as error:
                return query.key, error

        chunk: dict[str, Prediction] = {}
        failure: Exception | None = None
        answered = in_a_row = 0
        saved = time.monotonic()
        # Its threads are daemons, so a hanging request cannot hold up Ctrl-C. Neighbours share a server's prefix cache.
        with ThreadPool(self.runtime.concurrency) as pool:
            for key, result in pool.imap_unordered(ask, sorted(queries, key=lambda query: query.context)):
                if isinstance(result, Prediction):
                    chunk[key], answered, in_a_row = result, answered + 1, 0
                elif result:
                    failure, in_a_row = failure if isinstance(failure, InputError) else result, in_a_row + 1
                    if isinstance(result, InputError) or in_a_row >= _FAILURES_IN_A_ROW:
                        is_over.set()
                if chunk and (time.monotonic() - saved > _SECONDS_BETWEEN_SAVES or self._is_slow(result)):
                    yield chunk
                    chunk, saved = {}, time.monotonic()
        yield chunk
        if isinstance(failure, InputError):
            raise failure
        if failure:
            raise IncompleteError(
                f"The run is incomplete: {len(queries) - answered:,} of {len(queries):,} requests have no reply "
                f"({failure}). The same command asks only for those."
            )

    def _is_slow(self, result: object) -> bool:
        """Whether the next reply may be long in coming, so that this one should not wait for it to be stored."""
        usage = result.usage if isinstance(result, Prediction) else None
        return not usage or usage.seconds > 4 * _SECONDS_BETWEEN_SAVES

    def _client(self) -> Any:
        import openai

        self._key = os.environ.get(self.runtime.api_key_env, "").strip()
        if not self._key and not self._address:
            raise InputError(f"Give your server's address with --base-url, or set {self.runtime.api_key_env}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self.runtime.api_key_env} holds characters that no key has. Set it again.")
        limits = {"timeout": self.runtime.timeout, "max_retries": self.runtime.retries}
        try:
            return openai.OpenAI(api_key=self._key or "none", base_url=self._address, **limits)  # type: ignore[arg-type]
        except Exception as error:  # Its HTTP library's, which has no stable name.
            raise InputError(f"Cannot use the endpoint's address ({type(error).__name__}). Check --base-url.") from None

    def _ask(self, client: Any, query: Query) -> Prediction:
        import openai

        shown = query
        while True:
            start = time.perf_counter()
            try:
                reply, tokens = self._complete(client, shown)
            except openai.APIError as error:
                status = getattr(error, "status_code", None)
                said = first_line(self._without_key(f"{error} {error.__cause__ or ''}"))
                if status in (400, 413) and _TOO_LONG.search(str(error)) and len(shown.context) > _SHORTEST_PASSAGE:
                    shown = replace(shown, context=shown.context[: len(shown.context) * 3 // 4])
                    continue
                if status in (401, 403, 404):
                    raise InputError(
                        f"The endpoint refused ({said}). "
                        f"Check the address, the model's name and {self.runtime.api_key_env}."
                    ) from None
                raise _RequestError(said) from None
            usage = Usage(1, tokens.prompt_tokens or 0, tokens.completion_tokens or 0, time.perf_counter() - start)
            return msgspec.structs.replace(parse_reply(reply, query, shown is not query), usage=usage)

    def _complete(self, client: Any, query: Query) -> tuple[str, _Tokens]:
        assert self.prompter
        body = self._fields | {"model": self.model, "messages": self.prompter.messages(query)}
        for _ in range(self.runtime.retries + 1):
            try:
                # As bytes, since the client's own models take longer to build than a fast server takes to answer.
                completion = msgspec.json.decode(
                    client.post("/chat/completions", body=body, cast_to=bytes), type=_Completion
                )
            except (msgspec.MsgspecError, UnicodeDecodeError):
                continue
            for choice in (one for one in completion.choices[:1] if one.finish_reason not in ("abort", "error")):
                text = choice.message.content or ""
                # With a reason, saying nothing is the model's doing. Without one, it is the server's.
                has_reason = choice.message.refusal or choice.finish_reason in ("length", "content_filter")
                if text.strip() or has_reason or self.runtime.accept_empty:
                    return text, completion.usage or _Tokens()
        raise _RequestError("the reply was broken off, or empty; if the model means that, add --accept-empty")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
