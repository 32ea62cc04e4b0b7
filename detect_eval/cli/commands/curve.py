from collections.abc import Callable
from typing import Annotated, Any

import detect_eval as de
from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Truth
from detect_eval.cli.questions import (
    Beta,
    Label,
    Part,
    of_class,
    print_answer,
    print_heading,
    print_rows,
    with_rates,
)
from detect_eval.cli.signatures import Argument, Option
from detect_eval.errors import InputError, choose

POINTS_IN_TEXT = 20
NEGATIVES = {
    "box": "a prediction that matches no object",
    "image": "an image without the class",
    "area": "the image area outside the objects",
}


def run(
    kind: Annotated[str, Argument(metavar="KIND", help="pr, roc, froc (with the miss rate) or score.")],
    truth: Truth,
    predictions: Predictions,
    inputs: Inputs,
    part: Part,
    level: Annotated[str, Option(help="What is counted: box, image (pr, roc) or area (roc).")] = "box",
    label: Label = None,
    beta: Beta = 1,
    as_json: AsJson = False,
) -> None:
    """Print a PR, ROC, FROC or F-score curve and its summary."""
    from detect_eval.summary import overlap_name
    from detect_eval.table import rate_text

    iou = inputs.first_iou
    kinds: dict[str, tuple[str, Callable[[de.Evaluation], object]]] = {
        "pr": ("Precision and recall", lambda result: result.pr_curve(iou, label, level)),
        "roc": ("ROC", lambda result: result.roc_curve(iou, level, label)),
        "froc": ("FROC and miss rate", lambda result: result.froc_curve(iou, label)),
        "score": (f"Precision, recall and F{beta:g}", lambda result: result.score_curve(iou, beta, label)),
    }
    title, compute = choose(kinds, kind, "KIND")
    if kind in ("froc", "score") and level != "box":
        raise InputError(f"The {kind} curve counts boxes. Leave out --level, or ask for pr or roc.")
    result = part.of(inputs.evaluate(truth, predictions))
    curve = {name: value for name, value in vars(compute(result)).items() if value is not None}
    baselines = {name: with_rates(case, beta) for name, case in curve.items() if isinstance(case, de.Counts)}
    if as_json:
        print_answer(
            result, {"curve": {"kind": kind, "level": level, "iou": iou, "label": label} | curve | baselines}
        )
        return
    where = f"{overlap_name(result.task)} {iou:g}" if level == "box" else f"{level} level"
    print_heading(result, f"{title} of {of_class(label)} at {where}.")
    if kind == "roc":
        print(f"AUC {rate_text(curve['auc'])}. A negative is {NEGATIVES[level]}.\n")
    if kind == "froc":
        print(f"Log-average miss rate {rate_text(curve['log_average_miss_rate'])}.\n")
    _print_points(curve, baselines)


def _print_points(curve: dict[str, Any], baselines: dict[str, dict[str, Any]]) -> None:
    import numpy as np

    points = de.Table(
        {"score": curve["score"]} | {name: curve[name] for name in curve if np.ndim(curve[name])}
    )
    sample = np.linspace(0, len(points) - 1, min(len(points), POINTS_IN_TEXT)).round().astype(int)
    rows = [*points[sample]]
    rows += [
        case | {"score": name.replace("_", " "), "tpr": case["recall"]} for name, case in baselines.items()
    ]
    print_rows({name: name.replace("_", " ") for name in points.columns}, rows)
    if len(sample) < len(points):
        print(f"\nThese are {len(sample)} of {len(points):,} points. --json gives all.")
