"""The word-deleting augmenter of Xu and Zhang 2022."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from mrcbench.attacks.attack import Validity
from mrcbench.attacks.edits import Edit
from mrcbench.attacks.word_noise import Share, Word, WordNoise, share_of


@dataclass(frozen=True)
class WordDelete(WordNoise):
    """Deletes content words of the passage, sparing the answer."""

    name = "word-delete"
    validity = Validity.UNCHECKED

    p_word: Share = 0.4

    def alter(self, words: list[Word], passage: str, random: Random) -> Iterator[Edit]:
        for start, end, _ in share_of(words, self.p_word, random):
            takes_space = passage[start - 1 : start] == " "
            yield Edit("context", start - takes_space, end, "")
