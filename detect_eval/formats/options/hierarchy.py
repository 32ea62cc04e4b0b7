"""Open Images' class hierarchy: {"LabelName": ..., "Subcategory": [...]}, nested. The root is no class."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats import class_lists
from detect_eval.formats.options.image_labels import ids_among
from detect_eval.formats.options.side_files import called, class_key, content_of
from detect_eval.ids import id_array

DEEPEST_LEVEL = 50
MOST_NODES = 1_000_000

Relatives: TypeAlias = dict[Id, dict[Id, None]]
"""For each class, some others in a fixed order."""


def with_hierarchy(dataset: Dataset, option: Any) -> Dataset:
    """With objects and positive labels copied to all ancestors, and negative labels to all descendants."""
    where = called(option, "hierarchy")
    written = _ancestors(content_of(option)[0], where)
    id_of = dict(zip(written, ids_among(dataset.classes, list(written), where, dataset), strict=True))
    ancestors = {id_of[name]: {id_of[other]: None for other in above} for name, above in written.items()}
    used = dataset.classes.ids[np.unique(dataset.label)].tolist()
    if outside := [id_ for id_ in used if id_ not in ancestors]:
        note = f"{where} lacks {show_some(outside)}, so their objects count for no other class."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    if class_lists.has_lists(dataset.images):
        dataset = _with_implied_labels(dataset, ancestors)
    return _with_copies(dataset, ancestors, where)


def _ancestors(root: Any, where: str) -> Relatives:
    """A class may stand in several places. "Part" is no kind of its parent, so it is not followed."""
    if not isinstance(root, Mapping) or not root.get("Subcategory"):
        raise InputError(
            f'{where} is not a class hierarchy. Give JSON such as {{"LabelName": "root", "Subcategory": '
            '[{"LabelName": "animal", "Subcategory": [{"LabelName": "cat"}]}]}.'
        )
    ancestors: Relatives = {}
    pending: list[tuple[Mapping[str, Any], tuple[Id, ...]]] = [(root, ())]
    for node, path in pending:
        children = node.get("Subcategory") or []
        if len(path) > DEEPEST_LEVEL or len(pending) > MOST_NODES:
            raise InputError(
                f"{where} is past the limit of {DEEPEST_LEVEL} levels or {MOST_NODES:,} entries."
            )
        for child in children if isinstance(children, list | tuple) else [None]:
            if not isinstance(child, Mapping) or "LabelName" not in child:
                raise InputError(
                    f'{where}: the "Subcategory" of {show(node.get("LabelName"))} must be a list of objects '
                    'that each have a "LabelName".'
                )
            name = class_key(child["LabelName"], where)
            if name in path:
                raise InputError(f"{where}: {show(name)} is a subcategory of itself. Remove one of the two.")
            ancestors.setdefault(name, {}).update(dict.fromkeys(path))
            pending.append((child, (*path, name)))
    return ancestors


def _with_implied_labels(dataset: Dataset, ancestors: Relatives) -> Dataset:
    descendants: Relatives = {}
    for id_, above in ancestors.items():
        for ancestor in above:
            descendants.setdefault(ancestor, {})[id_] = None

    def implied(key: str, ids: list[Id]) -> list[Id]:
        relatives = descendants if key == class_lists.ABSENT else ancestors
        return list(dict.fromkeys([*ids, *(other for id_ in ids for other in relatives.get(id_, ()))]))

    lists = [{key: implied(key, ids) for key, ids in own.items()} for own in class_lists.lists_of(dataset)]
    return replace(dataset, images=class_lists.with_lists(dataset.images, lists))


def _with_copies(dataset: Dataset, ancestors: Relatives, where: str) -> Dataset:
    """Each object is followed by its copies, as in the official expansion."""
    ids = dataset.classes.ids.tolist()
    place = {id_: at for at, id_ in enumerate(ids)}
    lineages = [
        [at, *(place.setdefault(other, len(place)) for other in ancestors.get(id_, ()))]
        for at, id_ in enumerate(ids)
    ]
    rows = np.repeat(np.arange(len(dataset)), np.array(list(map(len, lineages)), np.intp)[dataset.label])
    if len(rows) == len(dataset):
        return dataset
    label = np.array([other for own in dataset.label.tolist() for other in lineages[own]], np.int32)
    expanded = replace(
        dataset[rows], classes=_extended(dataset.classes, list(place)[len(ids) :]), label=label
    )
    if not np.isin(label, dataset.label).all() or not _objects(expanded) <= _objects(dataset):
        return expanded
    note = f"{dataset.origin.name} already has each box under its ancestors in {where}, so none was copied."
    return replace(dataset, notes=(*dataset.notes, note))


def _objects(dataset: Dataset) -> set[tuple[float, ...]]:
    """A missing box, as with some masks, is NaN, which equals nothing."""
    return set(map(tuple, np.column_stack([dataset.image, dataset.label, dataset.boxes]).tolist()))


def _extended(classes: Classes, added: list[Id]) -> Classes:
    names = [None] * len(classes) if classes.names is None else classes.names.tolist()
    names += [id_ if isinstance(id_, str) else None for id_ in added]
    return replace(
        classes,
        ids=id_array([*classes.ids.tolist(), *added]),
        names=np.array(names, object) if any(names) else None,
        frequency=None if classes.frequency is None else np.append(classes.frequency, [None] * len(added)),
    )
