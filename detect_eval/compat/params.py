"""The settings of a COCOeval."""

import copy
from collections.abc import Set
from contextlib import suppress
from typing import Any

import numpy as np

from detect_eval.arrays import NOT_NUMBERS, as_array, as_python
from detect_eval.errors import InputError, choose, show
from detect_eval.overlap.keypoints import COCO_SIGMAS
from detect_eval.protocols import COCO

SIZE_LABELS = {"": "all", "s": "small", "m": "medium", "l": "large"}
USUAL_CAP = {"bbox": 100, "segm": 100, "keypoints": 20}


class Params:
    """Plain attributes, which callers assign or edit before `evaluate`."""

    def __init__(self, iouType: str = "segm") -> None:
        choose(USUAL_CAP, iouType, "iouType")
        if iouType == "keypoints":
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def setDetParams(self) -> None:
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = np.array(COCO.iou)
        self.recThrs: Any = np.array(COCO.recall_points)
        self.maxDets: Any = list(COCO.max_dets)
        self.areaRng: Any = [[size.low, size.high] for size in COCO.sizes]
        self.areaRngLbl: Any = [SIZE_LABELS[size.name] for size in COCO.sizes]
        self.useCats = 1

    def setKpParams(self) -> None:
        Params.setDetParams(self)
        self.maxDets = [USUAL_CAP["keypoints"]]
        del self.areaRng[1], self.areaRngLbl[1]
        self.kpt_oks_sigmas: Any = COCO_SIGMAS.copy()


def settle(params: Params) -> None:
    """Put the settings as `evaluate` leaves them: ids distinct and ascending, caps ascending."""
    if params.useSegm is not None:
        params.iouType = "segm" if params.useSegm == 1 else "bbox"
    choose(USUAL_CAP, params.iouType, "params.iouType")
    params.imgIds = _distinct(params, "imgIds")
    if params.useCats:
        params.catIds = _distinct(params, "catIds")
    if numbers(params, "maxDets").min() < 0:
        raise InputError(f"params.maxDets is {show(params.maxDets)}. Give caps such as [1, 10, 100].")
    params.maxDets = sorted(as_python(params.maxDets))
    for name, row in [("iouThrs", ()), ("recThrs", ()), ("areaRng", (2,))]:
        if type(getattr(params, name)) not in (list, tuple, np.ndarray):  # such as a tensor or a series
            setattr(params, name, numbers(params, name, row))


def _distinct(params: Params, name: str) -> list[Any]:
    ids = getattr(params, name)
    with suppress(TypeError, ValueError):
        listed = as_array(list(ids) if isinstance(ids, Set) else ids).ravel().tolist()
        if all(isinstance(id_, int | float | str) for id_ in listed[:1]):
            # Not np.unique, whose first call takes longer than a small evaluation.
            return list(np.array(sorted(set(listed))))
    raise InputError(f"params.{name} is {show(ids)}. It must be a list of ids.")


def snapshot(params: Params) -> Params:
    """A deep copy that does not spend time on copying each image id."""
    return copy.deepcopy(params, {id(params.imgIds): list(params.imgIds)})


def class_axis(params: Params) -> Any:
    """The category id at each place of the results. Pooled categories have one place, called -1."""
    return params.catIds if params.useCats else [-1]


def numbers(params: Params, name: str, row: tuple[int, ...] = ()) -> Any:
    """A setting as an array of one or more rows of that shape."""
    value = getattr(params, name)
    try:
        given = as_array(value)
        array = np.empty(0) if given.dtype.kind in "SU" else given.astype(float)
    except NOT_NUMBERS:
        array = np.empty(0)
    if not array.ndim or not array.size or array.shape[1:] != row or np.isnan(array).any():
        wanted = "[low, high] pairs" if row else "numbers"
        raise InputError(f"params.{name} is {show(value)}. It must be a list of {wanted}.")
    return array
