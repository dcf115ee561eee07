"""A language model on this machine, from a checkpoint or from memory."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from mrcbench.base.errors import InputError, first_line
from mrcbench.models.language.interface import LanguageModel, Message, Request, as_plain_text
from mrcbench.models.language.sampling import Prompt
from mrcbench.models.reply import Finish, Reply
from mrcbench.models.runtime.local_weights import LocalWeights, Weights
from mrcbench.models.settings import ReaderSettings, Runtime

if TYPE_CHECKING:
    from mrcbench.models.runtime.network import Network

_NEW_TOKENS, _NEW_TOKENS_FOR_SENTENCES, _NEW_TOKENS_TO_THINK = 128, 512, 4096
_LENGTH_WITHOUT_LIMIT = 2048
_REQUESTS_AT_A_TIME = 96
_ARCHITECTURES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
UNBOUNDED_LENGTH = 8192
"""For a model whose positions set no limit. Its attention still takes memory with the square of the length."""
_FIXED_DAY = date(2025, 1, 1)
_THINKS_FIRST = ("<|channel|>", "[THINK]")
"""Marks of the templates that cannot be told to answer at once: Harmony's and Magistral's."""


def architecture_of(weights: Weights) -> str:
    architectures = weights.config.get("architectures")
    return str(architectures[0]) if isinstance(architectures, list) and architectures else "no architecture"


def writes_text(weights: Weights) -> bool:
    return architecture_of(weights).endswith(_ARCHITECTURES)


class Encoded(NamedTuple):
    inputs: list[Any]
    """The prompt to go on from, or one input for each answer to score."""
    excess: int
    """How many tokens too long it is."""


class LocalModel(LanguageModel):
    def __init__(self, weights: Weights, settings: ReaderSettings, runtime: Runtime) -> None:
        self.source = weights.source
        self.is_causal = not weights.config.get("is_encoder_decoder")
        auto_class = "AutoModelForCausalLM" if self.is_causal else "AutoModelForSeq2SeqLM"
        self.weights = LocalWeights(weights, auto_class, settings, runtime)
        self._settings = settings
        template = weights.chat_template
        if settings.chat_template and not template:
            raise InputError(f"{self.source} has no chat template. Leave out --chat-template.")
        self.is_chat = bool(template) and settings.chat_template is not False
        self.thinks_first = self.is_chat and any(mark in template for mark in _THINKS_FIRST)
        """If so, its next token says nothing of its answer."""

    @property
    def fingerprint(self) -> str:
        return self.weights.fingerprint

    @property
    def backend(self) -> Any:
        return self.weights.built("backend", self._backend)

    def _backend(self, network: "Network") -> Any:
        from mrcbench.models.language.causal import CausalModel
        from mrcbench.models.language.seq2seq import Seq2SeqModel

        return CausalModel(network, self.is_chat, self.thinks_first) if self.is_causal else Seq2SeqModel(network)

    def stream(self, requests: Sequence[Request]) -> Iterator[dict[int, list[Reply]]]:
        for start in range(0, len(requests), _REQUESTS_AT_A_TIME):
            as_texts = [self._with_plain_messages(request) for request in requests[start : start + _REQUESTS_AT_A_TIME]]
            some = dict(enumerate(self.encode(as_texts), start))
            fitting = {index: encoded for index, encoded in some.items() if encoded.excess <= 0}
            replies = dict(zip(fitting, self.write(list(fitting.values())) if fitting else [], strict=True))
            yield {index: replies.get(index, [Reply("", Finish.TOO_LONG)]) for index in some}

    def _with_plain_messages(self, request: Request) -> Request:
        messages = [message | {"content": self.as_text(message["content"])} for message in request.messages]
        return request._replace(messages=messages)

    def encode(self, requests: Sequence[Request], answers: Sequence[Sequence[str]] = ()) -> list[Encoded]:
        """The inputs of `write` or, with each request's `answers`, of `likelihoods`."""
        backend = self.backend
        conversations = [list(one.messages) for one in requests]
        texts = self._chats(conversations) if self.is_chat and requests else list(map(as_plain_text, conversations))
        if answers:
            scored = backend.continuations(texts, answers, self.is_chat)
            return [Encoded(inputs, max(map(backend.length, inputs)) - self._length) for inputs in scored]
        return list(map(self._to_go_on_from, requests, backend.prompts(texts, self.is_chat)))

    def _to_go_on_from(self, request: Request, tokens: tuple[int, ...]) -> Encoded:
        max_tokens = request.max_tokens or self._settings.max_new_tokens or self._usual_new_tokens(request)
        prompt = Prompt(tokens, max_tokens, request.samples, request.in_sentences)
        return Encoded([prompt], len(tokens) + max_tokens * self.is_causal - self._length)

    def write(self, encoded: Sequence[Encoded]) -> list[list[Reply]]:
        replies: list[list[Reply]] = self.backend.generate([one.inputs[0] for one in encoded])
        return replies

    def likelihoods(self, encoded: Sequence[Encoded], low: bool = False) -> list[list[float]]:
        """The log-probability of each answer, in 16 bits if `low`."""
        values = iter(self.backend.likelihoods([one for some in encoded for one in some.inputs], low))
        return [list(islice(values, len(some.inputs))) for some in encoded]

    def as_text(self, text: str) -> str:
        """A passage that spells a control token, such as the end of a turn, must not become one."""
        return self._control_token.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def token_starts(self, texts: list[str]) -> list[list[int]]:
        tokenizer = self.weights.network.tokenizer
        tokenized = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        return [[start for start, _ in offsets] for offsets in tokenized.offset_mapping]

    @cached_property
    def _control_token(self) -> re.Pattern[str]:
        tokens = self.weights.network.tokenizer.added_tokens_decoder.values()
        special = [token.content for token in tokens if token.special and len(token.content) > 1]
        return re.compile("|".join(map(re.escape, special)) or "(?!)")

    @cached_property
    def _length(self) -> int:
        from mrcbench.models.runtime.network import window_length

        network = self.weights.network
        return window_length(network, self._settings.max_length, network.max_length or _LENGTH_WITHOUT_LIMIT)

    def _usual_new_tokens(self, request: Request) -> int:
        if self.thinks_first:
            return min(_NEW_TOKENS_TO_THINK, self._length // 2)
        tokens = min(_NEW_TOKENS_FOR_SENTENCES if request.in_sentences else _NEW_TOKENS, self._length // 4)
        return tokens if self.is_causal else max(tokens, _NEW_TOKENS)

    def _chats(self, conversations: list[list[Message]]) -> list[str]:
        from jinja2 import TemplateError

        try:
            # Templates that would open a reasoning block, or stamp today's date, are told not to.
            texts: list[str] = self.weights.network.tokenizer.apply_chat_template(
                conversations,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                strftime_now=_FIXED_DAY.strftime,
            )
        except TemplateError as error:
            raise InputError(f"The chat template of {self.source} refuses the prompt: {first_line(error)}") from None
        return [
            f"{text}\n</think>\n\n" if text.rstrip().endswith("<think>") else text
            for text, _ in zip(texts, conversations, strict=True)
        ]
