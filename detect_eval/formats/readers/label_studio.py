"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, plural, show
from detect_eval.formats.collector import Collector, number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files, expecting, parse_json
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline, bounds, turned_box, unreadable_shape
from detect_eval.ids import without_extension

SUFFIXES = (".json",)
KIND = "Label Studio JSON"
BOXED = ("rectanglelabels", "polygonlabels", "rectangle", "polygon")
UNBOXED = ("keypointlabels", "brushlabels", "ellipselabels", "keypoint", "brush", "ellipse", "videorectangle")


def recognises(files: Files) -> bool:
    marks = ('"from_name"', '"original_width"', '"completed_by"', '"total_annotations"')
    head = files.head
    return head.startswith(("[", "{")) and '"category_id"' not in head and any(mark in head for mark in marks)


def read(files: Files, options: Options) -> Dataset:
    tasks = []
    for path, _, data in files.contents():
        content = parse_json(data, path)
        for at, task in enumerate(content if isinstance(content, list) else [content], 1):
            with expecting(f"{path}: task {at}", KIND):
                tasks.append((f"{path}: task {at}", _in_full(task)))
    # Annotations are the truth, and predictions the predictions. Without a role, whichever there is.
    key = "predictions" if options.role == "predictions" else "annotations"
    if not any(task[key] for _, task in tasks):
        if options.role == "truth":
            raise InputError(
                f"{files.name} has no annotations. Give an export of annotated tasks as the truth."
            )
        key = "annotations" if key == "predictions" else "predictions"

    found = Collector(files.name, "result", options.task)
    tasks_with = Counter(min(len(task[key]), 2) for _, task in tasks)
    for place, task in tasks:
        if task[key]:
            with expecting(place, KIND):
                # The one marked as ground truth, else the newest. Taking all would count objects twice.
                chosen = max(
                    reversed(task[key]),
                    key=lambda entry: (
                        entry.get("ground_truth") is True,
                        str(entry.get("updated_at") or entry.get("created_at") or ""),
                    ),
                )
                _add_task(found, place, _image_name(task["data"]), chosen)
    dataset = found.dataset()
    notes = list(dataset.notes)
    if tasks_with[2]:
        notes.append(
            f"{files.name}: of several {key} in {plural(tasks_with[2], 'task')}, "
            "only the one marked as ground truth, or else the newest, was read."
        )
    if tasks_with[0] and key == "annotations":
        notes.append(f"{files.name}: left out {plural(tasks_with[0], 'task')} that nobody annotated.")
    return complete(replace(dataset, notes=tuple(notes)), options, "xyxy", certainty="fixed")


def _in_full(task: Any) -> dict[str, Any]:
    """A task of either export with its data, annotations and predictions."""
    if "data" in task:
        annotations = task.get("annotations") or task.get("completions") or []
        return {
            "data": task["data"],
            "annotations": [
                entry for entry in annotations if entry.get("was_cancelled") not in (True, "true")
            ],
            # An export without the predictions' content holds their ids.
            "predictions": [entry for entry in task.get("predictions") or [] if isinstance(entry, dict)],
        }
    regions = [
        entry
        for value in task.values()
        if isinstance(value, list)
        for entry in value
        if isinstance(entry, dict)
    ]
    results = [
        region
        | {"type": next((kind for kind in BOXED + UNBOXED if kind in region), "rectangle"), "value": region}
        for region in regions
        if "original_width" in region
    ]
    return {"data": task, "annotations": [{"result": results}], "predictions": []}


def _image_name(data: dict[str, Any]) -> str:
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


def _add_task(found: Collector, place: str, name: str, chosen: dict[str, Any]) -> None:
    results = chosen["result"] or []
    sized: dict[str, Any] = next((result for result in results if "original_width" in result), {})
    found.add_image(place, name, sized.get("original_width"), sized.get("original_height"))
    # With separate tags for shapes and labels, a region is two results with one id.
    labels_of = {
        result.get("id"): result["value"]["labels"] for result in results if result["type"] == "labels"
    }
    for at, result in enumerate(results, 1):
        if result["type"] in UNBOXED:
            if found.wants_outlines and not result["type"].startswith("keypoint"):
                raise unreadable_shape(f"{place}: result {at}", result["type"], found.task)
            found.left_out[result["type"]] += 1
        elif result["type"] in BOXED:
            with expecting(f"{place}: result {at}", KIND):
                value = result["value"]
                labels = (
                    value.get(result["type"]) or value.get("labels") or labels_of.get(result.get("id"), [])
                )
                labels = [labels] if isinstance(labels, str) else labels
                if len(labels) != 1:
                    raise ValueError(f"a region needs one label, and this has {show(labels)}")
                score = result.get("score", value.get("score", chosen.get("score")))
                corners, outline = _geometry(result, found.wants_outlines)
                found.add_box(at, labels[0], corners, score, outline=outline)


def _geometry(result: dict[str, Any], wants_outline: bool) -> tuple[list[float], Outline | None]:
    value = result["value"]
    across, down = (number(result[key], key) / 100 for key in ("original_width", "original_height"))
    if max(across, down) <= 1 / 100:  # what it records for an image that had not loaded
        raise ValueError("original_width and original_height are not the image's size")
    if "points" in value:
        ring = [(number(x, "x") * across, number(y, "y") * down) for x, y in value["points"]]
        if not ring:
            raise ValueError("a polygon has no points")
        return bounds(ring), Outline([ring])
    x, y, width, height = (number(value[key], key) for key in ("x", "y", "width", "height"))
    corners = [x * across, y * down, (x + width) * across, (y + height) * down]
    rotation = number(value.get("rotation") or 0, "rotation")
    return (
        turned_box(corners, rotation, corners[0], corners[1])
        if rotation or wants_outline
        else (corners, None)
    )
