"""What a model said, kept in the local cache and out of the run, since it may quote the dataset."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from mrcbench.base.cache import CacheTable
from mrcbench.base.errors import InputError
from mrcbench.base.hashing import digest
from mrcbench.benchmark.records import Row, RunRecord
from mrcbench.benchmark.runs.layout import Asked
from mrcbench.data.forms.form import form_of

_TEXTS = CacheTable("replies", str)
"""Whole replies and withheld answers, by their hashes."""
LONGEST_ANSWER = 200
_LONGEST_FREE_REPLY = 40
"""A longer one may be a document of another question, or of the assistant's own."""
_QUOTED_SHARE = 0.7
_GRAM = 4
_NOT_LETTERS = re.compile(r"[\W_]+")
_SHORTEST_BORROWED = 16
"""A shorter insertion is a few letters or words, which an ordinary answer may well hold."""


def text_key(text: str) -> str:
    return digest(text)[:16]


def keep_texts(texts: Iterable[str]) -> None:
    if by_key := {text_key(text): text for text in set(texts)}:
        _TEXTS.remember(by_key)


def may_publish(answer: str, asked: Asked) -> bool:
    """Whether it is short, and amounts to no passage or question: as shown, before the attack, or borrowed by it."""
    source, shown = asked.source, asked.example
    if len(answer) > (_LONGEST_FREE_REPLY if form_of(shown.form).is_judged else LONGEST_ANSWER):
        return False
    texts = [*shown.documents, shown.question]
    if source is not shown:
        texts += [*source.documents, source.question]
    for edit in asked.change.edits:
        if edit.start == edit.end and len(edit.text) >= _SHORTEST_BORROWED:
            texts.append(edit.text)
    longest_quotable = 2 * len(answer)
    if min(map(len, texts)) > longest_quotable:
        return True
    return not any(_quotes(answer, text) for text in set(texts) if len(text) <= longest_quotable)


def _quotes(answer: str, text: str) -> bool:
    """By runs of letters, so that case, spacing, a few changed words and the script make no difference."""
    answer, text = _NOT_LETTERS.sub("", answer.casefold()), _NOT_LETTERS.sub("", text.casefold())
    runs = may_match = max(1, len(text) - _GRAM + 1)
    needed = _QUOTED_SHARE * runs
    for at in range(runs):
        may_match -= text[at : at + _GRAM] not in answer
        if may_match < needed:
            return False
    return bool(text)


def placeholder(answer: str) -> str:
    return f"[withheld {text_key(answer)}]"


def withheld(row: Row) -> Row:
    """The row with a placeholder for its answer."""
    row = replace(row, answer=placeholder(str(row.answer)))
    return replace(row, withheld=seal(row))


def seal(row: Row) -> str:
    """A withheld answer cannot be scored again, so a change to its score has to show in another way."""
    judged = [row.abstained, row.noticed] if row.abstained or row.noticed else []
    return digest(row.answer, row.input, row.score, row.exact, row.lured, *judged)[:8]


def whole_texts(rows: Iterable[Row]) -> dict[str, str]:
    """What this machine still has of the rows' replies, by `Row.reply`, and of their answers, by placeholder."""
    rows = list(rows)
    names = {row.reply: row.reply for row in rows if row.reply}
    names |= {str(row.answer): str(row.answer).removeprefix("[withheld ")[:-1] for row in rows if row.withheld}
    found = _TEXTS.get(set(names.values())) if names else {}
    return {name: found[key] for name, key in names.items() if key in found}


def has_whole_texts(rows: Iterable[Row]) -> bool:
    """Whether this machine still has all that the rows hold only hashes of."""
    hashed = [row for row in rows if row.reply or row.withheld]
    texts = whole_texts(hashed)
    return all((not row.reply or row.reply in texts) and (not row.withheld or row.answer in texts) for row in hashed)


def restored(row: Row, texts: dict[str, str]) -> Row:
    """The row with its whole reply and answer, as far as `whole_texts` found them."""
    if not (row.reply or row.withheld):
        return row
    answer = texts.get(str(row.answer), row.answer) if row.withheld else row.answer
    return replace(row, answer=answer, reply=texts.get(row.reply or ""))


def with_whole_answers(run: RunRecord) -> RunRecord:
    """For a predictions file, which has to score as the run does."""
    hidden = [row for task in run.tasks for row in task.rows if row.withheld]
    if not hidden:
        return run
    texts = whole_texts(hidden)
    if any(row.answer not in texts for row in hidden):
        raise InputError("Some long answers could not be kept. Set MRCBENCH_HOME to a writable folder with free space.")

    def whole(rows: list[Row]) -> list[Row]:
        return [restored(row, texts) if row.withheld else row for row in rows]

    tasks = [
        replace(
            task,
            clean=whole(task.clean),
            cells=[replace(cell, rows=whole(cell.rows), originals=whole(cell.originals)) for cell in task.cells],
        )
        for task in run.tasks
    ]
    return replace(run, tasks=tasks)
