"""Object keypoint similarity: the mean over labelled joints of exp(-distance² / (2 area (2 sigma)²))."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import NOT_NUMBERS, as_floats
from detect_eval.dataset import Dataset, Floats, Rows
from detect_eval.errors import InputError, show
from detect_eval.kernels import keypoints as kernel
from detect_eval.overlap.boxes import BoxOverlap
from detect_eval.shapes import Poses
from detect_eval.threads import map_groups

# COCO's constants: the nose, then the left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle.
COCO_SIGMAS = np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], [1, *[2] * 8]) / 10


def prepare(truth: Dataset, predictions: Dataset, sigmas: ArrayLike | None = None) -> tuple[Dataset, Dataset]:
    """Both joined Datasets with their sigmas, and the box around the joints wherever there is no box."""
    joints = {}
    for dataset in (truth, predictions):
        if len(dataset) and not isinstance(dataset.shapes, Poses):
            raise InputError(f"{dataset.origin.name} has no keypoints. Score it with the task bbox.")
        if len(dataset):
            joints[cast(Poses, dataset.shapes).joints] = dataset.origin.name
    if len(joints) > 1:
        counts = " and ".join(f"{name} has {count}" for count, name in joints.items())
        raise InputError(f"The skeletons differ: {counts} keypoints a pose. Both must have the same.")
    tolerances = _valid_sigmas(sigmas, next(iter(joints), None))
    # Unlabelled joints lie at the origin. In an object's box they would inflate its area, and so every OKS.
    return _prepared(truth, tolerances, only_labelled=True), _prepared(
        predictions, tolerances, only_labelled=False
    )


def _valid_sigmas(sigmas: ArrayLike | None, joints: int | None) -> Floats:
    if sigmas is None and joints not in (None, len(COCO_SIGMAS)):
        raise InputError(
            f"The poses have {joints} keypoints, and COCO's sigmas are for its 17. "
            "Give one for each keypoint with sigmas= (--sigmas 0.025,0.079,...)."
        )
    try:
        values = as_floats(COCO_SIGMAS if sigmas is None else sigmas)
    except NOT_NUMBERS:
        values = np.array(np.nan)
    if (
        values.ndim != 1
        or len(values) != (joints or len(values) or 1)
        or not ((values > 1e-100) & (values < 1e100)).all()
    ):
        wanted = joints or "a list of"
        raise InputError(f"sigmas must be {wanted} positive numbers, one a keypoint, not {show(sigmas)}.")
    return values


def _prepared(dataset: Dataset, sigmas: Floats, only_labelled: bool) -> Dataset:
    poses = cast(Poses, dataset.shapes) if len(dataset) else Poses.of_array(np.empty((0, len(sigmas), 3)))
    boxes, visible = np.empty((len(dataset), 4)), np.empty(len(dataset), np.int32)

    def measure(first: int, last: int) -> None:
        rows = slice(first, last)
        kernel.measure(
            poses.values, poses.starts[rows], poses.joints, only_labelled, boxes[rows], visible[rows]
        )

    map_groups(measure, np.arange(len(dataset) + 1) * 4)
    if (visible < 0).any():
        raise dataset.origin.error(
            np.argmax(visible < 0), "a keypoint is not finite. Correct or remove this record."
        )
    np.copyto(boxes, dataset.boxes, where=~np.isnan(dataset.boxes))
    shapes = replace(poses, sigmas=sigmas, is_labelled=poses.is_labelled & (visible > 0))
    return replace(dataset, shapes=shapes, boxes=boxes)


class PoseOverlap:
    def __init__(self, truth: Dataset, predictions: Dataset) -> None:
        self.truth = truth
        self.objects, self.predicted = cast(Poses, truth.shapes), cast(Poses, predictions.shapes)
        self.variances = (2 * cast(Floats, self.objects.sigmas)) ** 2
        self.boxes = BoxOverlap(truth, predictions)

    def candidates(self, rows: Rows, least_iou: float) -> Iterator[tuple[Rows, Rows, Floats]]:
        poses = self.predicted.values, self.predicted.starts, self.objects.values, self.objects.starts
        scales = self.truth.boxes, self.truth.area, self.variances
        terms = np.empty(len(self.variances))
        for prediction, candidate, oks in self.boxes.candidates(rows, 0):  # poses are alike without meeting
            kernel.similarity(*poses, *scales, prediction, candidate, least_iou, terms, oks)
            enough = np.flatnonzero(oks >= least_iou)
            yield prediction.take(enough), candidate.take(enough), oks.take(enough)
