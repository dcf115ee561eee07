"""A leaderboard's page and charts, from its stored runs alone."""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from mrcbench.analysis.comparison import ComparisonOptions, compare_systems
from mrcbench.analysis.figure import Figure
from mrcbench.analysis.results import Comparison, Standing
from mrcbench.analysis.standings import CONTROL, findings, ranking_notes
from mrcbench.analysis.systems import Systems
from mrcbench.attacks.registry import CLEAN, split_version
from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, read_bytes, write_atomically
from mrcbench.benchmark.runs.run import Run
from mrcbench.benchmark.scores.signature import signature
from mrcbench.benchmark.scores.summary import notes_on, summarize
from mrcbench.benchmark.scores.worst_case import AVERAGE, ROBUST, note_on_classes
from mrcbench.data.catalog import TASKS
from mrcbench.data.formats.reading import decode_text
from mrcbench.data.forms.form import form_of
from mrcbench.leaderboard.board import DEFAULT_FOLDER, Board, Entry
from mrcbench.reporting.comparison_tables import UNRANKED, UNRANKED_LEGEND, drop_table, rank_label
from mrcbench.reporting.plots import Mark, interval_plot
from mrcbench.reporting.rendering import Block, Signature, Table, TableCell, as_markdown, markdown, plain
from mrcbench.reporting.run_tables import metric_name

_WRITTEN_BY = "<!-- Written by `mrcbench leaderboard build`. Do not edit. -->"
_HEADLINE = re.compile(r"(?<=<!-- leaderboard -->).*?(?=<!-- /leaderboard -->)", re.DOTALL)
_CONTROLS_ROW = "best average of a control"
_KEY = """\
## How to read this page

Each task is ranked by the **average**: the mean of the clean score and the scores under the suite's attacks. The clean
score stands in where an attack declines a question. The **robust score** takes each question's worst result instead. On
yes/no tasks and those with unanswerable questions, both are the harmonic mean of the two classes' scores.

A **control** does not read: it may always pick the first option, or answer without the passage. A model is ranked only
if its clean score significantly beats the best clean score of a control. Its rank is one more than the number of models
that are significantly better (Holm's correction over all pairs), so those that cannot be told apart share one. Bold is
the best, and all that cannot be told from it. Brackets hold 95% clustered intervals, and \\* marks a significant drop
(Holm's correction over the suite's drops).

"Trained on" is the submitter's word. "Reproduced" counts the answers that the model gave again when asked anew.
`mrcbench leaderboard verify` recomputes every score from the stored answers."""


def build_leaderboard(
    board: PathLike = DEFAULT_FOLDER, *, headline: PathLike | None = None, check: bool = False
) -> list[Path]:
    """Write a leaderboard's page and charts from its entries.

    Args:
        board: The board's folder. The default is "leaderboard".
        headline: A Markdown file that also gets each suite's main table, between `<!-- leaderboard -->` and
            `<!-- /leaderboard -->`. It shows only the newest version of a suite.
        check: If true, nothing is written.

    Returns:
        The files that were out of date.

    Raises:
        InputError: If the board has no entries, if its README.md was written by something else, or if `headline` lacks
            the two marks.
    """
    folder = Board(board)
    if not (entries := folder.entries()):
        raise InputError(f"{folder.folder} has no entries. Add one with `mrcbench leaderboard add`.")
    page = folder.folder / "README.md"
    if page.exists() and _WRITTEN_BY.encode() not in read_bytes(page):
        raise InputError(f"{page} was not written by `leaderboard build`, which would replace it. Move it away.")
    parts, outputs = ["# Leaderboard", _WRITTEN_BY], {}
    headlines: dict[str, str] = {}
    for suite in sorted({entry.suite for entry in entries}, key=_by_name_and_newest_first):
        own = {entry.model: entry for entry in entries if entry.suite == suite}
        runs = list(map(folder.run_of, own.values()))
        comparison = compare_systems(Systems(runs), ComparisonOptions(), needs_overlap=False)
        names = {task.name for run in runs for task in run.tasks}
        tasks = sorted(names, key=[*TASKS.names(), *sorted(names)].index)
        details = [_folded(task, _detail(comparison, task, runs, own)) for task in tasks]
        chart = folder.folder / f"{folder.sets(suite).name}.svg"
        outputs[chart] = _chart(comparison, tasks)
        found, table = findings(comparison), as_markdown(_headline(suite, comparison, tasks))
        headlines.setdefault(split_version(suite)[0], table)
        parts += [f"## {markdown(suite)}", "\n".join(f"- {markdown(found[task])}" for task in tasks), table]
        parts += [f"![Averages, with their intervals]({chart.name})", *details]
    parts.append(_KEY)
    if (folder.folder / "SUBMITTING.md").exists():
        parts.append("[How to submit a model](SUBMITTING.md).")
    outputs[page] = "\n\n".join(parts).encode() + b"\n"
    if headline:
        text = decode_text(str(headline), read_bytes(Path(headline)))
        text, has_marks = _HEADLINE.subn(lambda _: "\n\n".join(["", *headlines.values(), ""]), text)
        if not has_marks:
            raise InputError(f"{headline} has no <!-- leaderboard --> and <!-- /leaderboard --> to write between.")
        outputs[Path(headline)] = text.encode()
    stale = [
        path
        for path, content in outputs.items()
        if not path.exists() or read_bytes(path).replace(b"\r\n", b"\n") != content
    ]
    for path in () if check else stale:
        write_atomically(path, outputs[path])
    return stale


def _by_name_and_newest_first(suite: str) -> tuple[str, int]:
    name, version = split_version(suite)
    return name, -(version or 0)


def _figure(standing: Standing) -> Figure:
    mark = UNRANKED * (standing.reason not in ("", CONTROL))
    return Figure(standing.score, standing.interval, mark=mark, is_best=standing.is_best)


def _overview(comparison: Comparison, tasks: Sequence[str]) -> dict[str, dict[str, Standing]]:
    """By model and task. Models go by how close they come to each task's leader, and the controls share a row."""
    rows: dict[str, dict[str, Standing]] = {}
    controls: dict[str, Standing] = {}
    for task in tasks:
        for one in comparison.standings_on(task):
            (controls if one.reason == CONTROL else rows.setdefault(one.run, {})).setdefault(task, one)
    leaders = {task: comparison.standings_on(task)[0].score for task in tasks}

    def closeness(model: str) -> float:
        return fmean(one.score / leaders[task] if one.rank and one.score else 0 for task, one in rows[model].items())

    models = sorted(rows, key=lambda model: (-round(closeness(model), 9), model))
    label = _CONTROLS_ROW
    while label in rows:  # An entry may have any name.
        label = f"({label})"
    return {model: rows[model] for model in models} | ({label: controls} if controls else {})


def _headline(suite: str, comparison: Comparison, tasks: Sequence[str]) -> Iterator[Block]:
    rows: list[list[TableCell]] = [
        [name, *(_figure(row[task]) if task in row else "" for task in tasks)]
        for name, row in _overview(comparison, tasks).items()
    ]
    yield Table(f"Average over clean and the attacks of {suite}", ["model", *tasks], rows)
    if any(_figure(one).mark for one in comparison.standings):
        yield UNRANKED_LEGEND


def _chart(comparison: Comparison, tasks: Sequence[str]) -> bytes:
    marks = [
        Mark(name, task, row[task].score, row[task].interval)
        for task in tasks
        for name, row in _overview(comparison, tasks).items()
        if task in row
    ]
    return interval_plot(marks, AVERAGE, "svg")


def _folded(task: str, blocks: Iterator[Block]) -> str:
    title = f"<b>{html.escape(plain(task))}</b>: ranks, controls and each attack"
    return f"<details>\n<summary>{title}</summary>\n\n{as_markdown(blocks)}\n\n</details>"


def _detail(comparison: Comparison, name: str, all_runs: Sequence[Run], entries: dict[str, Entry]) -> Iterator[Block]:
    runs = {run.model: replace(run, tasks=[task]) for run in all_runs for task in run.tasks if task.name == name}
    results = {(one.run, one.attack): one for one in comparison.results if one.task == name}
    if any(
        (model, ROBUST) not in results or results[model, ROBUST].n < len(run.tasks[0].clean)
        for model, run in runs.items()
    ):
        raise InputError(f"The entries on {name} do not answer the same questions. See `leaderboard verify`.")
    drops = {one.run: Figure(one.drop, one.drop_interval) for one in comparison.mean_drops if one.task == name}
    scores: list[list[TableCell]] = []
    models: list[list[TableCell]] = []
    for standing in comparison.standings_on(name):
        others = [results[standing.run, attack] for attack in (CLEAN, ROBUST)]
        figures = [_figure(standing), *(Figure(one.score, one.score_interval) for one in others), drops[standing.run]]
        scores.append([rank_label(standing), standing.run, *figures])
        if standing.reason != CONTROL:
            models.append(_about(entries[standing.run], runs[standing.run]))
    first = next(iter(results.values()))
    headers = ["rank", "model", AVERAGE, CLEAN, ROBUST, "mean drop"]
    yield Table(f"{metric_name(first.metric)} on {first.n:,} questions", headers, scores, 2)
    yield from ranking_notes(comparison, name)
    yield from _in_any_wording([runs[one.run] for one in comparison.standings_on(name) if one.reason != CONTROL])
    attacked = [one for one in results.values() if one.drop is not None]
    yield drop_table(comparison, attacked)
    yield "Coverage: " + ", ".join(dict.fromkeys(f"{one.attack} {one.coverage:.0%}" for one in attacked)) + "."
    if models:
        yield Table("The models", ["model", "size", "revision", "trained on task", "on attacks", "reproduced"], models)
    yield from (f"{model}: {note}" for model, run in runs.items() for note in notes_on(run)[0])
    if (task := runs[first.run].tasks[0]).has_classes:
        yield note_on_classes(task)
    if name in TASKS:
        yield f"Data: {TASKS[name].citation}. Terms, of the edit lists too: {TASKS[name].licence}."
    yield Signature(signature(list(runs.values()), None))


def _in_any_wording(runs: Sequence[Run]) -> Iterator[Block]:
    """Without this, a chat model that answers rightly in whole sentences would look like a poor reader."""
    graded = {
        run.model: {cell.attack: cell for cell in summarize(run).cells}
        for run in runs
        if run.tasks[0].judge and not form_of(run.tasks[0].form).is_judged
    }
    if not graded:
        return
    attacks = list(next(iter(graded.values())))
    rows: list[list[TableCell]] = [
        [model, *(Figure(cells[one].metrics["correct"], cells[one].metric_intervals["correct"]) for one in attacks)]
        for model, cells in graded.items()
    ]
    yield Table("Correct in any wording, on each attack's questions", ["model", *attacks], rows)
    yield "F1 counts extra words against an answer, and a grader does not. These grades are as the runs recorded them."


def _about(entry: Entry, run: Run) -> list[TableCell]:
    (task,) = run.tasks
    source = task.reader.source  # What a re-run asks, whatever name the entry has.
    is_named = entry.model == source or source.startswith(f"{entry.model}:")
    return [
        entry.model if is_named else f"{entry.model} ({source})",
        f"{entry.parameters / 1e6:,.0f}M" if entry.parameters else "",
        re.sub(r"\A([0-9a-f]{10})[0-9a-f]{14,}\Z", r"\1", entry.revision),
        {True: "yes", False: "no", None: "not stated"}[entry.trained_on.get(task.name)],
        ", ".join(entry.trained_on_attacks) or "none stated",
        str(entry.reproduced or "no"),
    ]
