"""Splits a yes/no question into subject and predicate, and asserts or denies it."""

import re

from mrcbench.attacks.english.clauses import BE, Clause, skip_adverbs, uninvert
from mrcbench.attacks.english.tagging import Words, at, render


def parse_yes_no(words: Words) -> Clause | None:
    if at(words, 0).tag != "AUX" or len(words) < 3:
        return None
    auxiliary, rest = words[0], words[1:]
    clause = uninvert(auxiliary, rest)
    if auxiliary.text not in BE or (clause and len(clause.subject) == 1 and clause.predicate):
        return clause
    split = _complement(clause.subject if clause else rest)
    if split is not None:
        return Clause(rest[:split], auxiliary, rest[split:])
    if clause and clause.predicate:
        return clause
    prepositions = [index for index, word in enumerate(rest) if word.tag == "IN" and word.text != "of"]
    if len(prepositions) == 1 and prepositions[0] and rest[prepositions[0] - 1].tag in ("NNP", "RB", "CD"):
        split = skip_adverbs(rest, prepositions[0] - 1, -1) + 1
        return Clause(rest[:split], auxiliary, rest[split:]) if split else None
    return None


def claim(clause: Clause, holds: bool) -> str:
    """The clause as a statement, or as its denial."""
    subject = render(clause.subject)
    if holds:
        text = f"{subject} {render(clause.affirmed())}".replace(" ever ", " ")
        return re.sub(r"\bany(?=one\b|body\b|thing\b|where\b| )", "some", text)
    if subject.startswith("any"):
        subject = re.sub(r"^any", "no", subject).replace("noone", "no one")
        return f"{subject} {render(clause.affirmed())}"
    return f"{subject} {render(clause.denied())}"


def _complement(words: Words) -> int | None:
    """Where a noun phrase follows another with nothing to link them, as in "[is] the tomato a fruit"."""
    for index, word in enumerate(words[1:], 1):
        end_of_subject = skip_adverbs(words, index - 1, -1)
        opens_phrase = word.text in ("a", "an", "the") or (word.text == "part" and at(words, index + 1).text == "of")
        if opens_phrase and (at(words, end_of_subject).is_nominal or at(words, end_of_subject).tag == "VBG"):
            return end_of_subject + 1
    return None
