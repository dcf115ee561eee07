import gzip
import re
import shutil
from pathlib import Path

import pytest

import mrcbench
from mrcbench import InputError
from mrcbench.attacks.noise.charswap import CharSwap
from mrcbench.benchmark.sets.files import read_set

SAMPLES = ["sample_span", "sample_choice", "sample_yes_no"]


def words_of(text):
    return re.findall(r"\w+", text.lower())


def test_edit_lists_give_the_same_sets_with_no_generator_and_hold_no_text(home, monkeypatch):
    attacks = [
        "charswap",
        "addsent",
        "distractor-insertion",
        "option-order",
        "lost-in-the-middle",
        "case",
        "counterfactual",
    ]
    attacks += ["irrelevant-context", "entity-rename", "evidence-removal", "passage-injection", "word-swap"]
    selection = {"tasks": SAMPLES, "attacks": attacks, "settings": {"case.to": "upper"}}
    made = mrcbench.generate_attacks(pack="lists", **selection)
    stored = " ".join(
        words_of(" ".join(gzip.decompress(path.read_bytes()).decode() for path in Path("lists").iterdir()))
    )
    examples = [example for name in SAMPLES for example in mrcbench.load_task(name).examples]
    texts = {text for one in examples for text in (one.context, one.question, *one.options)}
    phrases = {" ".join(words[at : at + 4]) for words in map(words_of, texts) for at in range(len(words) - 3)}
    assert [phrase for phrase in phrases if phrase in stored] == []
    shutil.rmtree(home)
    for name in ("perturb", "depends_on"):
        monkeypatch.delattr(CharSwap if name == "perturb" else CharSwap.__base__, name)
    monkeypatch.setattr(
        CharSwap.__base__, "depends_on", lambda *_: pytest.fail("a generator was needed"), raising=False
    )
    applied = mrcbench.generate_attacks(edit_lists="lists", **selection)
    assert [(one.manifest, one.variants) for one in applied.sets] == [(one.manifest, one.variants) for one in made.sets]
    assert mrcbench.evaluate("control:word-overlap", tasks="sample_span", attacks="charswap", limit=9).tasks[0].cells


def test_a_task_that_was_not_packed_is_told_what_the_lists_hold():
    mrcbench.generate_attacks(pack="lists", tasks="sample_span", attacks="charswap", limit=9)
    with pytest.raises(InputError, match=r"of sample_choice\..* are of sample_span, under charswap"):
        mrcbench.generate_attacks(edit_lists="lists", tasks="sample_choice", attacks="charswap", limit=9)


def test_a_list_that_is_damaged_or_for_other_questions_is_refused():
    selection = {"tasks": "sample_span", "attacks": "addsent"}
    mrcbench.generate_attacks(pack="lists", limit=20, **selection)
    for other in ({"limit": 40}, {"limit": 20, "seed": 1}):
        with pytest.raises(InputError, match="No edit list holds addsent"):
            mrcbench.generate_attacks(edit_lists="lists", **selection, **other)
    with pytest.raises(InputError, match="missing does not exist"):
        mrcbench.generate_attacks(edit_lists="missing", limit=20, **selection)
    (path,) = Path("lists").iterdir()
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"."', b'"!"', 1)))
    with pytest.raises(InputError, match="checksum"):
        mrcbench.generate_attacks(edit_lists="lists", limit=20, **selection)


def test_an_import_outlasts_a_smaller_one_and_is_never_dropped_silently(home):
    selection = {"tasks": "sample_span", "attacks": "addsent"}
    for name, limit in (("all", None), ("some", 8)):
        mrcbench.generate_attacks(pack=name, limit=limit, **selection)
        mrcbench.generate_attacks(edit_lists=name, limit=limit, **selection)
    (path,) = (home / "sets").glob("*imported*")
    assert len(read_set(path)[1]) == len(mrcbench.load_task("sample_span").examples)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match="--from"):
        mrcbench.generate_attacks(**selection)


def test_a_list_that_would_expand_past_the_limit_is_refused_before_it_does():
    selection = {"tasks": "sample_span", "attacks": "addsent", "limit": 20}
    mrcbench.generate_attacks(pack="lists", **selection)
    (path,) = Path("lists").iterdir()
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"."', b'[0,0,3000000000,""]', 1)))
    with pytest.raises(InputError, match="the limit"):
        mrcbench.generate_attacks(edit_lists="lists", **selection)
