import gzip
import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import mrcbench
from mrcbench import InputError
from mrcbench.analysis.figure import Figure
from mrcbench.benchmark.sets.shipped import FOLDER
from mrcbench.benchmark.suites import SUITES, Attacks, Suite
from mrcbench.leaderboard.board import Board

ROOT = Path(__file__).parents[2]


@pytest.fixture
def suite_run(monkeypatch):
    suite = Suite(1, 50, {"choice": Attacks(("charswap", "option-order"))}, ("sample_choice",))
    monkeypatch.setitem(SUITES.items, "small", suite)
    right = {frozenset(one.options): one.options[one.label] for one in mrcbench.load_task("sample_choice").examples}

    def make(name, skill=100, **options):
        def reader(query):
            place = query.options.index(right[frozenset(query.options)])
            return place if sum(map(ord, min(query.options))) % 100 < skill else (place + 1) % 4

        return mrcbench.evaluate(reader, name=name, **{"suite": "small"} | options)

    return make


def test_the_published_page_is_what_the_stored_runs_give():
    assert mrcbench.build_leaderboard(ROOT / "leaderboard", headline=ROOT / "README.md", check=True) == []


def test_the_published_entries_verify(data):
    verified = mrcbench.verify_entries(board=ROOT / "leaderboard")
    assert len(verified) > 5 and [one.fault for one in verified if one.fault] == []


@pytest.mark.parametrize("has_lists", [True, False])
def test_a_board_of_lite_version_1_verifies_builds_and_grows(data, has_lists):
    shutil.copytree(ROOT / "tests/fixtures/lite-v1-board", "board")
    if has_lists:
        shutil.copytree(FOLDER / "lite.v1", "board/sets/lite.v1")
    run = mrcbench.evaluate(lambda query: True, name="agreeable", suite="lite.v1", tasks="boolq")
    assert mrcbench.add_entry(run, board="board").suite == "lite.v1"
    assert [one.fault for one in mrcbench.verify_entries(board="board")] == [None, None]
    mrcbench.build_leaderboard("board")
    assert "| 46.9 [42.1, 51.8] |" in re.sub(" +", " ", Path("board/README.md").read_text())


def test_hard_leads_and_no_shipped_list_is_copied(data, write):
    shutil.copytree(ROOT / "tests/fixtures/lite-v1-board", "leaderboard")
    for suite in ("lite", "hard"):
        runs = [mrcbench.evaluate("control:majority", suite=suite, tasks=task) for task in ("boolq", "reclor")]
        mrcbench.add_entry(runs)
    assert not any(one.fault for one in mrcbench.verify_entries()) and not Path("leaderboard/sets").exists()
    headline = write("front.md", "<!-- leaderboard --><!-- /leaderboard -->")
    mrcbench.build_leaderboard(headline=headline)
    page = Path("leaderboard/README.md").read_text()
    assert re.findall(r"attacks of (\w+\.v\d)", headline.read_text()) == ["hard.v1", "lite.v2"]
    assert re.findall(r"## (\w+\.v\d)", page) == ["hard.v1", "lite.v2", "lite.v1"] and page.count("<details>") == 5


def test_an_entry_joins_only_one_models_runs_on_different_tasks(suite_run):
    for other, message in (("b", "of one model"), ("a", "each task once")):
        with pytest.raises(InputError, match=message):
            mrcbench.add_entry([suite_run("a"), suite_run(other)])


def test_the_board_has_the_stars_of_compare():
    page = re.sub(r"\\", "", (ROOT / "leaderboard/README.md").read_text())
    suite = Board(ROOT / "leaderboard").entries()[0].suite
    comparison = mrcbench.compare(*sorted(ROOT.glob(f"leaderboard/runs/{suite}--*")))
    drops = [Figure(one.drop, one.drop_interval, "", one.p_adjusted) for one in comparison.results if one.p is not None]
    assert drops and all(f" {drop} |" in page for drop in drops)


def test_a_chat_model_s_right_answers_in_other_words_are_on_the_board():
    (path,) = ROOT.glob("leaderboard/runs/hard.v1--huggingfacetb_smollm2-1.7b*")
    rows = mrcbench.load_run(path).to_pandas(rows=True).query("task == 'squad' and attack == 'clean'")
    table = (ROOT / "leaderboard/README.md").read_text().split("Correct in any wording")[1].split("\n\n")[1]
    assert rows.correct.mean() > rows.score.mean() and "roberta" not in table
    assert re.search(rf"1\.7B-Instruct +\| +{100 * rows.correct.mean():.1f} \[", table)


def test_ties_share_a_rank_and_a_model_below_the_controls_is_marked(suite_run, cli):
    for name, skill in (("best", 100), ("close|<b>", 97), ("poor", 0)):
        mrcbench.add_entry(suite_run(name, skill), trained_on="sample_choice" if skill else ())
    mrcbench.add_entry(mrcbench.evaluate("control:word-overlap", suite="small"))
    cli("leaderboard", "build", "--check", code=1)
    cli("leaderboard", "build")
    page = Path("leaderboard/README.md").read_text()
    rows = [
        [cell.strip() for cell in line.split(" | ")]
        for line in page.splitlines()
        if re.match(r"\| (\d|control |none )", line)
    ]
    assert [(row[0], row[1], "‡" in row[2], "**" in row[2]) for row in rows] == [
        ("| 1", "best", False, True),
        ("| 1", r"close\|\<b\>", False, True),
        ("| control", "control:word-overlap", False, False),
        ("| none", "poor", True, False),
    ]
    assert page.split("\n\n")[3].startswith(r"- On sample\_choice, best leads with an average of 100.0, but is not")
    assert re.search(r"\| best .* yes ", page) and re.search(r"\| poor .* not stated ", page)
    cli("leaderboard", "build", "--check")
    Path("leaderboard/README.md").write_text(page.replace("100.0", "99.9"))
    cli("leaderboard", "build", "--check", code=1)


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda rows: rows[1:], "missing 1 answers"),
        (lambda rows: [*rows, rows[0]], "duplicate row"),
        (lambda rows: [replace(row, score=1.0, exact=True) for row in rows], "altered rows"),
        (lambda rows: [replace(rows[0], answer=None, score=0.0, exact=False), *rows[1:]], "missing 1 answers"),
        (lambda rows: [replace(rows[0], input="0" * 24), *rows[1:]], "not the suite's pinned"),
        (lambda rows: [replace(rows[0], answer=9), *rows[1:]], "The row"),
    ],
)
def test_tampered_rows_are_refused(suite_run, tamper, message):
    run = suite_run("a", 50)
    (task,) = run.tasks
    cells = [replace(task.cells[0], rows=tamper(task.cells[0].rows)), task.cells[1]]
    with pytest.raises(InputError, match=message):
        mrcbench.add_entry(replace(run, tasks=[replace(task, cells=cells)]))
    assert not Path("leaderboard").exists()


@pytest.mark.parametrize("options", [{"limit": 20}, {"seed": 1}, {"attacks": "charswap"}, {"cluster": "question"}])
def test_an_entry_answers_exactly_the_suite(suite_run, options):
    with pytest.raises(InputError, match=r"missing|seed 0|not those of the suite"):
        mrcbench.add_entry(suite_run("a", **options))


def test_a_stored_run_that_was_edited_fails_verification(suite_run, cli):
    mrcbench.add_entry(suite_run("../../a", 50))
    cli("leaderboard", "verify")
    (path,) = Path("leaderboard/runs").iterdir()
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"score":0.0', b'"score":1.0', 1)))
    assert "altered" in cli("leaderboard", "verify", code=1).stdout


def test_another_run_replaces_an_entry_only_by_force(suite_run):
    mrcbench.add_entry(suite_run("a", 50))
    with pytest.raises(InputError, match="--force"):
        mrcbench.add_entry(suite_run("a", 90))
    mrcbench.add_entry(suite_run("a", 90), force=True)
    assert len(list(Path("leaderboard/runs").iterdir())) == 1


def test_a_rerun_marks_an_honest_entry_and_catches_a_forged_one(suite_run, tiny):
    honest, perfect = mrcbench.evaluate(tiny("choice"), suite="small", name="honest"), suite_run("forged")
    assert mrcbench.add_entry(honest).parameters > 1000
    mrcbench.add_entry(replace(perfect, tasks=[replace(perfect.tasks[0], reader=honest.tasks[0].reader)]))
    faults = {one.entry.model: one.fault for one in mrcbench.verify_entries(rerun=40)}
    assert faults["honest"] is None and "answers differ" in faults["forged"]
    assert {entry.model: entry.reproduced for entry in Board().entries()} == {"forged": 0, "honest": 40}


def test_adding_a_run_again_without_its_checkpoint_keeps_what_was_known(suite_run):
    known = replace(mrcbench.add_entry(run := suite_run("a")), revision="0fc9ddf78a", parameters=77, reproduced=20)
    Board().update(known)
    mrcbench.add_entry(run)
    assert Board().entries() == [known]


def test_an_entry_cannot_choose_code_to_run(suite_run):
    Path("planted.py").write_text("open('ran', 'w')")
    run = suite_run("a")
    for source in ("python:planted:reader", "control:no-passage:python:planted:reader"):
        reader = replace(run.tasks[0].reader, source=source, is_control=source.startswith("control"))
        mrcbench.add_entry(replace(run, tasks=[replace(run.tasks[0], reader=reader)]), force=True)
        assert "--model" in mrcbench.verify_entries(rerun=1)[0].fault
    assert not Path("ran").exists()


def test_names_that_make_the_same_file_name_are_different_entries(suite_run):
    for name in ("通义", "文心", "A/b", "a_b"):
        mrcbench.add_entry(suite_run(name))
    assert len(Board().entries()) == 4


@pytest.mark.parametrize("name", ["the best control", "best average of a control"])
def test_no_name_hides_an_entry(suite_run, name):
    mrcbench.add_entry(suite_run(name))
    mrcbench.add_entry(mrcbench.evaluate("control:first-option", suite="small"))
    mrcbench.build_leaderboard()
    opening = Path("leaderboard/README.md").read_text().partition("<details>")[0]
    _, _, entry, control = (line for line in opening.splitlines() if line.startswith("|"))
    assert name in entry and "100.0" in entry and "best average of a control" in control


def test_an_answer_key_is_checked_but_not_required(suite_run):
    (task,) = (run := suite_run("a")).tasks

    def with_key(option):
        questions = [replace(one, right_option=option) for one in task.questions]
        return replace(run, tasks=[replace(task, questions=questions)])

    with pytest.raises(InputError, match="not those of the suite"):
        mrcbench.add_entry(with_key(0))
    mrcbench.add_entry(with_key(None))
    assert [one.fault for one in mrcbench.verify_entries()] == [None]


def test_a_model_cannot_pass_for_a_control(suite_run):
    run = suite_run("a")
    floor = mrcbench.evaluate("control:first-option", suite="small").tasks[0].reader
    for reader in (replace(run.tasks[0].reader, is_control=True), floor):
        with pytest.raises(InputError, match=r"marked as a control|answers differ"):
            mrcbench.add_entry(replace(run, tasks=[replace(run.tasks[0], reader=reader)]))
