from dataclasses import asdict
from typing import Annotated, Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.questions import (
    Beta,
    Label,
    Part,
    Thresholds,
    count_columns,
    describe,
    of_class,
    print_answer,
    print_heading,
    print_rows,
)
from detect_eval.cli.signatures import Option
from detect_eval.cli.terminal import print_table


def run(
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    score: Score = None,
    label: Label = None,
    beta: Beta = 1,
    per_image: Annotated[bool, Option(help="Also list each image's counts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print precision, recall and accuracy of boxes and of images."""
    result = part.of(inputs.evaluate(truth, predictions))
    at = Thresholds.choose(result, inputs.first_iou, score, label)
    levels = {
        level: describe(result.counts(at.iou, at.score, label, level), beta) for level in ("box", "image")
    }
    images = {"per_image": result.per_image(at.iou, at.score, label, beta)} if per_image else {}
    if as_json:
        print_answer(result, {"counts": asdict(at) | {"label": label, "beta": beta} | levels, **images})
        return
    print_heading(result, f"Counts of {of_class(label)} at {at.text(result)}.")
    cases: dict[str, dict[str, Any]] = {}
    for level, counts in levels.items():
        cases |= {level: counts, f"{level}: yes": counts["always_yes"], f"{level}: no": counts["always_no"]}
    names = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN"} | count_columns(beta)
    names |= {"jaccard": "Jaccard", "accuracy": "accuracy", "specificity": "specificity", "fpr": "FPR"}
    print_table(
        ["", *cases], ([name, *(case[key] for case in cases.values())] for key, name in names.items())
    )
    print(
        "\nA negative is a prediction that matches no object (box), or an image without the class (image)."
        '\n"yes" and "no" are detectors that always say so.'
    )
    for table in images.values():
        print()
        rows = (row | {"image_id": str(row["image_id"])} for row in table)
        print_rows({"image_id": "image", "objects": "objects"} | count_columns(beta), rows)
