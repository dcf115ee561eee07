"""From a language model's reply to an answer. A reply that could mean two things means none."""

import re
import string

from mrcbench.data.examples import Answer, Form
from mrcbench.data.text import answer_tokens, mentions
from mrcbench.models.reader import Prediction, Query

_REASONING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.I)
_REASONING_START = re.compile(r"<(?:think|thinking|reasoning)>", re.I)
_ANNOUNCEMENT = re.compile(
    r"\b(?:answer|correct option|right option|correct choice)[*_ ]*(?:(?:is|would be)\b[*_ ]*:?|:)\s*"
    r"|\\boxed\{|<answer>",
    re.I,
)
_LETTER = re.compile(
    r"(?:(?i:option|choice) )?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?=[):}]|\.(?!\w)|\s*$)"
    r"|([A-Z])(?=,|\s+[-–(]| (?:is (?:the )?(?:correct|right|best|answer)|because)\b))"
)
_ANOTHER_LETTER = re.compile(r"\W*(?:,|or|and|/)\W*[A-Z]\b(?! [a-z])")
_VERDICT = re.compile(
    r"(yes|true|no|false)\b(?!\W*(?:or|and|/)\W*(?:no|yes)\b| (?:idea|answer|information|one|clear|way))", re.I
)
_ABSTAINS = re.compile(
    r"\bunanswerable\b|\b(?:cannot|can['’]t|can not|unable to|impossible to) (?:be )?(?:answer|determine)"
    r"|\b(?:passage|text|context) does(?: not|n['’]t) (?:say|mention|specify|provide|state|answer|contain)"
    r"|^(?:no answer|none|unknown|n/a|not (?:mentioned|stated|specified|given|answerable)[\w ]*"
    r"|i do(?: not|n['’]t) know)\W*$",
    re.I,
)
_WRAPPED = re.compile(r"""(?:\*\*|[*`"“‘'])(.+?)(?:\*\*|[*`"”’'])\.?""")


def is_reasoning(reply: str) -> bool:
    """Whether a reasoning block is still open."""
    return bool(_REASONING_START.search(_REASONING_END.split(reply)[-1]))


def parse_reply(reply: str, query: Query, truncated: bool = False) -> Prediction:
    answer = None if is_reasoning(reply) else _answer(_REASONING_END.split(reply)[-1].strip(), query)
    return Prediction(answer, truncated=truncated)


def _answer(reply: str, query: Query) -> Answer | None:
    if query.form is Form.SPAN and reply and reply in query.context:
        return reply.splitlines()[0]
    *before, announced = _ANNOUNCEMENT.split(reply)
    line = _first_line(announced.partition("</answer>")[0])
    if before and "\\boxed{" in reply:
        line = line.removeprefix("\\text{").partition("}")[0]
    if query.form is Form.SPAN:
        return _span(line, query)
    if query.form is Form.YES_NO:
        last = re.split(r"[\n,:.]\s*", reply.rstrip(".!* "))[-1].strip("*")
        verdict = _VERDICT.match(line.lstrip("*\"'")) or _VERDICT.fullmatch(last)
        return verdict[1].lower() in ("yes", "true") if verdict else None
    return _option(line, announced, query.options)


def _first_line(text: str) -> str:
    line = next((line.strip() for line in text.splitlines() if line.strip("* ")), "")
    while (wrapped := _WRAPPED.fullmatch(line)) and not re.search(r'["”*`]', wrapped[1].strip('"“”')):
        line = wrapped[1]
    return line


def _span(line: str, query: Query) -> str | None:
    if _ABSTAINS.search(line) and line.rstrip(".") not in query.context:
        return ""
    return (line if line in query.context else line.removesuffix(".")) or None


def _option(line: str, reply: str, options: tuple[str, ...]) -> int | None:
    line = line.replace("*", "").strip()
    letters = string.ascii_uppercase[: len(options)]
    if (match := _LETTER.match(line)) and (letter := match[match.lastindex or 0].upper()) in letters:
        return None if _ANOTHER_LETTER.match(line, match.end()) else letters.index(letter)
    tokens = answer_tokens(line)
    ways = (
        [index for index, option in enumerate(options) if tokens and answer_tokens(option) == tokens][:1],
        [index for index, letter in enumerate(letters) if re.search(rf"\({letter}\)|\b[Oo]ption {letter}\b", reply)],
        [index for index, option in enumerate(options) if mentions(option.rstrip("."), line)],
    )
    found = next(filter(None, ways), [])
    is_denied = re.search(r"\b(?:not|wrong|incorrect)\b|n['’]t", line, re.I) and not ways[0]
    return found[0] if len(found) == 1 and not is_denied else None
