"""The gold answers of an extractive question, each tied to its place in the passage."""

from typing import Any

from mrcbench.data.examples import Span
from mrcbench.data.records import Record, listed, truth
from mrcbench.data.text import answer_tokens, find_all, fold_case, is_whole_words


def read_answers(record: Record, context: str) -> tuple[tuple[Span, ...], tuple[str, ...]]:
    """The gold spans and the aliases. Neither means that the question is unanswerable."""
    fields = record.fields
    given = listed(fields.get("answers", fields.get("label")))
    stated = _stated(record, given)
    aliases = [text for text, _ in _stated(record, listed(fields.get("aliases")))]
    impossible = truth(fields.get("is_impossible"))
    if not stated and not aliases:
        says_so = impossible or (impossible is None and _is_empty_list(given))
        if not says_so:
            raise record.error("has no answer. Give one, or set is_impossible to true if the passage has none.")
        return (), ()
    if impossible:
        raise record.error("has an answer although is_impossible is true. Remove one of the two.")
    is_mrqa = "detected_answers" in fields
    spans = _detected(record, context, [text for text, _ in stated]) if is_mrqa else []
    for text, start in stated:
        if not is_mrqa and (span := _locate(context, text, start)):
            spans.append(span)
        elif all(span.text != text for span in spans):
            aliases.append(text)
    if stated and not spans and not is_mrqa:
        raise record.error(
            f"the answer {stated[0][0]!r:.80} is not in its passage. "
            "Copy it from the passage, or move it to an aliases column."
        )
    return tuple(dict.fromkeys(spans)), tuple(dict.fromkeys(aliases))


def _is_empty_list(given: Any) -> bool:
    return (given.get("text") if isinstance(given, dict) else given) == []


def _stated(record: Record, given: Any) -> list[tuple[str, Any]]:
    """Each answer's text and stated offset, from any of the usual layouts."""
    if isinstance(given, dict):
        texts, starts = given.get("text"), given.get("answer_start")
        if texts is None:
            raise record.error('the answers need a "text" field.')
    else:
        texts, starts = given, record.fields.get("answer_start")
    texts = texts if isinstance(texts, list) else [] if texts is None else [texts]
    starts = starts if isinstance(starts, list) else [starts]
    stated = []
    for item, start in zip(texts, starts + [None] * len(texts), strict=False):
        answer = item if isinstance(item, dict) else {"text": item, "answer_start": start}
        if (text := record.as_text(answer.get("text"), "answer")).strip():
            stated.append((text, answer.get("answer_start")))
    return stated


def _locate(context: str, text: str, start: Any) -> Span | None:
    """The stated place if it is right. Otherwise the occurrence nearest to it, whole words first."""
    if not isinstance(start, int):
        start = int(start) if isinstance(start, str) and start.isdecimal() and len(start) < 10 else -1
    if start >= 0 and context.startswith(text, start):
        return Span(text, start)
    text = text.strip()
    found = find_all(fold_case(text), fold_case(context))
    places = (place for place in found if not any(_splits_a_word(context, at) for at in (place, place + len(text))))
    best = min(
        places,
        key=lambda place: (
            not is_whole_words(context, place, place + len(text)),
            not context.startswith(text, place),
            abs(place - start),
        ),
        default=None,
    )
    return None if best is None else Span(context[best : best + len(text)], best)


def _splits_a_word(text: str, place: int) -> bool:
    """Only in scripts with case, since most others put no spaces between words."""
    return place > 0 and text[place - 1].lower().islower() and text[place : place + 1].islower()


def _detected(record: Record, context: str, accepted: list[str]) -> list[Span]:
    """MRQA's spans, which include their last character. Only those that the scorer accepts are gold."""
    detected = record.fields["detected_answers"]
    try:
        if isinstance(detected, dict):  # The hub's columns.
            places = [
                place for spans in detected["char_spans"] for place in zip(spans["start"], spans["end"], strict=True)
            ]
        else:
            places = [place for answer in detected for place in answer["char_spans"]]
        spans = [Span(context[start : end + 1], start) for start, end in places if start >= 0]
    except (KeyError, TypeError, ValueError):
        raise record.error("each of detected_answers needs char_spans, a list of [start, end].") from None
    accepted_tokens = [answer_tokens(text) for text in accepted]
    return [span for span in spans if span.text and answer_tokens(span.text) in accepted_tokens]
