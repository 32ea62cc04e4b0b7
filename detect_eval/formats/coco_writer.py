"""Writes a Dataset's boxes and shapes as COCO JSON."""

import json
from collections.abc import Iterator
from math import isnan
from typing import Any, TextIO, cast

import numpy as np

from detect_eval.dataset import Classes, Dataset, Images, Shapes
from detect_eval.formats import class_lists
from detect_eval.formats.numerals import whole_number
from detect_eval.ids import id_order
from detect_eval.progress import track
from detect_eval.shapes import Masks, Polygons, Poses

ROWS_PER_WRITE = 50_000


def write_results(dataset: Dataset, file: TextIO) -> None:
    _write_rows(dataset, {"score": dataset.scores}, file)
    file.write("\n")


def write_data_set(dataset: Dataset, file: TextIO) -> None:
    """Scores, if there are any, go with the annotations."""
    new_ids = dict(zip(dataset.classes.ids.tolist(), _class_ids(dataset.classes), strict=True))
    images = class_lists.renumbered(dataset, lambda id_: new_ids.get(id_, id_))
    file.write('{"info": {}, "licenses": [],\n')
    file.write(f'"images": {json.dumps(list(_images(images)))},\n')
    file.write(f'"categories": {json.dumps(list(_categories(dataset.classes)))},\n"annotations": ')
    columns = {
        "id": np.arange(1, len(dataset) + 1),
        "area": dataset.area,
        "iscrowd": dataset.is_crowd.astype(int),
        "ignore": None if dataset.ignore is None else dataset.ignore.astype(int),
        "score": dataset.score,
    }
    _write_rows(dataset, {key: column for key, column in columns.items() if column is not None}, file)
    file.write("}\n")


def _image_ids(images: Images) -> list[Any]:
    """The format's own ids, else stems that are all numbers, else 1, 2, ... in the order that breaks ties."""
    ids: list[Any] = images.ids.tolist()
    if images.has_ids:
        return ids
    numbers = [whole_number(id_) for id_ in ids]
    if None not in numbers and len(set(numbers)) == len(numbers):
        return numbers
    places: list[int] = (np.argsort(id_order(images.ids)) + 1).tolist()
    return places


def _class_ids(classes: Classes) -> list[Any]:
    """The ids, with new numbers for the classes that have only a name."""
    ids = classes.ids.tolist()
    names = [None] * len(ids) if classes.names is None else classes.names.tolist()
    last = max((id_ for id_ in ids if isinstance(id_, int)), default=0)
    return [(last := last + 1) if id_ == name else id_ for id_, name in zip(ids, names, strict=True)]


def _images(images: Images) -> Iterator[dict[str, Any]]:
    sizes = np.full((len(images), 2), np.nan) if images.sizes is None else images.sizes
    is_named = images.names is not None or images.ids.dtype == object
    for id_, name, size, record in zip(
        _image_ids(images), images.texts, sizes.tolist(), images.attributes(), strict=True
    ):
        sides = {
            key: int(side) if side.is_integer() else side
            for key, side in zip(("width", "height"), size, strict=True)
            if not isnan(side)
        }
        yield {**record, "id": id_, **({"file_name": name} if is_named else {}), **sides}


def _categories(classes: Classes) -> Iterator[dict[str, Any]]:
    for at, id_ in enumerate(_class_ids(classes)):
        known = {"name": classes.names, "frequency": classes.frequency}
        yield {"id": id_} | {
            key: values[at] for key, values in known.items() if values is not None and values[at]
        }


def _shape(shapes: Shapes, row: int) -> dict[str, Any]:
    if isinstance(shapes, Poses):
        pose = shapes.pose(row)
        labelled = np.count_nonzero(pose[:, 2] > 0) if shapes.is_labelled[row] else 0
        return {"keypoints": pose.ravel().tolist(), "num_keypoints": int(labelled)}
    if isinstance(shapes, Masks) and shapes.sizes[row, 0]:
        rle: dict[str, Any] = shapes.rle(row)
        return {"segmentation": rle | {"counts": rle["counts"].decode()}}
    polygons = shapes.polygons if isinstance(shapes, Masks) else shapes
    return {"segmentation": [ring.ravel().tolist() for ring in cast(Polygons, polygons).rings(row)]}


def _write_rows(dataset: Dataset, further: dict[str, Any], file: TextIO) -> None:
    image_ids, class_ids = (
        np.array(_image_ids(dataset.images), object),
        np.array(_class_ids(dataset.classes), object),
    )
    columns = {
        "image_id": image_ids[dataset.image],
        "category_id": class_ids[dataset.label],
        "bbox": dataset.boxes,
    } | further
    file.write("[")
    with track("Writing", len(dataset)) as advance:
        for first in range(0, len(dataset), ROWS_PER_WRITE):
            values = zip(
                *(column[first : first + ROWS_PER_WRITE].tolist() for column in columns.values()), strict=True
            )
            records = [dict(zip(columns, row, strict=True)) for row in values]
            if dataset.shapes is not None:
                for row, record in enumerate(records, first):
                    record |= _shape(dataset.shapes, row)
            file.write(",\n" * (first > 0) + json.dumps(records)[1:-1])
            advance(len(records))
    file.write("]")
