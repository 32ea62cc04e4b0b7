"""Fast, exact evaluation of object detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.formats import read
from detect_eval.overlap.boxes import iou
from detect_eval.pipeline import evaluate
from detect_eval.threads import get_threads, set_threads

if TYPE_CHECKING:
    from detect_eval.comparison import compare, gap
    from detect_eval.explanation import explain
    from detect_eval.metrics.counts import Counts
    from detect_eval.streaming import Evaluator, evaluate_shards
    from detect_eval.table import Table
    from detect_eval.visual.overlay import draw
    from detect_eval.visual.report import report

__version__ = "0.1.0"

__all__ = [
    "Counts",
    "Dataset",
    "Evaluation",
    "Evaluator",
    "InputError",
    "Table",
    "compare",
    "draw",
    "evaluate",
    "evaluate_shards",
    "explain",
    "gap",
    "get_threads",
    "iou",
    "read",
    "report",
    "set_threads",
]

# Importing these takes longer than a small evaluation takes to run.
_ON_FIRST_USE = {
    "Counts": "metrics.counts",
    "Evaluator": "streaming",
    "Table": "table",
    "compare": "comparison",
    "draw": "visual.overlay",
    "evaluate_shards": "streaming",
    "explain": "explanation",
    "gap": "comparison",
    "report": "visual.report",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
