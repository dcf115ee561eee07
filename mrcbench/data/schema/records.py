"""One question as a file gives it, under the usual names for its fields."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mrcbench.base.errors import InputError
from mrcbench.data.schema.columns import PUBLIC_NAMES, SYNONYMS, ChosenColumns, Layout, column_name, layout_of

USUAL_COLUMNS = ChosenColumns()
_WHOLE_NUMBER = re.compile(r"(0|[1-9]\d{0,8}(?:,\d{3}){0,2})(?:\.0+)?")
_LITERAL = re.compile(r"""[\[{]\s*(?:(?:\[\s*|array\(\[)?["'{].*)?[\]}]""", re.DOTALL)
_NUMPY_PRINTING = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\})(\s+(?=['"{]))?|array\(|,\s*dtype=\w+\)|(?<=\])\)"""
)
"""A string or the end of an object, perhaps with no comma before the next, or the call around a list."""
_TRUTH = {"yes": True, "true": True, "y": True, "t": True, "1": True}
_TRUTH |= {"no": False, "false": False, "n": False, "f": False, "0": False}


class Rewritten(str):
    """A cell whose value is not what was typed or shown, such as the date that a spreadsheet made of "1/2"."""


class NotExtractiveError(InputError):
    """A row that is faulty as a span question, and may be sound as an open one."""


class Record(NamedTuple):
    where: str
    fields: dict[str, Any]
    layout: Layout | None = None
    fault: str | None = None
    """Why the row could not be split into fields, and where."""
    is_official: bool = False
    """It is laid out as SQuAD's or MRQA's scripts read it."""

    def error(self, problem: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.where}: {problem}")

    def text(self, field: str) -> str:
        """A field that must hold some text."""
        value = self.fields.get(field)
        if value is None or not (text := self.as_text(value, field)).strip():
            name, names = PUBLIC_NAMES.get(field, field), ", ".join(SYNONYMS[field][:4])
            raise self.error(
                f"the {name} is missing or empty. Give it in every row, with no merged cells, "
                f"in a column named one of: {names}; or name its column with --column {name}=NAME."
            )
        return text

    def as_text(self, value: object, field: str) -> str:
        if type(value) is str and value.isascii():
            return value
        if isinstance(value, Rewritten):
            raise self.error(
                f"the spreadsheet holds the {field} as a date or number ({value}), and not as it is shown. "
                "Format the column as Text and type it again, or save the sheet as CSV."
            )
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if not isinstance(value, str | int | float) or is_absent(value):
            raise self.error(f"the {field} must be text, not {value!r:.60}.")
        text = str(value)
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                raise self.error(f"the {field} holds half of a surrogate pair. Remove it.") from None
        return text


def truth(value: object) -> bool | None:
    """Yes or no, in any of the usual spellings; None for anything else."""
    text = str(value).strip().lower().rstrip(".")
    return _TRUTH.get(text if text in _TRUTH else str(whole_number(text)))


def whole_number(value: object) -> int | None:
    """As pandas or a spreadsheet may write it: 1515, 1515.0 or 1,515.00."""
    if type(value) is int and 0 <= value < 10**9:
        return value
    match = _WHOLE_NUMBER.fullmatch(str(value))
    return int(match[1].replace(",", "")) if match else None


def is_absent(value: object) -> bool:
    """pandas writes a gap as NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def faulty_record(message: str) -> Record:
    return Record("", {}, fault=message)


def make_record(
    where: str, row: Mapping[str, Any], chosen: ChosenColumns = USUAL_COLUMNS, is_official: bool = False
) -> Record:
    row = chosen.renamed(row)
    columns = layout_of(tuple(row))
    if columns.problem:
        raise InputError(f"{where}: {columns.problem}")
    if chosen.names_references:
        columns = columns._replace(has_references=True)
    fields = {field: row[header] for field, header in columns.fields.items() if not is_absent(row[header])}
    if columns.further_answers and not isinstance(fields.get("answers"), list | dict):
        given = [fields.get("answers"), *(row[header] for header in columns.further_answers)]
        fields["answers"] = [answer for answer in given if not is_absent(answer) and answer != ""] or ""
    if "options" not in fields and columns.options:
        options = [row[header] for header in columns.options]
        while options and (is_absent(options[-1]) or options[-1] == ""):
            options.pop()
        fields["options"] = options
    if "options" not in fields and "label" in fields and isinstance(fields.get("answers"), list):
        fields["options"] = fields.pop("answers")  # ReClor's layout.
    if "label" in fields:
        fields["label_is_index"] = column_name(columns.fields["label"]) == "labelindex"
        # Typed data follows the documented layout, in which an integer label is an index.
        fields["label_is_typed"] = type(fields["label"]) is int and not columns.options
    if columns.system_answer:
        fields["system_answer"] = row[columns.system_answer]
    return Record(where, fields, columns, is_official=is_official)


def records_with_classes(
    source: str, rows: list[dict[str, Any]], class_names: Mapping[str, Sequence[str]], chosen: ChosenColumns
) -> Iterator[Record]:
    """From a dataset's rows and its columns' classes. A class's number means nothing by itself: "yes" can be 0."""
    for number, row in enumerate(rows, 1):
        record = make_record(f"{source}, row {number}", row, chosen)
        field = "label" if "label" in record.fields else "answers"
        if record.layout and "options" not in record.fields and isinstance(record.fields.get(field), int):
            names = class_names.get(chosen.header_of(record.layout.fields[field], row), ())
            if len(names) == 2:
                if set(map(truth, names)) != {True, False}:
                    raise record.error(f"its classes, {' and '.join(names)}, do not say which is yes. Rename them.")
                record.fields[field] = dict(enumerate(names)).get(record.fields[field])
        yield record


def listed(value: Any) -> Any:
    """A cell that spells out a list or an object, as JSON, Python or NumPy prints them, parsed."""
    if isinstance(value, str) and _LITERAL.fullmatch(value.strip()):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(_NUMPY_PRINTING.sub(_as_python, value.strip()))
    return value


def _as_python(printed: re.Match[str]) -> str:
    """Someone who edits a cell may break a line inside a string."""
    return (printed[1] or "").replace("\n", "\\n") + "," * bool(printed[2])
