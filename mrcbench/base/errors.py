"""Errors that reach the user as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The message says where the fault is and how to fix it."""


class MissingResourceError(InputError):
    """A model or data that could not be had. The message says how to get it."""


class IncompleteError(RuntimeError):
    """Work that could not be finished. What was done is cached, so the same command resumes it."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    close = difflib.get_close_matches(name, names, n=3)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"Choose from: {', '.join(names) or 'none'}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def first_line(error: BaseException | str) -> str:
    """The gist of a library's error, whose full text can run to pages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
