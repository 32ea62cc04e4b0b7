"""The examples of all views, within one budget. Views that show the same boxes share a picture."""

import base64
from collections.abc import Hashable, Sequence
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.output import printable
from detect_eval.structs import struct
from detect_eval.threads import map_in_order
from detect_eval.visual.overlay.scene import Mark, Scenes
from detect_eval.visual.report.sample import Sample, candidates
from detect_eval.visual.report.view import View

if TYPE_CHECKING:
    from detect_eval.visual.overlay.image_files import ImageFolder

MOST_PICTURES, MOST_WITHOUT_PICTURES = 1600, 4000
MOST_PICTURE_BYTES = 12_000_000
SIDE, JPEG_QUALITY = 176, 72
OTHER_IOU = 3
"""The handicap of the views that the page does not open on."""

Marks = list[Mark]
"""An example: a prediction and the object that it is about, or either alone."""


@struct
class Gallery:
    samples: list[Sample]
    """For each view."""
    examples: list[list[dict[str, Any]]]
    """For each view, its sample's predictions and then its objects, as the page takes them."""
    pictures: list[str | None]
    """JPEG in base 64. None where there is no image."""
    problems: list[str]


def collect(views: Sequence[View], folder: "ImageFolder | None") -> Gallery:
    most = MOST_WITHOUT_PICTURES if folder is None else MOST_PICTURES
    offers = list(map_in_order(lambda view: candidates(view, most), views))
    marks = [_marks(view, sample) for view, (sample, _) in zip(views, offers, strict=True)]
    keys = [[_key(view, example) for example in own] for view, own in zip(views, marks, strict=True)]
    turns = [
        turns if view.iou == views[0].iou else (turns + 0.2) * OTHER_IOU
        for view, (_, turns) in zip(views, offers, strict=True)
    ]
    flat = [pair for own in zip(keys, marks, strict=True) for pair in zip(*own, strict=True)]
    wanted = list(dict(flat[at] for at in np.argsort(np.concatenate(turns), kind="stable")).items())[:most]

    pictures: list[str | None] = [None] * len(wanted)
    problems: list[str] = []
    if folder is not None:
        pictures, problems = _crop([example for _, example in wanted], folder)
        fitting = np.cumsum([len(picture or "") for picture in pictures]) <= MOST_PICTURE_BYTES
        pictures = pictures[: np.count_nonzero(fitting)]
    number = {key: at for at, (key, _) in enumerate(wanted[: len(pictures)])}

    samples, examples = [], []
    for (sample, _), own_keys, own_marks in zip(offers, keys, marks, strict=True):
        is_kept, split = np.array([key in number for key in own_keys], bool), len(sample.predictions)
        samples.append(Sample(sample.predictions[is_kept[:split]], sample.objects[is_kept[split:]]))
        kept = [(number[own_keys[at]], own_marks[at]) for at in np.flatnonzero(is_kept)]
        examples.append([_record(example, None if pictures[at] is None else at) for at, example in kept])
    return Gallery(samples, examples, pictures, problems)


def _marks(view: View, sample: Sample) -> list[Marks]:
    """They hold at any score: a partner is plain ground truth, and an object on its own is a miss."""
    scenes = Scenes(view.result, view.iou, None)
    predictions = scenes.prediction_marks(sample.predictions)
    partners = scenes.partner[sample.predictions]
    truths = (mark._replace(outcome="truth") for mark in scenes.object_marks(partners[partners >= 0]))
    paired = [[mark, next(truths)] if mark.partner >= 0 else [mark] for mark in predictions]
    return paired + [[mark._replace(outcome="FN")] for mark in scenes.object_marks(sample.objects)]


def _key(view: View, example: Marks) -> Hashable:
    first = example[0]
    return view.model if first.is_prediction else None, first.outcome, first.row, first.partner


def _record(example: Marks, picture: int | None) -> dict[str, Any]:
    first, images, image = example[0], example[0].source.images, example[0].image
    name = None if images.names is None else images.names[image]
    record = {
        "outcome": first.outcome,
        "label": first.label,
        "image": printable(name or f"image {images.ids[image]}"),
        "score": float(f"{first.score:.3g}") if first.is_prediction else None,
        "iou": None if isnan(first.iou) else first.shown_iou,
        "truth": example[1].label if len(example) > 1 else None,
        "picture": picture,
        "boxes": [[float(f"{x:.6g}") for x in mark.box] for mark in example] if picture is None else None,
    }
    return {field: value for field, value in record.items() if value is not None}


def _crop(examples: list[Marks], folder: "ImageFolder") -> tuple[list[str | None], list[str]]:
    from detect_eval.visual.overlay.crops import crop_each
    from detect_eval.visual.overlay.opencv import cv2

    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    # Colour at full resolution keeps thin lines vivid.
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]

    def as_text(crop: NDArray[np.uint8]) -> str:
        return base64.b64encode(cv2.imencode(".jpg", crop, options)[1].data).decode()

    return crop_each(examples, folder.read, SIDE, as_text)
