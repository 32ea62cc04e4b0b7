"""What a COCO holds until someone asks for its dicts."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from detect_eval.compat.held_text import hold
from detect_eval.compat.results import Annotation, add_box_outlines, complete, measured_key
from detect_eval.errors import InputError
from detect_eval.formats.coco import RESULT
from detect_eval.formats.columns import INTEGER, NUMBER, Records
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource

ANNOTATION = RESULT | {"id": INTEGER, "area": NUMBER, "iscrowd": NUMBER, "num_keypoints": NUMBER}
_SECTIONS = {"annotations": ANNOTATION, "images": {"id": INTEGER}, "categories": {"id": INTEGER}}
_LISTS = "images", "categories"


class StoredFile:
    """A JSON file's columns, and its text: when dicts are wanted, the file may be gone or rewritten."""

    def __init__(self, source: JsonSource) -> None:
        self.name, self.source = source.name, source
        self.document = read_document(source, RESULT, _SECTIONS, _LISTS)

    @classmethod
    def read(cls, path: Any) -> "StoredFile":
        return cls(hold(Path(path)))

    def __deepcopy__(self, memo: object) -> "StoredFile":
        return self  # it never changes

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFile, (self.source,)

    def dicts(self) -> Any:
        return json.loads(self.source.read(0, self.source.size))

    def section(self, key: str) -> Records | None:
        return None if isinstance(self.document, Records) else self.document.get(key)

    def listed_ids(self, key: str) -> list[Any] | None:
        """The ids of the images or categories, or None if only the dicts can tell."""
        records = self.section(key)
        ids = None if records is None else records.loose_ids("id")
        return None if ids is None or None in (listed := ids.tolist()) else listed

    def listed(self, key: str) -> list[dict[str, Any]]:
        """The images or categories, as dicts of their own."""
        records = self.section(key)
        return json.loads(records.whole) if records and isinstance(records.whole, bytes) else []

    @cached_property
    def measured_key(self) -> str | None:
        """For a list of results, the key that gives their areas."""
        size = 1 << 12
        while isinstance(self.document, Records) and self.document.count:
            head = self.source.read(0, size).decode(errors="replace")
            try:
                return measured_key(json.JSONDecoder().raw_decode(head, head.index("{"))[0])
            except ValueError:
                if size > self.source.size:
                    break
                size *= 8
        return None

    @cached_property
    def header(self) -> dict[str, Any]:
        return header_of(self.dicts())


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
    content: StoredFile | list[Annotation]
    """A list holds the caller's own dicts, which are complete but for the outlines of boxes."""
    measured_key: str | None

    def dicts(self) -> dict[str, Any]:
        dataset = header_of(self.truth.header if isinstance(self.truth, StoredFile) else self.truth)
        results = self.content
        if isinstance(results, StoredFile):
            name, results = results.name, results.dicts()
            complete(results, name)
        if results and "caption" in results[0]:
            described = {result["image_id"] for result in results}
            dataset.pop("categories")
            dataset["images"] = [image for image in dataset["images"] if image["id"] in described]
        if self.measured_key == "bbox":
            add_box_outlines(results)
        return dataset | {"annotations": results}
