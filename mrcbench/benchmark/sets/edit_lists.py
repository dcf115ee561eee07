"""Sets in a form that can be published: whatever their edits take from the dataset is given by offset."""

import gzip
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from mrcbench.attacks.attack import Outcome
from mrcbench.attacks.english.words import WORD, sentence_starts
from mrcbench.attacks.split_pools import for_latest_task
from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, decode_document
from mrcbench.base.hashing import text_hash
from mrcbench.benchmark.sets.files import Manifest, encode_outcomes, set_label
from mrcbench.data.catalog import TASKS
from mrcbench.data.examples import Example
from mrcbench.data.formats.archives import read_unpacked
from mrcbench.data.schema.limits import check_size
from mrcbench.data.tasks import Task, without_split
from mrcbench.data.text import fold_case, folded_passage
from mrcbench.models.settings import Count

if TYPE_CHECKING:
    from mrcbench.benchmark.sets.store import AdversarialSet

SUFFIX = ".edits.jsonl.gz"
_SHORTEST_POINTER = 3
_CASES: dict[str, Callable[[str], str]] = {"": str, "lower": str.lower, "upper": str.upper, "title": str.title}


class Pointer(NamedTuple):
    source: int | str
    """An index into the question's own texts, or the hash of another passage or question."""
    start: Count
    end: Count
    case: str = ""


Pieces = list[str | Pointer]


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal["mrcbench-edits"]
    version: Literal[1]
    terms: str
    """Those of the dataset, which hold for this list too."""
    citation: str
    manifest: Manifest


class EditList(NamedTuple):
    path: Path
    header: Header
    body: bytes

    def holds(self, examples: Sequence[Example]) -> bool:
        listed = decode_document(self.path, self.body, dict[str, msgspec.Raw], "an edit list")
        return all(example.key in listed for example in examples)

    def applied_to(self, task: Task, examples: Mapping[str, Example]) -> dict[str, Outcome]:
        packed = decode_document(self.path, self.body, dict[str, Any], "an edit list")
        if lacking := len(packed.keys() - examples):
            raise InputError(f"{self.path} is for {lacking:,} questions that {task.name} lacks here. Use its own data.")
        size = 0

        def measured(given: Any) -> Pieces:
            nonlocal size
            pieces: Pieces = msgspec.convert(given, Pieces)
            size += sum(max(0, piece.end - piece.start) for piece in pieces if isinstance(piece, Pointer))
            return pieces

        try:
            packed = {key: _with_texts(one, measured) for key, one in packed.items()}
            check_size(str(self.path), size)
            unpacked = {key: _with_texts(one, _Texts(examples[key], task).joined) for key, one in packed.items()}
            outcomes = msgspec.convert(unpacked, dict[str, Outcome])
        except InputError:
            raise
        except (msgspec.ValidationError, LookupError, TypeError, ValueError):
            outcomes = {}
        if encode_outcomes(outcomes)[1] != self.header.manifest.checksum:
            raise InputError(f"{self.path} does not give the set that its checksum names. Fetch it again.")
        return outcomes


def read_edit_lists(given: PathLike) -> list[EditList]:
    """One file, or all that are in a folder."""
    root = Path(given).expanduser()
    lists = []
    if not root.exists():
        raise InputError(f"{root} does not exist. The edit lists of `lite` and `hard` come with the package.")
    for path in sorted(root.rglob(f"*{SUFFIX}")) if root.is_dir() else [root]:
        head, _, body = read_unpacked(path).partition(b"\n")
        lists.append(EditList(path, decode_document(path, head, Header, "an edit list of this version"), body))
    if not lists:
        raise InputError(f"{root} holds no edit lists (*{SUFFIX}). `generate-attacks --pack` writes them.")
    return lists


def packed(made: "AdversarialSet", task: Task) -> tuple[str, bytes]:
    """A set's file name and content."""
    info = TASKS[name] if (name := without_split(task.name)) in TASKS else None
    header = Header(
        format="mrcbench-edits",
        version=1,
        terms=info.licence if info else "those of the data that it was made from",
        citation=info.citation if info else "",
        manifest=made.manifest,
    )
    outcomes = msgspec.json.decode(msgspec.json.encode(made.outcomes))
    body = {one.key: _with_texts(outcomes[one.key], _Texts(one, task).pieces) for one in made.sources}
    content = b"%b\n%b\n" % (msgspec.json.encode(header), msgspec.json.encode(body, order="deterministic"))
    return set_label(task.name, made.manifest.attack.name) + SUFFIX, gzip.compress(content, mtime=0)


def _with_texts(outcome: Any, convert: Callable[[Any], Any]) -> Any:
    """An outcome as plain JSON, with each text of its changes converted."""
    if isinstance(outcome, dict):
        return outcome
    changes = [dict(change) for change in outcome]
    for change in changes:
        change["edits"] = [[*place, convert(text)] for *place, text in change.get("edits", ())]
        change |= {name: list(map(convert, change[name])) for name in ("options", "gold") if name in change}
        if "documents" in change:
            change["documents"] = [one if isinstance(one, int) else convert(one) for one in change["documents"]]
        change |= {"lure": convert(change["lure"])} if isinstance(change.get("lure"), str | list) else {}
    return changes


@for_latest_task
def _by_hash(task: Task) -> dict[str, str]:
    return {text_hash(text): text for example in task.examples for text in (*example.documents, example.question)}


@for_latest_task
def _borrowable(task: Task) -> dict[str, Pointer]:
    """What attacks take from the rest of a split: whole passages, sentences, questions and answers."""
    hashes = {text: name for name, text in _by_hash(task).items()}
    parts = {(text, 0, len(text)) for text in hashes}
    for passage in {text for example in task.examples for text in example.documents}:
        parts.update((passage, *bounds) for bounds in pairwise([0, *sentence_starts(passage), len(passage)]))
    parts.update((one.context, span.start, span.end) for one in task.examples for span in getattr(one, "answers", ()))
    pointers = {}
    for source, start, end in sorted((hashes[text], start, end) for text, start, end in parts):
        part = _by_hash(task)[source][start:end]
        start += len(part) - len(part.lstrip())
        pointers[part.strip()] = Pointer(source, start, start + len(part.strip()))
    return pointers


class _Texts:
    def __init__(self, example: Example, task: Task) -> None:
        self._task = task
        answers = sorted(gold for gold in example.gold if isinstance(gold, str))
        self._own = [example.question, *example.options, *answers, example.context]

    def joined(self, pieces: Pieces) -> str:
        return "".join(map(self._text, pieces))

    def _text(self, piece: str | Pointer) -> str:
        if isinstance(piece, str):
            return piece
        source = self._own[piece.source] if isinstance(piece.source, int) else _by_hash(self._task)[piece.source]
        return _CASES[piece.case](source[piece.start : piece.end])

    def pieces(self, text: str) -> Pieces:
        if text and text in self._own:
            return [Pointer(self._own.index(text), 0, len(text))]
        pieces: Pieces = []
        done = 0
        for start, end, pointer in self._borrowed(text) or self._runs(text):
            pieces += [text[done:start], pointer]
            done = end
        return [piece for piece in [*pieces, text[done:]] if piece != ""]

    def _borrowed(self, text: str) -> Sequence[tuple[int, int, Pointer]]:
        """The whole text, but for what joins it to the passage, if it comes from elsewhere in the split."""
        for core in (text.strip(), text.removeprefix(".").strip()):
            if " " in core and (pointer := _borrowable(self._task).get(core)):
                return [(text.index(core), text.index(core) + len(core), pointer)]
        return []

    def _runs(self, text: str) -> Iterator[tuple[int, int, Pointer]]:
        """From the left, each longest run of words that the question's own texts have."""
        words = [word.span() for word in WORD.finditer(text)]
        first = 0
        while first < len(words):
            start, last, pointer = words[first][0], first, None
            while last < len(words) and (longer := self._pointer(text[start : words[last][1]])):
                last, pointer = last + 1, longer
            if pointer and pointer.end - pointer.start >= _SHORTEST_POINTER:
                yield start, words[last - 1][1], pointer
            first = max(last, first + 1)

    def _pointer(self, text: str) -> Pointer | None:
        for index, own in enumerate(self._own):
            if (at := own.find(text)) >= 0:
                return Pointer(index, at, at + len(text))
        for index, own in enumerate(self._own):
            at = folded_passage(own).find(fold_case(text))
            for case in _CASES if at >= 0 else ():
                if self._text(pointer := Pointer(index, at, at + len(text), case)) == text:
                    return pointer
        return None
