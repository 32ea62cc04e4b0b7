"""The keys that `loadRes` adds to results. As in pycocotools, the first record decides for all."""

from typing import Any, cast

import numpy as np

from detect_eval.dataset import Floats, Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.coco_shapes import GEOMETRY
from detect_eval.formats.columns import records_from_dicts
from detect_eval.kernels.result_dicts import from_boxes, from_keypoints
from detect_eval.overlap.masks import measured
from detect_eval.shapes import Masks

Annotation = dict[str, Any]


class UnknownImageError(InputError, AssertionError):
    """Also an AssertionError, which is what code written for pycocotools catches."""


def measured_key(first: Annotation) -> str | None:
    """The key from which results like this one get their area. Captions have none."""
    if "caption" in first:
        return None
    has_box = "bbox" in first and not (isinstance(first["bbox"], list) and not first["bbox"])
    return "bbox" if has_box else next((key for key in ("segmentation", "keypoints") if key in first), None)


@np.errstate(over="ignore")
def complete(results: list[Annotation], name: str) -> str | None:
    """Give each result its id and its area, in place, and return the key that gave the areas."""
    key = measured_key(results[0]) if results else None
    if key is None:
        for number, result in enumerate(results, 1):
            result["id"] = number
        return None
    if key == "segmentation":
        row = _from_masks(results, name)
    else:
        row = from_boxes(results) if key == "bbox" else from_keypoints(results)
    if row < len(results):
        found = show(results[row][key]) if key in results[row] else "missing"
        cause = (
            f'"{key}" is {found}, which gives no area, or one too large for float16. '
            "Write it as the COCO results format does, in Python floats or float32."
        )
        raise Origin(name).error(row, cause)
    return key


def _from_masks(results: list[Annotation], name: str) -> int:
    """Returns how many are done, as the kernels for boxes and keypoints do."""
    records = records_from_dicts(results, GEOMETRY["segm"].layout, Origin(name))
    masks = cast(Masks, GEOMETRY["segm"].read(records))
    if (is_outline := masks.sizes[:, 0] == 0).any():
        return int(np.argmax(is_outline))
    masks, boxes = measured(records.origin, masks)
    areas = cast(Floats, masks.area).astype(np.uint32)
    for number, (result, area, box) in enumerate(zip(results, areas, boxes, strict=True), 1):
        result["id"], result["area"], result["iscrowd"] = number, area, 0
        result.setdefault("bbox", box)
    return len(results)


def add_box_outlines(results: list[Annotation]) -> None:
    """Let a box without a mask serve as its own."""
    for result in results:
        if "segmentation" not in result:
            left, top, width, height = result["bbox"][:4]
            right, bottom = left + width, top + height
            result["segmentation"] = [[left, top, left, bottom, right, bottom, right, top]]
