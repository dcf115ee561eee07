"""One HTML file that shows runs to a person, and works offline."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from math import inf
from pathlib import Path
from statistics import fmean

import msgspec

from mrcbench.analysis.comparison import ComparisonOptions, compare_systems
from mrcbench.analysis.figure import Figure
from mrcbench.analysis.results import Comparison
from mrcbench.analysis.standings import findings
from mrcbench.analysis.systems import System, Systems
from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, file_label, output_path, write_outputs
from mrcbench.base.memory import collecting_seldom
from mrcbench.base.progress import note
from mrcbench.benchmark.runs.restoring import Restorer
from mrcbench.benchmark.selection import several
from mrcbench.data.tasks import Task
from mrcbench.reporting.html.explorer import Explorer, explorer_of
from mrcbench.reporting.html.sections import Section, section_of
from mrcbench.reporting.html.task_plots import Curves, plots_of
from mrcbench.reporting.html.terms import general_terms
from mrcbench.reporting.plots import FORMATS, styles_of
from mrcbench.reporting.run_tables import LEGEND

_STYLES = ("page.css", "explorer.css")
_SCRIPTS = ("marking.js", "data.js", "cards.js", "csv.js", "explorer.js", "printing.js")


@collecting_seldom()
def report(
    *runs: System,
    out: PathLike,
    tasks: PathLike | Task | Sequence[PathLike | Task] = (),
    plots: PathLike | None = None,
    plot_format: str = "svg",
    cluster: str | None = None,
    force: bool = False,
) -> Path:
    """Write an HTML page with the runs' tables and plots, and the questions that each attack broke.

    Args:
        *runs: The systems to show, as for `compare`.
        out: The file to write. Its name ends in .html.
        tasks: Where the runs' own data is now, if it has moved.
        plots: A folder to save each plot in as well.
        plot_format: The format of those files, which is "svg", "pdf" or "png".
        cluster: The unit that statistics treat as independent, in place of the task's own. It is "article", "passage"
            or "question".
        force: If true, existing files are replaced.

    Returns:
        The path of the page.
    """
    path = output_path(out)
    if path.suffix.lower() not in (".html", ".htm") or plot_format not in FORMATS:
        raise InputError(f"The report's name ends in .html, and its plots are one of {', '.join(FORMATS)}.")
    restorer, curves = Restorer(several(tasks)), Curves(cluster)
    systems = Systems(runs, with_confidence=True, visit=curves.collect)
    comparison = compare_systems(systems, ComparisonOptions(cluster, all_pairs=True))
    order = _models_in_order(comparison)
    explorer = explorer_of(runs, systems, order, comparison.controls, restorer)
    styles = styles_of(order, greyed=comparison.controls)
    sections = []
    for task in dict.fromkeys(result.task for result in comparison.results):
        results = [result for result in comparison.results if result.task == task]
        sections.append(section_of(comparison, results, explorer, list(plots_of(results, curves, styles))))
    outputs = {path: _rendered(comparison, sections, explorer).encode()}
    every_plot = (plot for section in sections for plot in section.plots) if plots else ()
    for number, plot in enumerate(every_plot, 1):
        name = f"{number:02}-{file_label(plot.title)}.{plot_format}"
        outputs[output_path(Path(plots or "", name))] = plot.draw(plot_format)
    write_outputs(outputs, force)
    lacking = [task for task, _ in explorer.without_text] + [task for task, _, _ in explorer.earlier_versions]
    if names := ", ".join(dict.fromkeys(lacking)):
        note(f"Some failures on {names} are only counted, since their text is not at hand. See the page.")
    return path


def _models_in_order(comparison: Comparison) -> list[str]:
    """One order for all plots and cards: by the mean place in the tasks' standings, with the controls last."""
    places = defaultdict(list)
    for task in dict.fromkeys(one.task for one in comparison.standings):
        for place, one in enumerate(comparison.standings_on(task)):
            places[one.run].append(place)
    return sorted(comparison.runs, key=lambda run: (run in comparison.controls, fmean(places[run] or [inf])))


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _rendered(comparison: Comparison, sections: Sequence[Section], explorer: Explorer) -> str:
    import jinja2

    loader = jinja2.FunctionLoader(_asset)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["figure"] = lambda cell: isinstance(cell, Figure)
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    found = findings(comparison)
    placed = {one for section in sections for one in section.notes}
    return environment.get_template("page.html").render(
        comparison=comparison,
        findings=found,
        terms=general_terms(comparison, found.values()),
        sections=sections,
        explorer=explorer,
        notes=[note for note in comparison.notes if note not in placed],
        legend=LEGEND,
        # Only "<" can end a script element, or open a comment in it.
        data=msgspec.json.encode(explorer).decode().replace("<", "\\u003c"),
        style="\n".join(map(_asset, _STYLES)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
