"""Puts the page together: what never changes is rendered here, and the rest goes in as JSON."""

import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from math import isnan
from typing import Any

import jinja2

from detect_eval.errors import plural
from detect_eval.evaluation import Evaluation
from detect_eval.metrics.error_types import ERROR_TYPES
from detect_eval.output import printable
from detect_eval.progress import track
from detect_eval.summary import overlap_name, thresholds_text
from detect_eval.table import rate_text
from detect_eval.visual.common import palette
from detect_eval.visual.common.results import ap_name
from detect_eval.visual.report import gallery
from detect_eval.visual.report.comparison import compare_models
from detect_eval.visual.report.numbers import POOLED_COLUMNS, rounded, view_numbers
from detect_eval.visual.report.view import View, slider_stops

MOST_PROBLEMS_LISTED = 5
CLASS_CURVE_COLUMNS = 8000
"""Shared by the curves of all classes in all views."""
SCRIPTS = ("elements.js", "curves.js", "tables.js", "gallery.js", "page.js")


def render(
    models: Mapping[str, Evaluation],
    images: str | os.PathLike[str] | None,
    ious: Sequence[float],
    score: float | None,
    title: str,
) -> tuple[str, list[str]]:
    """The page, and a message for each image that could not be used."""
    first = next(iter(models.values()))
    folder = None
    if images is not None:
        from detect_eval.visual.overlay.image_files import ImageFolder

        folder = ImageFolder(images, first.truth.images)
    comparison = compare_models(models) if len(models) > 1 else None

    views = [View.of(at, result, iou, score) for at, result in enumerate(models.values()) for iou in ious]
    stops, chosen = slider_stops(views), gallery.collect(views, folder)
    curves = sum(len(view.result.truth.classes) for view in views)
    columns = min(CLASS_CURVE_COLUMNS // max(curves, 1), POOLED_COLUMNS)
    described = [_describe(at, *model) for at, model in enumerate(models.items())]
    with track("Counting", len(views) * len(stops)) as advance:
        for view, sample, examples in zip(views, chosen.samples, chosen.examples, strict=True):
            numbers = view_numbers(view, stops, sample, columns, advance)
            described[view.model]["views"].append(numbers | {"examples": examples})

    data = {
        "models": described,
        "ious": [{"value": iou, "ap": ap_name(iou)} for iou in ious],
        "overlap": overlap_name(first.task),
        "stops": stops,
        "firstStop": None if score is None else stops.index(score),
        "errorTypes": ERROR_TYPES,
        "hasImages": folder is not None,
        "pictures": chosen.pictures,
    }
    page = _template().render(
        title=printable(title),
        facts=[
            *_heading(first, len(models)),
            f"{overlap_name(first.task)} {thresholds_text(first.protocol.iou)}; {first.protocol.cap_text}",
        ],
        models=list(zip(described, models.values(), strict=True)),
        notices=_notices(comparison["notices"] if comparison else first.notices, chosen.problems),
        comparison=comparison,
        headline={name: value for name, value in first.metrics.items() if name == "AP" or not isnan(value)},
        data=data,
        colors=palette.OUTCOMES,
        style=_asset("page.css"),
        script="\n".join(map(_asset, SCRIPTS)),
    )
    return page, chosen.problems


def _heading(first: Evaluation, models: int) -> list[str]:
    """With several models, the first one's number of predictions gives way to their number."""
    totals, *rest = first.summary.heading
    return [totals if models == 1 else f"{totals.rpartition(', ')[0]}, {plural(models, 'model')}", *rest]


def _describe(at: int, name: str, result: Evaluation) -> dict[str, Any]:
    table = result.per_class
    return {
        "name": printable(name),
        "color": palette.MODELS[at % len(palette.MODELS)],
        "labels": [printable(label) for label in table["label"]],
        "objects": table["objects"].tolist(),
        "predictions": table["predictions"].tolist(),
        "ap": rounded(table["AP"]),
        "views": [],
    }


def _notices(about_numbers: list[str], problems: list[str]) -> list[str]:
    notices = list(about_numbers)
    if problems:
        listed = " ".join(problems[:MOST_PROBLEMS_LISTED]) + " …" * (len(problems) > MOST_PROBLEMS_LISTED)
        notices.append(f"{plural(len(problems), 'image')} could not be used in the gallery. {listed}")
    return [printable(notice) for notice in notices]


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["rate"] = rate_text
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("page.html"))
