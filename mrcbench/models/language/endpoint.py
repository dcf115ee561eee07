"""A model behind an OpenAI-compatible endpoint."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any, NamedTuple

from msgspec import structs

from mrcbench.base.errors import IncompleteError, InputError, first_line
from mrcbench.base.hashing import digest
from mrcbench.models.language.completions import RequestFields, complaint_in, decode_reply, says_filtered, says_too_long
from mrcbench.models.language.interface import LanguageModel, Request, Sampling
from mrcbench.models.reply import Finish, Reply, Usage
from mrcbench.models.settings import ReaderSettings, Runtime

VERSION = 2
"""Raise this whenever a change to requests can change a reply."""
_FAILURES_IN_A_ROW = 16
"""After this many, each already retried, the endpoint is taken to be down."""
_SECONDS_BETWEEN_SAVES = 0.25
_IS_NO_FILTER = re.compile(r"quota|credit|balance|billing|budget|limit|logprobs", re.I)
_HARMLESS = Request.of("Passage: The door is green.\nQuestion: What colour is the door?\nAnswer:")


class _RequestError(Exception):
    """A request gave no reply. It is never scored or cached."""


class _Exchange(NamedTuple):
    number: int
    result: list[Reply] | Exception | None
    sent: float
    received: float


class Endpoint(LanguageModel):
    def __init__(self, name: str, settings: ReaderSettings, runtime: Runtime) -> None:
        if not name:
            raise InputError("Name the served model, as in --model openai:NAME.")
        self.source, self.is_volatile = f"openai:{name}", not settings.model_version
        self._name, self._runtime = name, runtime
        self._address = runtime.base_url or os.environ.get("OPENAI_BASE_URL")
        if self._address and not self._address.startswith(("http://", "https://")):
            raise InputError("The endpoint's address must start with http:// or https://, as in http://HOST:8000/v1.")
        self._fields = RequestFields(name, settings)
        self._last_answered: Request | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self._address, self._name, VERSION)  # The address may hold a password, so only its hash is kept.

    def stream(self, requests: Sequence[Request]) -> Iterator[dict[int, list[Reply]]]:
        client = self._client()
        batch: dict[int, list[Reply]] = {}
        is_over = Event()
        failure: Exception | None = None
        in_a_row, saved = 0, time.monotonic()

        def ask(index: int) -> _Exchange:
            request, sent = requests[index], time.perf_counter()
            result: list[Reply] | Exception | None
            try:
                result = None if is_over.is_set() else [self._ask(client, request, one) for one in request.samples]
            except (_RequestError, InputError) as error:
                result = error
            return _Exchange(index, result, sent, time.perf_counter())

        # Its threads are daemons, so a hanging request cannot hold up Ctrl-C.
        with ThreadPool(self._runtime.concurrency) as pool:
            exchanges = pool.imap_unordered(ask, range(len(requests)))
            for index, result, _, _ in self._with_refusals_confirmed(client, requests, exchanges, is_over):
                if isinstance(result, list):
                    batch[index], in_a_row = list({reply.text: reply for reply in result}.values()), 0
                elif result:
                    failure, in_a_row = failure if isinstance(failure, InputError) else result, in_a_row + 1
                    if isinstance(result, InputError) or in_a_row >= _FAILURES_IN_A_ROW:
                        is_over.set()
                if batch and (time.monotonic() - saved > _SECONDS_BETWEEN_SAVES or _is_slow(result)):
                    yield batch
                    batch, saved = {}, time.monotonic()
        yield batch
        if failure:
            raise failure if isinstance(failure, InputError) else IncompleteError(str(failure))

    def _with_refusals_confirmed(
        self, client: Any, requests: Sequence[Request], exchanges: Iterator[_Exchange], is_over: Event
    ) -> Iterator[_Exchange]:
        """A refusal is the prompt's doing only if a later request is answered. A blocked account refuses them all."""
        held: list[_Exchange] = []
        for left, exchange in zip(reversed(range(len(requests))), exchanges, strict=True):
            if _refusal_in(exchange.result):
                held.append(exchange)
            else:
                yield exchange
                if isinstance(exchange.result, list):
                    self._last_answered = requests[exchange.number]
                    yield from (one for one in held if one.received < exchange.sent)
                    held = [one for one in held if one.received >= exchange.sent]
            if held and not is_over.is_set() and (not left or len(held) >= _FAILURES_IN_A_ROW):
                failure = self._failure_of_probe(client)
                yield from (one._replace(result=failure or one.result) for one in held)
                held = []

    def _failure_of_probe(self, client: Any) -> Exception | None:
        """None if it still answers. Some filters stop whatever is off their topic, so a known prompt is tried too."""
        failure: Exception | None = None
        for request in filter(None, (_HARMLESS, self._last_answered)):
            try:
                if not (refusal := _refusal_in([self._ask(client, request, Sampling())])):
                    return None
                failure = InputError(
                    f"The endpoint refuses even a harmless prompt ({first_line(refusal.text or 'filtered')}). "
                    f"Check your account, the server's filters, the model's name and {self._runtime.api_key_env}."
                )
            except (_RequestError, InputError) as error:
                failure = error
        return failure

    def _client(self) -> Any:
        import openai

        runtime = self._runtime
        self._key = os.environ.get(runtime.api_key_env, "").strip()
        if not self._key and not self._address:
            raise InputError(f"Give your server's address with --base-url, or set {runtime.api_key_env}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{runtime.api_key_env} holds characters that no key has. Set it again.")
        limits = {"timeout": runtime.timeout, "max_retries": runtime.retries}
        try:
            return openai.OpenAI(api_key=self._key or "none", base_url=self._address, **limits)  # type: ignore[arg-type]
        except Exception as error:  # Its HTTP library's, which has no stable name.
            raise InputError(f"Cannot use the endpoint's address ({type(error).__name__}). Check --base-url.") from None

    def _ask(self, client: Any, request: Request, sample: Sampling) -> Reply:
        import openai

        was_forbidden = False
        while True:
            body, start = self._fields.body(request, sample), time.perf_counter()
            try:
                reply = self._complete(client, body)
            except openai.APIError as error:
                status, complaint = (
                    getattr(error, "status_code", None),
                    self._without_key(complaint_in(error.body) or str(error)),
                )
                said = first_line(
                    f"HTTP {status}: {complaint}" if status else self._without_key(f"{error} {error.__cause__ or ''}")
                )
                is_too_long = says_too_long(status, complaint)
                # Filters word a 403 in any way. One that does not name a filter has to come twice.
                is_forbidden = status in (403, 451) and not _IS_NO_FILTER.search(complaint)
                if says_filtered(status, complaint) or (is_forbidden and was_forbidden):
                    return Reply(said, Finish.REFUSED, Usage(1, 0, 0, time.perf_counter() - start))
                if is_forbidden:
                    was_forbidden = True
                    continue
                if self._fields.give_way(request, body, status, complaint):
                    continue
                if is_too_long:
                    return Reply(said, Finish.TOO_LONG)
                if status in (401, 403, 404):
                    raise InputError(
                        f"The endpoint refused ({said}). "
                        f"Check the address, the model's name and {self._runtime.api_key_env}."
                    ) from None
                raise _RequestError(said) from None
            if not self._fields.limit_was_ignored(request, body, reply):
                return reply

    def _complete(self, client: Any, body: dict[str, Any]) -> Reply:
        for _ in range(self._runtime.retries + 1):
            start = time.perf_counter()
            # As bytes, since the client's own models take longer to build than a fast server takes to answer.
            content = client.post("/chat/completions", body=body, cast_to=bytes)
            reply = decode_reply(content, time.perf_counter() - start)
            if reply and reply.finish is Finish.REFUSED:
                return structs.replace(reply, text=self._without_key(reply.text))
            if reply and (self._runtime.accept_empty or not reply.is_unexplained_silence):
                return reply
        raise _RequestError("the reply was broken off, or empty; if the model means that, add --accept-empty")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _refusal_in(result: list[Reply] | Exception | None) -> Reply | None:
    return next((one for one in result if one.finish is Finish.REFUSED), None) if isinstance(result, list) else None


def _is_slow(result: object) -> bool:
    """Whether the next reply may be long in coming, so that this one should not wait for it to be stored."""
    usage = result[0].usage if isinstance(result, list) else None
    return not usage or usage.seconds > 4 * _SECONDS_BETWEEN_SAVES
