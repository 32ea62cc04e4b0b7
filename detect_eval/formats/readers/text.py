"""A text file an image, with rows of `class [score] box`. The box has no default layout."""

import re
from dataclasses import replace

import numpy as np

from detect_eval.dataset import TO_XYWH, Dataset, Floats
from detect_eval.errors import InputError
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import Files
from detect_eval.formats.geometry import look_normalized, median, misfits, only_fit
from detect_eval.formats.options import Options
from detect_eval.formats.tables.headers import box_columns, find_header
from detect_eval.formats.tables.lines import loose_cells
from detect_eval.formats.text_rows import TextRows, first_row, read_rows
from detect_eval.ids import locate_names


def recognises(files: Files) -> bool:
    return (row := first_row(files)) is not None and len(row[1]) <= 5


def read(files: Files, options: Options) -> Dataset:
    return from_rows(read_rows(files), options)


def from_rows(rows: TextRows, options: Options) -> Dataset:
    count = int(np.bincount(rows.counts, minlength=6)[5] > len(rows.counts) / 2) + 4
    wanted = "a score and a box" if count == 5 else "a box"
    rows.require(
        rows.counts == count, f"Other rows have {count}: {wanted}. Correct the line, or check the format."
    )
    numbers = rows.columns(0, count)
    if count == 5 and not has_header(rows) and _has_box_first(numbers):
        raise rows.origin.error(0, "these rows look like `box score class`. Write them as `class score box`.")
    layout, box_at, score_at = _stated_by_header(rows, count) or (None, *_order(numbers, options))
    dataset = rows.dataset(
        numbers.take(box_at, axis=1),
        None if score_at is None else numbers[:, score_at],
        "after its class",
    )
    if count == 5 and len(dataset) and options.format is None:
        cause = "this has a score, like a prediction. Give the truth first, or pass --truth-format text."
        dataset = replace(dataset, unfit={**dataset.unfit, "truth": f"{rows.origin.place(0)}: {cause}"})
        if _may_be_a_file_a_class(rows):
            return _unless_results(dataset, rows, layout, options)
    return complete(dataset, options, layout, None)


def _may_be_a_file_a_class(rows: TextRows) -> bool:
    """Images' names have digits, and most classes' have none."""
    has_digit = re.compile(r"\d").search
    return all(map(has_digit, rows.labels.values)) and 2 * sum(map(bool, map(has_digit, rows.stems))) < len(
        rows.stems
    )


def _unless_results(dataset: Dataset, rows: TextRows, layout: str | None, options: Options) -> Dataset:
    """Pascal VOC's results have the same rows, with the class and the image changing places."""
    remedy = (
        "If each file is named after a class, and its rows are `image score left top right bottom`, "
        f"pass {options.flag('format')} voc-results."
    )
    if options.truth is not None:
        known = options.truth.images.texts
        if (locate_names(rows.stems, known) < 0).all() and (
            locate_names(rows.labels.values, known) >= 0
        ).any():
            raise InputError(f"{rows.origin.name}: no file is named after an image of the truth. {remedy}")
    try:
        return complete(dataset, options, layout, None)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None


def _has_box_first(numbers: Floats) -> bool:
    """Whether the last number but one is a score among pixels, and the last a class id."""
    fourth, last = numbers[:, 3], numbers[:, 4]
    is_score = (fourth >= 0).all() and (fourth <= 1).all() and (fourth != fourth.round()).any()
    return bool(is_score and (last == last.round()).all() and median(numbers[:, 1:3].ravel()) > 2)


def has_header(rows: TextRows) -> bool:
    return len(rows.labels) > 0 and _stated_by_header(rows, int(rows.counts[0])) is not None


def _stated_by_header(rows: TextRows, count: int) -> tuple[str | None, list[int], int | None] | None:
    for title in rows.titles:
        names = loose_cells(title)
        header = find_header(names[1:])
        if len(names) == count + 1 and (box := box_columns(header)) and len(box[1]) == 4:
            return None if "x" in header else box[0], box[1], header.get("score")
    return None


def _order(numbers: Floats, options: Options) -> tuple[list[int], int | None]:
    """Where the box and the score stand. The score is first, unless only the last number can be one."""
    if numbers.shape[1] == 4:
        return [0, 1, 2, 3], None
    if look_normalized(numbers):
        layouts = [options.box_format] if options.box_format else list(TO_XYWH)
        orders = {"first": numbers[:, 1:], "last": numbers[:, :4]}
        counts = {
            order: min(misfits(boxes, layout, 1) for layout in layouts) for order, boxes in orders.items()
        }
        is_last = only_fit(counts, len(numbers)) == "last"
    elif look_normalized(numbers[:, 1:]):  # after a score in percent
        is_last = False
    else:
        ranges = [(end.min(), end.max()) for end in (numbers[:, 0], numbers[:, 4])]
        fits = [[low >= 0 and high <= highest for low, high in ranges] for highest in (1, 100)]
        is_last = next((not first for first, last in fits if first or last), False)
    return ([0, 1, 2, 3], 4) if is_last else ([1, 2, 3, 4], 0)
