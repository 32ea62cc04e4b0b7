"""Close-ups of single examples."""

from collections.abc import Callable, Sequence
from math import nan
from typing import TypeVar

import numpy as np

from detect_eval.errors import InputError
from detect_eval.progress import track
from detect_eval.threads import map_in_order
from detect_eval.visual.common import palette
from detect_eval.visual.overlay.canvas import Canvas
from detect_eval.visual.overlay.geometry import View, corners, unit_of
from detect_eval.visual.overlay.pixels import Pixels, filled, resized
from detect_eval.visual.overlay.scene import Mark, Scenes
from detect_eval.visual.overlay.shapes import draw_shapes
from detect_eval.visual.overlay.style import Style

Finished = TypeVar("Finished")

CONTEXT = 1.5
"""A crop's side, as a multiple of the longer side of what it shows."""
LEAST_SIDE = 48


def example_marks(scenes: Scenes, prediction: int, object_: int) -> list[Mark]:
    """The prediction, then the object, or for -1 the one that the prediction's error is about."""
    marks = scenes.prediction_marks(np.array([prediction] if prediction >= 0 else [], np.int32))
    if marks and object_ < 0:
        object_ = marks[0].partner
    if marks and object_ != marks[0].partner:  # the confusion matrix paired it with another object
        marks = [marks[0]._replace(partner=object_, iou=nan)]
    return marks + scenes.object_marks(np.array([object_] if object_ >= 0 else [], np.int32))


def crop(pixels: Pixels, marks: list[Mark], size: int = 224) -> Pixels:
    """A new square picture of the marks and their surroundings, without labels."""
    extent, unit = np.array(pixels.shape[1::-1]), unit_of(marks, pixels)
    points = (corners(marks) * unit).reshape(-1, 2).clip(0, extent)
    low, high = points.min(axis=0), points.max(axis=0)
    sides = np.minimum(int(max(CONTEXT * (high - low).max(), LEAST_SIDE)), extent)
    left, top = ((low + high - sides) / 2).clip(0, extent - sides).astype(int).tolist()
    canvas = Canvas(resized(pixels[top : top + sides[1], left : left + sides[0]], size))
    style = Style.for_picture(2 * size, 2 * size)
    draw_shapes(canvas, marks, style, View(left, top, size / sides.max(), unit))

    height, width = canvas.height, canvas.width
    square = filled(size, size, palette.INK)
    square[(size - height) // 2 :, (size - width) // 2 :][:height, :width] = canvas.painted()
    return square


def crop_each(
    examples: Sequence[list[Mark]],
    read: Callable[[int], Pixels],
    size: int,
    finish: Callable[[Pixels], Finished],
) -> tuple[list[Finished | None], list[str]]:
    """finish(crop) for each example, reading each image once, and a message for each image that fails.

    The examples of such an image get None. `read` is usually `ImageFolder.read`.
    """
    by_image: dict[int, list[int]] = {}
    for at, marks in enumerate(examples):
        by_image.setdefault(marks[0].image, []).append(at)
    crops: list[Finished | None] = [None] * len(examples)

    def crop_image(image: int) -> str | None:
        try:
            pixels = read(image)
        except InputError as error:
            return str(error)
        for at in by_image[image]:
            crops[at] = finish(crop(pixels, examples[at], size))
        return None

    problems = []
    with track("Cropping", len(by_image)) as advance:
        for problem in map_in_order(crop_image, sorted(by_image)):
            problems += [problem] if problem else []
            advance(1)
    return crops, problems
