"""Packages that only some features need. A GPU image that lacks them still runs a local model."""

from collections.abc import Iterator
from contextlib import contextmanager

from mrcbench.base.errors import MissingResourceError

FEATURES = {
    "accelerate": "Training or running on several devices",
    "bm25s": "Finding related documents",
    "datasets": "Loading a dataset from the hub",
    "langcodes": "Stating a task's language",
    "lemminflect": "Inflecting words for an attack",
    "matplotlib": "Drawing a plot",
    "nlpaug": "An attack with nlpaug's augmenters",
    "nltk": "Matching words for an attack or for the default grader",
    "openai": "Asking an endpoint",
    "openpyxl": "Reading a workbook",
    "pandas": "Making this table",
    "peft": "Loading an adapter",
    "py3langid": "Telling the language of text that may not be English",
    "pyarrow": "Reading or writing Parquet",
    "textblob": "Tagging words for an attack or for the default grader",
}
"""What each package is needed for."""


@contextmanager
def explaining_missing_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in FEATURES:
            raise
        raise MissingResourceError(
            f"{FEATURES[error.name]} needs the package {error.name}. Run `pip install {error.name}`."
        ) from None
