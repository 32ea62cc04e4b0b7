"""COCO JSON: a whole data set, or a list of results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.dataset import Dataset, Origin
from detect_eval.errors import InputError
from detect_eval.formats.coco import NAMED_RESULT, RESULT, data_set, layouts, results
from detect_eval.formats.columns import Records, records_from_dicts
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import Files
from detect_eval.formats.json_document import read_document
from detect_eval.formats.json_source import JsonSource
from detect_eval.formats.options import Options


def recognises(files: Files) -> bool:
    head = files.head
    if not head.startswith(("{", "[")) or '"from_name"' in head or '"shapes"' in head:
        return False
    return '"category_id"' in head or (head[0] == "{" and ('"categories"' in head or '"file_name"' in head))


def read(files: Files, options: Options) -> Dataset:
    whole = files.whole
    source = JsonSource.of_file(files.path) if whole is None else JsonSource.of_bytes(str(files.path), whole)
    # A key that no record has still costs the scanner a little in each.
    layout = NAMED_RESULT if '"file_name"' in files.head else RESULT
    document = read_document(source, *layouts(options.task, layout), keep_whole={"images"})
    dataset = (
        results(document, options.task)
        if isinstance(document, Records)
        else data_set(document, source.name, options.task)
    )
    return _completed(dataset, options)


def read_objects(content: Mapping[str, Any] | Sequence[Any], name: str, options: Options) -> Dataset:
    result_layout, section_layouts = layouts(options.task, NAMED_RESULT)
    if not isinstance(content, Mapping):
        return _completed(
            results(records_from_dicts(content, result_layout, Origin(name)), options.task), options
        )
    sections = {}
    for key, layout in section_layouts.items():
        if isinstance(content.get(key), list | tuple):
            sections[key] = records_from_dicts(content[key], layout, Origin(name, key), key == "images")
        elif content.get(key) is not None:
            raise InputError(f'{name}: "{key}" must be a list of objects.')
    return _completed(data_set(sections, name, options.task), options)


def _completed(dataset: Dataset, options: Options) -> Dataset:
    if options.format == "ultralytics":
        images = replace(dataset.images, names=np.array(dataset.images.texts, object), has_ids=False)
        dataset = replace(dataset, images=images)
    return complete(dataset, options, "xywh")
