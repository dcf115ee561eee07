import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import mrcbench
from mrcbench.analysis.figure import Figure
from mrcbench.analysis.slices import confidence
from mrcbench.reporting.comparison_tables import comparison_blocks
from mrcbench.reporting.rendering import as_markdown, as_text
from mrcbench.reporting.run_tables import summary_blocks
from perf.comparing import simulated_run

HOSTILE = "=1+1 </script> a|b_c 50% & #{x} \\input{y} ~^$ [z] 模型 é"


def result_of(comparison, run, attack):
    return next(one for one in comparison.results if (one.run, one.attack, one.slice) == (run, attack, ""))


def test_bold_marks_the_best_and_all_that_cannot_be_told_from_it(run_of, cli):
    runs = [run_of(name, 30, attacked) for name, attacked in (("a", 9), ("b", 21), ("c", 20))]
    comparison = mrcbench.compare(*runs)
    ranks = [(one.rank, one.is_best) for one in comparison.results if one.attack == "charswap"]
    assert ranks == [(3, False), (1, True), (1, True)]
    markdown = cli("compare", "a", "b", "c", "--format", "markdown").stdout
    assert "**70.0**" in markdown and "**66.7**" in markdown and "**30.0**" not in markdown


@pytest.mark.parametrize(
    ("attacked", "is_ahead", "has_star"), [(22, False, False), (26, True, False), (30, True, True)]
)
def test_a_significant_lead_without_a_star_is_explained(run_of, attacked, is_ahead, has_star):
    comparison = mrcbench.compare(run_of("a", 30, 20), run_of("b", 30, attacked))
    (average,) = (one for one in comparison.comparisons if one.attack == "average")
    text = as_text(comparison_blocks(comparison))
    assert (", significantly ahead of a" in text, average.p_adjusted < 0.05) == (is_ahead, has_star)
    assert ("yet have no *" in text) == (is_ahead and not has_star)


@pytest.mark.parametrize(("limit", "title"), [(1, "(1 passage cluster)"), (4, "(2 passage clusters)")])
def test_the_title_counts_the_clusters(cli, limit, title):
    selection = ("--task", "sample_choice", "--attack", "clean", "--limit", limit)
    assert title in cli("eval", "--model", "control:first-option", *selection).stdout


def test_all_pairs_flips_and_the_difference_in_drops(run_of):
    runs = [run_of("a", 30, 9), run_of("b", 24, 21), run_of("c", 20, 20)]
    comparison = mrcbench.compare(*runs, all_pairs=True, drops=True)
    attacked = {(one.run_a, one.run_b): one for one in comparison.comparisons if one.attack == "charswap"}
    assert list(attacked) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert (attacked["a", "b"].broken, attacked["a", "b"].fixed) == (0, 24)
    assert (result_of(comparison, "a", "charswap").broken, result_of(comparison, "a", "charswap").fixed) == (42, 0)
    drop = comparison.drop_differences[0]
    assert (drop.a, drop.b, drop.difference) == pytest.approx((70, 10, -60)) and drop.p_adjusted < 0.05


def test_the_mean_drop_weighs_attacks_alike_whatever_their_coverage():
    run = mrcbench.evaluate(
        "control:word-overlap", tasks="sample_span", attacks=["charswap", "entity-rename", "addsent"]
    )
    comparison, drops = mrcbench.compare(run), [cell.drop for cell in run.summary().cells[1:]]
    assert comparison.mean_drops[0].drop == pytest.approx(np.mean(drops))
    one = mrcbench.compare(replace(run, tasks=[replace(run.tasks[0], cells=run.tasks[0].cells[1:2])]))
    assert one.mean_drops[0].drop_interval == pytest.approx(run.summary().cells[2].interval)


@pytest.mark.parametrize(
    ("task", "by", "expected"),
    [
        ("sample_span", "question-type", "who"),
        ("sample_span", "passage-length", "100 to 199 words"),
        ("sample_yes_no", "answerable", "yes"),
    ],
)
def test_slices_part_the_questions_and_change_no_other_figure(task, by, expected):
    runs = [
        mrcbench.evaluate(f"control:{name}", tasks=task, attacks="charswap") for name in ("word-overlap", "majority")
    ]
    whole = mrcbench.compare(*runs)
    comparison = mrcbench.compare(*runs, slices=by)
    parts = [one for one in comparison.results if one.slice and (one.attack, one.run) == ("clean", runs[0].model)]
    assert expected in [one.slice for one in parts]
    assert np.average([one.score for one in parts], weights=[one.n for one in parts]) == pytest.approx(
        whole.results[0].score
    )
    assert [one for one in comparison.results if not one.slice] == whole.results


def test_confident_errors_and_risk_by_coverage():
    scores, sure = np.array([0.0, *[1] * 5, 0, 0, 1, 0]), np.array([0.99, *[0.95] * 5, 0.5, 0.4, 0.3, np.nan])
    rate, *risks = confidence(scores, sure)
    assert rate == 10 and risks == pytest.approx([100, 50, 100 / 3, 25, 20, 100 / 6, 200 / 7, 300 / 8, 300 / 9, 40])
    assert confidence(scores, np.full(10, 0.5))[1:] == pytest.approx([40] * 10)


def test_a_table_of_equal_models_seldom_has_a_star():
    random, trials = np.random.default_rng(0), 400
    tables = (
        mrcbench.compare(
            *(simulated_run(name, 0.7, random, questions=160, attacks=2) for name in "abc"), all_pairs=True
        )
        for _ in range(trials)
    )
    rate = np.mean([any(one.p_adjusted < 0.05 for one in table.comparisons) for table in tables])
    assert rate <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


def starred_intervals(text):
    return [(float(low), float(high)) for low, high in re.findall(r"\[(\S+), (\S+)\] \\?\*", text)]


def test_no_star_stands_beside_an_interval_that_includes_zero():
    random, starred = np.random.default_rng(1), []
    run = mrcbench.evaluate("control:word-overlap", tasks="sample_span", attacks="charswap")
    (task,) = run.tasks

    def damaged(name, questions):
        loss, share = random.choice([0.01, 0.2, 1]), random.random() ** 2
        rows = [replace(row, score=float(1 - loss * (random.random() < share))) for row in task.cells[0].rows]
        clean, cell = [replace(row, score=1.0) for row in task.clean], replace(task.cells[0], rows=rows)
        return replace(run, model=name, tasks=[replace(task, questions=questions, clean=clean, cells=[cell])])

    for _ in range(40):
        questions = [replace(one, article=str(random.geometric(0.2)), passage=one.key) for one in task.questions]
        a, group = damaged("a", questions), [damaged("b", questions) for _ in range(random.choice([1, 3]))]
        comparison = mrcbench.compare(a, group, cluster="article", drops=True, slices="question-type")
        blocks = [*summary_blocks(a.summary("article")), *comparison_blocks(comparison)]
        starred += starred_intervals(as_text(blocks) + as_markdown(blocks))
    board = starred_intervals((Path(__file__).parents[2] / "leaderboard/README.md").read_text(encoding="utf-8"))
    assert starred and board and all(low * high > 0 for low, high in starred + board)


@pytest.mark.parametrize(
    ("figure", "printed"),
    [
        (Figure(2, (0.04, 3.96), "", 0.04), "2.0 [0.04, 4.0] *"),
        (Figure(-2, (-4, -0.0007), "+", 0.04), "-2.0 [-4.0, -0.0007] *"),
        (Figure(2, (-0.04, 4.04), "", 0.06), "2.0 [0.0, 4.0]"),
        (Figure(2, (0.04, 6)), "2.0 [0.0, 6.0]"),
    ],
)
def test_a_bound_beside_a_star_is_never_rounded_to_zero(figure, printed):
    assert str(figure) == printed


def test_names_stay_text_in_csv(run_of, cli):
    run_of("a", 30, 21), run_of(HOSTILE, 30, 9)
    printed = cli("compare", "a", HOSTILE.replace("/", ""), "--format", "csv").stdout
    (row,) = [
        one
        for one in csv.DictReader(io.StringIO(printed))
        if (one["kind"], one["attack"]) == ("difference", "charswap")
    ]
    assert row["run_b"] == f"'{HOSTILE}" and float(row["low"]) < float(row["difference"]) == pytest.approx(-40)


def compiled(tables):
    """pdfLaTeX's log."""
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}" "\n\\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, stdin=subprocess.DEVNULL)
    return Path("t.log").read_text(errors="replace")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_whatever_the_names(run_of, cli):
    run_of("[a]", 30, 21), run_of(HOSTILE, 30, 9)
    options = ["--format=latex", "--drops", "--flips", "--slice=question-type", "--detect=2"]
    tables = cli("compare", "[a]", HOSTILE.replace("/", ""), *options).stdout
    assert all(part in tables for part in (r"a\textbar{}b\_", r"50\%", r"\#\{x\}", r"\textbackslash{}input\{y\}"))
    assert r"\textbf{70.0}" in tables
    assert "Output written" in compiled(tables)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_large_latex_tables_stay_on_the_page(cli):
    runs = sorted(Path(__file__).parents[2].glob("leaderboard/runs/*"))
    options = ["--format=latex", "--all-pairs", "--flips", "--slice=question-type", "--detect=2", "--confidence"]
    tables = cli(
        "compare", *(run for run in runs if "squad" in run.name and run.name.startswith(runs[0].name[:7])), *options
    ).stdout
    log = compiled(tables)
    assert "(continued)" in tables and "Overfull" not in log and "too large" not in log
    assert Path("t.pdf").stat().st_size > 10_000


def test_a_control_changes_no_other_figure(run_of):
    run = run_of("a", 30, 24)
    control = mrcbench.evaluate("control:first-option", tasks="sample_choice", attacks="charswap")
    alone, beside = (
        [one.p_adjusted for one in mrcbench.compare(*runs).results if one.run == "a"]
        for runs in ([run], [run, control])
    )
    assert alone == beside and 0 < alone[1] < 0.5
