"""One image with its outcomes drawn on it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Id, Images
from detect_eval.errors import InputError, choose
from detect_eval.evaluation import Evaluation
from detect_eval.structs import struct
from detect_eval.visual.overlay.canvas import Canvas
from detect_eval.visual.overlay.geometry import View, unit_of
from detect_eval.visual.overlay.image_files import check_size, read_image
from detect_eval.visual.overlay.labels import Labels
from detect_eval.visual.overlay.legend import Legend
from detect_eval.visual.overlay.opencv import cv2
from detect_eval.visual.overlay.pixels import Pixels, as_pixels, read_only, resized, valid_side
from detect_eval.visual.overlay.scene import Mark, Threshold, scenes_of
from detect_eval.visual.overlay.shapes import draw_shapes
from detect_eval.visual.overlay.style import Style

ImageSource: TypeAlias = NDArray[Any] | str | os.PathLike[str]


@struct
class Look:
    """The options of `draw` that only change how a picture looks."""

    size: int | None = None
    labels: bool = True
    legend: str = "inside"

    def __post_init__(self) -> None:
        choose(dict.fromkeys(["inside", "below", "none"]), self.legend, "legend")
        if self.size is not None:
            valid_side(self.size)


def draw(
    image: ImageSource,
    result: Evaluation,
    image_id: Id,
    iou: float = 0.5,
    score: Threshold = "best",
    *,
    channels: str = "bgr",
    size: int | None = None,
    labels: bool = True,
    legend: str = "inside",
) -> Pixels:
    """A new (height, width, 3) uint8 array: the image with its hits, false alarms, misses and ignored boxes.

    Args:
        image: a grey, colour or alpha array of any depth, or a file's path. It is not changed.
        result: what `evaluate` returned.
        image_id: the image's id or file name in the ground truth.
        iou: the threshold that a hit reaches.
        score: the least score that is drawn. "best" is the best-F1 threshold, and None draws all.
        channels: the order in both arrays: "bgr" as in OpenCV, or "rgb" as in Pillow and matplotlib.
        size: scale the longer side to this many pixels first, which keeps lines and text sharp.
        labels: whether boxes get labels.
        legend: "inside" the picture, on a strip "below" it, or "none".

    Raises:
        InputError: if the image is unknown, or its size is not the annotated one.
    """
    scenes, look = scenes_of(result, iou, score), Look(size, labels, legend)
    index = scenes.find(image_id)
    pixels = pixels_of(image, scenes.images, index, channels)
    return in_order(annotate(pixels, scenes.marks(index), scenes.settings, look), channels)


def pixels_of(image: ImageSource, images: Images, index: int, channels: str) -> Pixels:
    """A user's image as an array, which is read-only where it is still theirs."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image), images, index)
    if not isinstance(image, np.ndarray):
        raise InputError(
            f"image must be a NumPy array or a path, not {type(image).__name__}. cv2.imread gives None for a "
            "file that it cannot read. For a Pillow image, "
            'pass np.asarray(image.convert("RGB")) and channels="rgb".'
        )
    pixels = in_order(as_pixels(image), channels)
    check_size(pixels, images, index, "The array")
    return read_only(pixels) if np.may_share_memory(pixels, image) else pixels


def in_order(pixels: Pixels, channels: str) -> Pixels:
    """From BGR to the user's order, or back."""
    is_reversed = choose({"bgr": False, "rgb": True}, channels, "channels")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8) if is_reversed else pixels


def annotate(pixels: Pixels, marks: Sequence[Mark], notes: Sequence[str], look: Look) -> Pixels:
    """The finished picture. `pixels` is drawn on, unless it is read-only."""
    canvas = Canvas(pixels if look.size is None else resized(pixels, look.size))
    height, width = canvas.height, canvas.width
    style = Style.for_picture(width, height, sum(mark.outcome != "truth" for mark in marks))
    view = View(scale=max(height, width) / max(pixels.shape[:2]), unit=unit_of(marks, pixels))
    bounds = draw_shapes(canvas, marks, style, view)

    labels = Labels(marks if look.labels else [], bounds, style, canvas)
    # Saying that labels are left out makes the legend larger, and then they need other places.
    for is_partial in [True] if labels.is_partial else [False, True]:
        legend = Legend(marks, notes, style, width, is_partial)
        is_inside = look.legend == "inside" and 2 * legend.height <= height
        spot = legend.emptiest_corner(canvas, bounds) if is_inside else (0, 0, 0, 0)
        labels.place(spot)
        if not labels.is_partial:
            break
    labels.draw()
    if is_inside:
        legend.draw(canvas, spot[0], spot[1])
    return legend.below(canvas.painted()) if look.legend == "below" else canvas.painted()
