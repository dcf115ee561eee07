"""Plots of sweeps and of alignment."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrcbench.base.errors import InputError

if TYPE_CHECKING:
    import pandas

_MARKERS = "osD^vP*X"


def plot_format(path: Path) -> str:
    if path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise InputError(f"Cannot tell what to draw in {path}. End its name in .svg, .pdf or .png.")
    return path.suffix.lower()[1:]


def interval_plot(table: "pandas.DataFrame", labels: list[str], value: str, series: str, kind: str) -> bytes:
    """A point with its interval (`low`, `high`) for each row. Rows with the same label share a line."""
    import matplotlib
    from matplotlib.figure import Figure

    lines = list(dict.fromkeys(labels))
    names = list(dict.fromkeys(table[series]))
    is_shared = len(lines) < len(labels)
    # Names stay text, and the same table gives the same bytes.
    with matplotlib.rc_context({"text.parse_math": False, "svg.hashsalt": "mrcbench"}):
        figure = Figure(figsize=(8, 1.6 + 0.25 * len(labels)), layout="constrained")
        axes: Any = figure.subplots()
        handles = []
        for index, name in enumerate(names):
            rows = table.assign(label=labels)[table[series] == name]
            shift = 0.6 * ((index + 0.5) / len(names) - 0.5) * is_shared
            errors = [(rows[value] - rows.low.astype(float)).clip(0), (rows.high.astype(float) - rows[value]).clip(0)]
            places = [lines.index(label) + shift for label in rows.label]
            handles.append(axes.errorbar(rows[value], places, xerr=errors, fmt=_MARKERS[index % len(_MARKERS)]))
        axes.set(yticks=range(len(lines)), yticklabels=lines, ylim=(len(lines) - 0.5, -0.5))
        axes.set_xlabel(f"{value}, with its 95% interval")
        axes.grid(axis="x", alpha=0.3)
        if is_shared:
            figure.legend(handles, names, loc="outside upper center")
        content = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        figure.savefig(content, format=kind, metadata=undated)
    return content.getvalue()
