from dataclasses import asdict
from typing import Annotated

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Truth
from detect_eval.cli.questions import (
    Beta,
    Label,
    Part,
    count_columns,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.cli.signatures import Option


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    beta: Beta = 1,
    min_precision: Annotated[float | None, Option(help="Find the most recall at this precision.")] = None,
    min_recall: Annotated[float | None, Option(help="Find the most precision at this recall.")] = None,
    max_fppi: Annotated[
        float | None, Option(help="Find the most recall within this many false positives per image.")
    ] = None,
    label: Label = None,
    as_json: AsJson = False,
) -> None:
    """Find the score threshold to deploy, overall and by class."""
    from detect_eval.metrics.operating_points import Goal
    from detect_eval.summary import overlap_name

    goal, iou = Goal(beta, min_precision, min_recall, max_fppi), inputs.first_iou
    result = part.of(inputs.evaluate(truth, predictions))
    point = asdict(result.best_threshold(**asdict(goal), iou=iou, label=label))
    counts = point.pop("counts") or dict.fromkeys(["tp", "fp", "fn", "tn"])
    best = point | counts
    per_class = list(result.class_thresholds(**asdict(goal), iou=iou)) if label is None else []
    if as_json:
        question = asdict(goal) | {"iou": iou, "label": label}
        print_answer(result, {"goal": question, "threshold": best, "per_class": per_class})
        return
    print_heading(result, f"Thresholds for {goal}, at {overlap_name(result.task)} {iou:g}.")
    rows = [*per_class, best | {"label": "all (one threshold)" if label is None else label}]
    print_rows({"label": "class", "score": "score"} | count_columns(beta) | {"fppi": "FP/image"}, rows)
    if any(row["tp"] is None for row in rows):
        print("\nA dash for the score means that no threshold meets the goal.")
    print("\nA threshold does better on the data that chose it than on new data.")
