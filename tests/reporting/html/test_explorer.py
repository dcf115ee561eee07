import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import mrcbench
from mrcbench.attacks.noise.charswap import CharSwap
from mrcbench.reporting.html import explorer
from tests.reporting.html import keepers
from tests.reporting.html.keepers import HOSTILE


def offered(page, name):
    return page.locator(f"#{name} option").all_inner_texts()[1:]


def ids(page):
    return sorted(text.rpartition(" ")[2] for text in page.locator("article header small").all_inner_texts())


def downloaded(page):
    with page.expect_download() as download:
        page.click("#csv")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_counts_are_those_of_the_comparison(runs, opened):
    page = opened(*runs)
    for result in (one for one in mrcbench.compare(*runs).results if one.attack in keepers.ATTACKS):
        page.select_option("#attack", result.attack)
        page.select_option("#model", result.run)
        assert page.inner_text("#count").endswith(f" of {result.broken:.0f}") and not page.inner_text("#shortfall")


def test_a_cut_list_gives_the_true_count_and_controls_give_way(runs, opened, monkeypatch):
    control = mrcbench.evaluate("control:word-overlap", tasks="own.jsonl", attacks=keepers.ATTACKS)
    monkeypatch.setattr(explorer, "MOST_CARDS", 12)
    page = opened(control, runs[0], at="#failures?attack=charswap")
    assert page.inner_text("#count") == "1 to 4 of 4" and "holds 4 of 30." in page.inner_text("#shortfall")
    assert offered(page, "model")[0] == f"{HOSTILE} (30)"
    page.select_option("#attack", "clean")
    assert offered(page, "model") == ["control:word-overlap (30)"] and "holds 0 of 30." in page.inner_text("#shortfall")


def test_the_size_is_bounded_too(runs, opened, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 5000)
    page = opened(*runs)
    assert 4000 < len(page.text_content("#data")) < 6500 and "left out" in page.inner_text("#shortfall")


def test_questions_that_one_model_gets_right_and_another_wrong(own, opened):
    early = keepers.run("early", wrong=range(2), broken=range(8))
    late = keepers.run("late", broken=range(5, 12))
    page = opened(early, late, at="#failures?attack=charswap&model=early")
    assert ids(page) == [f"q{n}" for n in range(2, 8)]
    # That includes those which it had wrong before the attack.
    page.select_option("#right", "late")
    assert ids(page) == [f"q{n}" for n in range(5)] and offered(page, "right") == ["late (5)"]
    rows = page.locator("article").first.locator("tbody tr").all()
    verdicts = {row.locator("th").inner_text(): row.locator("td:last-child .badge").inner_text() for row in rows}
    assert verdicts == {"early": "wrong", "late": "right"}
    assert {(row["model"], row["right_model"], row["right_answer"]) for row in downloaded(page)} == {
        ("early", "late", "keeper")
    }


def test_filters_narrow_each_other(runs, opened):
    other = mrcbench.evaluate("control:first-option", tasks="sample_choice", attacks="option-order")
    both = mrcbench.evaluate("control:word-overlap", tasks=["sample_choice", "own.jsonl"], attacks="charswap")
    page = opened(*runs, other, both)
    page.select_option("#model", "control:first-option")
    assert [text.split()[0] for text in offered(page, "task")] == ["sample_choice"]
    assert [text.split()[0] for text in offered(page, "attack")] == ["clean", "option-order"]
    page.click("#clear")
    page.select_option("#attack", "clean")
    page.fill("#words", "sailor q1")
    assert offered(page, "model") == ["plain (1)", "control:word-overlap (11)"]
    page.fill("#words", "walrus")
    assert page.inner_text("#count") == "No question has all of these words." and page.is_disabled("#csv")


def test_the_address_holds_the_view_through_back_and_reloading(runs, opened):
    page = opened(*runs)
    page.select_option("#attack", "charswap")
    page.select_option("#model", HOSTILE)
    page.click("#next")
    page.reload()
    assert (page.input_value("#model"), page.inner_text("#count")) == (HOSTILE, "21 to 30 of 30")
    page.select_option("#model", "plain")
    page.locator("#words").press_sequentially("q3 &#")
    assert page.input_value("#words") == "q3 &#"
    for model, count in (("plain", "1 to 6 of 6"), (HOSTILE, "21 to 30 of 30"), (HOSTILE, "1 to 20 of 30")):
        page.go_back()
        expect(page.locator("#count")).to_have_text(count)
        assert (page.input_value("#model"), page.input_value("#words")) == (model, "")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#attack"), page.inner_text("#count")) == ("charswap", "1 to 20 of 30")


def test_links_lead_to_a_drop_s_failures_and_to_one_failure(runs, opened):
    page = opened(*runs)
    page.locator(".drops tr", has_text="onerror").locator("a").first.click()
    expect(page.locator("#model")).to_have_value(HOSTILE)
    expect(page.locator("#count")).to_be_in_viewport()
    card = page.locator("article").nth(7)
    heading, link = card.locator("header small").inner_text(), card.locator("a").get_attribute("href")
    # It also holds in a report of other runs on the same questions.
    page = opened(runs[0], at=link)
    assert page.locator("article header small").all_inner_texts() == [heading]
    page.click("#whole-list")
    assert page.inner_text("#count") == "1 to 20 of 30"


def test_a_faulty_address_is_explained_as_text(runs, opened):
    page = opened(*runs)
    for query, message in {
        "model=<img src=x>": "This report has no model called <img src=x>.",
        "task=%E0%A4%A": "This report has no task called",
        "card=gone": "does not hold the question",
        "attack=charswap&page=99": "21 to 30 of 30",
        "attack=charswap&page=-x": "1 to 20 of 30",
    }.items():
        page.goto(f"{page.url.partition('#')[0]}#failures?{query}")
        expect(page.locator("#count")).to_contain_text(message)
    assert page.locator("#failures img").count() == 0


@pytest.mark.parametrize("formula", ["=1+1", ' @SUM(A1),"x"\n-2', "\t+3"])
def test_the_csv_has_the_whole_filtered_list_as_text(own, opened, formula):
    page = opened(keepers.run("-model", says=formula), at="#failures?attack=charswap")
    rows = downloaded(page)
    assert sorted(row["id"] for row in rows) == sorted(row["id"] for row in keepers.ROWS)
    assert {(row["model"], row["answer"], row["clean_answer"]) for row in rows} == {
        ("'-model", f"'{formula}", "keeper")
    }
    assert all(row["passage"].startswith(HOSTILE) and "lmap" in row["passage"] for row in rows)


def test_search_finds_words_in_any_order_in_all_of_the_card(runs, opened):
    page = opened(*runs, at="#failures?attack=charswap&model=plain")
    for words, found in {"LMAP 05": ["q5"], "05 lamp": ["q5"], '"05 lit" sàilor': ["q5"], '"lit 05"': []}.items():
        page.fill("#words", words)
        assert ids(page) == found


def test_it_works_by_keyboard(runs, opened):
    page = opened(runs[0])
    page.focus("#task")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    page.press("#next", "Enter")
    assert page.inner_text("#count") == "21 to 30 of 30"
    expect(page.locator("#count")).to_be_focused()


def test_data_that_has_moved_is_counted_and_can_be_given(runs, opened, home, caplog):
    Path("own.jsonl").rename("moved.jsonl")
    shutil.rmtree(home)
    page = opened(*runs, at="#failures?attack=charswap")
    assert "not on this machine for: own.jsonl, charswap" in page.inner_text("#failures .warning")
    assert "holds 0 of 30. Text is missing" in page.inner_text("#shortfall")
    assert "plain leads" in page.inner_text("#findings")
    assert caplog.text.count("failures on own.jsonl are only counted") == 1
    page = opened(*runs, at="#failures?attack=charswap", tasks="moved.jsonl")
    assert caplog.text.count("only counted") == 1
    assert page.inner_text("#count") == "1 to 20 of 30" and page.locator("#failures .warning").count() == 0


def test_what_has_no_text_takes_no_place(runs, write, opened, home, monkeypatch):
    sample = mrcbench.evaluate(lambda query: "", tasks=["own.jsonl", "sample_span"], attacks="charswap")
    Path("own.jsonl").unlink()
    monkeypatch.setattr(explorer, "MOST_CARDS", 10)
    assert opened(*runs, sample).inner_text("#count") == "1 to 10 of 10"


def test_a_missing_set_of_an_earlier_version_is_named_with_its_remedy(runs, home, monkeypatch):
    monkeypatch.setattr(CharSwap, "version", CharSwap.version + 1)
    assert "--from" not in mrcbench.report(*runs, out="a.html").read_text()
    shutil.rmtree(home)
    page = mrcbench.report(*runs, out="b.html", tasks="own.jsonl").read_text()
    assert f"left out for: own.jsonl, charswap.v{CharSwap.version - 1}." in page and "generate-attacks --from" in page
    assert "The data or the set" not in page
