"""Polygons: checking them, and exact areas for convex ones of up to four corners, such as rotated boxes."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import INFINITY, fabs, isnan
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
            if numbers == first_ring and 3 <= corners <= 4:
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


def first_fault(
    points: cython.const[cython.double][::1], spans: cython.const[int64_t][:, ::1], limit: cython.double
) -> int:
    """The first row with a ring of odd length or a coordinate past the limit, or -1."""
    faulty: Index = -1
    row: Index
    at: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            ring_start: Index = spans[row, 0]
            for at in range(spans[row, 0], spans[row, 1]):
                if not fabs(points[at]) <= limit:
                    if not isnan(points[at]) or (at - ring_start) & 1:
                        faulty = row
                    ring_start = at + 1
            if faulty >= 0 or (spans[row, 1] - ring_start) & 1:
                faulty = row
                break
    return faulty
