"""Turns polygons into the pixels that pycocotools gives them, as the run-length text that masks.py reads."""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import isnan
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.stdlib import llabs, qsort
from cython.cimports.libc.string import memcmp, memcpy, memset

Edges = cython.typedef(cython.pointer[int64_t])

LONGEST_RUN_TEXT = 7  # characters for a run of under 2**32 pixels


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode(edges: Edges, count: Index, pixels: int64_t, text: cython.p_uchar) -> Index:
    """Write ascending edges as text, and return its length. `edges` needs room for one more."""
    if count == 0 or edges[count - 1] < pixels:
        edges[count] = pixels
        count += 1
    length: Index = 0
    at: Index
    for at in range(count):
        value: int64_t = edges[at] - (edges[at - 1] if at else 0)
        if at > 2:
            value -= edges[at - 2] - edges[at - 3]
        while not -16 <= value < 16:
            text[length] = 48 + 32 + (value & 31)
            length += 1
            value >>= 5
        text[length] = 48 + (value & 31)
        length += 1
    return length


def find_switches(pixels: cython.const[uint8_t][::1], places: int64_t[::1]) -> int:
    """Where a pixel differs from the one before, or the first from 0. Counts even those that find no room."""
    count: Index = 0
    last: uint8_t = 0
    first: Index
    at: Index
    with cython.nogil:
        for first in range(0, pixels.shape[0], 32):
            end: Index = min(first + 32, pixels.shape[0])
            block: cython.p_const_uchar = cython.address(pixels[first])
            if first and end == first + 32 and memcmp(block - 1, block, 32) == 0:
                continue
            for at in range(first, end):
                if count < places.shape[0]:
                    places[count] = at
                count += pixels[at] != last
                last = pixels[at]
    return count


def encode(ends: int64_t[::1], text: uint8_t[::1]) -> int:
    """Write a mask as text, from the pixel at which each run ends, and return the text's length."""
    count: Index = ends.shape[0]
    return _encode(cython.address(ends[0]), count, ends[count - 1], cython.address(text[0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fine(coordinate: cython.double) -> int64_t:
    """pycocotools draws outlines on a grid five times as fine as the pixels."""
    return cython.cast(int64_t, 5 * coordinate + 0.5)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _along(start: int64_t, slope: cython.double, step: int64_t) -> int64_t:
    return cython.cast(int64_t, start + slope * step + 0.5)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cross_columns(side: Edges, height: int64_t, width: int64_t, columns: Edges, rows: Edges) -> Index:
    """Where the side (x0, y0, x1, y1 on the fine grid) crosses the centre of each pixel column.

    Column c's centre lies between fine x = 5c + 2 and 5c + 3. This finds the step at which pycocotools'
    line drawing passes it, without taking all the other steps.
    """
    across: int64_t = llabs(side[2] - side[0])
    down: int64_t = llabs(side[3] - side[1])
    first: int64_t = (max(min(side[0], side[2]), 0) + 2) // 5
    end: int64_t = min((max(side[0], side[2], 0) + 2) // 5, width)
    if first >= end:
        return 0
    is_flat: cython.bint = across >= down
    backwards: Index = 2 * (side[0] > side[2] if is_flat else side[1] > side[3])
    x: int64_t = side[backwards]
    y: int64_t = side[backwards + 1]
    slope: cython.double = side[3 - backwards] - y if is_flat else side[2 - backwards] - x
    slope /= across if is_flat else down
    column: int64_t
    for column in range(first, end):
        before: int64_t = 5 * column + 2
        if is_flat:
            crossing: int64_t = _along(y, slope, before - x + (slope < 0))
        else:
            step: int64_t = min(max(cython.cast(int64_t, (before + 0.5 - x) / slope), 0), down - 1)
            while step > 0 and (_along(x, slope, step) > before) == (slope > 0):
                step -= 1
            while step < down - 1 and (_along(x, slope, step + 1) > before) != (slope > 0):
                step += 1
            crossing = y + step
        columns[column - first] = column
        rows[column - first] = min((max(crossing, 0) + 2) // 5, height)
    return end - first


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    difference: int64_t = cython.cast(Edges, first)[0] - cython.cast(Edges, second)[0]
    return (difference > 0) - (difference < 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fill_ring(
    ring: cython.p_const_double,
    corners: Index,
    height: int64_t,
    width: int64_t,
    work: Edges,
    room: Index,
    edges: Edges,
) -> Index:
    """A polygon's edges by the even-odd rule. `work` holds three rows of `room`."""
    columns: Edges = work
    rows: Edges = work + room
    places: Edges = work + 2 * room
    side = cython.declare(int64_t[4])
    count: Index = 0
    at: Index
    for at in range(corners):
        following: Index = at + 1 if at + 1 < corners else 0
        side[0], side[1] = _fine(ring[2 * at]), _fine(ring[2 * at + 1])
        side[2], side[3] = _fine(ring[2 * following]), _fine(ring[2 * following + 1])
        count += _cross_columns(side, height, width, columns + count, rows + count)
    if count == 0:
        return 0

    # A closed outline crosses every column that it spans, so there are no more columns than crossings.
    left: int64_t = columns[0]
    right: int64_t = columns[0]
    for at in range(count):
        left, right = min(left, columns[at]), max(right, columns[at])
    memset(places, 0, (right - left + 1) * 8)
    for at in range(count):
        places[columns[at] - left] += 1
    total: int64_t = 0
    for at in range(right - left + 1):
        places[at], total = total, total + places[at]
    for at in range(count):
        edges[places[columns[at] - left]] = columns[at] * height + rows[at]
        places[columns[at] - left] += 1
    start: Index = 0
    for at in range(right - left + 1):
        _sort_column(edges + start, places[at] - start)
        start = places[at]

    kept: Index = 0
    for at in range(count):  # two edges at one pixel cancel
        if kept and edges[kept - 1] == edges[at]:
            kept -= 1
        else:
            edges[kept] = edges[at]
            kept += 1
    return kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sort_column(edges: Edges, count: Index) -> cython.void:
    if count > 16:
        qsort(edges, count, 8, _compare)
        return
    at: Index
    place: Index
    for at in range(1, count):
        for place in range(at, 0, -1):
            edges[place - 1], edges[place] = (
                min(edges[place - 1], edges[place]),
                max(edges[place - 1], edges[place]),
            )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _unite(first: Edges, first_count: Index, second: Edges, second_count: Index, united: Edges) -> Index:
    count: Index = 0
    while first_count or second_count:
        if first_count == 0 or (second_count and second[0] < first[0]):
            first, first_count, second, second_count = second, second_count, first, first_count
        if count and first[0] <= united[count - 1]:
            united[count - 1] = max(united[count - 1], first[1])
        else:
            united[count], united[count + 1] = first[0], first[1]
            count += 2
        first += 2
        first_count -= 2
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ring_end(points: cython.p_const_double, at: Index, end: Index) -> Index:
    while at < end and not isnan(points[at]):
        at += 1
    return at


def most_edges(
    points: cython.const[cython.double][::1],
    spans: cython.const[int64_t][:, ::1],
    sizes: cython.const[int64_t][:, ::1],
    bound: int64_t[::1],
) -> None:
    """For each row of polygons (x, y, x, y, ... with NaN between rings), a bound on its mask's edges."""
    row: Index
    at: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            total: int64_t = 2
            start: Index = spans[row, 0]
            while start < spans[row, 1]:
                end: Index = _ring_end(cython.address(points[0]), start, spans[row, 1])
                for at in range(start, end - 1, 2):
                    across: int64_t = _fine(points[at]) - _fine(points[at + 2 if at + 3 < end else start])
                    total += min(llabs(across) // 5 + 1, sizes[row, 1])
                start = end + 1
            bound[row] = total


def rasterize(
    points: cython.const[cython.double][::1],
    spans: cython.const[int64_t][:, ::1],
    sizes: cython.const[int64_t][:, ::1],
    scratch: int64_t[:, ::1],
    text: uint8_t[::1],
    lengths: int64_t[::1],
) -> None:
    """Write the union of each row's polygons as text, one after another. `scratch` is (5, most edges)."""
    room: Index = scratch.shape[1]
    work: Edges = cython.address(scratch[0, 0])
    ring: Edges = cython.address(scratch[3, 0])
    whole: Edges = cython.address(scratch[4, 0])
    written: Index = 0
    row: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            count: Index = 0
            start: Index = spans[row, 0]
            while start < spans[row, 1]:
                end: Index = _ring_end(cython.address(points[0]), start, spans[row, 1])
                corners: cython.p_const_double = cython.address(points[start])
                edges: Edges = ring if count else whole
                added: Index = _fill_ring(
                    corners, (end - start) // 2, sizes[row, 0], sizes[row, 1], work, room, edges
                )
                if count:
                    added = _unite(whole, count, ring, added, work)
                    memcpy(whole, work, added * 8)
                count, start = added, end + 1
            lengths[row] = _encode(whole, count, sizes[row, 0] * sizes[row, 1], cython.address(text[written]))
            written += lengths[row]
