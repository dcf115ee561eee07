"""An adversarial robustness benchmark for machine reading comprehension."""

from importlib import import_module
from typing import TYPE_CHECKING

from mrcbench.base.version import VERSION as __version__

if TYPE_CHECKING:
    from mrcbench.base.errors import InputError
    from mrcbench.benchmark.audit_sampling import audit_sample
    from mrcbench.benchmark.audit_scoring import audit_score
    from mrcbench.benchmark.evaluation import count_requests, evaluate, score
    from mrcbench.benchmark.generation import export, generate_attacks
    from mrcbench.benchmark.run_files import load_run
    from mrcbench.data.loading import load_task
    from mrcbench.leaderboard.comparison import compare

__all__ = [
    "InputError",
    "__version__",
    "audit_sample",
    "audit_score",
    "compare",
    "count_requests",
    "evaluate",
    "export",
    "generate_attacks",
    "load_run",
    "load_task",
    "score",
]

_MODULES = {
    "InputError": "base.errors",
    "audit_sample": "benchmark.audit_sampling",
    "audit_score": "benchmark.audit_scoring",
    "compare": "leaderboard.comparison",
    "count_requests": "benchmark.evaluation",
    "evaluate": "benchmark.evaluation",
    "export": "benchmark.generation",
    "generate_attacks": "benchmark.generation",
    "load_run": "benchmark.run_files",
    "load_task": "data.loading",
    "score": "benchmark.evaluation",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'mrcbench' has no attribute {name!r}")
    return getattr(import_module(f"mrcbench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
