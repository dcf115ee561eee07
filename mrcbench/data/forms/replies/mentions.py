"""Where a reply names an option, by letter or by text, or says yes or no."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import count as count_from
from itertools import islice, product
from typing import NamedTuple

from mrcbench.data.examples import Posed
from mrcbench.data.text import find_all, fold_case


class Mention(NamedTuple):
    start: int
    end: int
    answer: int | None
    """An option's index, or a bool. None for several named together, as in "A or B"."""
    is_letter: bool = False


# Scripts without spaces put a letter right beside their words, so \w would be too wide.
_WORD = r"[0-9A-Za-zÀ-ɏЀ-ӿ]"
_STARTS_WORD = re.compile(rf"(?<!{_WORD})(?<!{_WORD}['’.-])(?<!\d,)(?!(?<=-)\d)")
_ENDS_WORD = re.compile(rf"(?!{_WORD}|['’.-]{_WORD}|,\d)")
_LETTER = re.compile(
    rf"{_STARTS_WORD.pattern}[A-Z]{{1,2}}{_ENDS_WORD.pattern}"
    r"|(?:^|(?<=[(\[])|(?<=: )|(?<=\bis )|(?<=[Oo]ption ))[a-z](?=[)\]]|[.:](?!\w)|,|$| because)",
    re.M,
)
_AFTER_A_LETTER = (
    r"(?:is|was|isn|and|or|nor|because|since|as|but|seems|appears|would|fits|matches|says|does|doesn|best|ist|oder)\b"
)
_ARTICLE_OR_PRONOUN = re.compile(rf"[AI] (?!{_AFTER_A_LETTER})\w")
_WORD_BEFORE = re.compile(r"(?<!\w)(?!(?:is|was|be|option|choice|answer|and|or|not|so)\b)\w+ \Z", re.I)
_NAME_WITH_LETTER = re.compile(r"\b\w+ [A-Z]{1,2}\b")
_ARTICLE = re.compile(r"^(?:an?|the) ", re.I)
_STANDS_ALONE = re.compile(
    r"(?!-\w|\. ?\d)(?= ?(?:$|[^\w\s]|(?:it|he|she|they|i|we|you|the|there|this|that|because|since|as|based|according"
    r"|is|would|if|or|and|nor|but)\b))",
    re.I | re.M,
)
_YES, _NO = r"yes|yeah|yep|ja|oui|sí|да", r"no|nope|nein|non|нет"
_YES_OR_NO = re.compile(
    rf"(?<!{_WORD})(?:({_YES}|(?<![^\W是为])(?:是的?|对))|{_NO}|(?<![^\W是为])(?:不是的?|不对|否|不|没有))"
    rf"(?!{_WORD}){_STANDS_ALONE.pattern}",
    re.I | re.M,
)
_TRUE_OR_FALSE = re.compile(
    r"\b(?:(true|correct|affirmative|y)|not (?:true|correct)|false|incorrect|n)\b(?=[.,!;:\"')]| [-–—(]| because|$)",
    re.I | re.M,
)
_SHORT_ANSWER = re.compile(
    r"\A(?:(?:he|she|it|they|there) (?:(is|are|was|were|do|does|did|has|have|had|can|could|will|would)"
    r"|\w{2,5}(?: not|n['’]t))|(?:probably|certainly|definitely|apparently) not)(?=[.!,]|$)",
    re.I,
)
_APPOSITION = re.compile(r"[)\]]?[ ]?[.:,=–—-]?[ ]?[(\[\"“']?(?:(?:option|choice) )?(?:an? |the )?", re.I)
_CONJUNCTION = re.compile(
    r"[)\]\"”']?(?:,? \(?(or|oder|nor)(?: maybe| possibly| perhaps)? |,? (?:and|und|&) |, ?| ?([/或]) ?|[和、])"
    r"(?:option )?[(\[\"“']?",
    re.I,
)
_OWN_CLAUSE = re.compile(r"\)? (?:is|was|does|has)(?:n['’]t)?\b")


@cache
def option_letters(count: int) -> tuple[str, ...]:
    """A to Z, then AA, AB and so on."""
    letters = (product(string.ascii_uppercase, repeat=length) for length in count_from(1))
    return tuple(islice(("".join(letter) for of_length in letters for letter in of_length), count))


def verdict_mentions(text: str) -> list[Mention]:
    """Each yes and no (but not that of "no doubt"), or else each true and false, or else "She did" and its like."""
    wordings = (list(wording.finditer(text)) for wording in (_YES_OR_NO, _TRUE_OR_FALSE, _SHORT_ANSWER))
    found = next((matches for matches in wordings if matches), [])
    return _grouped([Mention(*match.span(), bool(match[1])) for match in found], text)


def option_mentions(text: str, item: Posed) -> list[Mention]:
    """Each option named. A letter and the text beside it are one mention, and the longer of two that overlap wins."""
    options = [_as_written(option) for option in item.options]
    found = [*_letters(text, item, options), *_option_texts(text, options)]
    mentions: list[Mention] = []
    for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
        last = mentions[-1] if mentions else None
        if last and mention.start < last.end:
            continue
        if last and _APPOSITION.fullmatch(text, last.end, mention.start):
            if last.answer == mention.answer or _names_own_text(last, text[mention.start : mention.end], options):
                mentions[-1] = last._replace(end=mention.end)
                continue
            if last.is_letter and last.end - last.start <= 2 and not mention.is_letter and _ends_line(text, mention):
                mentions[-1] = Mention(last.start, mention.end, None)  # One option's letter with another's text.
                continue
        mentions.append(mention)
    return _grouped(mentions, text)


def _as_written(option: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", option).split()).rstrip(".!。 ")


def _names_own_text(letter: Mention, following: str, options: list[str]) -> bool:
    return letter.is_letter and letter.answer is not None and options[letter.answer] == following


def _ends_line(text: str, mention: Mention) -> bool:
    return not text[mention.end : mention.end + 3].split("\n")[0].strip('.)"” ')


def _letters(text: str, item: Posed, options: list[str]) -> Iterator[Mention]:
    indices = {letter: index for index, letter in enumerate(option_letters(len(options)))}
    whole_item = " ".join((item.context, item.question, *options))
    names = {name.lower() for name in _NAME_WITH_LETTER.findall(whole_item)}
    for match in _LETTER.finditer(text):
        start, end = match.span()
        if (index := indices.get(match[0].upper())) is None:
            continue
        word_before = _WORD_BEFORE.search(text, max(0, start - 20), start)
        if word_before and (word_before[0] + match[0]).lower() in names:
            continue  # The C of "vitamin C".
        may_be_word = match[0] == "I" or not text[max(0, start - 2) : start].strip()[:1].isalpha()
        if may_be_word and _ARTICLE_OR_PRONOUN.match(text, start) and not text.startswith(options[index], end + 1):
            continue
        yield Mention(start, end, index, is_letter=True)


def _option_texts(text: str, options: list[str]) -> Iterator[Mention]:
    folded = fold_case(text)
    spellings = [{option, _ARTICLE.sub("", option).rstrip("?")} for option in options]
    as_cased = Counter(spelling for some in spellings for spelling in some)
    as_folded = Counter(fold_case(spelling) for some in spellings for spelling in some)
    for index, some in enumerate(spellings):
        for spelling in some:
            if as_cased[spelling] > 1 and options.count(spelling) != (spelling == options[index]):
                continue
            keeps_case = as_folded[fold_case(spelling)] > as_cased[spelling] or len(spelling) == 1
            is_common_word = spelling.lower() in ("yes", "no", "maybe", "true", "false", "none", "both", "neither")
            for start in find_all(spelling, text) if keeps_case else find_all(fold_case(spelling), folded):
                end = start + len(spelling)
                is_whole = _STARTS_WORD.match(text, start) and _ENDS_WORD.match(text, end)
                if is_whole and (not is_common_word or _STANDS_ALONE.match(text, end)):
                    yield Mention(start, end, index)


def _grouped(mentions: list[Mention], text: str) -> list[Mention]:
    """With each list, such as "A, B or C", as one mention."""
    groups: list[Mention] = []
    for mention in mentions:
        joint = _CONJUNCTION.fullmatch(text, groups[-1].end, mention.start) if groups else None
        if joint and (joint[1] or joint[2] or "," not in joint[0] or not _OWN_CLAUSE.match(text, mention.end)):
            answer = mention.answer if mention.answer == groups[-1].answer else None
            groups[-1] = groups[-1]._replace(end=mention.end, answer=answer)
        else:
            groups.append(mention)
    return groups
