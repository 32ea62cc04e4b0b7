from dataclasses import asdict

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.questions import (
    Part,
    Thresholds,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.cli.terminal import print_table
from detect_eval.errors import plural

MOST_LABELS_IN_GRID = 16
CELLS_IN_LIST = 30


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    score: Score = None,
    as_json: AsJson = False,
) -> None:
    """Print the confusion matrix, with a background row and column."""
    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score)
    confusion = result.confusion(at.iou, at.score)
    labels = confusion.labels
    if as_json:
        print_answer(result, {"confusion": asdict(at) | {"labels": labels, "matrix": confusion.matrix}})
        return
    print_heading(result, f"Confusion at {at.text(result)}.")
    if len(labels) <= MOST_LABELS_IN_GRID:
        rows = ([label, *row] for label, row in zip(labels, confusion.matrix.tolist(), strict=True))
        print_table(["truth \\ predicted", *labels], rows)
        return
    mistakes = confusion.cells[confusion.cells["truth"] != confusion.cells["predicted"]]
    print_rows({name: name for name in mistakes.columns}, mistakes[:CELLS_IN_LIST])
    print(
        f"\nThe fullest of {plural(len(mistakes), 'cell')} off the diagonal. --json gives the whole matrix."
    )
