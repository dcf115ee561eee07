"""Synonyms from WordNet, which NLTK fetches on first use."""

from functools import cache, lru_cache
from typing import Any

from mrcbench.base.errors import MissingResourceError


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
    return EnglishWordNet(root, None)


@lru_cache(maxsize=1 << 16)
def synonyms(word: str) -> tuple[str, ...]:
    """Single words that share the word's usual sense, and have it as their own usual sense.

    None for an inflected word, which a synonym's base form would not fit.
    """
    sense = _usual_sense(word)
    if sense is None:
        return ()
    names = (name for name in sense.lemma_names() if name != word and name.isalpha() and name.islower())
    return tuple(name for name in names if _usual_sense(name) == sense)


@lru_cache(maxsize=1 << 16)
def _usual_sense(word: str) -> Any:
    """The sense, in any part of speech, in which the word or its base form was most often tagged."""
    wordnet = _wordnet()
    uses = [
        (lemma.count(), lemma.name() == word, sense)
        for part in "nvar"
        for sense in wordnet.synsets(word, part)[:1]
        for lemma in sense.lemmas()
        if lemma.name() == wordnet.morphy(word, part)
    ]
    _, is_base_form, sense = max(uses, key=lambda use: use[:2], default=(0, False, None))
    return sense if is_base_form else None
