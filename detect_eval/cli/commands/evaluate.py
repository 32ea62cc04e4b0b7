from dataclasses import asdict

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.questions import (
    Beta,
    Part,
    Thresholds,
    class_table,
    count_columns,
    describe,
    print_answer,
    print_rows,
)


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    score: Score = None,
    beta: Beta = 1,
    as_json: AsJson = False,
) -> None:
    """Print AP, AR, precision, recall and F1, overall and by class."""
    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score)
    per_class = class_table(result, at, beta)
    micro, macro = (
        describe(result.counts(at.iou, at.score), beta),
        asdict(result.macro(at.iou, at.score, beta)),
    )
    if as_json:
        counts = asdict(at) | {"beta": beta} | micro | {"macro": macro}
        print_answer(result, {"metrics": result.metrics, "per_class": per_class, "counts": counts})
        return
    print(f"{result}\n\nCounts are at {at.text(result)}.\n")
    rows = [row for row in per_class if row["objects"] or row["predictions"]]
    rows.append(micro | {"label": "all (micro)", "objects": micro["tp"] + micro["fn"]})
    rows.append(result.metrics | macro | {"label": "mean (macro)"})
    columns = {"label": "class", "objects": "objects", "AP": "AP", "AP50": "AP50", "AP75": "AP75"}
    print_rows(columns | count_columns(beta), rows)
