"""The check of the default grader's entailment model. Its rules are plain Python, and use no device."""

from functools import partial

from scipy.special import expit

from mrcbench.benchmark.grading.inference import Check, Checker
from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.readers.entailment import Entailment
from mrcbench.models.runtime.network import Network
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.accelerator.bench import Result, require
from perf.accelerator.questions import new_queries, sample_queries
from perf.accelerator.reading import TIE, stock_rate
from perf.accelerator.stock import StockModel, in_batches

_OFFSETS = (-0.5, -5 * TIE, 5 * TIE, 0.5)
"""Thresholds lie this far from the CPU's log-odds: clear cases for low precision, and close calls for fp32."""


def check_grader(bench):
    source = bench.model("grader")
    claims = [(*_pair(query), "entailment") for query in sample_queries("span", bench.compared)]
    on_cpu = Entailment(Network(Checkpoint(source), Entailment.auto_class, ReaderSettings(), Runtime("cpu")))
    checks = [
        Check(*claim, float(expit(odds + offset)))
        for claim, odds in zip(claims, on_cpu.log_odds(claims), strict=True)
        for offset in _OFFSETS
    ]
    checker = Checker(source, Runtime(bench.device))
    found, expected = checker.conclude(map(_ask, checks)), [offset < 0 for offset in _OFFSETS] * len(claims)
    changed = sum(one != other for one, other in zip(found, expected, strict=True))
    require(not changed, f"{changed} of {len(checks)} verdicts differ from the CPU's")

    def job(count):
        asked = [Check(*_pair(query), "entailment", 0.9) for query in new_queries("span", count)]
        return partial(checker.conclude, map(_ask, asked))

    classify = StockModel(source, "SequenceClassification", bench.device).classify
    stock = stock_rate(bench, lambda queries: in_batches(classify, list(map(_pair, queries))), "span")
    return Result(f"{len(checks)} verdicts alike", bench.rate(job), stock)


def _pair(query):
    """About as long as a reply and a reference."""
    return query.context[:150], query.question


def _ask(check):
    return (yield check)
