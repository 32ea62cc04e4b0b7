"""Pairs the predictions' classes with the truth's: by name where both have names, else by id."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id, Rows
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats import class_lists
from detect_eval.ids import AMBIGUOUS, UNKNOWN, id_array, id_order, locate, recoded

Key = tuple[Id, str | None]
"""A class's id and name. One that has only a name has it as its id too."""


def _keys(classes: Classes) -> list[Key]:
    names = [None] * len(classes) if classes.names is None else classes.names.tolist()
    return list(zip(classes.ids.tolist(), names, strict=True))


def _through_map(keys: list[Key], class_map: Mapping[Id, Id], name: str) -> list[Key]:
    """A class that the map does not mention stays as it is."""
    targets = {str(source): target for source, target in class_map.items()}
    found = [targets.get(str(id_), None if name is None else targets.get(name)) for id_, name in keys]
    if keys and targets and all(target is None for target in found):
        raise InputError(
            f"The class map is for {show_some(class_map)}, but {name} has the classes "
            f"{show_some(key[1] or key[0] for key in keys)}. Map from those."
        )
    return [
        key if target is None else (target, target if isinstance(target, str) else None)
        for key, target in zip(keys, found, strict=True)
    ]


def mapped(dataset: Dataset) -> Dataset:
    """With its class map applied among its own classes. A target that it lacks becomes a new class."""
    if dataset.reading.class_map is None:
        return dataset
    keys = _keys(dataset.classes)
    own = {name: (id_, name) for id_, name in keys} | {id_: (id_, name) for id_, name in keys}
    class_map = dataset.reading.class_map
    targets = [own.get(key[0], key) for key in _through_map(keys, class_map, dataset.origin.name)]
    place = {key: at for at, key in enumerate(dict.fromkeys(targets))}
    index = np.array([place[key] for key in targets], np.int32)
    names = np.array([name for _, name in place], object)
    has_ids = any(id_ != name for id_, name in place)
    classes = Classes(id_array([id_ for id_, _ in place]), names, dataset.classes.listed, has_ids=has_ids)
    if (frequency := dataset.classes.frequency) is not None:
        kept = np.full(len(classes), None)
        kept[index] = frequency
        kept[index[kept[index] != frequency]] = None  # merged from several groups
        classes = replace(classes, frequency=kept)
    # An image may have been checked for a class that has no objects, and so is not among the classes.
    target_of = {source: own.get(to, (to,))[0] for source, to in class_map.items() if source not in own}
    target_of |= {key[0]: target[0] for key, target in zip(keys, targets, strict=True)}
    return replace(
        dataset,
        images=class_lists.merged(dataset, target_of),
        classes=classes,
        label=recoded(dataset.label, index),
        reading=replace(dataset.reading, class_map=None),
    )


def share_classes(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    known, reading = truth.classes, predictions.reading
    keys = _keys(predictions.classes)
    if (reading.class_offset or truth.reading.class_offset) and predictions.classes.has_ids and known.has_ids:
        keys = (
            keys if "names" in reading.stated else [(id_, None) for id_, _ in keys]
        )  # an offset is about ids
    if _are_names(predictions.classes, known):
        keys = [(id_, str(id_)) for id_, _ in keys]
    if reading.class_map is not None:
        keys = _through_map(keys, reading.class_map, predictions.origin.name)
    place = {key: at for at, key in enumerate(dict.fromkeys(keys))}
    index = _located(truth, list(place))[[place[key] for key in keys]]

    if known.names is None and predictions.classes.has_ids and any(name for _, name in keys):
        names = np.full(len(known), None)
        names[index[index >= 0]] = [name for (_, name), at in zip(keys, index, strict=True) if at >= 0]
        known = replace(known, names=names)
    if (index < 0).any():
        known, index = _with_extra_classes(truth, known, predictions, keys, index)
    label = recoded(predictions.label, index)
    by_name = truth.classes.names is not None and any(name for _, name in keys)
    reading = replace(reading, class_map=None, paired_by_name=by_name)  # the map is spent
    return replace(truth, classes=known), replace(predictions, classes=known, label=label, reading=reading)


def _are_names(classes: Classes, known: Classes) -> bool:
    """Whether the truth's names were written in place of its ids."""
    ids = classes.ids.tolist()
    if classes.names is not None or known.names is None or not all(isinstance(id_, str) for id_ in ids):
        return False
    return not set(ids).isdisjoint(known.names.tolist()) and bool(
        (locate(classes.ids, known.ids) == UNKNOWN).all()
    )


def simplified_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _located(truth: Dataset, keys: list[Key]) -> Rows:
    known = truth.classes
    ids = list(dict.fromkeys(id_ for id_, _ in keys))
    by_id = dict(zip(ids, locate(id_array(ids), known.ids).tolist(), strict=True))
    index = np.array([by_id[id_] for id_, _ in keys], np.int32)
    names = [name for _, name in _keys(known)]
    if not any(names) or not any(name for _, name in keys):
        return index

    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        if name is not None:
            exact.setdefault(name, []).append(at)
            loose.setdefault(simplified_name(name), []).append(at)
    has_objects = np.bincount(truth.label, minlength=len(known)) > 0
    for at, (id_, name) in enumerate(keys):
        if name is None:
            continue
        namesakes = exact.get(name) or loose.get(simplified_name(name), [])
        if not namesakes:
            # A name that is only a number, or a class of the truth that has none, still pairs by id.
            keeps_id = index[at] >= 0 and (id_ == name or names[index[at]] is None)
            index[at] = index[at] if keeps_id else UNKNOWN
        elif len(namesakes) == 1:
            index[at] = namesakes[0]
        else:
            # Roboflow lists an unused parent class that may share its name with a real one.
            real = [namesake for namesake in namesakes if has_objects[namesake]]
            has_twin = sum(other == name for _, other in keys) > 1
            if len(real) == 1 and not has_twin:
                index[at] = real[0]
            elif index[at] not in namesakes:
                index[at] = AMBIGUOUS
    return index


def _with_extra_classes(
    truth: Dataset, known: Classes, predictions: Dataset, keys: list[Key], index: Rows
) -> tuple[Classes, Rows]:
    used = np.bincount(predictions.label, minlength=len(keys)) > 0
    if (unclear := np.flatnonzero(used & (index == AMBIGUOUS))).size:
        id_, name = keys[unclear[0]]
        raise predictions.origin.error(
            np.argmax(predictions.label == unclear[0]),
            f"the class {show(name or id_)} does not pair with exactly one category of {truth.origin.name}. "
            "Write its id exactly as there, or pass --class-map.",
        )
    strays = np.flatnonzero(used & (index == UNKNOWN)).tolist()
    if strays and len(truth) and len(strays) == used.sum():
        _require_one_kind(truth, predictions, [keys[at] for at in strays])
    # An id that the truth uses for another class gives way to the name.
    taken = set(known.ids.tolist())
    ids = {at: keys[at][0] if keys[at][0] not in taken else f"{keys[at][1]} ({keys[at][0]})" for at in strays}
    names = {ids[at]: keys[at][1] for at in strays}
    extra = id_array(list(names))
    place = {id_: len(known) + at for at, id_ in enumerate(extra[id_order(extra)].tolist())}
    index[strays] = [place[ids[at]] for at in strays]
    return replace(
        known,
        ids=id_array([*known.ids.tolist(), *place]),
        names=np.array([name for _, name in _keys(known)] + [names[id_] for id_ in place], object),
        unlisted=known.unlisted + len(place),
        frequency=None if known.frequency is None else np.append(known.frequency, [None] * len(place)),
    ), index


def _require_one_kind(truth: Dataset, predictions: Dataset, keys: list[Key]) -> None:
    """Numbers cannot be paired with names."""
    known = truth.classes
    numbered: tuple[Dataset, Dataset, str]
    if not known.has_ids and all(name is None and isinstance(id_, int) for id_, name in keys):
        numbered = predictions, truth, "--names"
    elif known.names is None and known.ids.dtype != object and all(isinstance(id_, str) for id_, _ in keys):
        numbered = truth, predictions, "--truth-names"
    else:
        return
    first, second, option = numbered
    raise InputError(
        f"{first.origin.name} numbers its classes ({show_some(first.classes.ids.tolist(), 3)}), but "
        f"{second.origin.name} only names them ({show_some(second.classes.labels, 3)}). "
        f"Pass {option} with a file that has the name of class 0 on its first line, and so on."
    )
