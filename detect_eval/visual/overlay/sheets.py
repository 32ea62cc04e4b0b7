"""Contact sheets: a page of crops for one kind of example."""

import os
from math import ceil, sqrt
from typing import NamedTuple

from detect_eval.dataset import Id
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.kernels.paint import stamp
from detect_eval.metrics.confusion import Entries
from detect_eval.visual.common import fonts, palette
from detect_eval.visual.common.file_names import image_name, without_suffix
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.crops import crop_each, example_marks
from detect_eval.visual.overlay.examples import UNLABELLED, Choice, choose_examples
from detect_eval.visual.overlay.image_files import ImageFolder
from detect_eval.visual.overlay.labels import class_name, wording
from detect_eval.visual.overlay.picture import in_order
from detect_eval.visual.overlay.pixels import Pixels, filled
from detect_eval.visual.overlay.scene import Mark, Scenes, Threshold, scenes_of
from detect_eval.visual.overlay.style import INK, LABEL_PAINTS, paint

CROPS, MOST_CROPS = 24, 400
SIDE, GAP, FONT, TITLE_FONT = 224, 12, 14, 20
_GREY = paint("#5A6068")

_TITLES = {
    "localization": "Localization: right class, too little overlap",
    "classification": "Classification: right place, wrong class",
    "both": "Both: wrong class and too little overlap",
    "duplicate": "Duplicate: the object was already found",
    "background": "Background: no object there",
    "missed": "Missed: no prediction accounts for the object",
    UNLABELLED: "Likely label mistakes: confident, but nothing is annotated",
}


class Sheet(NamedTuple):
    picture: Pixels
    shown: int
    total: int
    problems: list[str]
    """A message for each image that could not be used."""


def contact_sheet(
    images: str | os.PathLike[str],
    result: Evaluation,
    *,
    error: str | None = None,
    label: Id | None = None,
    cell: tuple[Id, Id] | None = None,
    iou: float = 0.5,
    score: Threshold = "best",
    count: int = CROPS,
    channels: str = "bgr",
) -> Pixels:
    """Crops of the first `count` examples that `choose_examples` gives, from the images in that folder."""
    scenes = scenes_of(result, iou, score)
    sheet = make_sheet(scenes, ImageFolder(images, scenes.images), Choice(label, error, cell), count)
    if sheet.problems:
        raise InputError(sheet.problems[0])
    return in_order(sheet.picture, channels)


def make_sheet(scenes: Scenes, folder: ImageFolder, choice: Choice, count: int) -> Sheet:
    if not isinstance(count, int) or not 1 <= count <= MOST_CROPS:
        raise InputError(f"A contact sheet holds from 1 to {MOST_CROPS} crops, not {count!r}.")
    label, error, cell = choice.label, choice.error, choice.cell
    examples = choose_examples(scenes, choice)
    first = Entries._make(side[:count] for side in examples)
    marks = [example_marks(scenes, *rows) for rows in zip(*first, strict=True)]
    crops, problems = crop_each(marks, folder.read, SIDE, lambda crop: crop)
    tiles = [
        _tile(crop, own, names_error=error is None)
        for crop, own in zip(crops, marks, strict=True)
        if crop is not None
    ]
    total = len(examples.prediction)
    title = f"Truth {cell[0]}, predicted {cell[1]}" if cell else _TITLES.get(error or "", "Examples")
    order = "largest first" if (first.prediction < 0).all() else "most confident first"
    notes = [
        f"{len(tiles)} of {total:,}, {order}",
        *([] if label is None else [str(label)]),
        *scenes.settings,
    ]
    if (first.prediction >= 0).any():
        notes.append("truth is dotted or thin")
    return Sheet(_page(tiles, title, notes), len(tiles), total, problems)


def _tile(crop: Pixels, marks: list[Mark], names_error: bool) -> Pixels:
    """The crop, over its class and score, its details, and the name of its image."""
    line, mark = text.line_height(FONT), marks[0]
    tile = filled(SIDE, SIDE + 3 * line, palette.PAPER)
    tile[:SIDE] = crop
    name, score, details = wording(
        mark if names_error and marks[-1].label == mark.label else mark._replace(error=None)
    )
    head = text.line(FONT, text.fitted(name, FONT, SIDE - 3 * FONT), score)
    stamp(tile, head, 0, SIDE, *LABEL_PAINTS[mark.outcome])
    if marks[-1].label != mark.label:
        details = f"{details} with {class_name(marks[-1])}".strip()
    images, image = mark.source.images, mark.image
    file = without_suffix(image_name(images, image))[-1]
    captions = [(details, INK), (file if fonts.can_draw(file) else f"image {images.ids[image]}", _GREY)]
    for row, (words, ink) in enumerate((caption for caption in captions if caption[0]), 1):
        stamp(tile, text.line(FONT, text.fitted(words, FONT, SIDE)), 0, SIDE + row * line, ink, 0)
    return tile


def _page(tiles: list[Pixels], title: str, notes: list[str]) -> Pixels:
    columns = max(4, ceil(sqrt(1.5 * len(tiles))))
    across, down = SIDE + GAP, SIDE + 3 * text.line_height(FONT) + GAP
    header = 2 * GAP + text.line_height(TITLE_FONT) + text.line_height(FONT)
    width = columns * across + GAP
    page = filled(width, header + ceil(len(tiles) / columns) * down, palette.PAPER)
    lines = (
        (title, TITLE_FONT, GAP, INK),
        (" · ".join(notes), FONT, GAP + text.line_height(TITLE_FONT), _GREY),
    )
    for words, font, top, ink in lines:
        stamp(page, text.line(font, text.fitted(words, font, width - GAP)), GAP - font // 3, top, ink, 0)
    for at, tile in enumerate(tiles):
        row, column = divmod(at, columns)
        page[header + row * down :, GAP + column * across :][: len(tile), :SIDE] = tile
    return page
