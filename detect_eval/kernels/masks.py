"""Masks as COCO's run-length text: decoding, measuring and intersecting it.

A mask's pixels are numbered down each column in turn. Its edges are the pixel numbers at which it
switches on, off, on and so on. The text holds the distances between edges, each from the fourth on as
a difference to the one two before, in signed groups of five bits written as the characters from "0".
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memset

Edges = cython.typedef(cython.pointer[int64_t])
Bits = cython.typedef(cython.pointer[uint64_t])
Window = cython.typedef(cython.pointer[cython.const[int64_t]])

_bytes = cython.declare(cython.const[uint64_t], 0x0101010101010101)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decode(text: cython.p_const_uchar, length: Index, pixels: int64_t, edges: Edges) -> Index:
    """An even count of edges, at most `length`, or -1 if it is no mask of so many pixels."""
    count: Index = 0
    at: Index = 0
    position: int64_t = 0
    last_run: int64_t = 0
    run_before: int64_t = 0
    while at < length:
        group: uint8_t = text[at] - 48
        at += 1
        run: int64_t = (group ^ 16) - 16
        if group >= 32:
            run = 0
            shift: cython.int = 0
            while group >= 32:
                if at == length or shift > 30 or group >= 64:
                    return -1
                run += cython.cast(int64_t, group - 32) << shift
                group, at, shift = text[at] - 48, at + 1, shift + 5
            run += ((group ^ 16) - 16) * (cython.cast(int64_t, 1) << shift)
        run += run_before
        position += run
        if run | (pixels - position) < 0:
            return -1
        run_before, last_run = last_run, run if count else 0
        edges[count] = position
        count += 1
    return count & ~1 if position == pixels else -1


def decode(
    text: cython.const[uint8_t][::1], start: Index, end: Index, pixels: int64_t, edges: int64_t[::1]
) -> int:
    """One mask's edges, and how many there are."""
    return _decode(cython.address(text[0]) + start, end - start, pixels, cython.address(edges[0]))


def fill_box(
    text: cython.const[uint8_t][::1],
    span: cython.const[int64_t][::1],
    size: cython.const[int64_t][::1],
    left: int64_t,
    top: int64_t,
    scratch: int64_t[::1],
    pixels: uint8_t[:, ::1],
) -> None:
    """Set a sound mask's pixels in its tight box, which is (width, height) and zeroed."""
    edges: Edges = cython.address(scratch[0])
    run: Index
    with cython.nogil:
        count: Index = _decode(cython.address(text[0]) + span[0], span[1] - span[0], size[0] * size[1], edges)
        for run in range(count // 2):
            on: int64_t = edges[2 * run]
            length: int64_t = edges[2 * run + 1] - on
            # Where a run wraps into the next column, the box is as high as the image.
            start: int64_t = (on // size[0] - left) * pixels.shape[1] + on % size[0] - top
            if length and 0 <= start <= pixels.shape[0] * pixels.shape[1] - length:
                memset(cython.address(pixels[0, 0]) + start, 1, length)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure(edges: Edges, count: Index, height: int64_t, box: cython.p_double) -> int64_t:
    """The pixel count, or -1 if `count` is. `box` receives the tight box."""
    total: int64_t = 0
    first: int64_t = 0
    last: int64_t = 0
    top: int64_t = height
    bottom: int64_t = 0
    column_start: int64_t = 0
    run: Index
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
    box[0], box[1], box[2], box[3] = 0, 0, 0, 0
    if total:
        box[0], box[2] = first // height, last // height - first // height + 1
        box[1], box[3] = top, bottom - top
    return total if count >= 0 else -1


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
    with cython.nogil:
        for row in range(spans.shape[0]):
            own: cython.p_const_uchar = cython.address(text[0]) + spans[row, 0]
            count: Index = _decode(own, spans[row, 1] - spans[row, 0], sizes[row, 0] * sizes[row, 1], edges)
            area[row] = _measure(edges, count, sizes[row, 0], cython.address(boxes[row, 0]))


def measure_one(text: bytes, height: int64_t, width: int64_t) -> tuple[int, list[float]]:
    """The same for one mask, for which passing arrays would take longer than measuring."""
    scratch: bytearray = bytearray(8 * len(text))
    edges: Edges = cython.cast(Edges, cython.cast(cython.p_char, scratch))
    box = cython.declare(cython.double[4])
    area: int64_t = _measure(edges, _decode(text, len(text), height * width, edges), height, box)
    return area, box


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_run_near(edges: Edges, count: Index, pixel: int64_t) -> Index:
    """The place in `edges` of the last run that starts before the pixel, or else of the first run."""
    first: Index = 0
    runs: Index = count >> 1
    while runs > 1:
        half: Index = runs >> 1
        first += half * (edges[2 * (first + half)] < pixel)
        runs -= half
    return 2 * first


def shared_pixels(
    text: cython.const[uint8_t][::1],
    spans: cython.const[int64_t][:, ::1],
    other_text: cython.const[uint8_t][::1],
    other_spans: cython.const[int64_t][:, ::1],
    pixels: cython.const[int64_t][::1],
    scratch: int64_t[:, ::1],
    shared: cython.double[::1],
) -> None:
    """For each pair of sound masks of one size, the pixels in both.

    A second mask that serves in consecutive pairs is decoded once, and a pair costs only the columns that
    its first mask spans. So a large crowd under many small predictions stays cheap.
    """
    ours: Edges = cython.address(scratch[0, 0])
    theirs: Edges = cython.address(scratch[1, 0])
    other_count: Index = 0
    pair: Index
    with cython.nogil:
        for pair in range(spans.shape[0]):
            own: cython.p_const_uchar = cython.address(text[0]) + spans[pair, 0]
            count: Index = _decode(own, spans[pair, 1] - spans[pair, 0], pixels[pair], ours)
            if pair == 0 or other_spans[pair, 0] != other_spans[pair - 1, 0]:
                own = cython.address(other_text[0]) + other_spans[pair, 0]
                other_count = _decode(own, other_spans[pair, 1] - other_spans[pair, 0], pixels[pair], theirs)
            total: int64_t = 0
            at: Index = 0
            other_at: Index = _first_run_near(theirs, other_count, ours[0])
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
def _set_bits(column: Bits, first: int64_t, end: int64_t) -> cython.void:
    while first < end:
        count: int64_t = min(end - first, 64 - (first & 63))
        column[first >> 6] |= ~cython.cast(uint64_t, 0) >> (64 - count) << (first & 63)
        first += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_bits(word: uint64_t) -> int64_t:
    word -= (word >> 1) & _bytes * 0x55
    word = (word & _bytes * 0x33) + ((word >> 2) & _bytes * 0x33)
    return ((word + (word >> 4)) & _bytes * 0x0F) * _bytes >> 56


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _draw_band(
    edges: Edges, count: Index, height: int64_t, reach: int64_t, window: Window, band: Bits, core: Bits
) -> cython.void:
    """The pixels within reach of one outside the mask, column by column. `core` is scratch."""
    words: Index = window[3]
    cells: Index = window[2] * words
    memset(band, 0, 8 * cells)
    memset(core, 0, 8 * cells)
    at: Index = 0
    while at < count:
        on: int64_t = edges[at]
        while at + 2 < count and edges[at + 2] == edges[at + 1]:
            at += 2
        while on < edges[at + 1]:
            column: Index = (on // height - window[0]) * words
            length: int64_t = min(edges[at + 1] - on, height - on % height)
            first: int64_t = on % height - window[1]
            _set_bits(band + column, first, first + length)
            _set_bits(core + column, first + reach, first + length - reach)
            on += length
        at += 2
    # By doubling, each column of the core becomes what it shares with the 2 * reach after it.
    covered: int64_t = 1
    while covered <= 2 * reach:
        step: int64_t = min(covered, 2 * reach + 1 - covered)
        for at in range(cells - step * words):
            core[at] &= core[at + step * words]
        covered += step
    for at in range(cells - 2 * reach * words):
        band[at + reach * words] &= ~core[at]


def band_iou(
    text: cython.const[uint8_t][::1],
    spans: cython.const[int64_t][:, ::1],
    other_text: cython.const[uint8_t][::1],
    other_spans: cython.const[int64_t][:, ::1],
    sizes: cython.const[int64_t][:, ::1],
    reach: cython.const[int64_t][::1],
    windows: cython.const[int64_t][:, ::1],
    scratch: int64_t[::1],
    bits: uint64_t[:, ::1],
    iou: cython.double[::1],
) -> None:
    """For each pair of sound masks that are not empty, the IoU of the bands along their outlines.

    windows: (pairs, 4) the left, top, width, and height in words of 64 pixels, of a box around both masks
    bits:    (3, most words in a window) scratch
    """
    edges: Edges = cython.address(scratch[0])
    ours: Bits = cython.address(bits[0, 0])
    theirs: Bits = cython.address(bits[1, 0])
    core: Bits = cython.address(bits[2, 0])
    pair: Index
    at: Index
    with cython.nogil:
        for pair in range(spans.shape[0]):
            pixels: int64_t = sizes[pair, 0] * sizes[pair, 1]
            window: Window = cython.address(windows[pair, 0])
            own: cython.p_const_uchar = cython.address(text[spans[pair, 0]])
            count: Index = _decode(own, spans[pair, 1] - spans[pair, 0], pixels, edges)
            _draw_band(edges, count, sizes[pair, 0], reach[pair], window, ours, core)
            own = cython.address(other_text[other_spans[pair, 0]])
            count = _decode(own, other_spans[pair, 1] - other_spans[pair, 0], pixels, edges)
            _draw_band(edges, count, sizes[pair, 0], reach[pair], window, theirs, core)
            shared: int64_t = 0
            covered: int64_t = 0
            for at in range(window[2] * window[3]):
                shared += _count_bits(ours[at] & theirs[at])
                covered += _count_bits(ours[at] | theirs[at])
            iou[pair] = cython.cast(cython.double, shared) / covered
