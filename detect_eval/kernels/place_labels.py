"""Finds each label a place at its box, inside the image and clear of other labels.

Rectangles are left, top, right and bottom, with the last two excluded.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int32_t

Rectangles = cython.typedef(int32_t[:, ::1])
PLACES = cython.declare(Index, 12)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _shared_area(one: cython.pointer[int32_t], other: cython.pointer[int32_t]) -> cython.double:
    width: cython.double = min(one[2], other[2]) - max(one[0], other[0])
    height: cython.double = min(one[3], other[3]) - max(one[1], other[1])
    return width * height if width > 0 and height > 0 else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _corner(place: Index, box: cython.pointer[int32_t], size: cython.pointer[int32_t], axis: Index) -> Index:
    """The places, best first: above, below, inside at the top, inside at the bottom, then two rows beside."""
    row: Index = place // 2
    is_second: cython.bint = place % 2
    if axis == 0:
        if row < 4:
            return box[2] - size[0] if is_second else box[0]
        return box[0] - size[0] if is_second else box[2]
    if row < 2:
        return box[3] if row else box[1] - size[1]
    return box[3] - size[1] if row % 2 else box[1]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_clear(spot: cython.pointer[int32_t], taken: Rectangles, count: Index, margin: int32_t) -> cython.bint:
    padded = cython.declare(
        int32_t[4], [spot[0] - margin, spot[1] - margin, spot[2] + margin, spot[3] + margin]
    )
    other: Index
    for other in range(count):
        if _shared_area(padded, cython.address(taken[other, 0])) > 0:
            return False
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _hidden(spot: cython.pointer[int32_t], boxes: Rectangles) -> cython.double:
    """The shares of the boxes that the spot covers, summed, so that small objects weigh most."""
    total: cython.double = 0
    other: Index
    for other in range(boxes.shape[0]):
        box: cython.pointer[int32_t] = cython.address(boxes[other, 0])
        shared: cython.double = _shared_area(spot, box)
        if shared > 0:
            total += shared / _shared_area(box, box)
    return total


def least_hiding(spots: Rectangles, boxes: Rectangles) -> Index:
    """The first of the spots that cover least of the boxes."""
    best: Index = 0
    at: Index
    for at in range(1, spots.shape[0]):
        if _hidden(cython.address(spots[at, 0]), boxes) < _hidden(cython.address(spots[best, 0]), boxes):
            best = at
    return best


def place(
    boxes: Rectangles,
    sizes: int32_t[:, :, ::1],
    width: int32_t,
    height: int32_t,
    margin: int32_t,
    taken: Rectangles,
    chosen: int32_t[::1],
) -> None:
    """Place label i at boxes[i], in order. `sizes` is (labels, forms, 2), the preferred form first.

    `taken` holds the areas to avoid and then a row for each label, which is filled in. `chosen` gets the
    form that was placed, and is left alone for a label that fits nowhere.
    """
    spot = cython.declare(int32_t[4])
    label: Index
    form: Index
    at: Index
    side: Index
    with cython.nogil:
        for label in range(sizes.shape[0]):
            row: Index = taken.shape[0] - sizes.shape[0] + label
            box: cython.pointer[int32_t] = cython.address(boxes[label, 0])
            lowest: cython.double = 1e300
            for form in range(sizes.shape[1]):
                size: cython.pointer[int32_t] = cython.address(sizes[label, form, 0])
                if size[0] > width or size[1] > height:
                    continue
                # A label that juts far past its box could be a neighbour's, and the last form says less.
                jut: cython.double = max(0, size[0] - (box[2] - box[0])) / (1.0 * sizes[label, 0, 1])
                drawback: cython.double = 0.04 * jut + (1.5 if form == sizes.shape[1] - 1 else 0.15 * form)
                for at in range(PLACES):
                    cost: cython.double = drawback + 0.02 * at
                    if cost >= lowest:
                        break
                    spot[0] = max(0, min(_corner(at, box, size, 0), width - size[0]))
                    spot[1] = max(0, min(_corner(at, box, size, 1), height - size[1]))
                    spot[2], spot[3] = spot[0] + size[0], spot[1] + size[1]
                    if _is_clear(spot, taken, row, margin):
                        cost += _hidden(spot, boxes)
                        if cost < lowest:
                            lowest, chosen[label] = cost, form
                            for side in range(4):
                                taken[row, side] = spot[side]
