"""Chooses what to look at: boxes by class, error type or confusion cell, and the images that hold them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Flags, Id, Rows
from detect_eval.errors import InputError, choose, show
from detect_eval.lookup import find_class
from detect_eval.metrics.confusion import Entries, confuse
from detect_eval.metrics.error_types import BACKGROUND, BACKGROUND_IOU, ERROR_TYPES, nearness
from detect_eval.visual.overlay.scene import Scenes

UNLABELLED = "unlabelled"
KINDS = (*ERROR_TYPES, UNLABELLED)


@dataclass(frozen=True)
class Choice:
    """Without `error` or `cell`, all hits, false alarms and misses."""

    label: Id | None = None
    """Only those where the prediction or its object is of this class."""
    error: str | None = None
    """One of the six error types, or "unlabelled" for likely mistakes in the ground truth."""
    cell: tuple[Id, Id] | None = None
    """The true and the predicted class of a cell of the confusion matrix. Either may be "background"."""

    def __post_init__(self) -> None:
        if self.error is not None:
            choose(dict.fromkeys(KINDS), self.error, "error")
        if self.cell is not None and self.error is not None:
            raise InputError("Choose by error type or by confusion cell, not by both.")
        if self.cell is not None and (isinstance(self.cell, str) or len(self.cell) != 2):
            raise InputError(f"cell must be a true and a predicted class, not {show(self.cell)}.")


def choose_examples(scenes: Scenes, choice: Choice) -> Entries:
    """Rows of predictions and their objects, or -1: the most confident first, then the largest misses."""
    label, error, cell = choice.label, choice.error, choice.cell
    truth, predictions, outcomes = scenes.truth, scenes.predictions, scenes.outcomes
    if cell is not None:
        confusion = confuse(scenes.matcher, outcomes, scenes.score)
        sides = (-1 if side == confusion.labels[-1] else find_class(truth.classes, side) for side in cell)
        rows, objects = confusion.cell(*sides)
    elif error is None:
        rows, objects = _entries(scenes, (outcomes.true | outcomes.false) & scenes.is_shown, scenes.is_missed)
    elif error == UNLABELLED:
        rows, objects = _entries(scenes, _likely_unlabelled(scenes), np.zeros(0, bool))
    else:
        code = ERROR_TYPES.index(error)
        rows, objects = _entries(
            scenes, scenes.errors.of_predictions == code, scenes.errors.of_objects == code
        )

    order = np.lexsort([-_at(truth.area, objects, 0), -_at(predictions.scores, rows, -np.inf)])
    if label is not None:
        wanted = find_class(truth.classes, label)
        is_wanted = (_at(predictions.label, rows, -1) == wanted) | (_at(truth.label, objects, -1) == wanted)
        order = order[is_wanted[order]]
    return Entries(rows[order], objects[order])


def _entries(scenes: Scenes, predictions: Flags, objects: Flags) -> Entries:
    rows, lone = np.flatnonzero(predictions), np.flatnonzero(objects)
    sides = (rows, np.full(len(lone), -1)), (scenes.partner[rows], lone)
    return Entries._make(np.concatenate(side, dtype=np.int32) for side in sides)


def _at(column: NDArray[np.number], rows: Rows, absent: float) -> NDArray[np.number]:
    """column[rows], with `absent` for row -1."""
    return np.append(column, np.array(absent, column.dtype))[rows]


def _likely_unlabelled(scenes: Scenes) -> Flags:
    """False alarms where nothing is annotated, which score at least as high as the median hit."""
    scores, hits = scenes.predictions.scores, scenes.outcomes.true & scenes.is_shown
    confident = np.median(scores[hits]) if hits.any() else np.inf
    is_likely: Flags = (scenes.errors.of_predictions == BACKGROUND) & (scores >= confident)
    # A background error may still lie on an object that is ignored, such as a crowd of another class.
    rows = scenes.outcomes.ranking.by_image.rows
    for row, _, _ in nearness(scenes.matcher).candidates(rows[is_likely[rows]], BACKGROUND_IOU):
        is_likely[row] = False
    return is_likely


def images_of(scenes: Scenes, examples: Entries) -> NDArray[np.intp]:
    """Each example's image, as an index."""
    of_objects = _at(scenes.truth.image, examples.object, -1)
    return np.asarray(np.maximum(_at(scenes.predictions.image, examples.prediction, -1), of_objects), np.intp)


def worst_images(scenes: Scenes, choice: Choice) -> NDArray[np.intp]:
    """The images that hold such examples, or for an empty choice all: most errors first, then fewest hits."""
    chosen = choose_examples(scenes, choice)
    images, count = images_of(scenes, chosen), len(scenes.truth.images)
    is_hit = _at(scenes.outcomes.true.view(np.uint8), chosen.prediction, 0) > 0
    hits, errors = np.bincount(images[is_hit], minlength=count), np.bincount(images[~is_hit], minlength=count)
    order = np.lexsort([hits, -errors])
    return order if choice == Choice() else order[(hits + errors)[order] > 0]
