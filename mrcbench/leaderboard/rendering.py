"""Tables and notes as text or Markdown. Whatever came from a user stays text."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tabulate import tabulate

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_|<>&~$#]|\](?=[(\[:])|(?<=\w):(?=//)")


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """The first columns, which are aligned left. The others hold numbers."""


class Signature(NamedTuple):
    text: str


Block = Table | Signature | str


def plain(text: str) -> str:
    return _CONTROL.sub(" ", text)


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            title = f"{plain(block.title)}\n" if block.title else ""
            parts.append(f"{title}{_grid(block, 'simple', plain)}\n")
        else:
            parts.append(plain(block if isinstance(block, str) else block.text))
    return "\n".join(parts).rstrip()


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts += [f"**{_markdown(block.title)}**"] if block.title else []
            parts.append(_grid(block, "pipe", _markdown))
        elif isinstance(block, Signature):
            parts.append(f"    {plain(block.text)}")
        else:
            parts.append(_markdown(block))
    return "\n\n".join(parts)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda match: f"\\{match[0]}", plain(text))


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> str:
    aligned = ["left" if index < table.text_columns else "right" for index in range(len(table.headers))]
    return tabulate(
        [[escape(cell) for cell in row] for row in table.rows],
        [escape(header) for header in table.headers],
        tablefmt=style,
        disable_numparse=True,
        colalign=aligned if table.rows else None,
    )
