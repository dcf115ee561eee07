"""Likelihoods and text from a causal language model, with shared prefixes computed once."""

from collections.abc import Sequence
from functools import cached_property

from mrcbench.models.language.causal_generation import CausalGenerator
from mrcbench.models.language.causal_scoring import CausalScorer, Continuation
from mrcbench.models.language.sampling import Prompt
from mrcbench.models.language.tokenizing import PromptTokenizer
from mrcbench.models.reply import Reply
from mrcbench.models.runtime.network import Network
from mrcbench.models.runtime.prefix_tree import Tokens, common_length
from mrcbench.models.runtime.shortcuts import Shortcuts
from mrcbench.models.runtime.tree_attention import TreeAttention


class CausalModel:
    def __init__(self, network: Network, is_chat: bool, thinks_first: bool) -> None:
        self._network = network
        shortcuts = Shortcuts(network)
        attention = TreeAttention(network, shortcuts)
        self._scorer = CausalScorer(network, attention, shortcuts)
        self._generator = CausalGenerator(network, attention, shortcuts, is_chat, thinks_first)

    @cached_property
    def _tokenizer(self) -> PromptTokenizer:
        return PromptTokenizer(self._network.tokenizer)

    def continuations(
        self, prompts: Sequence[str], endings: Sequence[Sequence[str]], is_chat: bool
    ) -> list[list[Continuation]]:
        """Each prompt's endings, tokenized as they are in the full text, and all scored from the same token on."""
        spaced = [
            some if prompt[-1].isspace() or is_chat else [f" {ending}" for ending in some]
            for prompt, some in zip(prompts, endings, strict=True)
        ]
        found = []
        for alone, *whole in self._tokenizer.with_endings(prompts, spaced, not is_chat):
            first = max(1, min(min(common_length(alone, tokens), len(tokens) - 1) for tokens in whole))
            found.append([Continuation(tokens, first) for tokens in whole])
        return found

    def prompts(self, texts: Sequence[str], is_chat: bool) -> list[Tokens]:
        return self._tokenizer.tokenize(texts, not is_chat)

    @staticmethod
    def length(continuation: Continuation) -> int:
        return len(continuation.tokens)

    @property
    def takes_trees(self) -> bool:
        return self._scorer.takes_trees

    def likelihoods(self, continuations: Sequence[Continuation], low: bool) -> list[float]:
        """The log-probability of each continuation, in 16 bits if `low`."""
        return self._scorer.likelihoods(continuations, low)

    def generate(self, prompts: Sequence[Prompt]) -> list[list[Reply]]:
        """The distinct replies to each prompt."""
        return self._generator.generate(prompts, self.takes_trees)
