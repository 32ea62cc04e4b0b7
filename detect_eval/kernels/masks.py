"""Masks as COCO's run-length text: rasterising polygons into it, measuring it and intersecting it.

A mask's pixels are numbered down each column in turn. Its edges are the pixel numbers at which it
switches on, off, on and so on. The text holds the distances between edges, each from the fourth on as
a difference to the one two before, in signed groups of five bits written as the characters from "0".
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import isnan
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.stdlib import llabs, qsort
from cython.cimports.libc.string import memcpy, memset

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


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decode(text: cython.p_const_uchar, length: Index, pixels: int64_t, edges: Edges) -> Index:
    """The inverse: an even count of edges, at most `length`, or -1 if it is no mask of so many pixels."""
    count: Index = 0
    at: Index = 0
    position: int64_t = 0
    last_run: int64_t = 0
    run_before: int64_t = 0
    while at < length:
        run: int64_t = 0
        shift: cython.int = 0
        while True:
            if at == length or shift > 35 or not 48 <= text[at] < 112:
                return -1
            group: int64_t = text[at] - 48
            at += 1
            if group < 32:
                run += ((group ^ 16) - 16) * (cython.cast(int64_t, 1) << shift)
                break
            run += (group - 32) << shift
            shift += 5
        if count > 2:
            run += run_before
        position += run
        if run < 0 or position > pixels:
            return -1
        run_before, last_run = last_run, run
        edges[count] = position
        count += 1
    return count & ~1 if position == pixels else -1


def decode(
    text: cython.const[uint8_t][::1], start: Index, end: Index, pixels: int64_t, edges: int64_t[::1]
) -> int:
    """One mask's edges, and how many there are."""
    return _decode(cython.address(text[0]) + start, end - start, pixels, cython.address(edges[0]))


def measure(
    text: cython.const[uint8_t][::1],
    spans: cython.const[int64_t][:, ::1],
    sizes: cython.const[int64_t][:, ::1],
    scratch: int64_t[::1],
    area: cython.double[::1],
    boxes: cython.double[:, ::1],
) -> None:
    """Each mask's pixel count, or -1 if it is damaged, and its tight box. `sizes` holds height and width."""
    edges: Edges = cython.address(scratch[0])
    row: Index
    run: Index
    with cython.nogil:
        for row in range(spans.shape[0]):
            height: int64_t = sizes[row, 0]
            own: cython.p_const_uchar = cython.address(text[0]) + spans[row, 0]
            count: Index = _decode(own, spans[row, 1] - spans[row, 0], height * sizes[row, 1], edges)
            total: int64_t = 0
            first: int64_t = 0
            last: int64_t = 0
            top: int64_t = height
            bottom: int64_t = 0
            column_start: int64_t = 0
            for run in range(count // 2):
                on: int64_t = edges[2 * run]
                off: int64_t = edges[2 * run + 1]
                if on == off:
                    continue
                if total == 0:
                    first = on
                total, last = total + off - on, off - 1
                column_start += height * (on - column_start >= height)
                if on - column_start >= height:
                    column_start = on - on % height
                # A run that wraps into the next column touches both the top and the bottom.
                top = min(top, 0 if off - column_start > height else on - column_start)
                bottom = max(bottom, min(off - column_start, height))
            area[row] = total if count >= 0 else -1
            boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = 0, 0, 0, 0
            if total:
                boxes[row, 0], boxes[row, 2] = first // height, last // height - first // height + 1
                boxes[row, 1], boxes[row, 3] = top, bottom - top


def shared_pixels(
    text: cython.const[uint8_t][::1],
    spans: cython.const[int64_t][:, ::1],
    other_text: cython.const[uint8_t][::1],
    other_spans: cython.const[int64_t][:, ::1],
    pixels: cython.const[int64_t][::1],
    scratch: int64_t[:, ::1],
    shared: cython.double[::1],
) -> None:
    """For each pair of sound masks of one size, the pixels in both."""
    ours: Edges = cython.address(scratch[0, 0])
    theirs: Edges = cython.address(scratch[1, 0])
    pair: Index
    with cython.nogil:
        for pair in range(spans.shape[0]):
            own: cython.p_const_uchar = cython.address(text[0]) + spans[pair, 0]
            count: Index = _decode(own, spans[pair, 1] - spans[pair, 0], pixels[pair], ours)
            own = cython.address(other_text[0]) + other_spans[pair, 0]
            other_count: Index = _decode(
                own, other_spans[pair, 1] - other_spans[pair, 0], pixels[pair], theirs
            )
            total: int64_t = 0
            at: Index = 0
            other_at: Index = 0
            while at < count and other_at < other_count:
                off: int64_t = ours[at + 1]
                other_off: int64_t = theirs[other_at + 1]
                total += max(min(off, other_off) - max(ours[at], theirs[other_at]), 0)
                at += 2 * (off <= other_off)
                other_at += 2 * (other_off <= off)
            shared[pair] = total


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
