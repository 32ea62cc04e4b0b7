"""Fast, exact evaluation of object detectors."""

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.formats import read
from detect_eval.metrics.counts import Counts
from detect_eval.overlap.boxes import iou
from detect_eval.pipeline import evaluate
from detect_eval.table import Table
from detect_eval.threads import get_threads, set_threads

__version__ = "0.1.0"

__all__ = [
    "Counts",
    "Dataset",
    "Evaluation",
    "InputError",
    "Table",
    "evaluate",
    "get_threads",
    "iou",
    "read",
    "set_threads",
]
