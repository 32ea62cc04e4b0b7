from dataclasses import asdict
from itertools import pairwise
from typing import Annotated, Any

import detect_eval as de
from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth, number_list
from detect_eval.cli.questions import (
    Beta,
    Part,
    Thresholds,
    count_columns,
    describe,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.cli.signatures import Option
from detect_eval.errors import InputError


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    by: Annotated[
        list[str] | None, Option(metavar="KEY", help="A slice for each value of this image attribute.")
    ] = None,
    size_edges: Annotated[
        str | None,
        Option(metavar="0,256,4096,inf", help="A slice between each two areas, in square pixels."),
    ] = None,
    score: Score = None,
    beta: Beta = 1,
    as_json: AsJson = False,
) -> None:
    """Compare parts of the data, by image attribute or object size."""
    edges = number_list(size_edges, float, "--size-edges") or []
    if len(edges) == 1 or not (by or edges):
        raise InputError("Give --by with an image attribute, or --size-edges with at least two areas.")
    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score)
    parts = [piece for attribute in by or [] for piece in result.slice_by(attribute).values()]
    rows = [_row(piece.subset.conditions[-1], piece, at, beta) for piece in parts]
    for size in pairwise(edges):
        piece = result.slice(size=size)
        rows.append(_row(piece.subset.conditions[-1], piece, at, beta))
    rows.append(_row("all", result, at, beta))
    if as_json:
        print_answer(result, {"thresholds": asdict(at) | {"beta": beta}, "slices": rows})
        return
    print_heading(result, f"Every slice is counted at {at.text(result)}.")
    columns = {name: name for name in ("slice", "images", "objects", "AP", "AP50")}
    columns |= {"log_average_miss_rate": "log-avg miss"} | count_columns(beta)
    print_rows(columns, (row | row["metrics"] | row["counts"] for row in rows))


def _row(name: str, piece: "de.Evaluation", at: Thresholds, beta: float) -> dict[str, Any]:
    counts = piece.counts(at.iou, at.score)
    return {
        "slice": name,
        "images": len(piece.truth.images),
        "objects": counts.tp + counts.fn,
        "metrics": piece.metrics,
        "log_average_miss_rate": piece.froc_curve(at.iou).log_average_miss_rate,
        "counts": describe(counts, beta),
    }
