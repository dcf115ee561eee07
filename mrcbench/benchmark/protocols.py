"""Published sets, scored as their authors do."""

from collections.abc import Iterable
from statistics import fmean

from mrcbench.benchmark.run import Cell, Row
from mrcbench.benchmark.scoring import worst_rows


def published_metrics(cell: Cell) -> dict[str, float]:
    if not cell.protocol or not cell.rows:
        return {}
    originals = worst_rows(cell.originals)
    if cell.protocol == "contrast":
        groups = worst_rows(cell.originals + cell.rows)
        return {
            "original_accuracy": _mean(cell.originals),
            "perturbed_accuracy": _mean(cell.rows),
            "consistency": _mean(groups[question] for question in worst_rows(cell.rows)),
        }
    # Jia and Liang's script takes the worst variant, and the original only where there is none.
    views = {
        "official": list((originals | worst_rows(cell.rows)).values()),
        "file_mean": cell.originals + cell.rows,
        "variants": cell.rows,
        "original": cell.originals,
    }
    metrics: dict[str, float] = {}
    for name, rows in views.items():
        metrics |= {f"{name}_f1": _mean(rows), f"{name}_exact_match": 100 * fmean(row.exact for row in rows)}
    return metrics


def _mean(rows: Iterable[Row]) -> float:
    return 100 * fmean(row.score for row in rows)
