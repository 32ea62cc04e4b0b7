"""Fast, exact evaluation of object detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.explanation import explain
from detect_eval.formats import read
from detect_eval.metrics.counts import Counts
from detect_eval.overlap.boxes import iou
from detect_eval.pipeline import evaluate
from detect_eval.table import Table
from detect_eval.threads import get_threads, set_threads

if TYPE_CHECKING:
    from detect_eval.visual.overlay import draw

__version__ = "0.1.0"

__all__ = [
    "Counts",
    "Dataset",
    "Evaluation",
    "InputError",
    "Table",
    "draw",
    "evaluate",
    "explain",
    "get_threads",
    "iou",
    "read",
    "set_threads",
]

# These need libraries that take longer to import than a small evaluation takes to run.
_ON_FIRST_USE = {"draw": "visual.overlay"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
