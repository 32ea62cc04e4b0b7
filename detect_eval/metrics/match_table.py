"""The match table as users see it: a row for every prediction, then one for every missed object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.matching import Outcomes
from detect_eval.metrics import selection
from detect_eval.metrics.error_types import ErrorLabels, error_names
from detect_eval.table import Table

_OUTCOMES = np.array(["ignored", "TP", "FP", "FN"], dtype=object)


def match_table(outcomes: Outcomes, score: float | None, errors: ErrorLabels) -> Table:
    """With a score threshold, predictions under it are left out and their objects are missed."""
    truth, predictions, pairs = outcomes.truth, outcomes.predictions, outcomes.pairs
    is_shown = selection.shown(outcomes, score)
    shown = np.flatnonzero(is_shown)
    missed = np.flatnonzero(selection.missed(outcomes, is_shown))

    partner, iou = np.full(len(predictions), -1, np.int32), np.full(len(predictions), np.nan)
    partner[pairs.prediction], iou[pairs.prediction] = pairs.object, pairs.iou

    def column(of_predictions: NDArray[Any], of_missed: Any) -> NDArray[Any]:
        head = of_predictions if len(shown) == len(predictions) else of_predictions.take(shown, axis=0)
        return np.concatenate([head, np.broadcast_to(of_missed, (len(missed), *head.shape[1:]))])

    image, label = (
        column(predictions.image, truth.image[missed]),
        column(predictions.label, truth.label[missed]),
    )
    objects = column(partner, missed)
    object_id = np.full(len(objects), None)
    if truth.ids is not None:
        object_id[objects >= 0] = truth.ids[objects[objects >= 0]]
    x, y, width, height = column(predictions.boxes, truth.boxes[missed]).T
    return Table(
        {
            "image_id": truth.images.ids[image],
            "class_id": truth.classes.ids[label],
            "label": truth.classes.labels[label],
            "outcome": _OUTCOMES[column(outcomes.true + np.uint8(2) * outcomes.false, np.uint8(3))],
            "error": error_names(column(errors.of_predictions, errors.of_objects[missed])),
            "score": column(predictions.scores, np.nan),
            "iou": column(iou, np.nan),
            "prediction": column(np.arange(len(predictions)), -1),
            "object": objects,
            "object_id": object_id,
            "x": x,
            "y": y,
            "width": width,
            "height": height,
        }
    )
