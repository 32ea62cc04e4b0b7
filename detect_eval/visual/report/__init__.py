"""One HTML file with the numbers, the curves and the pictures behind them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

from detect_eval.errors import InputError, show
from detect_eval.metrics.selection import valid_score
from detect_eval.output import replacing
from detect_eval.protocols import valid_iou
from detect_eval.visual.common.results import Results, named

IOU_CHOICES = (0.5, 0.75, 0.9)
MOST_IOU_CHOICES = 10


@dataclass(frozen=True)
class Report:
    path: Path
    problems: list[str]
    """A message for each image that could not be used. Its examples appear without their picture."""


def report(
    results: Results,
    out: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    iou: float | Sequence[float] = IOU_CHOICES,
    score: float | None = None,
    title: str = "Detection report",
) -> Report:
    """Write a page that opens from disk, with no server and no network.

    Args:
        results: what `evaluate` returns, or a dict of those by the models' names, which are then compared.
        out: the file, which must end in .html.
        images: the folder of the images. Without it, examples are drawn as bare boxes.
        iou: up to 10 thresholds to choose from. The page opens on the first.
        score: the threshold that the page opens on, by default the one with the best F1.
    """
    from detect_eval.visual.report.page import render

    path = valid_path(out)
    if score is not None and not isfinite(score := valid_score(score)):
        raise InputError(f"score must be a finite number, such as 0.25, not {show(score)}.")
    page, problems = render(named(results), images, _iou_choices(iou), score, title)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return Report(path, problems)


def valid_path(out: str | os.PathLike[str]) -> Path:
    """Insisting on the extension also keeps a slip of the hand from overwriting an input."""
    if not isinstance(out, str | os.PathLike) or Path(out).suffix.lower() not in (".html", ".htm"):
        name = os.fspath(out) if isinstance(out, os.PathLike) else out
        raise InputError(f"A report's name must end in .html, as in report.html, not {show(name)}.")
    return Path(out)


def _iou_choices(iou: float | Sequence[float]) -> list[float]:
    given = iou if isinstance(iou, Iterable) and not isinstance(iou, str) else [iou]
    ious = list(dict.fromkeys(map(valid_iou, given)))
    if not 1 <= len(ious) <= MOST_IOU_CHOICES:
        raise InputError(f"A report offers from 1 to {MOST_IOU_CHOICES} IoU thresholds, not {len(ious)}.")
    return ious
