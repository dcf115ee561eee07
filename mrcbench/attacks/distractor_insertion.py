"""AdvRACE's AddSent for multiple choice (Si et al. 2021)."""

import re
from dataclasses import dataclass
from random import Random

from mrcbench.attacks.attack import Attack, Declined, Job, Outcome, Validity
from mrcbench.attacks.edits import Change
from mrcbench.attacks.english.option_decoys import option_decoy, unused_titles
from mrcbench.attacks.english.placement import boundaries, insertion
from mrcbench.data.examples import ChoiceExample, Example, Form

_SENTENCES = 2
_POINTS_AT_OPTIONS = re.compile(
    r"\b(?:all|none|both|neither) of (?:the above|above|them)\b|^none\b|\b[A-D],? (?:and|or|nor) [A-D]\b", re.IGNORECASE
)
# Any added sentence could change what the passage mentions, or which of its sentences comes last.
_ABOUT_THE_WORDING = re.compile(
    r"\bmentioned\b|\b(?:first|second|third|last|final|next) sentence|how many (?:paragraphs|sentences|texts|titles)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DistractorInsertion(Attack):
    """Inserts two sentences that give wrong options as answers about another person or text."""

    name = "distractor-insertion"
    validity = Validity.FILTERED
    forms = frozenset({Form.CHOICE})

    def perturb(self, example: Example, random: Random, job: Job) -> Outcome:
        assert isinstance(example, ChoiceExample)
        if _ABOUT_THE_WORDING.search(example.question):
            return Declined("question is about what is mentioned")
        right = example.options[example.label]
        wrong = [
            option
            for option in dict.fromkeys(example.options)
            if option != right and re.search(r"\w", option) and not _POINTS_AT_OPTIONS.search(option)
        ]
        random.shuffle(wrong)
        pairs = zip(wrong[:_SENTENCES], unused_titles(example.context, random), strict=False)
        sentences = [option_decoy(example, option, title, random) for option, title in pairs]
        if not sentences:
            return Declined("no usable wrong option")
        # There are always two boundaries: the passage's ends.
        offsets = random.sample(boundaries(example), len(sentences))
        return [Change(tuple(insertion(example.context, *pair) for pair in zip(offsets, sentences, strict=True)))]
