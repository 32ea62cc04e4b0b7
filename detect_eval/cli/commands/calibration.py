from dataclasses import asdict
from typing import Annotated

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Truth
from detect_eval.cli.questions import (
    Floor,
    Label,
    Part,
    Thresholds,
    of_class,
    print_answer,
    print_heading,
)
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_table


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    bins: Annotated[int, Option(help="How many equal ranges of score.")] = 10,
    score: Floor = None,
    label: Label = None,
    as_json: AsJson = False,
) -> None:
    """Check scores as probabilities: ECE and the reliability table."""
    from detect_eval.table import rate_text

    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds(inputs.first_iou, score)
    found = result.calibration(at.iou, bins, score, label)
    if as_json:
        question = {"iou": at.iou, "score": score, "label": label, "bins": bins}
        print_answer(result, {"calibration": question | asdict(found)})
        return
    print_heading(
        result, f"Calibration of {of_class(label)} at {at.text(result)}: ECE {rate_text(found.ece)}."
    )
    columns = found.edges[:-1], found.edges[1:], found.count, found.mean_score, found.precision
    rows = zip(*(column.tolist() for column in columns), strict=True)
    print_table(["from", "to", "predictions", "mean score", "precision"], rows)
