from dataclasses import asdict

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.questions import (
    Label,
    Part,
    Thresholds,
    of_class,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.errors import plural


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    score: Score = None,
    label: Label = None,
    as_json: AsJson = False,
) -> None:
    """Print RMSE and R2 of box centres, sizes and object counts."""
    from detect_eval.table import rate_text

    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score, label)
    boxes = asdict(result.box_regression(at.iou, at.score, label))
    counted = asdict(result.count_regression(at.iou, at.score, label))
    unit = "fractions of the image" if result.truth.normalized else "pixels"
    if as_json:
        answer = {"label": label, "unit": unit, "boxes": boxes, "count": counted}
        print_answer(result, {"regression": asdict(at) | answer})
        return
    print_heading(result, f"Regression of {of_class(label)} at {at.text(result)}.")
    pairs, mean_iou = boxes.pop("pairs"), boxes.pop("mean_iou")
    print(f"{plural(pairs, 'matched pair')} with a mean IoU of {rate_text(mean_iou)}.\n")
    rows = [fit | {"name": f"{name.replace('_', ' ')} ({unit})"} for name, fit in boxes.items()]
    rows.append(counted | {"name": "objects in an image"})
    print_rows({"name": "", "rmse": "RMSE", "r2": "R2", "bias": "bias"}, rows)
