"""The classes that each image was checked for, kept as in LVIS: lists of class ids among its attributes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.dataset import Dataset, Id, ImageRecords, Images
from detect_eval.errors import InputError, show
from detect_eval.ids import as_id, id_array, locate

ABSENT, PRESENT, PARTLY_LABELLED = "neg_category_ids", "pos_category_ids", "not_exhaustive_category_ids"
KEYS = (ABSENT, PRESENT, PARTLY_LABELLED)

Lists = dict[str, list[Id]]
"""One image's lists, by key."""


def has_lists(images: Images) -> bool:
    if images.source is None:
        return False
    if isinstance(text := images.source.content, bytes) and b"_category_ids" not in text:
        return False  # which spares parsing the text
    return any(ABSENT in record or PRESENT in record for record in images.attributes())


def lists_of(dataset: Dataset, keys: Sequence[str] = KEYS) -> list[Lists]:
    """Those that each image has, with every id spelled as among the classes, if it is there."""
    found = [
        {key: _ids(dataset, image, key, record[key]) for key in keys if key in record}
        for image, record in enumerate(dataset.images.attributes())
    ]
    written = list({id_ for lists in found for ids in lists.values() for id_ in ids})
    known = dataset.classes.ids.tolist()
    index = locate(id_array(written), dataset.classes.ids).tolist()
    spelling = {
        id_: known[at] for id_, at in zip(written, index, strict=True) if at >= 0 and known[at] != id_
    }
    return _renumbered(found, lambda id_: spelling.get(id_, id_)) if spelling else found


def _ids(dataset: Dataset, image: int, key: str, listed: Any) -> list[Id]:
    entries = () if listed is None else listed if isinstance(listed, list | tuple) else [None]
    ids: list[Any] = [id_ if type(id_) is int else as_id(id_) for id_ in entries]
    if None in ids:
        place = f"{dataset.origin.name}: image {show(dataset.images.ids.item(image))}"
        raise InputError(f'{place}: "{key}" is {show(listed)}. It must be a list of category ids.')
    return ids


def with_lists(images: Images, lists: Iterable[Lists]) -> Images:
    records = [{**record, **own} for record, own in zip(images.attributes(), lists, strict=True)]
    return replace(images, source=ImageRecords(records), source_row=np.arange(len(images), dtype=np.int32))


def _renumbered(found: list[Lists], new_id: Callable[[Id], Id]) -> list[Lists]:
    return [{key: list(map(new_id, ids)) for key, ids in lists.items()} for lists in found]


def renumbered(dataset: Dataset, new_id: Callable[[Id], Id]) -> Images:
    """Its images, for when its classes get other ids."""
    if not has_lists(dataset.images):
        return dataset.images
    return with_lists(dataset.images, _renumbered(lists_of(dataset), new_id))


def merged(dataset: Dataset, target_of: Mapping[Id, Id]) -> Images:
    """Its images, for when its classes are mapped. A merged class is checked where all its parts are."""
    if not has_lists(dataset.images):
        return dataset.images
    parts: dict[Id, set[Id]] = {}
    for source, target in target_of.items():
        parts.setdefault(target, set()).add(source)
    annotated: list[set[Id]] = [set() for _ in range(len(dataset.images))]
    for image, id_ in zip(dataset.image.tolist(), dataset.classes.ids[dataset.label].tolist(), strict=True):
        annotated[image].add(id_)

    def targets(ids: Iterable[Id]) -> set[Id]:
        return {target_of.get(id_, id_) for id_ in ids}

    def merged_lists(lists: Lists, with_objects: set[Id]) -> Lists:
        absent, present, partly = (set(lists.get(key, ())) for key in KEYS)
        checked, found = absent | present | with_objects, targets(present | with_objects)
        unchecked = {target for target in targets(checked) if not parts.get(target, set()) <= checked}
        new = {
            ABSENT: targets(absent) - unchecked - found,
            PRESENT: targets(present),
            PARTLY_LABELLED: targets(partly) | (unchecked & found),
        }
        return {key: sorted(ids, key=str) for key, ids in new.items() if ids or key in lists}

    return with_lists(dataset.images, map(merged_lists, lists_of(dataset), annotated))
