"""Close-ups of single examples."""

from collections.abc import Callable
from math import nan

import numpy as np

from detect_eval.errors import InputError
from detect_eval.metrics.confusion import Entries
from detect_eval.progress import track
from detect_eval.threads import map_in_order
from detect_eval.visual import palette
from detect_eval.visual.overlay.examples import images_of
from detect_eval.visual.overlay.geometry import View, corners, unit_of
from detect_eval.visual.overlay.pixels import Pixels, filled, resized, valid_side
from detect_eval.visual.overlay.scene import Mark, Scenes
from detect_eval.visual.overlay.shapes import draw_shapes
from detect_eval.visual.overlay.style import Style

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
    picture = resized(pixels[top : top + sides[1], left : left + sides[0]], size)
    style = Style.for_picture(2 * size, 2 * size)
    draw_shapes(picture, marks, style, View(left, top, size / sides.max(), unit))

    height, width = picture.shape[:2]
    square = filled(size, size, palette.INK)
    square[(size - height) // 2 :, (size - width) // 2 :][:height, :width] = picture
    return square


def crop_examples(
    scenes: Scenes, examples: Entries, read: Callable[[int], Pixels], size: int = 224
) -> tuple[list[Pixels | None], list[str]]:
    """A crop for each example, reading each image once. Those of an image that fails are None.

    Returns the crops, and a message for each such image. `read` is usually `ImageFolder.read`.
    """
    valid_side(size)
    wanted: dict[int, list[int]] = {}
    for at, image in enumerate(images_of(scenes, examples).tolist()):
        wanted.setdefault(image, []).append(at)
    crops: list[Pixels | None] = [None] * len(examples.prediction)

    def crop_image(image: int) -> str | None:
        try:
            pixels = read(image)
        except InputError as error:
            return str(error)
        for at in wanted[image]:
            crops[at] = crop(
                pixels, example_marks(scenes, examples.prediction[at], examples.object[at]), size
            )
        return None

    problems = []
    with track("Cropping", len(wanted)) as advance:
        for problem in map_in_order(crop_image, wanted):
            problems += [problem] if problem else []
            advance(1)
    return crops, problems
