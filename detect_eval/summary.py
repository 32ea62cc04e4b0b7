"""The headline metrics as plain text."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import isnan

from detect_eval.dataset import Dataset
from detect_eval.errors import plural
from detect_eval.output import printable
from detect_eval.protocols import Protocol


def rate_text(value: float) -> str:
    return "-" if isnan(value) else f"{value:.3f}"


def thresholds_text(thresholds: Sequence[float]) -> str:
    steps = {round(high - low, 9) for low, high in pairwise(thresholds)}
    if len(thresholds) > 3 and len(steps) == 1:
        return f"{thresholds[0]:g} to {thresholds[-1]:g} in steps of {steps.pop():g}"
    return ", ".join(f"{threshold:g}" for threshold in thresholds)


def summary_text(
    truth: Dataset,
    predictions: Dataset,
    task: str,
    protocol: Protocol,
    metrics: Mapping[str, float],
    notices: Sequence[str],
) -> str:
    crowds = int(truth.is_crowd.sum())
    totals = [
        plural(len(truth.images), "image"),
        plural(len(truth.classes), "class"),
        plural(len(truth) - crowds, "object"),
        *([plural(crowds, "crowd")] if crowds else []),
        plural(len(predictions), "prediction"),
    ]
    lines = [
        f"Protocol {protocol.name}, task {task}: {', '.join(totals)}",
        f"IoU {thresholds_text(protocol.iou)}; {protocol.cap_text}",
    ]
    for family in ("AP", "AR"):
        cells = [(name, rate_text(value)) for name, value in metrics.items() if name.startswith(family)]
        widths = [max(len(name), 6) + 2 for name, _ in cells]
        lines.append("")
        for row in zip(*cells, strict=True):
            lines.append("".join(text.rjust(width) for text, width in zip(row, widths, strict=True)))
    if notices:
        lines += ["", *(f"Notice: {printable(notice)}" for notice in notices)]
    return "\n".join(lines)
