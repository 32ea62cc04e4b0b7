"""Tells the rows that sum or average a table from its objects. A name alone is no evidence."""

import re
from collections.abc import Sequence

import numpy as np

from detect_eval.dataset import Flags, Floats, Images, Origin, Rows
from detect_eval.errors import show
from detect_eval.formats.coded import Cells, as_texts, is_blank
from detect_eval.formats.numerals import number_in
from detect_eval.formats.spans import Indexes
from detect_eval.formats.tables.headers import SUMMARIES, is_summary

LAST_ROWS = 3  # among which totals are looked for that have no such name
MANY_ROWS = 3  # whose sum a real box does not equal by chance
ROUNDING, NEAR = 1e-3, 0.05  # shares of a coordinate


def without_objects(image: Cells, classes: Sequence[Cells], box: Sequence[Cells], is_bare: Flags) -> Indexes:
    """Rows called Total or the like that hold nothing else, or stand last and lack a class or a number."""
    is_no_object = is_bare.copy()
    is_no_object[-1:] = all(is_blank(cells[-1:]).all() for cells in classes) or any(
        is_blank(cells[-1:]).all() for cells in box
    )
    rows = np.flatnonzero(is_no_object)
    return rows[as_texts(image[rows]).where(is_summary)]


def unnamed(boxes: Floats, places: Indexes, image: Cells, label: Cells, origin: Origin) -> Indexes:
    """Last rows as pandas' sum() and mean() give them, with ids added up and names run together.

    `places` are the boxes' rows in the columns.
    """
    found: list[int] = []
    whole = boxes[:, 2].sum()  # one column settles most tables
    for at in range(max(len(boxes) - LAST_ROWS, 2), len(boxes)):
        for end in {at, *found[:1]}:  # a mean may or may not take in the total above it
            part = whole - boxes[end:, 2].sum()
            if not any(abs(own - boxes[at, 2]) <= 0.5 + ROUNDING * abs(own) for own in (part, part / end)):
                continue
            if _is_unnamed_total(boxes[:end], boxes[at], places[end], places[at], image, label, origin):
                found.append(at)
                break
    return places[found]


def _is_unnamed_total(
    others: Floats, box: Floats, end: int, row: int, image: Cells, label: Cells, origin: Origin
) -> bool:
    total, slack = others.sum(axis=0), _rounding(others)
    is_sum = bool(_agree(box, total, slack).all())
    if not (is_sum or _agree(box, total / len(others), slack).all()) or (others == box).all(axis=1).any():
        return False
    (*images, name), (*labels, own_label) = (
        as_texts(cells[np.r_[:end, row]]).tolist() for cells in (image, label)
    )
    label_follows = _follows(own_label, labels, is_sum)
    is_new_number = number_in(own_label) is not None and own_label not in labels  # such as a count
    if _is_named(name) or not (label_follows or is_new_number):
        return False
    is_nameless, is_many = is_blank(image[row : row + 1]).all(), len(others) >= MANY_ROWS
    # Boxes made by a rule do this too: the third is the sum of two, and the middle one the mean of all.
    number = number_in(name)
    if number is not None and number % 1 == 0 and own_label in labels and not (is_sum and is_many):
        return False
    follows = label_follows and (is_nameless or name not in images) and _follows(name, images, is_sum)
    if follows and (is_many or is_nameless or number is None):
        return True
    if follows or (is_many and (is_sum or (label_follows and is_new_number))):
        raise origin.error(
            row,
            f"its box is the {'sum' if is_sum else 'mean'} of those above, as in a row of totals. "
            "Remove the row, or if it is an object, move it to the top.",
        )
    return False


def _follows(cell: str, above: list[str], is_sum: bool) -> bool:
    """Whether it is what a row of totals has under such cells: nothing, them all, or their sum or mean."""
    if is_blank(np.array([cell], object)).all():
        return True
    given = np.array(above, object)
    above = given[~is_blank(given)].tolist()
    numbers = np.array([number_in(text) for text in [cell, *above]], float)
    if len(above) and np.isfinite(numbers).all():
        expected = (numbers[1:] / (1 if is_sum else len(above))).sum()
        if abs(numbers[0] - expected) <= (0.05 if numbers[0] % 1 else 0) + 1e-9 * abs(expected):
            return True
    return cell == "".join(above)


def named(
    boxes: Floats, places: Indexes, images: Images, image: Rows, label: Cells, origin: Origin
) -> Indexes:
    """Rows called Total or the like whose box is the sum or the mean of other boxes."""
    names = images.texts if images.ids.dtype == object or images.names is not None else []
    joined = "\n".join(names).lower()
    if not any(word in joined and re.search(f"{word}(?![a-z])", joined) for word in SUMMARIES):
        return np.empty(0, np.int64)
    image = image[places]
    is_named = np.array(list(map(_is_named, names)))[image]
    rows, others = np.flatnonzero(is_named), boxes[~is_named]
    if not len(rows) or not len(others):
        return rows[:0]

    # Each might stand for: the objects above it, those since the last such row, all, or all rows above it.
    counted = np.column_stack([boxes, np.ones(len(boxes))])
    running = np.cumsum(counted * ~is_named[:, None], axis=0)
    above = running[rows]
    spans = [above, np.diff(above, axis=0, prepend=0), running[-1], (counted.cumsum(axis=0) - counted)[rows]]
    sums, counts = np.split(np.stack(np.broadcast_arrays(*spans)), [4], axis=2)
    expected = np.where(counts > 1, np.stack([sums, sums / np.maximum(counts, 1)]), np.nan)
    own = boxes[rows]
    is_usual = (others == others[0]).all() & (own == others[0]).all(axis=1)  # every box is that one
    agreeing = _agree(own, expected, _rounding(others)).sum(axis=3).max(axis=(0, 1)) * ~is_usual
    is_total = agreeing == 4

    is_near = np.any(np.all(abs(own - expected) <= NEAR * abs(expected), axis=3), axis=(0, 1)) & ~is_usual
    is_alone = np.bincount(image)[image[rows]] == 1
    is_doubtful = np.isin(image[rows], image[rows[is_total]]) | (is_alone & (is_near | (agreeing == 3)))
    labels = as_texts(label[places])
    is_known = np.isin(labels.codes[rows], labels.codes[~is_named])
    numbers = np.array([number_in(text) for text in labels.values], float)[labels.codes[rows]]
    is_odd = np.isfinite(numbers) & ((numbers != numbers.round()) | (own > others.max(axis=0)).all(axis=1))
    is_doubtful |= is_alone & is_odd & ~is_known  # as when rows were deleted since
    is_doubtful |= is_alone & is_usual & is_known & (len(others) == 1)
    if (is_doubtful := is_doubtful & ~is_total).any():
        row = rows[np.argmax(is_doubtful)]
        raise origin.error(
            places[row],
            f"{show(names[image[row]])} could be an image or a row of totals. "
            "Remove the row, or write the image's name with its extension.",
        )
    return np.asarray(places[rows[is_total]])


def _is_named(name: str) -> bool:
    """Spreadsheets call a subtotal "a.jpg Total"."""
    return is_summary(name) or is_summary(name.rpartition(" ")[2])


def _rounding(boxes: Floats) -> float:
    """Half of the last decimal place to which they are written."""
    sample = boxes[:100]
    return next((0.5 / 10**places for places in range(6) if (sample.round(places) == sample).all()), 0)


def _agree(boxes: Floats, expected: Floats, rounding: float) -> Flags:
    return abs(boxes - expected) <= rounding + ROUNDING * abs(expected)
