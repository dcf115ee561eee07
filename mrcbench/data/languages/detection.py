"""Whether text is plainly not English. Doubtful text counts as English."""

import re
import string
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from mrcbench.data.examples import Example

_SAMPLED_QUESTIONS = 40
_SAMPLED_CHARACTERS = 400
_ENGLISH_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the of and what which who whom whose how when where why with that this from does did were have has been "
        "it its not you your they their she his can would should there than many much about after",
    )
)
"""Common in English and rare elsewhere, unlike "in", "is", "was" and "to"."""
_ENGLISH_SHARE = 0.1
_FEWEST_WORDS = 4
_FEWEST_CASELESS_LETTERS = 5
_FEWEST_BYTES = 10
_LEAST_ODDS_AGAINST_ENGLISH = 200
_GLOSS = re.compile(r"\([^()\n]*\)?")
_CLAUSE = re.compile(r"[^,;:|()\t\n]+")
_CASED_WORD = re.compile(r"[\d_A-Za-zÀ-ɏḀ-ỿ\u0370-\u058f]+")
_LOOK_ALIKES = re.compile(r"[a-z][\u0370-\u058f]|[\u0370-\u058f][a-z]")
_WITHOUT_PUNCTUATION = str.maketrans(string.punctuation, " " * len(string.punctuation))
_NO_EVIDENCE = {"en", "la", "pcm", "zxx"}
"""Latin stands in technical English, Nigerian Pidgin is close to English, and zxx is no language."""
_TAKEN_AS = {"wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "an": "es", "ext": "es", "tl": "fil"}
"""Short texts in a widespread language are often put down to one of its neighbours."""


def foreign_language(examples: Sequence[Example]) -> str | None:
    """The language of most of the questions and their passages, if it is plainly not English."""
    count = min(len(examples), _SAMPLED_QUESTIONS)
    sample = (examples[index * len(examples) // count] for index in range(count))
    texts = [f"{_beginning(one.context)}\n{_beginning(one.question)}" for one in sample]
    doubtful = [text for text in texts if not _has_english_words(text)]
    return _identify("\n".join(doubtful)) if 2 * len(doubtful) > len(texts) else None


@lru_cache(maxsize=1 << 16)
def is_foreign(text: str) -> bool:
    """Whether one passage or question is plainly not English."""
    text = _beginning(text)
    return not _has_english_words(text) and _identify(text) is not None


def _beginning(text: str) -> str:
    """Without what stands in brackets, where English gives a name in its own language."""
    text = _GLOSS.sub(" ", unicodedata.normalize("NFKC", text[:_SAMPLED_CHARACTERS]))
    return text.lower() if text.isupper() else text


def _common_words(text: str) -> list[str]:
    """The words, less names, codes and words with look-alike letters, which say nothing of the language."""
    return list(chain.from_iterable(map(_common_words_in, text.split())))


@lru_cache(maxsize=1 << 16)
def _common_words_in(between_spaces: str) -> list[str]:
    def kept(match: re.Match[str]) -> str:
        word = match[0].lower()
        is_common = match[0].islower() and word.isalpha() and not _LOOK_ALIKES.search(word)
        return word if is_common or word in _ENGLISH_WORDS else " "

    return _CASED_WORD.sub(kept, between_spaces).translate(_WITHOUT_PUNCTUATION).split()


def _has_english_words(text: str) -> bool:
    words = _common_words(text)
    return sum(map(_ENGLISH_WORDS.__contains__, words)) >= _ENGLISH_SHARE * len(words)


def _is_running_text(clause: str) -> bool:
    """As opposed to an item of a list or a cell of a table, which is often foreign in an English text."""
    words = sum(any(map(str.isalpha, word)) for word in clause.split()) + clause.endswith("?")
    caseless_letters = sum(unicodedata.category(character) == "Lo" for character in clause)
    return words >= _FEWEST_WORDS or caseless_letters >= _FEWEST_CASELESS_LETTERS


def _identify(text: str) -> str | None:
    prose = " ".join(filter(_is_running_text, _CLAUSE.findall(text)))
    # Each word counts once, so that repeated units and headings do not add up to evidence.
    evidence = " ".join(dict.fromkeys(_common_words(prose)))
    is_mostly_prose = 2 * sum(map(str.isalpha, prose)) > sum(map(str.isalpha, text))
    if not is_mostly_prose or len(evidence.encode(errors="replace")) < _FEWEST_BYTES:
        return None
    probabilities: dict[str, float] = dict(_identifier().rank(evidence))
    if max(probabilities.values()) < _LEAST_ODDS_AGAINST_ENGLISH * probabilities["en"]:
        return None
    # Capitalised words cannot show that a text is foreign, but they help to tell which language it is in.
    language: str = _identifier().classify(prose)[0]
    return None if language in _NO_EVIDENCE else _TAKEN_AS.get(language, language)


@cache
def identifier_version() -> str | None:
    """None if it is not installed, which English prose can do without."""
    from importlib.metadata import distributions

    return next((found.version for found in distributions(name="py3langid")), None)


@cache
def _identifier() -> Any:
    """It takes half a second to load, which English prose never pays."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
