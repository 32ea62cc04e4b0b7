"""Figures for papers. Each takes an evaluation or a dict of them, draws on `ax=`, and returns the axes.

from detect_eval import plot
plot.save(plot.pr({"ours": ours, "baseline": baseline}), "pr.pdf")

`bands` and `forest` take what `compare` returns instead.
"""

from detect_eval.visual.figures.classes import ap_per_class
from detect_eval.visual.figures.comparison import bands, forest
from detect_eval.visual.figures.mistakes import confusion, errors, reliability
from detect_eval.visual.figures.precision_recall import f_score, pr, pr_per_class
from detect_eval.visual.figures.roc import froc, miss_rate, roc
from detect_eval.visual.figures.saving import save

__all__ = [
    "ap_per_class",
    "bands",
    "confusion",
    "errors",
    "f_score",
    "forest",
    "froc",
    "miss_rate",
    "pr",
    "pr_per_class",
    "reliability",
    "roc",
    "save",
]
