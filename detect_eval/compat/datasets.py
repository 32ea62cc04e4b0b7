"""Annotations as the engine's Datasets, under pycocotools' rules for areas and ignored objects."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval import overlap
from detect_eval.compat.params import Params
from detect_eval.compat.results import Annotation
from detect_eval.compat.sources import ANNOTATION
from detect_eval.dataset import LARGEST_COORDINATE, Classes, Dataset, Floats, Images, Origin, Role, Shapes
from detect_eval.errors import show
from detect_eval.formats.coco_shapes import GEOMETRY
from detect_eval.formats.columns import Records, records_from_dicts
from detect_eval.shapes import Poses
from detect_eval.structs import struct

_NAMES = {"truth": "cocoGt", "predictions": "cocoDt"}
_UNUSED = {"truth": ["score"], "predictions": ["iscrowd", "num_keypoints"]}


@struct
class _ById(Origin):
    ids: NDArray[Any] | None = None

    def place(self, row: int) -> str:
        id_ = None if self.ids is None else self.ids.item(row if self.number is None else self.number[row])
        return f"{self.name}: annotation {show(id_)}"


def of_dicts(annotations: list[Annotation], role: Role, task: str) -> Dataset:
    layout = {key: shape for key, shape in ANNOTATION.items() if key not in _UNUSED[role]}
    records = records_from_dicts(annotations, {**layout, **GEOMETRY[task].layout}, Origin(_NAMES[role]))
    ids = records.loose_ids("id")
    records = replace(records, origin=_ById(_NAMES[role], ids=ids))
    return _dataset(records, GEOMETRY[task].read(records) if annotations else None, ids, role, task, None)


def of_records(
    records: Records, shapes: Shapes | None, role: Role, task: str, key: str | None = None
) -> Dataset:
    """`key` is for a file of results, which have no ids yet, and take their areas from that key."""
    ids = np.arange(1, records.count + 1, dtype=np.int32) if key else records.loose_ids("id")
    return _dataset(records, shapes, ids, role, task, key)


def _dataset(
    records: Records, shapes: Shapes | None, ids: Any, role: Role, task: str, key: str | None
) -> Dataset:
    image_ids, image = records.coded_ids("image_id")
    class_ids, label = records.coded_ids("category_id")
    if task == "bbox" or key == "bbox" or (task == "keypoints" and role == "truth"):
        boxes = records.numbers("bbox", limit=LARGEST_COORDINATE).view()
    else:
        boxes = np.broadcast_to(np.nan, (records.count, 4))
    area = records.numbers("area", optional=True) if "area" in records else None
    if key == "bbox" and area is None:
        area = boxes[:, 2] * boxes[:, 3]  # negative if one side is
    counts_joints = task == "keypoints" and role == "truth" and "num_keypoints" in records
    return Dataset(
        records.origin,
        Images(image_ids),
        Classes(class_ids),
        image,
        label,
        boxes,
        score=records.numbers("score") if role == "predictions" else None,
        stated_area=area,
        crowd=records.flags("iscrowd") if role == "truth" and "iscrowd" in records else None,
        ignore=records.numbers("num_keypoints") == 0 if counts_joints else None,
        ids=ids,
        shapes=shapes,
    )


def prepared(truth: Dataset, predictions: Dataset, task: str, params: Params) -> tuple[Dataset, Dataset]:
    """Two joined Datasets, ready for the task's overlap."""
    sigmas = getattr(params, "kpt_oks_sigmas", None) if task == "keypoints" else None
    truth, predictions = overlap.prepare(truth, predictions, task, sigmas=sigmas, size_from_box=True)
    if isinstance(truth.shapes, Poses) and truth.ignore is not None:
        # num_keypoints decides, even where it disagrees with the keypoints.
        truth = replace(truth, shapes=replace(truth.shapes, is_labelled=~truth.ignore))
    return truth, predictions


def pose_similarity(objects: list[Annotation], ranked: list[Annotation], params: Params) -> Floats:
    """(ranked, objects) OKS of one image and category."""
    sides = of_dicts(objects, "truth", "keypoints"), of_dicts(ranked, "predictions", "keypoints")
    measure = overlap.TASKS["keypoints"](*prepared(*sides, "keypoints", params))
    matrix = np.zeros((len(ranked), len(objects)))
    for prediction, candidate, oks in measure.candidates(np.arange(len(ranked), dtype=np.int32), 0):
        matrix[prediction, candidate] = oks
    return matrix
