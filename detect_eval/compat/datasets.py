"""Annotations as the engine's Datasets, under pycocotools' rules for areas and ignored objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detect_eval import overlap
from detect_eval.compat.params import Params
from detect_eval.compat.results import Annotation
from detect_eval.compat.sources import ANNOTATION
from detect_eval.dataset import LARGEST_COORDINATE, Classes, Dataset, Floats, Images, Origin, Role
from detect_eval.errors import show
from detect_eval.formats.columns import Records, records_from_dicts
from detect_eval.shapes import Masks, Poses

_NAMES = {"truth": "cocoGt", "predictions": "cocoDt"}


@dataclass(frozen=True)
class _ById(Origin):
    ids: Sequence[Any] = ()

    def place(self, row: int) -> str:
        return f"{self.name}: annotation {show(self.ids[row if self.number is None else self.number[row]])}"


def of_dicts(annotations: list[Annotation], role: Role, task: str) -> Dataset:
    origin = _ById(_NAMES[role], ids=[entry["id"] for entry in annotations])
    dataset = to_dataset(records_from_dicts(annotations, ANNOTATION, origin), role, task)
    if task == "segm":
        masks = [entry["segmentation"] for entry in annotations]
        texts = [text.encode() if isinstance(text := mask["counts"], str) else text for mask in masks]
        return replace(dataset, shapes=Masks.of_texts(texts, [mask["size"] for mask in masks]))
    if task == "keypoints" and annotations:
        poses = np.array([entry["keypoints"] for entry in annotations], float)
        return replace(dataset, shapes=Poses.of_array(poses.reshape(len(poses), -1, 3)))
    return dataset


def to_dataset(records: Records, role: Role, task: str = "bbox") -> Dataset:
    image_ids, image = records.coded_ids("image_id")
    class_ids, label = records.coded_ids("category_id")
    if task == "bbox" or (task == "keypoints" and role == "truth"):
        boxes = records.numbers("bbox", limit=LARGEST_COORDINATE).view()
    else:
        boxes = np.full((records.count, 4), np.nan)
    if "area" in records.layout:
        ids = records.loose_ids("id")
        area = records.numbers("area", optional=True) if "area" in records else None
    else:  # a file of results, where one negative side makes a negative area
        ids, area = np.arange(1, records.count + 1), boxes[:, 2] * boxes[:, 3]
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
