from dataclasses import asdict
from typing import Any

from detect_eval.cli.inputs import Inputs
from detect_eval.cli.options import AsJson, Predictions, Score, Truth
from detect_eval.cli.terminal import print_json, print_table
from detect_eval.evaluation import Evaluation
from detect_eval.metrics.curves import best_f_score_threshold, running_counts


def run(
    truth: Truth, predictions: Predictions, inputs: Inputs, score: Score = None, as_json: AsJson = False
) -> None:
    """Print AP, AR, precision, recall and F1, overall and for each class."""
    result = inputs.evaluate(truth, predictions)
    iou, is_best = inputs.first_iou, score is None
    if is_best:
        score = best_f_score_threshold(running_counts(result.outcomes(iou), None))
    per_class = [
        metrics | counts
        for metrics, counts in zip(result.per_class, result.class_counts(iou, score), strict=True)
    ]
    micro = result.counts(iou, score)
    counts = (
        {"iou": iou, "score": score, "score_is_best_f1": is_best}
        | asdict(micro)
        | {"precision": micro.precision, "recall": micro.recall, "f_score": micro.f_score()}
        | {"macro": asdict(result.macro(iou, score))}
    )
    if not as_json:
        _print_text(result, per_class, counts)
        return
    rules = result.protocol
    print_json(
        {
            "metrics": result.metrics,
            "per_class": per_class,
            "counts": counts,
            "notices": result.notices,
            "settings": {
                "task": result.task,
                "protocol": rules.name,
                "iou": rules.iou,
                "max_dets": rules.max_dets,
            },
        }
    )


def _print_text(result: Evaluation, per_class: list[dict[str, Any]], counts: dict[str, Any]) -> None:
    print(result)
    threshold = "any score" if counts["score"] is None else f"score {counts['score']} or more"
    origin = (
        " (the best F1 on this data)" if counts["score_is_best_f1"] and counts["score"] is not None else ""
    )
    print(f"\nCounts are at IoU {counts['iou']:g} and {threshold}{origin}.\n")
    columns = {"label": "class", "objects": "objects", "AP": "AP", "AP50": "AP50", "AP75": "AP75"}
    columns |= {
        "tp": "TP",
        "fp": "FP",
        "fn": "FN",
        "precision": "precision",
        "recall": "recall",
        "f_score": "F1",
    }
    rows = [row for row in per_class if row["objects"] or row["predictions"]]
    rows.append(counts | {"label": "all (micro)", "objects": counts["tp"] + counts["fn"]})
    rows.append(result.metrics | counts["macro"] | {"label": "mean (macro)"})
    print_table(list(columns.values()), ([row.get(key) for key in columns] for row in rows))
