"""The keys that `loadRes` adds to results. As in pycocotools, the first record decides for all."""

from typing import Any, cast

import numpy as np

from detect_eval.compat import mask
from detect_eval.dataset import Origin
from detect_eval.errors import InputError, show
from detect_eval.formats.coco_shapes import GEOMETRY
from detect_eval.formats.columns import records_from_dicts
from detect_eval.overlap.masks import measured
from detect_eval.shapes import Masks

Annotation = dict[str, Any]


class UnknownImageError(InputError, AssertionError):
    """Also an AssertionError, which is what code written for pycocotools catches."""


def _from_box(result: Annotation) -> None:
    box = result["bbox"]
    result["area"], result["iscrowd"] = box[2] * box[3], 0


def _from_mask(result: Annotation) -> None:
    result["area"], result["iscrowd"] = mask.area(result["segmentation"]), 0
    if "bbox" not in result:
        result["bbox"] = mask.toBbox(result["segmentation"])


def _from_keypoints(result: Annotation) -> None:
    xs, ys = result["keypoints"][0::3], result["keypoints"][1::3]
    left, top = min(xs), min(ys)
    width, height = max(xs) - left, max(ys) - top
    result["area"], result["bbox"] = width * height, [left, top, width, height]


_MEASURES = {"bbox": _from_box, "segmentation": _from_mask, "keypoints": _from_keypoints}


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
    measure = _MEASURES.get(key or "")
    if key == "segmentation":  # the codec trusts its input, and a damaged mask can crash it
        records = records_from_dicts(results, GEOMETRY["segm"].layout, Origin(name))
        measured(records.origin, cast(Masks, GEOMETRY["segm"].read(records)))
    for row, result in enumerate(results):
        result["id"] = row + 1
        try:
            if measure:
                measure(result)
        except (KeyError, IndexError, TypeError, ValueError):
            found = show(result[key]) if key in result else "missing"
            cause = f'"{key}" is {found}, which gives no area. Write it as the COCO results format does.'
            raise Origin(name).error(row, cause) from None
    if measure and str(getattr(results[0]["area"], "dtype", "")).endswith("float16"):
        _refuse_overflow(results, name)
    return key


def _refuse_overflow(results: list[Annotation], name: str) -> None:
    """pycocotools would take such a result for larger than every area range, and not count it as false."""
    for row, result in enumerate(results):
        if result["area"] == np.inf:
            cause = (
                "its area is too large for float16. Convert the coordinates to float32 or to Python floats."
            )
            raise Origin(name).error(row, cause)


def add_box_outlines(results: list[Annotation]) -> None:
    """Let a box without a mask serve as its own."""
    for result in results:
        if "segmentation" not in result:
            left, top, width, height = result["bbox"][:4]
            right, bottom = left + width, top + height
            result["segmentation"] = [[left, top, left, bottom, right, bottom, right, top]]
