"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, plural, show
from detect_eval.formats import outlines
from detect_eval.formats.cells import LONGEST_IMAGE_SIDE
from detect_eval.formats.collector import Collector, Shape
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import Files
from detect_eval.formats.files import parse_json
from detect_eval.formats.malformed import expecting, number
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline
from detect_eval.ids import without_extension

FORMAT = "Label Studio JSON"
# The types of results, each of which may end in "labels".
BOXED = ("rectangle", "polygon", "ellipse")
UNREAD_AREAS = ("brush", "bitmask", "magicwand", "vector", "videorectangle")
TYPES = (*BOXED, *UNREAD_AREAS, "keypoint")

Entry: TypeAlias = dict[str, Any]
Size: TypeAlias = tuple[float, float]


def recognises(files: Files) -> bool:
    marks = ('"from_name"', '"original_width"', '"completed_by"', '"total_annotations"')
    head = files.head
    return head.startswith(("[", "{")) and '"category_id"' not in head and any(mark in head for mark in marks)


def read(files: Files, options: Options) -> Dataset:
    tasks = dict(_tasks(files))
    # Annotations are the truth, and predictions the predictions. Without a role, whichever there is.
    key = "predictions" if options.role == "predictions" else "annotations"
    if not any(task[key] for task in tasks.values()):
        if options.role == "truth":
            raise InputError(
                f"{files.name} has no annotations. Give an export of annotated tasks as the truth."
            )
        key = "annotations" if key == "predictions" else "predictions"

    if key == "predictions" and options.truth is not None and options.truth.origin.name == files.name:
        tasks = {place: task for place, task in tasks.items() if task["annotations"]}  # as the truth has them

    found = Collector(files.name, FORMAT, "result")
    for place, task in tasks.items():
        if task[key]:
            with expecting(place, FORMAT):
                _add_task(found, place, task, max(reversed(task[key]), key=_precedence))
    dataset = found.dataset(options.task)
    notes = list(dataset.notes)
    tasks_with = Counter(min(len(task[key]), 2) for task in tasks.values())
    if tasks_with[2]:
        notes.append(
            f"{files.name}: of several {key} in {plural(tasks_with[2], 'task')}, "
            "only the one marked as ground truth, or else the newest, was read."
        )
    if tasks_with[0] and key == "annotations":
        notes.append(f"{files.name}: left out {plural(tasks_with[0], 'task')} that nobody annotated.")
    dataset = _in_one_unit(replace(dataset, notes=tuple(notes)))
    return complete(dataset, options, "xyxy", dataset.normalized, certainty="fixed")


def _precedence(version: Entry) -> tuple[bool, str]:
    """The one marked as ground truth counts, else the newest. Taking all would count objects twice."""
    changed = version.get("updated_at") or version.get("created_at") or ""
    return version.get("ground_truth") is True, str(changed)


def _tasks(files: Files) -> Iterator[tuple[str, Entry]]:
    """Each task of either export with its place, and with its data, annotations and predictions."""
    for path, data in files.contents():
        content = parse_json(data, path)
        annotations_of: dict[str, list[Entry]] = {}  # JSON-MIN repeats a task for each annotation
        for at, record in enumerate(content if isinstance(content, list) else [content], 1):
            with expecting(place := f"{path}: task {at}", FORMAT):
                if "data" in record:
                    task = _full_task(record)
                else:
                    id_ = repr((record["id"], _image_name(record))) if "id" in record else place
                    is_repeat = id_ in annotations_of
                    annotations_of.setdefault(id_, []).extend(_minimal_annotations(record))
                    if is_repeat:
                        continue
                    task = {"data": record, "annotations": annotations_of[id_], "predictions": []}
            yield place, task


def _full_task(record: Entry) -> Entry:
    def is_skipped(annotation: Entry) -> bool:
        return any(annotation.get(key) in (True, "true") for key in ("was_cancelled", "skipped"))

    annotations = record.get("annotations") or record.get("completions") or []
    return {
        "data": record["data"],
        "annotations": [entry for entry in annotations if not is_skipped(entry)],
        # An export without the predictions' content holds their ids.
        "predictions": [entry for entry in record.get("predictions") or [] if isinstance(entry, dict)],
    }


def _minimal_annotations(record: Entry) -> list[Entry]:
    """The annotation in a record of JSON-MIN, if it has one, as the full export would give it."""
    values = [
        entry
        for entries in record.values()
        if isinstance(entries, list)
        for entry in entries
        if isinstance(entry, dict) and "original_width" in entry
    ]
    if not values and record.get("annotation_id", 0) is None:
        return []
    # A region has an entry under each tag that describes it, and only its place shows that they are one.
    places = [repr([value.get(key) for key in ("x", "y", "width", "height", "points")]) for value in values]
    labelled = {place for place, value in zip(places, values, strict=True) if _labels(value)}
    results = [
        value | {"type": _minimal_type(value), "value": value}
        for place, value in zip(places, values, strict=True)
        if _labels(value) or place not in labelled
    ]
    return [record | {"result": results}]


def _minimal_type(value: Entry) -> str:
    named = (key for key in value if key.removesuffix("labels") in TYPES)
    by_key = {"points": "polygon", "radiusX": "ellipse", "height": "rectangle", "rle": "brush"}
    return next(named, None) or next((kind for key, kind in by_key.items() if key in value), "keypoint")


def _labels(value: Entry) -> Any:
    for key in value:
        if key.endswith("labels") and value[key]:
            return value[key]
    return None


def _image_name(data: Entry) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    likely = [
        text for text in texts if without_extension(path := text.partition("?")[0]) != path or "?d=" in text
    ]
    if not (address := data.get("image") or next(iter(likely or texts), None)):
        raise KeyError("image")
    parts = urlsplit(address)
    if local := parse_qs(parts.query).get("d"):
        return local[0]
    if "/upload/" in parts.path:  # an upload gets a random prefix
        return re.sub(r"^[0-9a-f]{8}-", "", unquote(parts.path).rpartition("/")[2])
    return str(unquote(parts.path) if parts.scheme else address).lstrip("/")


def _add_task(found: Collector, place: str, task: Entry, chosen: Entry) -> None:
    results = chosen["result"] or []
    drawn = (result for result in results if result["type"].removesuffix("labels") in TYPES)
    if len({(result.get("to_name"), result.get("item_index") or 0) for result in drawn}) > 1:
        raise InputError(f"{place} has regions in several images. Give each image a task of its own.")
    # A model's results seldom give the image's size, and those that people drew always do.
    versions = [chosen, *task["annotations"], *task["predictions"]]
    sized = (result for own in versions for result in own.get("result") or [] if "original_width" in result)
    size = next(map(_size, sized), None)
    found.add_image(place, _image_name(task["data"]), *size or (None, None))
    # With separate tags for shapes and labels, a region is two results with one id.
    labels_of = {
        result.get("id"): result["value"]["labels"] for result in results if result["type"] == "labels"
    }
    found.add_shapes(results, partial(_shape, size=size, labels_of=labels_of, score=chosen.get("score")))


def _size(result: Entry) -> Size:
    width, height = (number(result[key], key) for key in ("original_width", "original_height"))
    if not (min(width, height) > 0 and 1 < max(width, height) <= LONGEST_IMAGE_SIDE):  # 1 until it has loaded
        raise ValueError("original_width and original_height are not the image's size")
    return width, height


def _shape(result: Entry, size: Size | None, labels_of: dict[Any, Any], score: Any) -> Shape | None:
    kind = result["type"].removesuffix("labels")
    if kind not in BOXED:
        return Shape(result["type"], Outline(()) if kind in UNREAD_AREAS else None) if kind in TYPES else None
    value = result["value"]
    labels = value.get(result["type"]) or _labels(value) or labels_of.get(result.get("id"), [])
    labels = [labels] if isinstance(labels, str) else labels
    if len(labels) != 1:
        raise ValueError(f"a region needs one label, and this has {show(labels)}")
    score = result.get("score", value.get("score", score))
    return Shape(result["type"], _outline(value, size), labels[0], score)


def _outline(value: Entry, size: Size | None) -> Outline:
    """In pixels, or as fractions of an image of unknown size."""
    across, down = (size[0] / 100, size[1] / 100) if size else (1 / 100, 1 / 100)
    if "points" in value:
        return outlines.polygon(
            [(number(x, "x") * across, number(y, "y") * down) for x, y in value["points"]]
        )
    rotation = number(value.get("rotation") or 0, "rotation")
    if rotation and not size:
        raise ValueError("a turned region needs original_width and original_height")
    x, y = number(value["x"], "x"), number(value["y"], "y")
    if "radiusX" in value:  # x and y are its centre
        radii = number(value["radiusX"], "radiusX") * across, number(value["radiusY"], "radiusY") * down
        return outlines.ellipse(x * across, y * down, *radii, rotation)
    right, bottom = x + number(value["width"], "width"), y + number(value["height"], "height")
    corners = x * across, y * down, right * across, bottom * down
    return outlines.turned_rectangle(corners, rotation, corners[0], corners[1])


def _in_one_unit(dataset: Dataset) -> Dataset:
    """All as fractions if some are, so that the options or the other side can give the missing sizes."""
    sizes = dataset.images.sizes
    if sizes is None or not np.isnan(sizes := sizes[dataset.image]).any():
        return dataset
    sizes = np.nan_to_num(sizes, nan=1)
    shapes = None if dataset.shapes is None else dataset.shapes.scaled(1 / sizes)
    return replace(dataset, boxes=dataset.boxes / np.tile(sizes, 2), shapes=shapes, normalized=True)
