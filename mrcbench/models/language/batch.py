"""A language model made of files in OpenAI's batch format: requests go out in some, and replies come back in others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mrcbench.base.errors import AwaitingRepliesError, InputError, first_line
from mrcbench.base.files import read_bytes, write_atomically
from mrcbench.base.hashing import digest
from mrcbench.base.progress import note
from mrcbench.models.language.completions import RequestFields, complaint_in, decode_reply, says_filtered, says_too_long
from mrcbench.models.language.interface import LanguageModel, Request, Sampling
from mrcbench.models.reply import Finish, Reply
from mrcbench.models.settings import ReaderSettings, Runtime

MOST_REQUESTS, MOST_BYTES = 50_000, 190_000_000
"""OpenAI takes 50,000 requests and 200 MB in a file."""
_OUR_REQUEST = re.compile(rb'.{0,3}\{"custom_id": ?"[0-9a-f]{24}-\d+"')
_REQUEST_FILE = re.compile(r"requests(?:-\d+)?\.jsonl")


class _Response(msgspec.Struct):
    status_code: int = 200
    body: Any = None


class _Line(msgspec.Struct):
    custom_id: str
    url: str | None = None
    """Only a request has one."""
    response: _Response | None = None
    error: Any = None


class _Failure(NamedTuple):
    status: int | None
    complaint: str


class _Returned(NamedTuple):
    """What the folder holds, by `custom_id`."""

    replies: dict[str, list[Reply]]
    failures: dict[str, list[_Failure]]
    malformed: list[str]
    """Where each line is that could not be read."""


def _content(reply: Reply) -> tuple[Any, ...]:
    return reply.text, reply.finish, *(reply.top_tokens or ())


def model_name(given: str) -> str:
    folder, _, name = given.partition("#")
    return name or Path(folder).expanduser().resolve().name


class BatchFiles(LanguageModel):
    """`FOLDER` or `FOLDER#NAME`. Requests name the model NAME, or else by the folder's own name."""

    keeps_replies = True

    def __init__(self, given: str, settings: ReaderSettings, runtime: Runtime) -> None:
        folder = given.partition("#")[0]
        self.folder = Path(folder).expanduser()
        if not folder or self.folder.is_file():
            raise InputError("Name a folder for the requests and replies, as in batch:FOLDER.")
        self._name = model_name(given)
        self.source = f"batch:{self._name}"
        self._fields = RequestFields(self._name, settings)
        self._asked_as = digest(self._name, settings.request, settings.max_new_tokens)
        self._accepts_empty = runtime.accept_empty
        self._waiting: dict[str, tuple[Request, Sampling]] = {}
        self._reasons: dict[str, str] = {}
        self._last_complaint = ""

    @cached_property
    def fingerprint(self) -> str:
        """The replies are the model, so other replies in the same folder are another."""
        replies, failures, _ = self._returned
        written = {name: sorted(map(_content, some)) for name, some in replies.items()}
        return digest(self._asked_as, written, {name: sorted(map(str, some)) for name, some in failures.items()})

    def at_hand(self, requests: Sequence[Request]) -> dict[int, list[Reply]]:
        found = {}
        for index, request in enumerate(requests):
            replies = [self._reply(request, sample) for sample in request.samples]
            if None not in replies:
                found[index] = list({reply.text: reply for reply in replies if reply}.values())
        return found

    def stream(self, requests: Sequence[Request]) -> Iterator[dict[int, list[Reply]]]:
        yield (found := self.at_hand(requests))
        files = self._write_requests()
        if len(found) < len(requests):
            raise AwaitingRepliesError({str(self.folder): self._advice(files)})

    def _reply(self, request: Request, sample: Sampling) -> Reply | None:
        """None if the request has to go out, for the first time or again."""
        key = digest(self._asked_as, request.messages, request.max_tokens, sample, *["top"] * request.wants_top_tokens)
        # Nothing says which of two different replies counts, so the request goes out again under a new id.
        names = (f"{key}-{number}" for number in count(1))
        name = next(name for name in names if len(self._returned.replies.get(name, ())) < 2)
        if replies := self._returned.replies.get(name):
            return replies[0]
        reason, too_long = "missing" if name == f"{key}-1" else "answered twice, differently", 0
        for status, complaint in self._returned.failures.get(name, ()):
            if says_filtered(status, complaint):
                return Reply(first_line(complaint), Finish.REFUSED)
            self._fields.give_way(request, self._fields.body(request, sample), status, complaint)
            # The first time, the room that was asked for the reply may be what does not fit.
            if (too_long := too_long + says_too_long(status, complaint)) == 2:
                return Reply(first_line(complaint), Finish.TOO_LONG)
            reason, self._last_complaint = "failed", first_line(complaint)
        self._waiting[name], self._reasons[name] = (request, sample), reason
        return None

    @cached_property
    def _returned(self) -> _Returned:
        returned, repeated = _Returned({}, {}, []), 0
        for path in sorted(self.folder.glob("*.jsonl")):
            content, holds_replies = read_bytes(path), False
            for number, text in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
                try:
                    line = msgspec.json.decode(text, type=_Line)
                except (msgspec.MsgspecError, RecursionError):
                    returned.malformed.extend([f"{path}, line {number}"] * bool(text.strip()))
                    continue
                if line.url and not (line.response or line.error):
                    continue
                holds_replies = True
                if isinstance(result := self._result(line), _Failure):
                    returned.failures.setdefault(line.custom_id, []).append(result)
                    continue
                earlier = returned.replies.setdefault(line.custom_id, [])
                repeated += bool(earlier)
                if _content(result) not in map(_content, earlier):
                    earlier.append(result)
            if holds_replies and _REQUEST_FILE.fullmatch(path.name):  # That name is about to be written again.
                path.rename(path.with_name(f"replies-{digest(content.hex())[:8]}.jsonl"))
        if repeated or returned.malformed:
            first = f", the first being {returned.malformed[0]}" if returned.malformed else ""
            note(f"{self.folder}: {repeated:,} lines are repeated and {len(returned.malformed):,} malformed{first}.")
        return returned

    def _result(self, line: _Line) -> Reply | _Failure:
        response = line.response or _Response()
        if line.error or response.status_code != 200:
            return _Failure(response.status_code, complaint_in([line.error, response.body]).strip() or "no reason")
        reply = decode_reply(msgspec.json.encode(response.body))
        if reply and (self._accepts_empty or not reply.is_unexplained_silence):
            return reply
        return _Failure(None, "the reply is empty, broken off, or no chat completion")

    def _write_requests(self) -> list[Path]:
        """All that this command has asked in vain. Files of requests that are answered by now are removed."""
        parts: list[list[bytes]] = []
        size = 0
        for name, asked in self._waiting.items():
            line = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions"}
            encoded = msgspec.json.encode(line | {"body": self._fields.body(*asked)}) + b"\n"
            if not parts or len(parts[-1]) == MOST_REQUESTS or size + len(encoded) > MOST_BYTES:
                parts.append([])
                size = 0
            parts[-1].append(encoded)
            size += len(encoded)
        files = [self.folder / f"requests{f'-{index + 1}' * bool(index)}.jsonl" for index in range(len(parts))]
        earlier = [path for path in self.folder.glob("requests*.jsonl") if _REQUEST_FILE.fullmatch(path.name)]
        for path in earlier:
            if not all(map(_OUR_REQUEST.match, filter(bytes.strip, read_bytes(path).splitlines()))):
                raise InputError(f"{path} holds lines that mrcbench did not write. Move it, or name another folder.")
        for path, lines in zip(files, parts, strict=True):
            write_atomically(path, b"".join(lines))
        for path in set(earlier) - set(files):
            path.unlink()
        return files

    def _advice(self, files: Sequence[Path]) -> str:
        reasons = Counter(self._reasons.values())
        counted = ", ".join(f"{number:,} {reason}" for reason, number in reasons.items())
        counted += f"; one failure says: {self._last_complaint}" if self._last_complaint else ""
        why = f" ({counted})" if self._returned.replies or self._returned.failures else ""
        return (
            f"{len(self._waiting):,} requests need a reply{why}. Have {', '.join(map(str, files))} answered, as by "
            f"OpenAI's Batch API or `vllm run-batch`, put the output in {self.folder} as a new .jsonl file, "
            "and repeat this command."
        )
