"""Polygons: checking them, and exact areas for convex ones of up to four corners, such as rotated boxes."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import INFINITY, cos, fabs, isnan, sin
from cython.cimports.libc.stdint import int64_t, uint8_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _turn(
    start: cython.p_const_double, end: cython.p_const_double, point: cython.p_const_double
) -> cython.double:
    """Twice the signed area of the triangle."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _signed_area(ring: cython.p_const_double, corners: Index) -> cython.double:
    total: cython.double = 0
    corner: Index
    for corner in range(2, corners):
        total += _turn(ring, ring + 2 * corner - 2, ring + 2 * corner)
    return total / 2


def measure(
    points: cython.const[cython.double][::1],
    spans: cython.const[int64_t][:, ::1],
    is_convex: uint8_t[::1],
    area: cython.double[::1],
    boxes: cython.double[:, ::1],
) -> None:
    """Each row's box, whether it is one strictly convex ring of 3 or 4 corners, and if so its area."""
    row: Index
    at: Index
    low = cython.declare(cython.double[2])
    high = cython.declare(cython.double[2])
    with cython.nogil:
        for row in range(spans.shape[0]):
            low[0], low[1], high[0], high[1] = INFINITY, INFINITY, -INFINITY, -INFINITY
            numbers: Index = 0
            first_ring: Index = 0
            for at in range(spans[row, 0], spans[row, 1]):
                if not isnan(points[at]):
                    low[numbers & 1], high[numbers & 1] = (
                        min(low[numbers & 1], points[at]),
                        max(high[numbers & 1], points[at]),
                    )
                    first_ring += numbers == at - spans[row, 0]
                    numbers += 1
            for at in range(2):
                boxes[row, at], boxes[row, at + 2] = (low[at], high[at] - low[at]) if numbers else (0.0, 0.0)

            is_convex[row], area[row] = False, 0
            corners: Index = numbers // 2
            # Clipping counts corners from the span, so at most one NaN may follow them.
            if numbers == first_ring >= spans[row, 1] - spans[row, 0] - 1 and 3 <= corners <= 4:
                ring: cython.p_const_double = cython.address(points[spans[row, 0]])
                signed_area: cython.double = _signed_area(ring, corners)
                is_convex[row], area[row] = True, fabs(signed_area)
                for at in range(corners):
                    turn: cython.double = _turn(
                        ring + 2 * at, ring + 2 * ((at + 1) % corners), ring + 2 * ((at + 2) % corners)
                    )
                    is_convex[row] &= turn * signed_area > 0


def shared_area(
    points: cython.const[cython.double][::1],
    spans: cython.const[int64_t][:, ::1],
    other_points: cython.const[cython.double][::1],
    other_spans: cython.const[int64_t][:, ::1],
    shared: cython.double[::1],
) -> None:
    """For each pair of convex rings, clip one by each side of the other (Sutherland and Hodgman)."""
    buffers = cython.declare(cython.double[256])  # each of 4 cuts at most doubles the 4 corners
    pair: Index
    side: Index
    at: Index
    axis: Index
    with cython.nogil:
        for pair in range(spans.shape[0]):
            kept: cython.p_const_double = cython.address(points[spans[pair, 0]])
            corners: Index = (spans[pair, 1] - spans[pair, 0]) // 2
            window: cython.p_const_double = cython.address(other_points[other_spans[pair, 0]])
            sides: Index = (other_spans[pair, 1] - other_spans[pair, 0]) // 2
            inward: cython.double = 1 if _signed_area(window, sides) > 0 else -1
            for side in range(sides):
                start: cython.p_const_double = window + 2 * side
                end: cython.p_const_double = window + 2 * ((side + 1) % sides)
                clipped: cython.p_double = cython.address(buffers[128 * (side & 1)])
                count: Index = 0
                for at in range(corners):
                    here: cython.p_const_double = kept + 2 * at
                    there: cython.p_const_double = kept + 2 * (at + 1 if at + 1 < corners else 0)
                    depth: cython.double = inward * _turn(start, end, here)
                    next_depth: cython.double = inward * _turn(start, end, there)
                    if depth >= 0:
                        clipped[2 * count], clipped[2 * count + 1] = here[0], here[1]
                        count += 1
                    if (depth > 0 and next_depth < 0) or (depth < 0 and next_depth > 0):
                        for axis in range(2):
                            clipped[2 * count + axis] = here[axis] + (there[axis] - here[axis]) * depth / (
                                depth - next_depth
                            )
                        count += 1
                kept, corners = clipped, count
            shared[pair] = fabs(_signed_area(kept, corners))


def longest_rings(
    points: cython.const[cython.double][::1],
    spans: cython.const[int64_t][:, ::1],
    limit: cython.double,
    corners: int64_t[::1],
) -> None:
    """The corners of each row's longest ring, or -1 for a ring of odd length or a value past the limit."""
    row: Index
    at: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            start: Index = spans[row, 0]
            longest: Index = 0
            is_sound: cython.bint = True
            for at in range(spans[row, 0], spans[row, 1] + 1):
                if at == spans[row, 1] or not fabs(points[at]) <= limit:
                    is_sound &= (at == spans[row, 1] or isnan(points[at])) and (at - start) & 1 == 0
                    longest, start = max(longest, at - start), at + 1
            corners[row] = longest // 2 if is_sound else -1


def rotated_corners(
    values: cython.const[cython.double][::1],
    starts: cython.const[int64_t][::1],
    radians_per_unit: cython.double,
    corners: cython.double[:, ::1],
) -> None:
    """The four corners of each (centre x, centre y, width, height, angle). A negative side is 0."""
    row: Index
    corner: Index
    with cython.nogil:
        for row in range(starts.shape[0]):
            box: cython.p_const_double = cython.address(values[starts[row]])
            cosine: cython.double = cos(box[4] * radians_per_unit)
            sine: cython.double = sin(box[4] * radians_per_unit)
            for corner in range(4):
                along: cython.double = max(box[2], 0.0) * (0.5 if corner == 1 or corner == 2 else -0.5)
                across: cython.double = max(box[3], 0.0) * (0.5 if corner >= 2 else -0.5)
                corners[row, 2 * corner] = box[0] + along * cosine - across * sine
                corners[row, 2 * corner + 1] = box[1] + along * sine + across * cosine
