"""What users hand in for one image, as a torchvision-style dict. Other libraries are known by attributes."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from detect_eval.arrays import as_array
from detect_eval.errors import InputError

Entry: TypeAlias = Mapping[str, Any]


class Converted(dict[str, Any]):
    """Another library's object. Its boxes are corners, whatever box format the dicts have."""

    names: Mapping[int, str] = {}
    letterboxed_from: tuple[int, int] | None = None
    """The image's height and width, if the masks may have the network's input size instead."""


def as_entries(images: Any, side: str) -> list[Entry]:
    """From a batch, or from a single image."""
    if isinstance(images, Mapping) or _is_results(images) or _is_detections(images):
        images = [images]
    elif not isinstance(images, Iterable) or isinstance(images, str | bytes):
        raise InputError(f"{side} must be a list with one dict for each image, not {type(images).__name__}.")
    return [
        image if type(image) is dict else _as_entry(image, f"{side}[{at}]") for at, image in enumerate(images)
    ]


def _as_entry(image: Any, place: str) -> Entry:
    if isinstance(image, Mapping):
        return image
    if _is_results(image):
        return _from_results(image, place)
    if _is_detections(image):
        return _from_detections(image)
    raise InputError(
        f'{place} is of type {type(image).__name__}. Give a dict with "boxes" and "labels" (and "scores" '
        "for predictions), an Ultralytics Results or a supervision Detections."
    )


def _is_results(value: object) -> bool:
    return hasattr(value, "boxes") and hasattr(value, "orig_shape")


def _is_detections(value: object) -> bool:
    return hasattr(value, "xyxy") and hasattr(value, "class_id")


def _from_results(results: Any, place: str) -> Converted:
    rotated = getattr(results, "obb", None)
    found = results.boxes if rotated is None else rotated
    if found is None:
        raise InputError(f"{place} is a Results without boxes. Use a model that detects objects.")
    height, width = map(int, results.orig_shape)
    entry = Converted(boxes=found.xyxy, scores=found.conf, labels=found.cls, width=width, height=height)
    entry.names, entry.letterboxed_from = getattr(results, "names", None) or {}, (height, width)
    if rotated is not None:
        entry["corners"] = rotated.xyxyxyxy
    for key in ("masks", "keypoints"):
        if (shapes := getattr(results, key, None)) is not None:
            entry[key] = shapes.data
    return entry


def _from_detections(detections: Any) -> Converted:
    data = getattr(detections, "data", {})
    entry = Converted(getattr(detections, "metadata", {}))
    entry.update({key: data[key] for key in ("area", "iscrowd", "difficult", "ignore") if key in data})
    entry.update(boxes=detections.xyxy, scores=detections.confidence, labels=detections.class_id)
    entry.update(masks=getattr(detections, "mask", None), corners=data.get("xyxyxyxy"))
    if detections.class_id is not None and "class_name" in data:
        entry.names = dict(zip(as_array(detections.class_id).tolist(), data["class_name"], strict=False))
    return entry
