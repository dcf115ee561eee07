"""The lists that come with the package."""

from collections import Counter

import pytest

import mrcbench
from mrcbench.attacks.english.words import WORD
from mrcbench.attacks.registry import ATTACKS
from mrcbench.benchmark.audit import sampling
from mrcbench.benchmark.sets import store
from mrcbench.data.tasks import Task


@pytest.fixture
def no_attack_runs(monkeypatch):
    monkeypatch.setattr(store, "make_outcomes", lambda attack, *_: pytest.fail(f"{attack.name} was run"))


@pytest.mark.parametrize(("suite", "count"), [("lite", 13), ("lite.v1", 16), ("hard", 12)])
def test_a_suite_s_sets_are_at_hand(data, no_attack_runs, suite, count):
    whole, small = (mrcbench.generate_attacks(suite=suite, limit=limit) for limit in (None, 20))
    assert len(whole.sets) == count and not whole.failures and all(one.variants for one in whole.sets)
    for large, part in zip(whole.sets, small.sets, strict=True):
        assert part.outcomes.items() <= large.outcomes.items()


def test_a_preview_of_a_whole_task_comes_from_the_lists(data, monkeypatch):
    monkeypatch.setattr(sampling, "make_outcomes", lambda attack, *_: pytest.fail(f"{attack.name} was run"))
    assert [one.attack for one in mrcbench.preview(count=1, tasks="squad")] == ["charswap", "paraques", "addsent"]


def test_the_lists_of_rule_based_attacks_are_what_the_code_makes(data):
    for listed in mrcbench.generate_attacks(suite="lite").sets:
        task, attack = listed.manifest.task, listed.manifest.attack.name
        if not ATTACKS[attack].is_costly:
            (made,) = mrcbench.generate_attacks(suite="lite", tasks=task, attacks=attack, afresh=True).sets
            assert made.path != listed.path and made.outcomes == listed.outcomes


def test_a_list_is_not_used_for_another_seed_more_questions_or_other_data(data):
    def outcomes(**options):
        return mrcbench.generate_attacks(**{"tasks": "squad", "attacks": "charswap", "limit": 20} | options).sets[0]

    assert outcomes(seed=1).outcomes != outcomes().outcomes
    assert len(outcomes(limit=700).outcomes) >= 700
    assert outcomes(tasks=Task(name="squad", examples=outcomes().sources)).outcomes == outcomes().outcomes
    (failure,) = mrcbench.generate_attacks(tasks="squad", attacks="written-lure", limit=400).failures
    assert "Give --writer and --solver" in failure


def test_nothing_gives_the_added_sentences_away(data):
    sets = mrcbench.generate_attacks(suite="hard", attacks="written-sentence").sets
    added = [(one.source, edit) for made in sets for one, change in made.readings for edit in change.edits]
    openings = Counter(tuple(WORD.findall(edit.text.lower())[:3]) for _, edit in added)
    assert max(openings.values()) <= 0.03 * len(added)
    places = Counter((edit.start > 0) + (edit.start == len(source.context)) for source, edit in added)
    assert min(places[place] for place in (0, 1, 2)) > 0 and places[1] > len(added) / 3
