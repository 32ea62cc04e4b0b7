"""Comparisons of models and of splits, with intervals from resampling the images."""

from detect_eval.comparison.paired import Comparison, compare
from detect_eval.comparison.results import Difference, Interval, Runs
from detect_eval.comparison.splits import Gap, gap

__all__ = ["Comparison", "Difference", "Gap", "Interval", "Runs", "compare", "gap"]
