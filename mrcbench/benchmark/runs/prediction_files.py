"""Predictions files that were made elsewhere, matched to their questions, and those that `eval` saves."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from mrcbench.attacks.wrappers import without_victim
from mrcbench.base.errors import InputError
from mrcbench.base.hashing import digest
from mrcbench.benchmark.records import RunRecord
from mrcbench.data.examples import Answer, Example
from mrcbench.data.formats.predictions import read_predictions
from mrcbench.data.forms.form import form_of
from mrcbench.data.schema.answers import NO_ANSWER
from mrcbench.data.schema.labels import option_marked, option_with_text
from mrcbench.data.schema.records import is_absent, whole_number


class PredictionsFile:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._answers, self._is_table = read_predictions(path, encoding)
        self.fingerprint = digest(json.dumps(self._answers, sort_keys=True))
        self.unused_ids = set(self._answers)
        in_table = self._answers if self._is_table else ()
        self._numeric_ids = {str(number): key for key in in_table if (number := whole_number(key)) is not None}

    def _key(self, name: str) -> str:
        """In a table, the id 12 may have become 12.0."""
        return name if name in self._answers else self._numeric_ids.get(name, name)

    def read_option_texts(self, examples: Iterable[Example]) -> None:
        """Where every answer to these questions is an option's text, take it as that option."""
        given = [
            (one, answer)
            for one in examples
            if one.options and (answer := self._given(one, self._key(one.id))) is not None
        ]
        by_text = {
            one.id: option_with_text(answer.strip(), one.options) if isinstance(answer, str) else None
            for one, answer in given
        }
        if None in by_text.values():
            return
        by_mark = {one.id: option_marked(str(answer), one.options) for one, answer in given}
        if None not in by_mark.values() and by_mark != by_text:
            raise InputError(
                f"{self.path}: the answers could be the options' text, or their letters or indices. "
                "Give indices from 0, as numbers without quotes in a JSON file."
            )
        self._answers |= {self._key(name): index for name, index in by_text.items()}

    def answer_to(self, example: Example, upstream_id: str | None) -> Answer | None:
        key = self._key(upstream_id if upstream_id and example.id not in self._answers else example.id)
        self.unused_ids.discard(key)
        given = self._given(example, key)
        return None if given is None else form_of(example.form).checked_answer(f"{self.path}, id {key}", example, given)

    def _given(self, example: Example, key: str) -> object:
        given = self._answers.get(key)
        is_text = form_of(example.form).has_text_answers
        if is_text and given == NO_ANSWER and NO_ANSWER not in example.context:
            return ""
        is_blank_cell = self._is_table and given == "" and not is_text
        return None if is_absent(given) or is_blank_cell else given

    def answers_attack(self, name: str) -> bool:
        return any(f":{without_victim(name)}:" in key for key in self._answers)


def encode_predictions(run: RunRecord) -> bytes:
    rows = [row for task in run.tasks for row in task.clean]
    rows += [row for task in run.tasks for cell in task.cells for row in cell.originals + cell.rows]
    answers: dict[str, Answer | None] = {}
    for row in rows:  # An original that was asked again with abstention allowed keeps its first answer.
        answers.setdefault(row.id, row.answer)
    return json.dumps(answers, ensure_ascii=False, indent=0).encode() + b"\n"


def check_distinct_ids(examples: list[Example]) -> None:
    if repeated := [key for key, count in Counter(example.id for example in examples).items() if count > 1]:
        raise InputError(
            f"The selected tasks share ids (such as {repeated[0]}), so one predictions file cannot hold them. "
            "Take one task at a time."
        )
