import pytest

from mrcbench import InputError
from mrcbench.benchmark.selection import Selection
from mrcbench.data.examples import Form


def test_no_selection_is_lite_on_the_tasks_that_can_be_answered(data):
    plans = Selection().plan(lambda task, form: form is Form.SPAN)
    assert [plan.task.name for plan in plans] == ["squad", "squad_v2"]
    assert all(500 <= len(plan.examples) < 530 and plan.robust_attacks for plan in plans)


def test_a_task_alone_is_all_its_questions_under_the_suites_attacks():
    (plan,) = Selection(tasks="sample_span").plan()
    assert len(plan.examples) == 120
    assert set(plan.robust_attacks) <= {attack.name for attack in plan.attacks}


@pytest.mark.parametrize("options", [{"attacks": "clean"}, {"settings": {"charswap.scope": "all"}}, {"language": "de"}])
def test_a_departure_from_the_suite_has_no_robust_score(options):
    assert Selection(tasks="sample_span", **options).plan()[0].robust_attacks is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacks": "charswp"}, "Did you mean charswap"),
        ({"suite": "light"}, "Did you mean lite"),
        ({"settings": {"charswap.scop": "all"}}, "Did you mean scope"),
        ({"settings": {"charswap.scope": "most"}}, "not one of all, keywords"),
        ({"settings": {"charswap.scope": "all"}, "attacks": "clean"}, "not selected"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_bad_selections(options, message):
    with pytest.raises(InputError, match=message):
        Selection(tasks="sample_span", **options).plan()
