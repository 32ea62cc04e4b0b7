"""COCO's records as a Dataset, whether they came from a file or from memory."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Classes, Dataset, ImageRecords, Images, Role, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats.coco_shapes import GEOMETRY, read_geometry
from detect_eval.formats.columns import INTEGER, NUMBER, Layout, Records
from detect_eval.ids import AMBIGUOUS, locate, recoded

T = TypeVar("T")

RESULT = {"image_id": INTEGER, "category_id": INTEGER, "bbox": 4, "score": NUMBER}
NAMED_RESULT = RESULT | {"file_name": INTEGER}
IGNORE = ("ignore", "difficult")
SECTIONS = {
    "annotations": RESULT
    | {"id": INTEGER, "area": NUMBER, "iscrowd": NUMBER}
    | dict.fromkeys(IGNORE, NUMBER),
    "images": {"id": INTEGER, "file_name": INTEGER, "width": NUMBER, "height": NUMBER},
    "categories": {"id": INTEGER, "name": INTEGER, "frequency": INTEGER},
}


def layouts(task: str | None, result: Layout = RESULT) -> tuple[Layout, dict[str, Layout]]:
    """The keys that the task needs of a list of results, and of each section of a data set."""
    shapes = GEOMETRY[task or "bbox"].layout
    return {**result, **shapes}, {**SECTIONS, "annotations": {**SECTIONS["annotations"], **shapes}}


def _result_names(records: Records, image: Rows, images: int) -> NDArray[np.object_] | None:
    """The "file_name" of each image, as Ultralytics writes it, provided that it tells the images apart."""
    if "file_name" not in records or (marks := records.columns["file_name"].marks) is None:
        return None
    mark = np.empty(images, np.int32)
    mark[image] = marks
    names = [records.odd_values[at] for at in mark.tolist()]
    usable = all(type(name) is str and name for name in names) and len(set(names)) == images
    return np.array(names, object) if usable else None


def results(records: Records, task: str | None) -> Dataset:
    image_ids, image = records.coded_ids("image_id")
    class_ids, label = records.coded_ids("category_id")
    not_truth = (
        f'{records.origin.name} is a list of results, but ground truth is an object with "images", '
        '"annotations" and "categories". Give the ground truth first and the predictions second.'
    )
    boxes, shapes, boxless = read_geometry(records, task)
    unfit: dict[Role, str] = {"predictions": boxless} if boxless else {}
    return Dataset(
        records.origin,
        Images(image_ids, _result_names(records, image, len(image_ids)), listed=False),
        Classes(class_ids, listed=False),
        image,
        label,
        boxes,
        records.numbers("score"),
        unfit={**unfit, "truth": not_truth},
        shapes=shapes,
    )


def data_set(sections: Mapping[str, Records], name: str, task: str | None) -> Dataset:
    if "annotations" not in sections:
        raise InputError(
            f'{name} has no "annotations" list. Give a COCO data set, or a list of COCO results.'
        )
    records = sections["annotations"]
    boxes, shapes, boxless = read_geometry(records, task)
    unfit: dict[Role, str] = {"truth": boxless, "predictions": boxless} if boxless else {}

    def needed_by(role: Role, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except InputError as error:
            unfit.setdefault(role, str(error))
            return None

    image_ids, image = records.coded_ids("image_id")
    if "images" in sections:
        images = _images(sections["images"])
        image = _refer(records, "image_id", image_ids, image, images.ids, "images")
    else:
        images = Images(image_ids, listed=False)
        unfit["truth"] = f'{name} has no "images" list. Ground truth must list its images, even empty ones.'

    class_ids, label = records.coded_ids("category_id")
    if (categories := sections.get("categories")) and categories.count:
        classes = Classes(
            _distinct_ids(categories), categories.texts("name"), frequency=categories.texts("frequency")
        )
        label = _refer(records, "category_id", class_ids, label, classes.ids, "categories")
    else:
        classes = Classes(class_ids, listed=False)

    ignore = [records.loose_numbers(key) == 1 for key in IGNORE if key in records]
    return Dataset(
        records.origin,
        images,
        classes,
        image,
        label,
        boxes,
        score=needed_by("predictions", lambda: records.numbers("score")),
        stated_area=needed_by("truth", lambda: records.numbers("area", optional=True))
        if "area" in records
        else None,
        crowd=needed_by("truth", lambda: records.flags("iscrowd")) if "iscrowd" in records else None,
        ignore=np.any(ignore, axis=0) if ignore else None,
        ids=records.loose_ids("id"),
        unfit=unfit,
        shapes=shapes,
    )


def _images(records: Records) -> Images:
    sizes = np.stack([records.loose_numbers("width"), records.loose_numbers("height")], axis=1)
    sizes[~((sizes > 0) & np.isfinite(sizes)).all(axis=1)] = np.nan
    return Images(
        _distinct_ids(records),
        records.texts("file_name"),
        sizes,
        source=ImageRecords(records.whole or []),
        source_row=np.arange(records.count, dtype=np.int32),
    )


def _distinct_ids(records: Records) -> NDArray[Any]:
    ids, codes = records.coded_ids("id")
    if len(ids) < records.count:
        first_rows = np.unique(codes, return_index=True)[1][codes]
        row = np.argmax(first_rows != np.arange(records.count))
        twin = f"{records.origin.section}[{first_rows[row]}]"
        cause = f"duplicate id {show(ids.item(codes[row]))}, which {twin} has too. Give each a unique id."
        raise records.origin.error(row, cause)
    return ids[codes]


def _refer(
    records: Records, key: str, ids: NDArray[Any], codes: Rows, listed: NDArray[Any], section: str
) -> Rows:
    """Turn each row's code among `ids` into an index into the section's list."""
    index = recoded(codes, locate(ids, listed))
    if len(index) and index.min() < 0:
        row = np.argmax(index < 0)
        cause = (
            f'could mean several entries of "{section}". Write it exactly as there.'
            if index[row] == AMBIGUOUS
            else f'is not in "{section}". List it there, or remove the annotation.'
        )
        raise records.origin.error(row, f"{key} {show(ids.item(codes[row]))} {cause}")
    return index
