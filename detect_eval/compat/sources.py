"""What a COCO holds until someone asks for its dicts."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from detect_eval.compat.file_text import first_record, hold
from detect_eval.compat.image_index import ImageIndex
from detect_eval.compat.result_arrays import ArrayResults
from detect_eval.compat.results import Annotation, add_box_outlines, complete, measured_key
from detect_eval.dataset import Shapes
from detect_eval.errors import InputError
from detect_eval.formats.coco import RESULT
from detect_eval.formats.coco_shapes import GEOMETRY
from detect_eval.formats.columns import INTEGER, NUMBER, RAGGED, Records
from detect_eval.formats.files import parse_json
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource
from detect_eval.shapes import Poses
from detect_eval.sharing import cached_property

ANNOTATION = RESULT | {"id": INTEGER, "area": NUMBER, "iscrowd": NUMBER, "num_keypoints": NUMBER}
SHAPE_KEYS = {"segm": "segmentation", "keypoints": "keypoints"}
_PLAIN_LAYOUTS = {
    "bbox": RESULT,
    "keypoints": {"image_id": INTEGER, "category_id": INTEGER, "keypoints": RAGGED, "score": NUMBER},
}
_SECTIONS = {"annotations": ANNOTATION, "images": {"id": INTEGER}, "categories": {"id": INTEGER}}


class StoredFile:
    """A JSON file's columns, and its text: when dicts are wanted, the file may be gone or rewritten."""

    def __init__(self, source: JsonSource) -> None:
        self.name, self.source = source.name, source
        first = first_record(source)
        self.measured_key = measured_key(first)
        """For a list of results, the key that gives their areas."""
        self._scanned_tasks = {task for task, key in SHAPE_KEYS.items() if key in first}
        layout = dict(RESULT)
        for task in self._scanned_tasks:
            layout |= GEOMETRY[task].layout
        self.document = read_document(source, layout, _SECTIONS, keep_whole=("images", "categories"))
        self._shapes: dict[str, Shapes | None] = {}
        self._listed: dict[str, dict[Any, Any]] = {}
        self.indexes: dict[tuple[str, str], ImageIndex] = {}
        """By role and task, once only some of the images have been evaluated."""

    def __deepcopy__(self, memo: object) -> "StoredFile":
        return self  # its content never changes

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFile, (self.source,)

    def dicts(self) -> Any:
        return parse_json(self.source.read(0, self.source.size), self.name)

    def section(self, key: str) -> Records | None:
        return None if isinstance(self.document, Records) else self.document.get(key)

    def geometry(self, task: str) -> tuple[Records, Shapes | None] | None:
        """The annotations or results with the task's shapes, or None if only the dicts can tell."""
        is_list = isinstance(self.document, Records)
        if is_list and self.measured_key not in ("bbox", SHAPE_KEYS.get(task, "bbox")):
            return None
        if (records := _annotations(self.document)) is None:
            return None
        if task in SHAPE_KEYS and records.count and task not in self._shapes:
            layout = GEOMETRY[task].layout
            if task in self._scanned_tasks:
                self._scanned_tasks.remove(task)  # reading shapes uses their columns up
                scanned: Records | None = records
            else:
                scanned = _annotations(read_document(self.source, layout, {"annotations": layout}))
            self._shapes[task] = GEOMETRY[task].read(scanned or records)
        return records, self._shapes.get(task)

    def listed_ids(self, key: str) -> list[Any] | None:
        """The ids of the images or categories, or None if only the dicts can tell."""
        records = self.section(key)
        ids = None if records is None else records.loose_ids("id")
        return None if ids is None or None in (listed := ids.tolist()) else listed

    @cached_property
    def image_ids(self) -> frozenset[Any]:
        return frozenset(self.listed_ids("images") or ())

    def listed(self, key: str) -> Mapping[Any, Mapping[str, Any]]:
        """The images or categories by id."""
        if key not in self._listed:
            records = self.section(key)
            entries = json.loads(records.whole) if records and isinstance(records.whole, bytes) else []
            self._listed[key] = {entry.get("id"): entry for entry in entries}
        return self._listed[key]

    @cached_property
    def header(self) -> dict[str, Any]:
        return header_of(self.dicts())


def _annotations(document: Records | dict[str, Records]) -> Records | None:
    return document if isinstance(document, Records) else document.get("annotations")


@dataclass(frozen=True, eq=False)
class PlainResults:
    """A file of boxes or poses whose columns hold all that it says, so that its text need not be kept."""

    name: str
    document: Records
    measured_key: str
    poses: Poses | None

    @classmethod
    def read(cls, source: JsonSource) -> "PlainResults | None":
        first = first_record(source)
        task = "keypoints" if "keypoints" in first else "bbox"
        layout = _PLAIN_LAYOUTS[task]
        # Columns would turn whole pixels into floats.
        if first.keys() != layout.keys() or not (
            isinstance(first[task], list) and float in map(type, first[task])
        ):
            return None
        records = read_document(source, layout, {})
        if (
            not isinstance(records, Records)
            or any(column.marks is not None for column in records.columns.values())
            or records.has_other_keys
        ):
            return None
        poses = cast(Poses | None, GEOMETRY[task].read(records))
        if poses and poses.values is not records.number_pool:  # lists within lists were flattened
            return None
        return cls(source.name, records, task, poses)

    def __deepcopy__(self, memo: object) -> "PlainResults":
        return self

    def dicts(self) -> list[Annotation]:
        columns = {key: column.values for key, column in self.document.columns.items()}
        if self.poses:
            columns["keypoints"] = self.poses.values[
                self.poses.starts[:, None] + np.arange(3 * self.poses.joints)
            ]
        lists = [(values if values.shape[1] > 1 else values[:, 0]).tolist() for values in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

    def geometry(self, task: str) -> tuple[Records, Poses | None] | None:
        return (self.document, self.poses) if task == self.measured_key else None


def read_data_set(path: Path) -> StoredFile:
    return StoredFile(hold(JsonSource.of_file(path)))


def read_results(path: Path) -> StoredFile | PlainResults:
    source = JsonSource.of_file(path)
    return PlainResults.read(source) or StoredFile(hold(source))


def header_of(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """What results take over from their ground truth."""
    copied = copy.deepcopy({"info": dataset.get("info", {}), "categories": dataset.get("categories", [])})
    return copied | {"images": list(section_of(dataset, "images"))}


def section_of(dataset: Mapping[str, Any], key: str) -> Any:
    if key not in dataset:
        raise InputError(f'The COCO data set has no "{key}". Add that list to it.')
    return dataset[key]


@dataclass(frozen=True, eq=False)
class Results:
    """What `loadRes` was given, with what it takes over from the ground truth."""

    truth: StoredFile | dict[str, Any]
    content: StoredFile | PlainResults | ArrayResults | list[Annotation]
    """A list holds the caller's own dicts, which are complete but for the outlines of boxes."""
    measured_key: str | None

    def dicts(self) -> dict[str, Any]:
        dataset = header_of(self.truth.header if isinstance(self.truth, StoredFile) else self.truth)
        results = self.content
        if not isinstance(results, list):
            name, results = results.name, results.dicts()
            complete(results, name)
        if results and "caption" in results[0]:
            described = {result["image_id"] for result in results}
            dataset.pop("categories")
            dataset["images"] = [image for image in dataset["images"] if image["id"] in described]
        if self.measured_key == "bbox":
            add_box_outlines(results)
        return dataset | {"annotations": results}
