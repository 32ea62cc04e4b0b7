"""Collects what goes on a picture, and then paints it a band of rows at a time.

A band stays in the processor's cache from its first stroke to its last, and threads share the bands.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.kernels import paint
from detect_eval.threads import map_in_order, stop_if_abandoned
from detect_eval.visual.overlay.pixels import Mask, Pixels

Rectangles: TypeAlias = NDArray[np.int32]
"""(rows, 4) left, top, right and bottom in pixels, with the last two excluded."""
Integers: TypeAlias = NDArray[np.int64]

PIXELS_PER_BAND = 2**18
PATHS_PER_CALL = 256  # Ctrl-C is heard only between calls


class Canvas:
    """Takes what `kernels.paint` does. An image that is read-only is copied, and any other is changed."""

    def __init__(self, image: Pixels) -> None:
        self.height, self.width = image.shape[:2]
        self._picture = image if image.flags.writeable else np.empty_like(image)
        self._steps: list[Callable[[Pixels, int], None]] = []
        self._held = 0
        if self._picture is not image:
            self._steps.append(lambda band, top: np.copyto(band, image[top : top + len(band)]))

    def stroke(self, rectangles: Rectangles, pens: Integers) -> None:
        self._steps.append(lambda band, top: paint.stroke(band, top, rectangles, pens))

    def trace(self, segments: Floats, starts: Integers, pens: Integers) -> None:
        def step(band: Pixels, top: int) -> None:
            ink = np.zeros((len(band), self.width + 7), np.uint8)
            for first in range(0, len(pens), PATHS_PER_CALL):
                stop_if_abandoned()
                paint.trace(band, top, ink, segments, starts[first:], pens[first : first + PATHS_PER_CALL])

        self._steps.append(step)

    def stamp_each(self, masks: Mask, stamps: Integers) -> None:
        self._steps.append(lambda band, top: paint.stamp_each(band, top, masks, stamps))
        self._held += masks.size
        if self._held > self._picture.size:  # or memory would grow with the number of masks
            self.painted()

    def painted(self) -> Pixels:
        bands = max(1, min(self.height, self.height * self.width // PIXELS_PER_BAND))
        cuts = [self.height * band // bands for band in range(bands + 1)]
        list((map_in_order if bands > 1 else map)(self._paint, pairwise(cuts)))
        self._steps, self._held = [], 0
        return self._picture

    def _paint(self, rows: tuple[int, int]) -> None:
        band = self._picture[slice(*rows)]
        for step in self._steps:
            step(band, rows[0])
