"""The likeliest answer, from the likeliest first tokens that a server lists."""

import math
import re
from collections.abc import Sequence

from msgspec import structs

from mrcbench.base.errors import InputError
from mrcbench.data.examples import Answer
from mrcbench.models.reader import Prediction
from mrcbench.models.readers.best_answer import best_of
from mrcbench.models.reply import Finish, Reply

_SPACES = " Ġ▁"
"""Servers show a token's leading space, show the tokenizer's mark for it, or drop it."""
_NO_VALUE = -9999.0
"""What OpenAI's format gives for a token that has no probability."""
_OPENS_REASONING = re.compile(r"<(?:seed:)?think|◁|\[THINK\]|<\|channel", re.I)


def check_top_tokens(reply: Reply, source: str) -> None:
    """Raise an error unless the model's first token can say what it answers."""
    if any(_OPENS_REASONING.match(text.lstrip()) for text in (reply.text, _likeliest_token(reply) or "")):
        raise InputError(
            f"{source} thinks before it answers, so its first token says nothing of its answer. "
            "Use --scoring generate, or turn its reasoning off with --request."
        )
    # A model that ends its turn at once, or begins with a part of a character, may have no token to list.
    if reply.top_tokens is None and not (reply.is_unexplained_silence or reply.text == "\ufffd"):
        raise InputError(
            f"{source} replies without the log-probabilities that scoring by letters needs. Use --scoring generate."
        )


def likeliest_answer(
    reply: Reply, spellings: Sequence[Sequence[str]], answers: Sequence[Answer], truncated: bool
) -> Prediction:
    """By the first of the `spellings` in which some answer is listed. If none is, there is no answer."""
    unanswered = Prediction(None, truncated=truncated, reply=reply)
    if _likeliest_token(reply) == "" and reply.finish is Finish.LENGTH:
        return unanswered  # llama.cpp shows no control token, and this one may open the model's reasoning.
    by_likelihood = sorted(reply.top_tokens or (), key=lambda token: token[1])
    listed = {token.lstrip(_SPACES): value for token, value in by_likelihood if value > _NO_VALUE}
    for texts in spellings:
        if listed.keys() & set(texts):
            # An answer that is not listed is less likely than all that are, so only the confidence may be too low.
            unlisted = math.nextafter(max(by_likelihood[0][1], _NO_VALUE), -math.inf)
            best = best_of([listed.get(text, unlisted) for text in texts], answers, truncated)
            return structs.replace(best, reply=reply)
    return unanswered


def _likeliest_token(reply: Reply) -> str | None:
    return max(reply.top_tokens, key=lambda token: token[1])[0] if reply.top_tokens else None
