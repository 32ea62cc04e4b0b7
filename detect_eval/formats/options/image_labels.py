"""Open Images' verified image-level labels: a CSV file of ImageID, LabelName and Confidence (1 or 0)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id, Images, Origin, Rows
from detect_eval.errors import InputError, plural, show, show_some
from detect_eval.formats import class_lists
from detect_eval.formats.cells import coded, numbers_of
from detect_eval.formats.class_lists import ABSENT, PRESENT
from detect_eval.formats.coded import Coded
from detect_eval.formats.file_sets import Files
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.options import PathLike
from detect_eval.formats.tables.delimited import Sheet
from detect_eval.formats.tables.headers import find_header
from detect_eval.ids import UNKNOWN, id_array, locate, locate_names

_COLUMNS = {
    "ImageID": ("image id", "image name"),
    "LabelName": ("class name", "class", "class id"),
    "Confidence": ("score",),
}


def with_image_labels(dataset: Dataset, path: PathLike) -> Dataset:
    """A truth without a list of images gains those that have only such labels."""
    origin, image_cells, class_cells, is_present = _read(Path(path))
    image_names, image = coded(image_cells, origin, "image")
    class_names, label = coded(class_cells, origin, "class")
    class_ids = ids_among(dataset.classes, class_names, origin.name, dataset)
    images, index = _located(dataset, list(map(str, image_names)), origin.name)
    dataset = replace(dataset, images=images)

    lists = [{ABSENT: [], PRESENT: [], **own} for own in class_lists.lists_of(dataset)]
    for at, code, present in zip(index[image].tolist(), label.tolist(), is_present, strict=True):
        if at >= 0:
            lists[at][PRESENT if present else ABSENT].append(class_ids[code])
    notes = dataset.notes
    if unknown := np.count_nonzero(index < 0):
        notes += (f"{origin.name}: left out the labels of {plural(unknown, 'image')} that the truth lacks.",)
    return replace(dataset, images=class_lists.with_lists(images, lists), notes=notes)


def ids_among(classes: Classes, written: list[Id], where: str, dataset: Dataset) -> list[Id]:
    """The id of each class that is written by id or by name. One that is not among them stays as it is."""
    ids = classes.ids.tolist()
    by_name = {} if classes.names is None else dict(zip(classes.names.tolist(), ids, strict=True))
    index = locate(id_array(written), classes.ids).tolist()
    found = [ids[at] if at >= 0 else by_name.get(id_) for id_, at in zip(written, index, strict=True)]
    if len(dataset) and all(id_ is None for id_ in found):
        raise InputError(
            f"{where} has the classes {show_some(written, 3)}, but {dataset.origin.name} has "
            f"{show_some(classes.labels, 3)}. Write them as there."
        )
    unknown = [id_ if (number := whole_number(id_)) is None else number for id_ in written]
    return [other if id_ is None else id_ for id_, other in zip(found, unknown, strict=True)]


def _read(path: Path) -> tuple[Origin, Coded, Coded, list[bool]]:
    sheet = Sheet(Files.of_file(path))
    origin, names = sheet.origin, sheet.names
    header, columns = find_header(names), []
    for official, meanings in _COLUMNS.items():
        index = next((header[meaning] for meaning in meanings if meaning in header), None)
        if index is None:
            raise InputError(
                f"{path} has no column {official}: its columns are {show_some(names, 12)}. "
                f"Image-level labels need {', '.join(_COLUMNS)}."
            )
        columns.append(sheet.texts(index))
    if not len(sheet):
        raise InputError(f"{path} has only its header. Give a row for each image and verified class.")
    confidence = numbers_of(columns[2], lambda row, why: origin.error(row, f"Confidence {why}"))
    if (is_guess := (confidence != 0) & (confidence != 1)).any():
        row = int(np.argmax(is_guess))
        cause = f"Confidence is {show(columns[2].item(row))}, not 1 (present) or 0 (absent)."
        raise origin.error(row, f"{cause} Give the human-verified labels, not the machine-generated ones.")
    return origin, columns[0], columns[1], (confidence == 1).tolist()


def _located(dataset: Dataset, names: list[str], where: str) -> tuple[Images, Rows]:
    images = dataset.images
    pairings = [locate(id_array(names), images.ids)] if images.has_ids else []
    if images.names is not None:
        pairings.append(locate_names(names, images.texts))
    index = max(pairings, key=lambda pairing: int(np.count_nonzero(pairing >= 0)))
    if len(images) and not (index >= 0).any():
        raise InputError(
            f"{where} is about the images {show_some(names, 3)}, but {dataset.origin.name} has "
            f"{show_some(images.texts, 3)}. Give the labels of the same split."
        )
    new = np.flatnonzero(index == UNKNOWN)
    if images.listed or not len(new):
        return images, index
    index[new] = len(images) + np.arange(len(new))
    added = [names[at] for at in new.tolist()]
    return Images(
        id_array([*images.ids.tolist(), *added]),
        None if images.names is None else np.array([*images.names.tolist(), *added], object),
        None if images.sizes is None else np.vstack([images.sizes, np.full((len(new), 2), np.nan)]),
        listed=False,
        has_ids=images.has_ids,
    ), index
