"""A table with a row a box, whether it came from a CSV file, a data frame or an array."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import TO_XYWH, Classes, Dataset, Floats, Id, Images, Origin, Rows
from detect_eval.errors import InputError, show, show_some
from detect_eval.formats.cells import (
    coded,
    coded_classes,
    finite,
    flags,
    image_sizes,
    lacking_scores,
    named_images,
    scores_of,
)
from detect_eval.formats.coded import Cells, is_blank
from detect_eval.formats.completion import complete
from detect_eval.formats.numerals import doubtful_thousands, parse_numbers, whole_number
from detect_eval.formats.options import Options
from detect_eval.formats.spans import Indexes
from detect_eval.formats.tables import totals
from detect_eval.formats.tables.headers import (
    Header,
    box_columns,
    columns_meaning,
    columns_within_images,
    find_header,
    has_more_corners,
    simplified,
)
from detect_eval.ids import id_array


def checked_header(names: Sequence[object], name: str, options: Options) -> Header:
    header = find_header(names)
    lacking = {
        "the image (such as image_id or filename)": not header.keys() & {"image id", "image name"},
        "the class (such as class or category_id)": not header.keys() & {"class", "class id", "class name"},
        "the box (such as xmin, ymin, xmax, ymax)": box_columns(header) is None,
    }
    if any(lacking.values()):
        raise InputError(
            f"{name} has no column for {' or '.join(what for what, lacks in lacking.items() if lacks)}: its "
            f"columns are {show_some(names, 12)}. Rename them, or name all with {options.flag('columns')}."
        )
    if has_more_corners(names) and "x2" in (
        simplified(names[at]) for at in (box_columns(header) or (0, []))[1]
    ):
        raise InputError(
            f"{name} has the corners of polygons (x3, y3), but a table holds upright boxes. "
            'Write DOTA files, or COCO JSON with the corners under "poly".'
        )
    simple = [simplified(column) for column in names]
    for index in header.values():
        if simple.count(simple[index]) > 1:
            raise InputError(f"{name} has two columns called {show(names[index])}. Rename or remove one.")
    return header


def read_table(
    names: Sequence[object],
    column: Callable[[int], Cells],
    origin: Origin,
    options: Options,
    normalized: bool | None,
) -> Dataset:
    """`column` gives the cells under one of the names. A row with only an image marks it as background."""
    header = checked_header(names, origin.name, options)
    layout, box_at = box_columns(header) or (None, [])
    cells = {meaning: column(index) for meaning, index in header.items()}
    box_cells = [column(index) for index in box_at]

    image_key = "image name" if "image name" in cells else "image id"
    image_cells, image_at = cells[image_key], header[image_key]
    class_cells = [cells[key] for key in ("class", "class id", "class name") if key in cells]
    is_background = np.ones(len(image_cells), bool)
    for values in [*box_cells, *class_cells]:
        if is_background.any():
            is_background &= is_blank(values)

    def without(left_out: Indexes) -> Dataset:
        kept = np.delete(np.arange(len(image_cells)), left_out)
        own = origin.of_rows(kept, len(image_cells))
        return read_table(names, lambda index: column(index)[kept], own, options, normalized)

    if len(left_out := totals.without_objects(image_cells, class_cells, box_cells, is_background)):
        return without(left_out)
    rows = np.flatnonzero(~is_background)
    box_origin, box_rows = origin, cells
    if is_background.any():
        box_origin = origin.of_rows(rows, len(image_cells))
        box_rows = {key: values[rows] for key, values in cells.items()}
        box_cells = [part[rows] for part in box_cells]
    boxes = _boxes(box_cells, [names[index] for index in box_at], box_origin)
    if len(left_out := totals.unnamed(boxes, rows, image_cells, class_cells[0], origin)):
        return without(left_out)
    images, image = _images(cells, origin, takes_size=header.get("width") not in box_at)
    if len(left_out := totals.named(boxes, rows, images, image, class_cells[0], origin)):
        return without(left_out)
    for index in columns_within_images(names):
        if index != image_at and (row := _first_to_differ(image, column(index))) is not None:
            raise origin.error(
                row,
                f"the image {show(images.texts[image[row]])} has rows with different {show(names[index])}, "
                "so it seems to be several. Give each image a name of its own, or remove that column.",
            )
    for meaning in ("class", "class id", "class name"):
        if doubt := _rival_columns(meaning, names, column, origin):
            raise InputError(doubt)
    origin, cells, image = box_origin, box_rows, image[rows] if is_background.any() else image

    classes, label = _classes(cells, origin)
    if "score" in cells or not len(image):
        score, unfit = scores_of(cells.get("score", np.empty(0)), origin)
    else:
        score, unfit = None, lacking_scores(origin.name, 'Add a column called "score"')
    if doubt := _rival_columns("score", names, column, origin):
        unfit["predictions"] = doubt
    extras: dict[str, Any] = {}
    try:
        extras = {key: flags(cells[key], origin, key) for key in ("crowd", "ignore") if key in cells}
        if "area" in cells:
            areas = np.where(is_blank(cells["area"]), np.nan, np.asarray(cells["area"], object)).tolist()
            extras["stated_area"] = parse_numbers(
                areas, lambda row, why: origin.error(row, f"the area {why}")
            )
    except InputError as error:
        unfit["truth"] = str(error)
    if "image width" not in cells and images.sizes is not None and _are_sides_of_boxes(cells, boxes):
        images = replace(images, sizes=None)
    dataset = Dataset(origin, images, classes, image, label, boxes, score, unfit=unfit, **extras)
    # Tools disagree on whether a bare x and y are the corner or the centre.
    return complete(dataset, options, layout, normalized, "guess" if header.get("x") in box_at else "default")


def _rival_columns(
    meaning: str, names: Sequence[object], column: Callable[[int], Cells], origin: Origin
) -> str | None:
    """A message if two columns could each give this, and would not give the same result."""
    for pair in pairwise(columns_meaning(meaning, names)):
        first, second = (list(map(str, column(index).tolist())) for index in pair)
        if meaning == "score":
            agree = first == second
        else:  # such as an id and its name
            agree = len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
        if not agree:
            both = " and ".join(show(names[index]) for index in pair)
            return f"{origin.name}: the columns {both} could each be the {meaning}. Rename or remove one."
    return None


def _first_to_differ(image: Rows, cells: Cells) -> int | None:
    """The first row whose cell is unlike that of its image's first row."""
    texts = np.array([str(cell).strip() for cell in cells.tolist()], object)
    differs = texts != texts[np.unique(image, return_index=True)[1]][image]
    return int(np.argmax(differs)) if differs.any() else None


def _one_for_each(codes: Rows, other: Rows, count: int) -> Rows | None:
    """For each code, the other code that always goes with it. None unless there is one."""
    partner = np.zeros(count, np.int32)
    partner[codes] = other
    return partner if (partner[codes] == other).all() else None


def _images(cells: dict[str, Cells], origin: Origin, takes_size: bool) -> tuple[Images, Rows]:
    key = "image name" if "image name" in cells else "image id"
    values, image = coded(cells[key], origin, "image")
    plain = [_without_exponent(value, origin) for value in values]
    values = plain if len(set(plain)) == len(values) else values
    if key == "image name" and any(isinstance(value, str) and not value.isdecimal() for value in values):
        images = named_images([str(value) for value in values], listed=False)
        if "image id" in cells and not is_blank(cells["image id"]).any():
            ids, codes = coded(cells["image id"], origin, "image")
            if len(ids) == len(values) and (partner := _one_for_each(image, codes, len(values))) is not None:
                images = replace(images, ids=_typed_ids(ids)[partner], has_ids=True)
    else:
        images = Images(_typed_ids(values), listed=False)
    for width, height in [("image width", "image height"), *([("width", "height")] if takes_size else [])]:
        if width in cells and height in cells:
            first = np.unique(image, return_index=True)[1]
            return replace(images, sizes=_sizes(cells[width][first], cells[height][first])), image
    return images, image


def _sizes(widths: Cells, heights: Cells) -> Floats:
    return image_sizes(np.stack([np.asarray(widths), np.asarray(heights)], axis=1).ravel().tolist())


def _are_sides_of_boxes(cells: dict[str, Cells], boxes: Floats) -> bool:
    """Beside corners, a bare width and height may be the box's own, and then are no image's size."""

    def agree(rows: slice) -> bool:
        stated = _sizes(cells["width"][rows], cells["height"][rows])
        sides = (TO_XYWH[layout](boxes[rows])[:, 2:] for layout in ("xyxy", "xywh"))
        return any(not (abs(own - stated) > 1).any() for own in sides)

    # Most tables are settled by a few rows.
    return len(boxes) > 0 and agree(slice(100)) and agree(slice(None))


def _without_exponent(id_: Id, origin: Origin) -> Id:
    """numpy writes 7 as 7.000e+00. Spreadsheets write long ids so too, and lose their last digits."""
    if (
        not isinstance(id_, str)
        or "+" not in id_
        or not (parts := re.fullmatch(r"\d\.(\d{1,200})[eE]\+(\d\d)", id_))
    ):
        return id_
    if len(parts[1]) < int(parts[2]):
        raise InputError(
            f"{origin.name}: the image {show(id_)} has lost its last digits, as in a spreadsheet. "
            "Write the file again, with that column as text."
        )
    from decimal import Decimal

    return int(number) if (number := Decimal(id_)) == int(number) else id_


def _typed_ids(values: list[Any]) -> NDArray[Any]:
    """Text cannot say whether 7 is a number. It is one where nothing is lost by that."""
    numbers = []
    for value in values:
        if (number := whole_number(value)) is None or str(number) != str(value):
            return id_array(values)
        numbers.append(number)
    return id_array(numbers)


def _classes(cells: dict[str, Cells], origin: Origin) -> tuple[Classes, Rows]:
    found = [coded_classes(cells[key], origin) for key in ("class id", "class", "class name") if key in cells]
    numbered = next((entry for entry in found if entry[0].has_ids), None)
    named = next((entry for entry in found if not entry[0].has_ids), None)
    if not (numbered and named):
        return found[0]
    classes, label = numbered
    partner = _one_for_each(label, named[1], len(classes))
    if partner is None:
        raise InputError(
            f"{origin.name} gives one class id several names. Correct or remove one of the columns."
        )
    return replace(classes, names=named[0].ids[partner]), label


def _boxes(columns: list[Cells], names: list[object], origin: Origin) -> Floats:
    cells = list(map(np.asarray, columns))
    if len(cells) == 1:  # all four numbers in one cell
        if cells[0].ndim == 1 or cells[0].shape[1:] != (4,):
            parts = [_four_cells(cell, row, origin) for row, cell in enumerate(cells[0].tolist())]
            cells = [np.array(parts, object).reshape(-1, 4)]
        table, names = cells[0].copy(), names * 4
    else:
        table = np.stack(cells, axis=1)
    if table.dtype.kind not in "iuf":

        def fault(at: int, cause: str) -> InputError:
            return origin.error(at // 4, f"{show(names[at % 4])} {cause}")

        texts = table.ravel().tolist()
        table = parse_numbers(texts, fault)
        if (at := doubtful_thousands(texts, table)) is not None:
            raise fault(
                at, f"is {show(texts[at])}, whose point may group thousands. Remove it, or add a digit."
            )
    return finite(table.astype(float, copy=False).reshape(-1, 4), origin, "box")


def _four_cells(cell: Any, row: int, origin: Origin) -> list[Any]:
    parts = re.findall(r"[^\s,;()\[\]]+", cell) if isinstance(cell, str) else cell
    if (
        not isinstance(parts, list | tuple | np.ndarray)
        or len(parts) != 4
        or not all(map(np.isscalar, parts))
    ):
        raise origin.error(row, f"the box is {show(cell)}. It must be 4 numbers.")
    return list(parts)
