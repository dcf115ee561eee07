"""OpenAI's chat-completions format, in the dialects that servers speak."""

import json
import re
from typing import Any

import msgspec

from mrcbench.base.errors import InputError, first_line
from mrcbench.base.progress import note
from mrcbench.models.language.interface import Request, Sampling
from mrcbench.models.reply import Finish, Reply, Usage
from mrcbench.models.settings import ReaderSettings

DEFAULT_NEW_TOKENS = 8192
"""Reasoning counts toward it."""
_LIMITS = ("max_completion_tokens", "max_tokens")
"""OpenAI's reasoning models take only the first name, and Mistral only the second."""
_LOWEST_USUAL_LIMIT = 1024
_TOP_TOKENS = 20
"""The most that OpenAI lists, and vLLM by default."""
_SMALL_NUMBER = re.compile(r"(?<![\w.-])[1-9]\d?(?![\w-]|\.\d)")
_BAD_REQUEST = (400, 413, 422)
_TOO_LONG = re.compile(
    r"context.{0,20}(?:length|size|window)|(?:prompt|input) is too long|`inputs` tokens|maximum \w+ length", re.I
)
_FILTERED = re.compile(
    r"content[ _-]?(?:filter|policy|management|exists risk)|moderation|flagged|ResponsibleAI|invalid_prompt"
    r"|usage (?:polic|guideline)|guardrail|data_?inspection_?failed|prohibited_content|blocklist|recitation"
    r"|(?<![a-z])(?<!case[ -])(?:safety|unsafe|sensitive|inappropriate|harmful|spii)|high risk|敏感",
    re.I,
)
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length")
_BROKEN_OFF = ("abort", "error", "network_error", "insufficient_system_resource")


class RequestFields:
    """Writes requests. A field of ours that the server will not have is changed or left out from then on."""

    def __init__(self, model: str, settings: ReaderSettings) -> None:
        try:
            self._chosen = {**json.loads(settings.request or "{}")}
        except (ValueError, TypeError):
            raise InputError('The request setting must be a JSON object, such as {"seed": 1}.') from None
        self._model, self._max_tokens = model, settings.max_new_tokens
        self._unwanted = set(_LIMITS if self._chosen.keys() & set(_LIMITS) else ())
        self._usual_limit: int | None = DEFAULT_NEW_TOKENS
        self._ignores_newer_name = False
        self._top_tokens = _TOP_TOKENS

    def body(self, request: Request, sample: Sampling) -> dict[str, Any]:
        ours: dict[str, Any] = {
            "temperature": sample.temperature or 0,
            "seed": sample.seed if sample.temperature else None,
        }
        if request.wants_top_tokens:
            ours |= {"logprobs": True, "top_logprobs": self._top_tokens}
            ours["chat_template_kwargs"] = {"enable_thinking": False}  # As a local model's template is told.
        if name := next((name for name in _LIMITS if name not in self._unwanted), None):
            ours[name] = self._stated_limit(request) or self._usual_limit
        fields = {name: value for name, value in ours.items() if name not in self._unwanted} | self._chosen
        fields = {name: value for name, value in fields.items() if value is not None}
        return fields | {"model": self._model, "messages": request.messages}

    def give_way(self, request: Request, sent: dict[str, Any], status: int | None, complaint: str) -> bool:
        """Change what the server objects to, if that was not the user's choice. Returns whether to ask again."""
        ours = sent.keys() - self._chosen.keys()
        if request.wants_top_tokens and status in (*_BAD_REQUEST, 403):
            if "chat_template_kwargs" in ours and "chat_template" in complaint:
                self._unwanted.add("chat_template_kwargs")
                return True
            if "logprobs" in complaint.lower():
                return self._list_fewer_tokens(sent, complaint)
        if status not in _BAD_REQUEST:
            return False
        limit = next((name for name in _LIMITS if name in ours), None)
        is_optional = not self._stated_limit(request)
        is_too_long = says_too_long(status, complaint)
        is_about_limit = bool(re.search(r"max[\w ]{0,12}tokens", complaint, re.I))
        if limit == _LIMITS[1] and self._ignores_newer_name and (is_too_long or is_about_limit):
            if not is_too_long and _LIMITS[0] in complaint:  # It does know that name, so something else cut the reply.
                self._unwanted = self._unwanted - {_LIMITS[0]} | {limit}
                return True
            # Without a limit, its own small one would apply again.
            if is_optional and sent[limit] > _LOWEST_USUAL_LIMIT:
                self._usual_limit = sent[limit] // 2
                return True
            return False
        if is_too_long:
            # Servers count the room for the reply too. Without a limit, they give it what the prompt leaves.
            self._usual_limit = None if limit and is_optional else self._usual_limit
            return bool(limit) and is_optional
        for name in sorted(ours & {"temperature", "seed"}):
            if name in complaint.lower():
                if name == "temperature" and name not in self._unwanted:
                    note(f"{self._model} takes no temperature, so its replies may differ from run to run.")
                self._unwanted.add(name)
                return True
        if limit and is_about_limit and (is_optional or limit == _LIMITS[0]):
            self._unwanted.add(limit)
            return True
        return False

    def _list_fewer_tokens(self, sent: dict[str, Any], complaint: str) -> bool:
        """A server that lists fewer names its limit. One that names none lists no tokens at all."""
        limits = [number for number in map(int, _SMALL_NUMBER.findall(complaint)) if number < _TOP_TOKENS]
        if not limits or "top_logprobs" in self._chosen:
            raise InputError(
                f"{self._model} refuses to give the log-probabilities that scoring by letters needs "
                f"({first_line(complaint)}). Use --scoring generate."
            )
        if max(limits) < self._top_tokens:
            self._top_tokens = max(limits)
            note(f"{self._model} lists only its {self._top_tokens} likeliest tokens.")
        return bool(sent["top_logprobs"] > self._top_tokens)

    def limit_was_ignored(self, request: Request, sent: dict[str, Any], reply: Reply) -> bool:
        """Some servers pass over the newer name in silence. If so, the older one is used from then on."""
        newer, older = _LIMITS
        if newer not in sent or newer in self._chosen or older in self._unwanted:
            return False
        written = reply.usage.completion_tokens if reply.usage else 0
        went_past = bool(self._stated_limit(request)) and written > sent[newer]
        stopped_short = reply.finish is Finish.LENGTH and written < 0.9 * sent[newer]
        if went_past or stopped_short:
            self._ignores_newer_name = True
            self._usual_limit = self._usual_limit or DEFAULT_NEW_TOKENS
            self._unwanted.add(newer)
        return went_past or stopped_short

    def _stated_limit(self, request: Request) -> int | None:
        return 1 if request.wants_top_tokens else self._max_tokens or request.max_tokens


def complaint_in(error: object) -> str:
    """The words of an error's body, without the copy of the prompt that some servers add."""
    if isinstance(error, dict):
        error = [value for name, value in error.items() if not str(name).endswith("input")]
    return " ".join(map(complaint_in, error)) if isinstance(error, list) else str(error or "")


def says_too_long(status: int | None, complaint: str) -> bool:
    return status in _BAD_REQUEST and bool(_TOO_LONG.search(complaint))


def says_filtered(status: int | None, complaint: str) -> bool:
    return status in (400, 403, 422, 451) and is_filtered(complaint)


def is_filtered(complaint: str) -> bool:
    """Whether an error or a finish reason says that a content filter stopped this prompt."""
    return bool(_FILTERED.search(complaint))


class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Message(msgspec.Struct):
    content: str | list[_Part | str] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Token(msgspec.Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(msgspec.Struct):
    content: list[_Token] | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    logprobs: Any = None
    """Read apart, since a written reply is good whatever stands here."""
    finish_reason: str | None = None
    error: Any = None


class _TokenCounts(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _TokenCounts | None = None
    error: Any = None
    """Gateways report a filter here, or in the choice, under HTTP 200."""
    base_resp: Any = None
    """MiniMax's place for the same."""


def decode_reply(content: bytes, seconds: float = 0.0) -> Reply | None:
    """None if it is no completion, or if the server broke it off."""
    try:
        completion = msgspec.json.decode(content, type=_Completion)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        return None
    choice, tokens = next(iter(completion.choices or ()), _Choice()), completion.usage or _TokenCounts()
    usage = Usage(1, tokens.prompt_tokens or 0, tokens.completion_tokens or 0, seconds)
    if is_filtered(complaint := complaint_in([completion.error, choice.error, completion.base_resp])):
        return Reply(first_line(complaint), Finish.REFUSED, usage)
    if not completion.choices or choice.error or (reason := str(choice.finish_reason).lower()) in _BROKEN_OFF:
        return None
    message = choice.message or _Message()
    given = message.content if isinstance(message.content, list) else [message.content or ""]
    parts = [_Part(text=part) if isinstance(part, str) else part for part in given]
    refusal = message.refusal or "".join(part.refusal or "" for part in parts)
    text = "".join(part.text or "" for part in parts if part.type in ("text", "output_text")) or refusal
    thoughts = (message.reasoning_content or message.reasoning, *map(_thought, parts))
    if thought := "".join(one for one in thoughts if isinstance(one, str)):
        text = f"<think>{thought}</think>{text}"
    if refusal or reason == "refusal" or is_filtered(reason):
        return Reply(text, Finish.REFUSED, usage)
    return Reply(text, Finish.LENGTH if reason in _CUT_OFF else Finish.STOP, usage, _top_tokens(choice))


def _top_tokens(choice: _Choice) -> tuple[tuple[str, float], ...] | None:
    try:
        tokens = msgspec.convert(choice.logprobs, _Logprobs).content
    except msgspec.ValidationError:
        return None
    listed = tokens[0].top_logprobs if tokens else None
    return tuple((one.token, one.logprob) for one in listed if one.logprob is not None) if listed else None


def _thought(part: _Part) -> str | None:
    if isinstance(part.thinking, list):
        return "".join(one.text or "" for one in part.thinking)
    return part.thinking or (part.text if part.type in ("thinking", "reasoning") else None)
