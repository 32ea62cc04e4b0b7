"""Signs of a mistake in the input. `evaluate` would refuse some of them; COCOeval only warns."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detect_eval import diagnosis
from detect_eval.compat.accumulation import Accumulation
from detect_eval.compat.run import Run
from detect_eval.dataset import Dataset
from detect_eval.errors import show_some
from detect_eval.evaluation import Evaluation
from detect_eval.metrics.arithmetic import mean_of_defined


def findings(run: Run, accumulation: Accumulation) -> Iterator[str]:
    left_out = run.selection.other_categories
    if left_out and (unknown := left_out.difference(run.sides[0].getCatIds())):
        yield (
            f"The ground truth has no category {show_some(sorted(unknown, key=str))}, so results with it are "
            "not scored. Check that both number their categories alike."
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
        yield f"COCOeval scores the input as it is, but `detect-eval evaluate` would say: {finding.message}"
