"""What there is to draw: the match table at one IoU and score threshold, indexed by image."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isnan, nan
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from detect_eval.dataset import Dataset, Floats, Id, Images, Rows
from detect_eval.evaluation import Evaluation
from detect_eval.grouping import group_rows
from detect_eval.ids import as_id
from detect_eval.lookup import find_image
from detect_eval.metrics import selection
from detect_eval.metrics.error_types import BACKGROUND_IOU, error_names, nearness
from detect_eval.metrics.operating_points import score_text
from detect_eval.protocols import valid_iou
from detect_eval.shapes import Masks
from detect_eval.sharing import cached_property
from detect_eval.summary import overlap_name

Threshold: TypeAlias = float | Literal["best"] | None
"""A score threshold. "best" is the one with the best F1, and None keeps every prediction."""

KEPT_SCENES = 4
_OUTCOMES = ("ignored", "TP", "FP")


class Mark(NamedTuple):
    """One shape in a picture: a prediction, or an object that is missed, ignored or found."""

    outcome: str
    """TP, FP, FN or ignored. An object that was found is "truth"."""
    error: str | None
    source: Dataset
    row: int
    label: int
    box: Sequence[float]
    score: float = nan
    iou: float = nan
    partner: int = -1
    """For a prediction, the object that it matched, or that its error is about."""
    overlap_name: str = ""
    emphasis: int = 0
    """1 stands out and -1 recedes."""

    @property
    def is_prediction(self) -> bool:
        return not isnan(self.score)

    @property
    def is_hatched(self) -> bool:
        return self.outcome == "ignored" and not self.is_prediction

    @property
    def shown_iou(self) -> float:
        """Rounded down to hundredths, so that a false alarm at 0.499 does not seem to reach 0.5."""
        return (100 * self.iou + 1e-9) // 1 / 100

    @property
    def image(self) -> int:
        return int(self.source.image[self.row])


class Scenes:
    """Get one from `scenes_of`. After this preparation, an image costs only as much as it has boxes."""

    def __init__(self, result: Evaluation, iou: float, score: Threshold) -> None:
        self.truth, self.predictions, self.matcher = result.truth, result.predictions, result.matcher
        self.outcomes = outcomes = result.outcomes(iou)
        self.iou, self.is_best = iou, score == "best"
        if score == "best":
            best = result.best_threshold(iou=iou)
            score, self.is_best = best.score if best.reached else None, best.reached
        self.score = selection.valid_score(score)
        self.errors = result.error_labels(iou, self.score)
        self.is_shown = selection.shown(outcomes, self.score)
        self.is_missed = selection.missed(outcomes, self.is_shown)

        images = len(self.truth.images)
        shown = np.flatnonzero(self.is_shown).astype(np.int32)
        self._predictions = group_rows(self.predictions.image, images, shown)
        self._objects = group_rows(self.truth.image, images)
        self.partner, self._overlap = self._partners()

    def _partners(self) -> tuple[Rows, Floats]:
        partner, overlap = self.errors.target.copy(), np.full(len(self.predictions), nan)
        rows = self._predictions.rows
        least = min(BACKGROUND_IOU, self.matcher.least_overlaps([self.outcomes.iou_threshold])[0])
        measure = self.matcher.overlap_across_classes
        if nearness(self.matcher) is not measure:  # then an error's object may overlap by any amount
            least = 0
        for row, candidate, iou in measure.candidates(rows[partner[rows] >= 0], least):
            is_target = partner[row] == candidate
            overlap[row[is_target]] = iou[is_target]
        pairs = self.outcomes.pairs
        partner[pairs.prediction], overlap[pairs.prediction] = pairs.object, pairs.iou
        return partner, overlap

    def marks(self, image: int) -> list[Mark]:
        """Every prediction that reaches the score, then every object, of the image with that index."""
        return self.prediction_marks(self._predictions[image]) + self.object_marks(self._objects[image])

    def false_alarms(self, images: Sequence[int]) -> Rows:
        """The rows of those in these images, image by image."""
        rows = np.concatenate(
            [np.empty(0, np.int32), *(self._predictions[image] for image in sorted(images))]
        )
        return rows.compress(self.outcomes.false[rows])

    def prediction_marks(self, rows: Rows) -> list[Mark]:
        source, outcomes, name = self.predictions, self.outcomes, overlap_name(self.matcher.task)
        kinds = outcomes.true[rows] + 2 * outcomes.false[rows]
        columns = source.label, source.boxes, source.scores, self._overlap, self.partner
        values = kinds, error_names(self.errors.of_predictions[rows]), rows, *(each[rows] for each in columns)
        return [
            Mark._make((_OUTCOMES[kind], error, source, *rest, name, 0))
            for kind, error, *rest in zip(*(column.tolist() for column in values), strict=True)
        ]

    def object_marks(self, rows: Rows) -> list[Mark]:
        source, errors = self.truth, error_names(self.errors.of_objects[rows])
        flags = self.is_missed[rows], self.outcomes.counted[rows]
        values = *flags, errors, rows, source.label[rows], source.boxes[rows]
        return [
            Mark("FN" if is_missed else "truth" if counts else "ignored", error, source, *rest)
            for is_missed, counts, error, *rest in zip(*(column.tolist() for column in values), strict=True)
        ]

    @cached_property
    def images(self) -> Images:
        """With the size of their masks, which is known even where the ground truth states none."""
        images = self.truth.images
        sizes = np.full((len(images), 2), nan) if images.sizes is None else images.sizes.copy()
        for side in (self.truth, self.predictions):
            if isinstance(side.shapes, Masks):
                sizes[side.image] = side.shapes.sizes[:, ::-1]
        return replace(images, sizes=sizes)

    def find(self, image_id: Id) -> int:
        """The index of the image with that id or file name."""
        key = as_id(image_id)
        return self._index[key] if key in self._index else find_image(self.truth.images, image_id)

    @cached_property
    def _index(self) -> dict[Id | None, int]:
        """The usual spellings, since `find_image` searches all images."""
        images = self.truth.images
        ids = images.ids.tolist()
        names = [] if images.names is None else images.names.tolist()
        index: dict[Id | None, int] = {}
        for at, name in enumerate(names):
            index[name] = -1 if name in index or str(name).isdecimal() else at
        index = {name: at for name, at in index.items() if at >= 0 and name is not None}
        return index | {id_: at for at, id_ in enumerate(ids)}

    @cached_property
    def truth_digest(self) -> int:
        """Equal for two results whose images and objects correspond row by row."""
        truth = self.truth
        return hash(
            (
                *truth.images.ids.tolist(),
                *(each.tobytes() for each in (truth.image, truth.label, truth.boxes)),
            )
        )

    @cached_property
    def settings(self) -> tuple[str, str, str]:
        """The protocol and both thresholds in words."""
        if self.is_best:
            score = f"score ≥ {score_text(self.score, self.predictions)} (best F1)"
        else:
            score = "any score" if self.score == -inf else f"score ≥ {score_text(self.score)}"
        rules = f"{self.matcher.protocol.name} {self.matcher.task}".removesuffix(" bbox")
        return rules, f"{overlap_name(self.matcher.task)} {self.iou:g}", score


_kept: WeakKeyDictionary[Evaluation, dict[object, Scenes]] = WeakKeyDictionary()


def scenes_of(result: Evaluation, iou: float = 0.5, score: Threshold = "best") -> Scenes:
    """The last few are kept for as long as the result lives."""
    iou, score = (
        valid_iou(iou),
        "best" if isinstance(score, str) and score == "best" else selection.valid_score(score),
    )
    kept = _kept.get(result, {})
    if (iou, score) not in kept:
        # Replaced, not changed, so that other threads never see it half updated.
        kept = _kept[result] = dict(
            [*kept.items(), ((iou, score), Scenes(result, iou, score))][-KEPT_SCENES:]
        )
    return kept[iou, score]
