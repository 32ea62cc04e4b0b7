"""The options about classes: names, an offset and a map."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats import class_lists
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.options import Options
from detect_eval.formats.options.side_files import called, read_class_map, read_names
from detect_eval.ids import id_array, locate


def apply(dataset: Dataset, options: Options) -> Dataset:
    offset = int(options.class_offset or 0)
    early = 0
    if options.names is not None:
        where = called(options.names, "names")
        names, counts_from_zero = read_names(options.names, where)
        # A list counts from 0, so an offset of -1 leads into its numbering and one of 1 leads out of it.
        early = min(offset, 0) if counts_from_zero else offset
        dataset = with_names(_shifted(dataset, early, options), names, where, options)
    dataset = _shifted(dataset, offset - early, options)
    class_map = None if options.class_map is None else read_class_map(options.class_map)
    return replace(dataset, reading=replace(dataset.reading, class_offset=offset, class_map=class_map))


def _shifted(dataset: Dataset, offset: int, options: Options) -> Dataset:
    if not offset:
        return dataset
    ids = dataset.classes.ids.tolist()
    numbers = [number + offset for id_ in ids if (number := whole_number(id_)) is not None]
    if len(set(numbers)) < len(ids):
        raise InputError(
            f"{options.flag('class_offset')} needs classes that are numbers, but {dataset.origin.name} has "
            f"{show_some(ids)}. Use {options.flag('class_map')}."
        )
    images = class_lists.renumbered(
        dataset, lambda id_: id_ if (own := whole_number(id_)) is None else own + offset
    )
    return replace(
        dataset, images=images, classes=replace(dataset.classes, ids=id_array(numbers), has_ids=True)
    )


def with_names(dataset: Dataset, names: Mapping[Id, str], where: str, options: Options) -> Dataset:
    """With the named classes in place of its own. Rows may refer to them by id or by name."""
    classes = Classes(id_array(list(names)), np.array(list(names.values()), object))
    own = dataset.classes.names
    if dataset.classes.has_ids and own is not None and set(own.tolist()) <= set(names.values()):
        return dataset  # the file knows best how it numbers these names
    index = locate(dataset.classes.ids, classes.ids)
    if not dataset.classes.has_ids:
        by_name = {name: at for at, name in enumerate(names.values())}
        index = np.where(index < 0, [by_name.get(id_, -1) for id_ in dataset.classes.ids.tolist()], index)
    label = index.astype(np.int32)[dataset.label]
    if (label < 0).any():
        row = np.argmax(label < 0)
        raise dataset.origin.error(
            row,
            f"class {show(dataset.classes.ids.item(dataset.label[row]))} has no name in {where}, which names "
            f"{show(classes.ids.item(0))} to {show(classes.ids.item(-1))}. Give the right "
            f"{options.flag('names')}, or {options.flag('class_offset')} -1 if these classes count from 1.",
        )
    if dataset.classes.frequency is not None:
        frequency = np.full(len(classes), None)
        frequency[index[index >= 0]] = dataset.classes.frequency[index >= 0]
        classes = replace(classes, frequency=frequency)
    new_ids: dict[Id, Id] = {name: id_ for id_, name in names.items() if name not in names}
    new_ids |= zip(
        dataset.classes.ids[index >= 0].tolist(), classes.ids[index[index >= 0]].tolist(), strict=True
    )
    images = class_lists.renumbered(dataset, lambda id_: new_ids.get(id_, id_))
    return replace(dataset, images=images, classes=classes, label=label)
