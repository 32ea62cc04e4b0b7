"""Writes a Dataset's boxes and shapes as COCO JSON."""

import json
from collections.abc import Iterator
from math import isnan
from typing import Any, TextIO, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Classes, Dataset, Images, Shapes
from detect_eval.formats import class_lists
from detect_eval.formats.numerals import whole_number
from detect_eval.ids import id_order
from detect_eval.progress import track
from detect_eval.shapes import Masks, Polygons, Poses

ROWS_PER_WRITE = 10_000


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


def _write_rows(dataset: Dataset, further: dict[str, NDArray[Any]], file: TextIO) -> None:
    """Through a template, which takes a third of the time of dumping a dict for each row."""
    image_ids, class_ids = (
        np.array(_as_json(ids), object) for ids in (_image_ids(dataset.images), _class_ids(dataset.classes))
    )
    fields = [
        '"image_id": %s, "category_id": %s, "bbox": [%s, %s, %s, %s]',
        *(f'"{key}": %s' for key in further),
    ]
    template = "{" + ", ".join(fields + ["%s"] * (dataset.shapes is not None)) + "}"
    file.write("[")
    with track("Writing", len(dataset)) as advance:
        for first in range(0, len(dataset), ROWS_PER_WRITE):
            rows = slice(first, min(first + ROWS_PER_WRITE, len(dataset)))
            cells = [image_ids[dataset.image[rows]].tolist(), class_ids[dataset.label[rows]].tolist()]
            for column in (*dataset.boxes[rows].T, *(column[rows] for column in further.values())):
                cells.append(column.tolist() if np.isfinite(column).all() else _as_json(column.tolist()))
            if (shapes := dataset.shapes) is not None:
                cells.append([json.dumps(_shape(shapes, row))[1:-1] for row in range(first, rows.stop)])
            file.write(",\n" * (first > 0) + ", ".join(map(template.__mod__, zip(*cells, strict=True))))
            advance(rows.stop - first)
    file.write("]")


def _as_json(values: list[Any]) -> list[str]:
    return [str(value) if type(value) is int else json.dumps(value) for value in values]
