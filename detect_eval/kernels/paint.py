"""Translucent dashes and text on a (height, width, 3) image. OpenCV has neither.

Rectangles are left, top, right and bottom, with the last two excluded.
Colours are 0xAARRGGBB, and pixels are BGR.
"""

import cython
from cython import Py_ssize_t as Index
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint16_t
from cython.cimports.libc.string import memcpy

Pixels = cython.typedef(uint8_t[:, :, ::1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blend(pixel: cython.pointer[uint8_t], color: int64_t, opacity: uint16_t) -> cython.void:
    weight: uint16_t = opacity + (opacity >> 7)  # out of 256, so that a shift divides
    channel: cython.int
    for channel in range(3):
        paint: uint16_t = ((color >> 8 * channel) & 255) * weight + 128
        pixel[channel] = cython.cast(uint16_t, pixel[channel] * (256 - weight) + paint) >> 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill(image: Pixels, left: Index, top: Index, right: Index, bottom: Index, color: int64_t) -> cython.void:
    x: Index
    y: Index
    left = max(left, 0)
    count: Index = min(right, image.shape[1]) - left
    if count <= 0:
        return
    for y in range(max(top, 0), min(bottom, image.shape[0])):
        row: cython.pointer[uint8_t] = cython.address(image[y, left, 0])
        if color >> 24 < 255:
            for x in range(count):
                _blend(row + 3 * x, color, color >> 24)
        elif y > max(top, 0) and count > 8:
            memcpy(row, cython.address(image[y - 1, left, 0]), 3 * count)
        else:
            for x in range(count):
                _blend(row + 3 * x, color, 255)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _dashed_line(
    image: Pixels, x: Index, y: Index, length: Index, upright: cython.bint, pen: cython.pointer[int64_t]
) -> cython.void:
    """Dashes are stretched so that the line begins and ends with one, which keeps a box's corners."""
    width: Index = pen[0]
    gap: Index = min(pen[2], length // 3)
    grow: Index = pen[3]
    period: Index = pen[1] + gap
    dashes: Index = max(2, (length + gap + period // 2) // period) if gap > 0 else 1
    dash: Index
    for dash in range(dashes):
        start: Index = dash * (length + gap) // dashes - grow
        end: Index = (dash + 1) * (length + gap) // dashes - gap + grow
        if upright:
            _fill(image, x - grow, y + start, x + width + grow, y + end, pen[4])
        else:
            _fill(image, x + start, y - grow, x + end, y + width + grow, pen[4])


def stroke(image: Pixels, rectangles: int32_t[:, ::1], pens: int64_t[:, ::1]) -> None:
    """Line the inside of each rectangle. A pen is width, dash, gap, growth of each dash, and colour."""
    row: Index
    with cython.nogil:
        for row in range(rectangles.shape[0]):
            pen: cython.pointer[int64_t] = cython.address(pens[row, 0])
            left: Index = rectangles[row, 0]
            top: Index = rectangles[row, 1]
            width: Index = rectangles[row, 2] - left
            height: Index = rectangles[row, 3] - top
            _dashed_line(image, left, top, width, False, pen)
            if height > pen[0]:
                _dashed_line(image, left, top + height - pen[0], width, False, pen)
                _dashed_line(image, left, top, height, True, pen)
                _dashed_line(image, left + width - pen[0], top, height, True, pen)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _within(value: cython.double, most: cython.double) -> cython.double:
    return min(max(value, 0.0), most)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _trace_segment(
    image: Pixels,
    ink: uint8_t[:, ::1],
    segment: cython.p_const_double,
    pen: cython.pointer[int64_t],
    travelled: cython.double,
    is_laid: cython.bint,
) -> cython.double:
    """Note the ink on each pixel near the segment, or else lay what was noted. Returns its length."""
    across: cython.double = segment[2] - segment[0]
    down: cython.double = segment[3] - segment[1]
    length: cython.double = sqrt(across * across + down * down)
    cosine: cython.double = across / length if length else 1
    sine: cython.double = down / length if length else 0
    reach: cython.double = pen[0] / 2.0 + pen[3] + 0.5
    period: cython.double = pen[1] + pen[2]
    dash_reach: cython.double = pen[1] / 2.0 + pen[3] + 0.5
    per_period: cython.double = 1 / period
    per_row: cython.double = 1 / down if down else 0
    color: int64_t = pen[4]
    opacity: cython.int = color >> 24
    is_dashed: cython.bint = pen[2] != 0
    start: cython.double = segment[0]
    # Ink thins out over the last pixel of the reach. Doing so by the squared distance saves a root.
    softness: cython.double = opacity / (2 * reach - 1)
    rise: cython.double = reach * fabs(cosine)
    top: Index = cython.cast(Index, _within(min(segment[1], segment[3]) - reach + 0.5, ink.shape[0]))
    bottom: Index = cython.cast(Index, _within(max(segment[1], segment[3]) + reach + 0.5, ink.shape[0]))
    x: Index
    y: Index
    for y in range(top, bottom):
        below: cython.double = y + 0.5 - segment[1]
        one: cython.double = across * _within((below - rise) * per_row, 1)
        other: cython.double = across * _within((below + rise) * per_row, 1) if down else across
        left: Index = cython.cast(Index, _within(start + min(one, other) - reach + 0.5, ink.shape[1]))
        right: Index = cython.cast(Index, _within(start + max(one, other) + reach + 0.5, ink.shape[1]))
        noted: cython.pointer[uint8_t] = cython.address(ink[y, 0])
        if is_laid:
            row: cython.pointer[uint8_t] = cython.address(image[y, 0, 0])
            for x in range(left, right):
                _blend(row + 3 * x, color, noted[x])
                noted[x] = 0
            continue
        along: cython.double = (left + 0.5 - start) * cosine + below * sine
        off: cython.double = below * cosine - (left + 0.5 - start) * sine
        for x in range(left, right):
            past: cython.double = fabs(along - length / 2) - length / 2
            past = (past + fabs(past)) / 2  # how far beyond either end, without a branch
            share: cython.int = cython.cast(cython.int, (reach * reach - off * off - past * past) * softness)
            if is_dashed:  # a dash is centred on each whole period
                turns: cython.double = fabs(travelled + along) * per_period
                from_centre: cython.double = fabs(turns - cython.cast(int64_t, turns + 0.5)) * period
                share = min(share, cython.cast(cython.int, opacity * (dash_reach - from_centre)))
            noted[x] = max(cython.cast(cython.int, noted[x]), min(share, opacity))
            along += cosine
            off -= sine
    return length


def trace(
    image: Pixels,
    ink: uint8_t[:, ::1],
    segments: cython.const[cython.double][:, ::1],
    starts: cython.const[int64_t][::1],
    pens: int64_t[:, ::1],
) -> None:
    """Smooth lines at any angle, with dashes that run on from each segment to the next.

    ink:      (height, width) zeroed scratch, so that a translucent path is no darker where it meets itself
    segments: x0, y0, x1, y1, with pixel centres at halves. One without length is a dot.
    starts:   path i has the segments from starts[i] to starts[i + 1], and pens[i] as in `stroke`
    """
    path: Index
    at: Index
    is_laid: cython.int
    with cython.nogil:
        for path in range(pens.shape[0]):
            pen: cython.pointer[int64_t] = cython.address(pens[path, 0])
            for is_laid in range(2):
                travelled: cython.double = 0
                for at in range(starts[path], starts[path + 1]):
                    travelled += _trace_segment(
                        image, ink, cython.address(segments[at, 0]), pen, travelled, is_laid
                    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _stamp(
    image: Pixels, mask: uint8_t[:, ::1], left: Index, top: Index, ink: int64_t, paper: int64_t
) -> cython.void:
    x: Index
    y: Index
    first: Index = max(-left, 0)
    count: Index = min(mask.shape[1], image.shape[1] - left) - first
    if paper >> 24:
        _fill(image, left, top, left + mask.shape[1], top + mask.shape[0], paper)
    for y in range(max(-top, 0), min(mask.shape[0], image.shape[0] - top) if count > 0 else 0):
        row: cython.pointer[uint8_t] = cython.address(image[top + y, left + first, 0])
        coverage: cython.pointer[uint8_t] = cython.address(mask[y, first])
        for x in range(count):
            if coverage[x]:
                _blend(row + 3 * x, ink, coverage[x])


def stamp(
    image: Pixels, mask: uint8_t[:, ::1], left: Index, top: Index, ink: int64_t, paper: int64_t
) -> None:
    """Lay paper under the whole mask, then ink as thickly as the mask says."""
    if mask.shape[0] * mask.shape[1] < 16_384:  # done sooner than the GIL could be won back
        _stamp(image, mask, left, top, ink, paper)
        return
    with cython.nogil:
        _stamp(image, mask, left, top, ink, paper)
