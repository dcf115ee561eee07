"""Synonyms from WordNet, which NLTK fetches on first use."""

import re
import warnings
from functools import cache, lru_cache
from typing import Any

from mrcbench.base.errors import MissingResourceError

_FEWEST_USES = 4
"""Rarer words make odd substitutes."""


@cache
def _wordnet() -> Any:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "") -> None:
            """Only other languages need this mapping, which takes seconds and more data."""

    def find() -> Any:
        for path in ("corpora/wordnet.zip/wordnet/", "corpora/wordnet"):
            try:
                return nltk.data.find(path)
            except LookupError:
                continue
        return None

    root = find() or (nltk.download("wordnet", quiet=True) and find())
    if not root:
        raise MissingResourceError(
            "WordNet is missing and did not download. Run `python -m nltk.downloader wordnet`, "
            "or set NLTK_DATA to a folder that has it."
        )
    with warnings.catch_warnings(action="ignore"):  # That it has no other languages.
        return EnglishWordNet(root, None)


@lru_cache(maxsize=1 << 16)
def synonyms(word: str) -> tuple[str, ...]:
    """Single words whose usual sense is this word's usual sense.

    None for an inflected word, which a synonym's base form would not fit.
    """
    sense = _usual_sense(word)
    if sense is None:
        return ()
    names = (name for name in sense.lemma_names() if name != word and re.fullmatch("[a-z]{3,}", name))
    return tuple(name for name in names if (usual := _usual_sense(name)) and usual == sense)


@lru_cache(maxsize=1 << 16)
def _usual_sense(word: str) -> Any:
    """The sense of most of the word's tagged uses in WordNet, if one has that many and the word is its base form."""
    wordnet = _wordnet()
    uses = [
        (lemma.count(), lemma.name() == word, lemma.synset())
        for part in "nvar"
        for base in dict.fromkeys([word, wordnet.morphy(word, part) or word])
        for lemma in wordnet.lemmas(base, part)
    ]
    count, is_base_form, sense = max(uses, key=lambda use: use[:2], default=(0, False, None))
    return sense if is_base_form and count >= _FEWEST_USES and 2 * count > sum(use[0] for use in uses) else None
