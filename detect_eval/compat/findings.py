"""Signs of a mistake in the input. `evaluate` would refuse some of them; COCOeval only warns."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval import diagnosis
from detect_eval.compat.accumulation import Accumulation
from detect_eval.compat.coco import untouched_source
from detect_eval.compat.run import Run
from detect_eval.dataset import Dataset
from detect_eval.errors import show_some
from detect_eval.evaluation import Evaluation
from detect_eval.metrics.arithmetic import mean_of_defined


def findings(run: Run, accumulation: Accumulation) -> Iterator[str]:
    cocoGt, images = run.sides[0], run.params.imgIds
    if not len(run.truth) and images and set(cocoGt.getImgIds()).isdisjoint(images):
        yield (
            f"The ground truth has none of params.imgIds ({show_some(run.truth.images.ids.tolist(), 3)}), so "
            f"nothing is scored. Write them as it does: {show_some(cocoGt.getImgIds(), 3)}."
        )
    left_out = _other_categories(run)
    if left_out and (unknown := left_out.difference(cocoGt.getCatIds())):
        yield (
            f"The ground truth has no category {show_some(sorted(unknown, key=str))}, so results with it are "
            "not scored. Check that both number their categories alike, with plain numbers."
        )
    if run.params.iouType != "bbox" or not accumulation.caps:
        return
    at_half = accumulation.column("precision", len(accumulation.caps) - 1)[..., 0][
        np.equal(run.params.iouThrs, 0.5)
    ]
    ap50 = mean_of_defined(at_half[at_half >= 0])
    if ap50 >= diagnosis.GOOD_AP50:
        return
    matcher = copy.copy(run.matcher)
    matcher.truth, matcher.predictions = run.described_sides()
    rules = replace(matcher.protocol, iou=(0.5,), sizes=matcher.protocol.sizes[:1])

    def score(truth: Dataset, predictions: Dataset) -> float:
        return Evaluation(truth, predictions, "bbox", rules).metrics["AP"]

    if finding := diagnosis.diagnose(matcher, ap50, score):
        yield (
            f"{finding.cause}. They were scored as they are. COCO's boxes are [x, y, width, height] "
            "in pixels, and results use the ground truth's category ids."
        )


def _other_categories(run: Run) -> set[Any]:
    """The results' category ids that were not selected. From dicts, the engine reads only those that were."""
    cocoDt = run.sides[1]
    if untouched_source(cocoDt):
        return run.selection.other_categories
    met = {entry.get("category_id") for entry in getattr(cocoDt, "anns", {}).values()}
    return met.difference(run.params.catIds)
