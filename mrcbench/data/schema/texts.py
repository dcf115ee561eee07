"""What the rows of every form have: an id, a passage and a question."""

import re
from collections.abc import Sequence
from typing import TypedDict

from mrcbench.data.schema.answers import NO_ANSWER
from mrcbench.data.schema.faults import Faults
from mrcbench.data.schema.limits import MAX_PASSAGE_CHARACTERS, MAX_QUESTION_CHARACTERS
from mrcbench.data.schema.records import NotExtractiveError, Record, listed, truth

_HASH = re.compile(r"[0-9a-f]{12}")
"""A spreadsheet may have made a number of one."""


class CommonFields(TypedDict):
    id: str
    context: str
    question: str
    title: str
    source_passage_hash: str


def _passage(record: Record) -> str:
    given = listed(record.fields.get("context"))
    is_columns = isinstance(given, dict) and given and all(isinstance(column, list) for column in given.values())
    if isinstance(given, list) or is_columns or (not given and record.fields.get("documents")):
        problem = "the passage is a list, which only an open question takes. Join the texts into one."
        raise record.error(problem, NotExtractiveError)
    return record.text("context").removesuffix(f" {NO_ANSWER}")


def texts_of(record: Record) -> CommonFields:
    return texts_beside(record, _passage(record))


def texts_beside(record: Record, context: str) -> CommonFields:
    question = record.text("question").strip()
    if len(context) > MAX_PASSAGE_CHARACTERS:
        raise record.error(f"the passage is over {MAX_PASSAGE_CHARACTERS:,} characters, the limit. Split it.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise record.error(f"the question is over {MAX_QUESTION_CHARACTERS:,} characters, the limit.")
    stated_hash = str(record.fields.get("source_passage_hash", ""))
    return {
        "id": record.as_text(record.fields.get("id", ""), "id").strip(),
        "context": context,
        "question": question,
        "title": record.as_text(record.fields.get("title", ""), "title"),
        "source_passage_hash": stated_hash if stated_hash and _HASH.fullmatch(stated_hash) else "",
    }


def check_one_gold(record: Record) -> None:
    answer, label = record.fields.get("answers"), record.fields.get("label")
    if None not in (answer, label) and answer != label and truth(answer) not in {truth(label)} - {None}:
        raise record.error(
            f"its answer ({answer!r:.40}) and its label ({label!r:.40}) differ. "
            "Name the right column with --column answer=NAME."
        )


def refuse_options(records: Sequence[Record], faults: Faults) -> None:
    for row, record in enumerate(records):
        if record.fields.get("options"):
            faults.add(row, "has options, and most rows have none. Keep each form of question in a file of its own.")
