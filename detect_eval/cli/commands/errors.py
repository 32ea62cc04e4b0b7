from dataclasses import asdict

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
    print_rows,
)

MEANINGS = {
    "localization": "the right class, too little overlap",
    "classification": "enough overlap, the wrong class",
    "both": "the wrong class and too little overlap",
    "duplicate": "its object was found already",
    "background": "next to no overlap with any object",
    "missed": "an object that no near miss explains",
}


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    score: Floor = None,
    label: Label = None,
    as_json: AsJson = False,
) -> None:
    """Print the error types, the AP each costs, and optimal LRP."""
    from detect_eval.table import rate_text

    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds(inputs.first_iou, score)
    errors, lrp = result.errors(at.iou, score, label), result.lrp(at.iou, label)
    if as_json:
        print_answer(
            result, {"errors": {"iou": at.iou, "score": score, "label": label} | asdict(errors), "lrp": lrp}
        )
        return
    print_heading(
        result, f"Errors of {of_class(label)} at {at.text(result)}, where AP is {rate_text(errors.ap)}."
    )
    rows = (row | {"meaning": MEANINGS[row["error"]]} for row in errors.table)
    print_rows({"error": "error", "count": "count", "cost": "AP cost", "meaning": "meaning"}, rows)
    print(
        f"\nOptimal LRP {rate_text(lrp.value)} (lower is better): "
        f"localization {rate_text(lrp.localization)}, "
        f"false positives {rate_text(lrp.false_positive)}, false negatives {rate_text(lrp.false_negative)}."
    )
