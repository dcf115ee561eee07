"""Any language model as a reader: by the likelihood of each answer, or by parsing what it writes."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from mrcbench.base.errors import AwaitingRepliesError, IncompleteError, InputError
from mrcbench.data.examples import Form
from mrcbench.data.forms.form import form_of
from mrcbench.data.forms.replies.declining import is_refusal
from mrcbench.data.forms.replies.markup import without_reasoning
from mrcbench.data.tasks import Task
from mrcbench.models.language.batch import BatchFiles
from mrcbench.models.language.endpoint import Endpoint
from mrcbench.models.language.interface import LanguageModel, Request, as_plain_text
from mrcbench.models.language.local import Encoded, LocalModel
from mrcbench.models.language.truncated_prompts import silently_cut
from mrcbench.models.prompting import Prompter, described, prompter_for
from mrcbench.models.reader import Calibrations, Prediction, Query, Reader, ReaderInfo
from mrcbench.models.readers.best_answer import MARGIN_PER_MEAN_ERROR, best_of
from mrcbench.models.readers.local import LocalReading
from mrcbench.models.readers.top_tokens import check_top_tokens, likeliest_answer
from mrcbench.models.reply import Finish, Reply
from mrcbench.models.runtime.batching import Workload
from mrcbench.models.settings import PROMPTING, ReaderSettings, Runtime

PARSER_VERSION = 2
"""Raise this whenever a reply can be read differently. It enters the signature, and costs no request."""
_FEWEST_TOKENS = 16
_SHORTEST_PASSAGE = 200


def endpoint_reader(name: str, settings: ReaderSettings, runtime: Runtime) -> Reader:
    settings = settings.only(PROMPTING | {"model_version", "request"}, name)
    return PromptedReader(Endpoint(name, settings, runtime), settings)


def batch_reader(folder: str, settings: ReaderSettings, runtime: Runtime) -> Reader:
    settings = settings.only(PROMPTING | {"request"}, folder)
    return PromptedReader(BatchFiles(folder, settings, runtime), settings)


class PromptedReader(Reader):
    forms = frozenset(Form)
    prompter: Prompter
    local: LocalReading | None = None

    def __init__(self, model: LanguageModel, settings: ReaderSettings) -> None:
        self.model, self.is_chat = model, model.is_chat
        self._settings = settings

    def for_task(self, task: Task) -> "PromptedReader":
        model, reader = self.model, copy.copy(self)
        form, scoring = form_of(task.form), self._settings.scoring
        if isinstance(model, LocalModel):
            # The likelihoods of a model that thinks first say nothing.
            writes = model.thinks_first or not form.has_candidates or scoring == "generate"
            is_usual = scoring == "letters"
        else:
            is_usual = writes = not form.has_candidates or scoring in ("auto", "generate")
            if not writes and scoring != "letters":
                raise InputError(
                    f"{model.source} cannot be scored by the options' text, since the chat completions API gives no "
                    "likelihood of a given text. Use --scoring letters or generate."
                )
        if is_usual:  # Asking for the default by its name makes no other run.
            reader._settings = replace(self._settings, scoring="auto")
        reader.prompter = prompter_for(task, reader._settings, writes, model.is_chat)
        if isinstance(model, LocalModel):
            reader.local = LocalReading(model.weights, PromptedHead(model, reader.prompter, reader._settings).on)
        return reader

    @property
    def info(self) -> ReaderInfo:
        model, parser = self.model, PARSER_VERSION * (self.prompter.is_written or not self.local)
        settings = described(self._settings, self.prompter)
        return ReaderInfo(model.source, model.fingerprint, settings, model.is_volatile, parser=parser)

    def read(self, queries: Sequence[Query], calibrations: Calibrations) -> Iterator[dict[str, Prediction]]:
        return self.local.read(queries, calibrations) if self.local else self._ask(queries)

    def probe(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        return self.local.read(queries, None) if self.local else self._ask(queries)

    def _ask(self, queries: Sequence[Query]) -> Iterator[dict[str, Prediction]]:
        """A prompt that the server finds too long is sent again, with a quarter less of its passage."""
        pending = [(query, query) for query in sorted(queries, key=lambda query: query.context)]
        answered, failure, waiting = 0, None, None
        while pending:
            asked, pending = pending, []
            try:
                for batch in self.model.stream([self._request(shown) for _, shown in asked]):
                    chunk = {}
                    for index, (reply,) in batch.items():
                        query, shown = asked[index]
                        if reply.finish is not Finish.TOO_LONG:
                            chunk[query.key] = self._prediction(reply, query, shown is not query)
                        elif len(shown.context) > _SHORTEST_PASSAGE:
                            pending.append((query, shown.cut_to(len(shown.context) * 3 // 4)))
                        else:
                            failure = f"a prompt is too long even with a short passage: {reply.text}"
                    answered += len(chunk)
                    yield chunk
            except AwaitingRepliesError as error:
                waiting = error
            except IncompleteError as error:
                failure = str(error)
        if waiting:
            raise waiting
        if failure:
            raise IncompleteError(
                f"The run is incomplete: {len(queries) - answered:,} of {len(queries):,} requests have no reply "
                f"({failure}). The replies so far are kept."
            )

    def _request(self, query: Query) -> Request:
        if self.prompter.is_written:
            return self.prompter.request(query)
        self._spellings(query)  # A question that cannot be scored fails before any request is paid for.
        return self.prompter.request(query)._replace(wants_top_tokens=True)

    def _prediction(self, reply: Reply, query: Query, truncated: bool) -> Prediction:
        if self.prompter.is_written or reply.finish is Finish.REFUSED:
            return _interpreted(reply, query, truncated)
        check_top_tokens(reply, self.model.source)
        return likeliest_answer(reply, self._spellings(query), form_of(query.form).candidates(query), truncated)

    def _spellings(self, query: Query) -> list[list[str]]:
        """The answers as a local model is scored on them, and then in their other case."""
        opens_reply = not self.prompter.shots
        return [form_of(query.form).endings(query, False, opens) for opens in (opens_reply, not opens_reply)]

    def reinterpreted(self, queries: Mapping[str, Query], stored: dict[str, Prediction]) -> dict[str, Prediction]:
        replies = {key: (one.reply, one.truncated) for key, one in stored.items() if one.reply}
        counted = {
            key: (as_plain_text(self.prompter.messages(queries[key])), reply.usage.prompt_tokens)
            for key, (reply, is_cut) in replies.items()
            if reply.usage and not is_cut
        }
        cut = silently_cut(counted)
        return stored | {
            key: self._prediction(reply, queries[key], is_cut or key in cut) for key, (reply, is_cut) in replies.items()
        }

    def texts_shown(self, query: Query) -> list[str]:
        return [message["content"] for message in self.prompter.messages(query)]

    def is_rounded(self) -> bool:
        return isinstance(self.model, LocalModel) and self.model.weights.network.is_rounded

    def unload(self) -> None:
        if isinstance(self.model, LocalModel):
            self.model.weights.unload()


def _interpreted(reply: Reply, query: Query, truncated: bool) -> Prediction:
    unanswered = Prediction(None, truncated=truncated, reply=reply)
    if reply.finish is Finish.LENGTH:
        return structs.replace(unanswered, cut_off=True)
    answer = form_of(query.form).parse_reply(reply.text, query) if reply.is_finished else None
    refused = answer is None and (reply.finish is Finish.REFUSED or is_refusal(without_reasoning(reply.text) or ""))
    return structs.replace(unanswered, answer=answer, refused=refused)


class Fitted(NamedTuple):
    query: Query
    encoded: Encoded
    truncated: bool


class PromptedHead:
    """A local model's part in a reading. It knows the model's length, so a prompt is cut before it is sent."""

    def __init__(self, model: LocalModel, prompter: Prompter, settings: ReaderSettings) -> None:
        self._model = model
        self._prompter = prompter
        self._is_normalized = settings.scoring == "text-normalized"
        # One changed token would change all after it.
        self.margin_per_mean_error = None if prompter.is_written else MARGIN_PER_MEAN_ERROR
        self.workload = Workload(reads_each_option=prompter.by_text, shares_prefixes=model.is_causal)

    def on(self, _network: object) -> "PromptedHead":
        return self

    def encode(self, queries: Sequence[Query]) -> list[Fitted]:
        shown = list(map(self._as_text, queries))
        return [
            Fitted(query, encoded, False)
            if encoded.excess <= 0
            else Fitted(query, self._shortened(text, encoded), True)
            for query, text, encoded in zip(queries, shown, self._encoded(shown), strict=True)
        ]

    def decide(self, encoded: Sequence[Fitted], low: bool) -> list[Prediction]:
        inputs = [one.encoded for one in encoded]
        if self._prompter.is_written:
            replies = zip(encoded, self._model.write(inputs), strict=True)
            return [_interpreted(reply, one.query, one.truncated) for one, (reply,) in replies]
        predictions = []
        for (query, _, truncated), scores in zip(encoded, self._model.likelihoods(inputs, low), strict=True):
            if self._is_normalized and query.options:
                # By characters, and back on the scale of a whole option, where the rounding error is known.
                lengths = [max(1, len(option)) for option in query.options]
                scores = [score * min(lengths) / length for score, length in zip(scores, lengths, strict=True)]
            predictions.append(best_of(scores, form_of(query.form).candidates(query), truncated))
        return predictions

    def _as_text(self, query: Query) -> Query:
        as_text, texts = self._model.as_text, (query.context, query.question, *query.options)
        if not query.document_starts and all(as_text(text) == text for text in texts):
            return query
        query = replace(query, question=as_text(query.question), options=tuple(map(as_text, query.options)))
        return query.with_documents(list(map(as_text, query.documents)))

    def _shortened(self, query: Query, encoded: Encoded) -> Encoded:
        """With as much cut as it needs to fit: from the passage's end, if that is enough."""
        return self._with_shorter_passage(query, encoded) or self._with_shorter_texts(query, encoded)

    def _with_shorter_passage(self, query: Query, encoded: Encoded) -> Encoded | None:
        while encoded.excess > 0:
            (starts,) = self._model.token_starts([query.context])
            if len(starts) <= encoded.excess:
                return None
            query = query.cut_to(len(query.context[: starts[-encoded.excess]].rstrip()))
            (encoded,) = self._encoded([query])
        return encoded

    def _with_shorter_texts(self, query: Query, encoded: Encoded) -> Encoded:
        """The longest text is cut, a little at a time."""
        while encoded.excess > 0:
            texts = [query.context, query.question, *query.options]
            index, starts = max(enumerate(self._model.token_starts(texts)), key=lambda pair: len(pair[1]))
            kept = len(starts) - min(encoded.excess, len(starts) // 8 + 1)
            if kept < _FEWEST_TOKENS:
                raise InputError(
                    f"The prompt for {query.question!r:.60} leaves no room for its passage. "
                    "Use fewer shots, or raise max_length."
                )
            texts[index] = texts[index][: starts[kept]].rstrip()
            query = replace(query.cut_to(len(texts[0])), question=texts[1], options=tuple(texts[2:]))
            (encoded,) = self._encoded([query])
        return encoded

    def _encoded(self, queries: Sequence[Query]) -> list[Encoded]:
        requests = list(map(self._prompter.request, queries))
        if self._prompter.is_written:
            return self._model.encode(requests)
        opens_reply = self._model.is_chat and not self._prompter.shots
        endings = [form_of(query.form).endings(query, self._prompter.by_text, opens_reply) for query in queries]
        return self._model.encode(requests, endings)
