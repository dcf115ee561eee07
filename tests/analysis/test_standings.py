import json
import random

import pytest
from msgspec.structs import replace

import mrcbench
from mrcbench.analysis.standings import findings, ranking_notes
from mrcbench.data.examples import ChoiceExample
from mrcbench.data.tasks import Task


def quiz(size=300, options=(4,), first_is_right=0.0, longest_is_right=0.0):
    chance, examples = random.Random(0), []
    for number in range(size):
        count = chance.choice(options)
        label = 0 if chance.random() < first_is_right else chance.randrange(count)
        longest = label if chance.random() < longest_is_right else chance.randrange(count)
        texts = tuple(f"dock {place}" + " north" * (place == longest) for place in range(count))
        context = f"Harbour {number} opens today."
        examples.append(
            ChoiceExample(id=str(number), context=context, question="Which harbour opens?", options=texts, label=label)
        )
    task = Task(name="quiz", examples=examples)
    return examples, mrcbench.evaluate("control:first-option", tasks=task, attacks="charswap")


def simulated(name, examples, template, clean, attacked=None):
    """A run that answers by these functions. Without `attacked`, the attack changes none of its answers."""
    (task,) = template.tasks

    def rows(some, answers):
        return [
            replace(
                row, answer=answers[row.question], score=float(answers[row.question] == by_place[row.question].label)
            )
            for row in some
        ]

    by_place = [examples[int(question.id)] for question in task.questions]
    before = list(map(clean, by_place))
    cell = replace(task.cells[0], rows=rows(task.cells[0].rows, list(map(attacked, by_place)) if attacked else before))
    reader = replace(task.reader, source=name, is_control=False)
    return replace(
        template, model=name, tasks=[replace(task, reader=reader, clean=rows(task.clean, before), cells=[cell])]
    )


def knowing(share, chance):
    return lambda one: (
        one.label if chance.random() < share else (one.label + chance.randrange(1, len(one.options))) % len(one.options)
    )


def longest(example):
    return example.options.index(max(example.options, key=len))


@pytest.mark.parametrize("shape", [{}, {"options": (2, 3, 8)}, {"first_is_right": 0.5}, {"longest_is_right": 0.4}])
def test_blind_readers_get_no_rank_even_without_a_control(shape):
    examples, template = quiz(**shape)
    chance, crowned = random.Random(1), 0
    for _ in range(25):
        blind = {
            "guesser": lambda one: chance.randrange(len(one.options)),
            "first": lambda one: 0,
            "mostly first": lambda one: 0 if chance.random() < 0.8 else 1,
            "longest": longest,
        }
        runs = [simulated(name, examples, template, answer) for name, answer in blind.items()]
        reader = simulated("reader", examples, template, knowing(0.85, chance), knowing(0.1, chance))
        comparison = mrcbench.compare(*runs, reader)
        assert (comparison.standings[0].run, comparison.standings[0].rank) == ("reader", 1)
        worst = {one.run: one.score for one in comparison.results if one.attack == "worst of 1"}
        assert min(worst, key=worst.get) == "reader"
        crowned += any(one.rank or one.is_best for one in comparison.results if one.run != "reader")
        crowned += any(one.rank for one in mrcbench.compare(runs[0], runs[2]).standings)
    assert crowned <= 2


def test_ranks_follow_the_average_and_the_findings_say_so():
    examples, control = quiz()
    chance = random.Random(2)
    skills = {"steady": (0.5, None), "keen": (0.95, 0.45), "twin": (0.93, 0.43), "idle": (0.25, None)}
    runs = [
        simulated(name, examples, control, knowing(a, chance), b and knowing(b, chance))
        for name, (a, b) in skills.items()
    ]
    comparison = mrcbench.compare(*runs, control)
    places = {one.run: (one.rank, one.is_best) for one in comparison.standings}
    assert places == {"keen": (1, True), "twin": (1, True), "steady": (3, False)} | dict.fromkeys(
        ["idle", control.model], (None, False)
    )
    assert not any(one.is_best for one in comparison.results if one.attack == "worst of 1")
    assert (
        "is not significantly ahead of" in findings(comparison)["quiz"]
        and "hurts most is charswap" in findings(comparison)["quiz"]
    )
    assert "significantly ahead of steady" in findings(mrcbench.compare(*runs[:2]))["quiz"]
    assert ranking_notes(comparison, "quiz")[1].startswith("idle has no rank on quiz: its clean score of")
    assert "No control is among the runs" in ranking_notes(mrcbench.compare(*runs), "quiz")[0]


def test_the_average_takes_the_clean_score_where_an_attack_declines(run_of, cli):
    run = run_of("a", 30, 0)
    del run.tasks[0].cells[0].rows[15:]
    (task,), (standing,) = run.summary().tasks, mrcbench.compare(run).standings
    assert task.average == pytest.approx((100 + 75) / 2) and task.worst == 75
    assert (standing.score, standing.interval) == (task.average, task.average_interval)
    assert mrcbench.gate(run, require="average>=87.5") and not mrcbench.gate(run, require="average>87.5")
    printed = json.loads(
        cli("eval", "--model=control:majority", "--task=sample_yes_no", "--attack=charswap", "--json").stdout
    )
    assert printed["tasks"][0]["average"] == 0 < printed["cells"][0]["metrics"]["accuracy"]


def test_a_constant_yes_has_no_rank(write):
    task = write(
        "a.jsonl", [{"context": f"Pier {n}.", "question": "Is it open", "label": n % 5 > 0} for n in range(200)]
    )
    readers = {"yes": lambda query: True, "reader": lambda query: int(query.context[5:-1]) % 5 > 0}
    runs = [mrcbench.evaluate(one, name=name, tasks=task, attacks="clean") for name, one in readers.items()]
    reader, yes = mrcbench.compare(*runs).standings
    assert (reader.rank, reader.by, reader.is_best) == (1, "clean", True)
    assert yes.reason == 'its clean score of 80.0 does not beat always answering "yes" (80.0)'


def without_key(run):
    (task,) = run.tasks
    questions = [replace(one, right_option=None, longest_option=0) for one in task.questions]
    return replace(run, tasks=[replace(task, questions=questions)])


def test_the_longest_option_is_exact_without_its_run_and_older_runs_say_that_they_lack_it():
    examples, template = quiz(size=1000, longest_is_right=0.25)
    weak = simulated("weak", examples, template, knowing(0.38, random.Random(3)))
    exact = 100 * sum(longest(one) == one.label for one in examples) / len(examples)
    for runs in ([weak], [without_key(weak), template], [template, without_key(weak)]):
        comparison = mrcbench.compare(*runs)
        (bar,) = comparison.best_controls
        assert (bar.name, bar.score, bar.may_be_too_low) == ("choosing the longest option", pytest.approx(exact), False)
        assert not any(one.rank for one in comparison.standings)
    old = [without_key(one) for one in (weak, replace(weak, model="twin"))]
    assert "may be too low" in findings(mrcbench.compare(*old))["quiz"]
    for layout in ("full", "paper"):
        assert "bar may be too low" in " ".join(mrcbench.compare(*old, layout=layout).render("text").split())
    first = without_key(simulated("first", examples, template, lambda one: 0))
    assert not mrcbench.compare(first).standings[0].rank


def test_the_run_of_a_control_never_lowers_the_bar():
    examples, template = quiz(first_is_right=0.5)
    first = simulated("first", examples, template, lambda one: 0)
    # The commonest answer of a whole split need not be that of the questions compared.
    (task,) = simulated("control:majority", examples, template, lambda one: 1).tasks
    majority = replace(
        template, model="control:majority", tasks=[replace(task, reader=replace(task.reader, is_control=True))]
    )
    alone, both = mrcbench.compare(first), mrcbench.compare(first, majority)
    assert both.best_controls == alone.best_controls and not any(one.rank for one in both.standings)


def test_findings_name_the_score_and_the_models_that_they_speak_of():
    examples, template = quiz()
    chance = random.Random(4)
    brittle = simulated("brittle", examples, template, knowing(1, chance), knowing(0, chance))
    steady = simulated("steady", examples, template, knowing(0.9, chance))
    idle = simulated("idle", examples, template, knowing(0.25, chance), knowing(0, chance))
    found = findings(mrcbench.compare(brittle, idle))["quiz"]
    assert "an average of 50.0, and only its clean score (100.0) significantly beats that of" in found
    assert findings(mrcbench.compare(steady, idle))["quiz"].endswith("No attack causes a significant drop for steady.")
    assert findings(mrcbench.compare(steady, steady, idle))["quiz"].endswith("drop for any ranked model.")


def test_real_blind_readers_get_no_rank(data):
    selection = {"tasks": ["race", "reclor"], "attacks": "distractor-insertion"}
    controls = [
        mrcbench.evaluate(f"control:{name}", **selection) for name in ("longest-option", "first-option", "majority")
    ]
    blind = mrcbench.evaluate(longest, name="blind", **selection)
    for runs in ([blind], [blind, *controls]):
        comparison = mrcbench.compare(*runs)
        assert all(one.score > 28 for one in comparison.standings if one.run == "blind")
        assert not any(one.rank or one.is_best for one in comparison.results)


@pytest.mark.parametrize(("size", "is_hopeless"), [(5, True), (9, False)])
def test_a_reason_names_too_few_clusters_where_no_score_could_have_won(size, is_hopeless):
    examples, template = quiz(size)
    run = simulated("reader", examples, template, lambda one: (one.label + (int(one.id) < size - 5)) % 4)
    (standing,) = [one for one in mrcbench.compare(run, template).standings if one.run == "reader"]
    assert standing.rank is None
    assert ("too few clusters" in standing.reason) is is_hopeless
