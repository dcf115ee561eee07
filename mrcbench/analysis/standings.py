"""Who is ranked, who is best and which tests get a star, for every output, and the same in sentences."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import combinations, product
from statistics import fmean

from mrcbench.analysis.guesses import guesses
from mrcbench.analysis.measurement import Measurement
from mrcbench.analysis.results import BestControl, Comparison, Result, Standing
from mrcbench.analysis.systems import SharedTask
from mrcbench.attacks.registry import CLEAN
from mrcbench.benchmark.scores.arrays import one_seed
from mrcbench.benchmark.scores.worst_case import AVERAGE
from mrcbench.benchmark.statistics.estimates import adjust_family, holm
from mrcbench.benchmark.statistics.significance import ALPHA

CONTROL, NO_CLEAN_ANSWERS = "a control", "the runs share no clean answers"


class Ranking:
    """One task's ranks. It takes the task's columns in order, the clean one first."""

    def __init__(self, shared: SharedTask, controls: Container[str]) -> None:
        self._shared = shared
        systems = dict.fromkeys(member.system for member in shared.by_member)
        self._models = [system for system in systems if system not in controls]
        self._reasons = {one: CONTROL if one in controls else NO_CLEAN_ANSWERS for one in systems}
        self._headline: dict[str, Result] = {}
        self.best_control: BestControl | None = None

    def results(self, measurement: Measurement) -> list[Result]:
        column, results = measurement.column, list(measurement.results())
        is_whole = not results[0].slice
        if is_whole and column.attack == CLEAN:
            self._admit(measurement)
        if column.is_summary and column.attack != AVERAGE:
            # A model that ignores the passage has the best worst case, so that is never ranked by itself.
            for result in results if is_whole else ():
                result.rank = self._headline[result.run].rank
        elif not column.found_against:
            self._rank(measurement, results)
        if is_whole and column.attack in (CLEAN, AVERAGE):
            self._headline = {result.run: result for result in results}
        return results

    def _admit(self, clean: Measurement) -> None:
        """Only a model that significantly beats the best control when clean is ranked."""
        task = self._shared.first.name
        floors = [
            (BestControl(task, system, 100 * seeds.value), seeds)
            for system, seeds in clean.scores.items()
            if system not in self._models
        ]
        for guess in guesses(self._shared, clean.column.places):
            seeds = one_seed(clean.sample, guess.scores)
            floors.append((BestControl(task, guess.name, 100 * seeds.value, False, guess.is_estimate), seeds))
        self.best_control, floor = max(floors, key=lambda pair: pair[1].value)
        self.best_control.may_be_too_low = any(one.is_estimate for one, _ in floors)
        tests = [clean.scores[model].minus(floor) for model in self._models]
        # The sign-flip test's smallest p, after the correction.
        is_hopeless = len(tests) * 2 ** (1 - clean.sample.clusters) >= ALPHA
        for model, test, p in zip(self._models, tests, holm([test.p for test in tests]), strict=True):
            verb = "does not significantly beat" if test.value > 0 else "does not beat"
            reason = f"its clean score of {100 * clean.scores[model].value:.1f} {verb} {self.best_control}"
            if is_hopeless and test.value > 0:
                reason += ", since there are too few clusters to show any difference"
            self._reasons[model] = "" if test.value > 0 and p < ALPHA else reason

    def _rank(self, measurement: Measurement, results: Sequence[Result]) -> None:
        """Corrected over all pairs, since which system is best is known only afterwards."""
        ranked = {result.run: result for result in results if not self._reasons[result.run]}
        beaten_by = defaultdict(set)
        tests = {pair: measurement.test(*pair) for pair in combinations(ranked, 2)}
        for ((a, b), test), p in zip(tests.items(), holm([test.p for test in tests.values()]), strict=True):
            if p < ALPHA:
                beaten_by[a if test.value > 0 else b].add(b if test.value > 0 else a)
        best = max(ranked, key=lambda system: ranked[system].score, default="")
        for system, result in ranked.items():
            result.rank = 1 + len(beaten_by[system])
            result.is_best = len(self._models) > 1 and best not in beaten_by[system]

    def standings(self) -> list[Standing]:
        """The ranked models, the best first, and then the others among the controls."""
        standings = [
            Standing(one.task, system, one.attack, one.score, one.score_interval, one.rank, one.is_best, reason)
            for system, reason in self._reasons.items()
            if (one := self._headline.get(system))
        ]
        return sorted(standings, key=lambda one: (one.rank is None, -one.score, one.run))


def correct_for_multiple_tests(comparison: Comparison) -> None:
    """Slices and controls are families of their own, so that asking for them changes no other figure."""
    for is_slice, is_control in product((False, True), repeat=2):
        results = (one for one in comparison.results if (one.run in comparison.controls) is is_control)
        adjust_family(one for one in results if bool(one.slice) is is_slice)
    differences = comparison.comparisons + comparison.measure_differences
    for is_slice, family in product((False, True), (differences, comparison.drop_differences)):
        adjust_family(one for one in family if bool(one.slice) is is_slice)


def in_order(comparison: Comparison, results: Sequence[Result]) -> list[Result]:
    """One task's results, in the order of its standings."""
    places = {one.run: place for place, one in enumerate(comparison.standings_on(results[0].task))}
    return sorted(results, key=lambda one: places.get(one.run, one.run in comparison.controls))


def ranking_notes(comparison: Comparison, task: str) -> list[str]:
    """What the task's models had to beat, and why any of them has no rank."""
    models = [one for one in comparison.standings_on(task) if one.reason != CONTROL]
    notes = [f"{one.run} has no rank on {task}: {one.reason}." for one in models if one.reason]
    for best_control in (one for one in comparison.best_controls if one.task == task and models):
        note = f"To be ranked on {task}, a model has to beat {best_control} significantly when clean."
        if not any(one.reason == CONTROL for one in comparison.standings_on(task)):
            note += " No control is among the runs, and one such as control:no-passage may set a higher bar."
        if best_control.may_be_too_low:
            note += (
                " This bar may be too low, since the runs are older ones that hold no answer key. "
                "A new run of control:longest-option on the same questions makes it exact."
            )
        notes.insert(0, note)
    return notes


def findings(comparison: Comparison) -> dict[str, str]:
    """By task, sentences that say who leads, whether that is significant, and which attack hurts most."""
    tasks = dict.fromkeys(one.task for one in comparison.standings)
    return {task: " ".join(filter(None, (_lead(comparison, task), _harm(comparison, task)))) for task in tasks}


def _lead(comparison: Comparison, task: str) -> str:
    standings = comparison.standings_on(task)
    best_control = next((one for one in comparison.best_controls if one.task == task), None)
    if all(one.reason == CONTROL for one in standings) or not best_control:
        return f"On {task}, there is no model to rank."
    if not (ranked := [one for one in standings if one.rank]):
        return f"On {task}, no model is ranked, since none significantly beats {best_control} when clean."
    leader, *others = ranked
    figure = "an average" if leader.by == AVERAGE else "a clean score"
    score = f"{figure} of {leader.score:.1f}"
    if tied := [f"{one.run} ({one.score:.1f})" for one in others if one.is_best]:
        lead = f"{leader.run} leads with {score}, but is not significantly ahead of {' or '.join(tied)}."
    elif others:
        lead = f"{leader.run} leads with {score}, significantly ahead of {others[0].run} ({others[0].score:.1f})."
    else:
        only = "only " * (sum(one.reason != CONTROL for one in standings) > 1)
        (clean,) = (
            one.score
            for one in comparison.results
            if (one.task, one.run, one.attack, one.slice) == (task, leader.run, CLEAN, "")
        )
        own = f"its clean score ({clean:.1f})" if leader.by == AVERAGE else "this score"
        lead = f"{leader.run} has {score}, and {only}{own} significantly beats that of {best_control}."
    if above := next((one for one in standings if one.score > leader.score), None):
        lead += f" {above.run} has no rank, but {figure} of {above.score:.1f}."
    if best_control.may_be_too_low:
        lead += " The bar for a rank may be too low for these older runs."
    return f"On {task}, {lead}"


def _harm(comparison: Comparison, task: str) -> str:
    """To the ranked models, since the others have little to lose."""
    ranked = [one.run for one in comparison.standings_on(task) if one.rank]
    drops: dict[str, list[float]] = defaultdict(list)
    significant: dict[str, int] = defaultdict(int)
    for one in comparison.results:
        if one.task == task and one.run in ranked and not one.slice and one.drop is not None:
            drops[one.attack].append(one.drop)
            significant[one.attack] += one.drop > 0 and one.p_adjusted is not None and one.p_adjusted < ALPHA
    if not any(significant.values()):
        whom = "any ranked model" if len(ranked) > 1 else "".join(ranked)
        return f"No attack causes a significant drop for {whom}." if drops else ""
    attack = max(drops, key=lambda name: fmean(drops[name]))
    whom = f"the {len(ranked)} ranked models a mean of" if len(ranked) > 1 else "the ranked model"
    return (
        f"The attack that hurts most is {attack}, which costs {whom} {fmean(drops[attack]):.1f} points on the "
        f"questions that it covers{'' if significant[attack] else ', though that drop is not significant'}."
    )
