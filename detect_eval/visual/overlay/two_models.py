"""Two models on one image, side by side, with what differs marked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id, Images, Rows
from detect_eval.errors import InputError, plural
from detect_eval.evaluation import Evaluation
from detect_eval.kernels.paint import stamp
from detect_eval.overlap import TASKS
from detect_eval.shapes import Poses
from detect_eval.visual.common import palette
from detect_eval.visual.overlay import text
from detect_eval.visual.overlay.picture import ImageSource, Look, annotate, in_order, pixels_of
from detect_eval.visual.overlay.pixels import Pixels, filled, read_only
from detect_eval.visual.overlay.scene import Mark, Scenes, Threshold, scenes_of
from detect_eval.visual.overlay.style import INK, Style


def side_by_side(
    image: ImageSource,
    results: Mapping[str, Evaluation],
    image_id: Id,
    iou: float = 0.5,
    score: Threshold = "best",
    *,
    channels: str = "bgr",
    size: int | None = None,
) -> Pixels:
    """Like `draw`, for two named results of one ground truth. "best" gives each model its own threshold.

    What only one model finds, misses or falsely reports is bold and labelled. What they share is faint.
    """
    pair = Pair({name: scenes_of(result, iou, score) for name, result in results.items()})
    index = pair.first.find(image_id)
    pixels = pixels_of(image, pair.first.images, index, channels)
    return in_order(pair.picture(pixels, pair.marks(index), Look(size, legend="below")), channels)


class Pair:
    def __init__(self, models: Mapping[str, Scenes]) -> None:
        if len(models) != 2:
            raise InputError(f"Side by side takes two models, not {len(models)}.")
        self.names, (self.first, self.second) = list(models), models.values()
        if len(tasks := {scenes.matcher.task for scenes in models.values()}) > 1:
            raise InputError(
                f"The results are of the tasks {' and '.join(sorted(tasks))}. Evaluate both on one."
            )
        if self.first.truth_digest != self.second.truth_digest:
            raise InputError("The two results have different ground truth. Evaluate both models on the same.")

    @property
    def sides(self) -> tuple[Scenes, Scenes]:
        return self.first, self.second

    def marks(self, image: int) -> tuple[list[Mark], list[Mark]]:
        """Each model's marks, with emphasis on those that the other lacks."""

        def emphasised(scenes: Scenes, own_false_alarms: set[int]) -> Iterator[Mark]:
            for mark in scenes.marks(image):
                if mark.outcome in ("TP", "FN"):
                    row = mark.partner if mark.is_prediction else mark.row
                    differs = self.first.is_missed[row] != self.second.is_missed[row]
                else:
                    differs = mark.outcome == "FP" and mark.row in own_false_alarms
                yield mark._replace(emphasis=1 if differs else -1)

        left, right = (set(rows.tolist()) for rows in self._own_false_alarms([image]))
        return list(emphasised(self.first, left)), list(emphasised(self.second, right))

    def most_different(self, images: Sequence[int]) -> list[int]:
        """These images, those with the most marks that only one model has first."""
        is_disputed = self.first.is_missed != self.second.is_missed
        of_marks = []
        for scenes, false_alarms in zip(self.sides, self._own_false_alarms(images), strict=True):
            hits = scenes.partner[scenes.outcomes.true & scenes.is_shown]
            objects = np.append(hits, np.flatnonzero(scenes.is_missed))
            of_marks += [
                scenes.predictions.image[false_alarms],
                scenes.truth.image[objects[is_disputed[objects]]],
            ]
        counts = np.bincount(np.concatenate(of_marks), minlength=len(self.first.truth.images)).tolist()
        return sorted(images, key=lambda image: -counts[image])

    def _own_false_alarms(self, images: Sequence[int]) -> tuple[Rows, Rows]:
        """Each model's in these images, less pairs of one class that overlap as much as a hit must."""
        left, right = (scenes.false_alarms(images) for scenes in self.sides)
        if not len(left) or not len(right):
            return left, right
        ones, others = _comparable(self.first.predictions[left], self.second.predictions[right])
        pairs = self._overlaps(ones, others)
        if isinstance(ones.shapes, Poses):  # OKS takes its scale from one side, so ask both
            back = self._overlaps(others, ones)
            pairs = {pair: min(oks, back[pair[::-1]]) for pair, oks in pairs.items() if pair[::-1] in back}
        is_own = np.ones(len(left), bool), np.ones(len(right), bool)
        # The closest pairs go first.
        for one, other in sorted(pairs, key=lambda pair: -pairs[pair]):
            if is_own[0][one] and is_own[1][other]:
                is_own[0][one] = is_own[1][other] = False
        return left[is_own[0]], right[is_own[1]]

    def _overlaps(self, ones: Dataset, others: Dataset) -> dict[tuple[int, int], float]:
        """Those that pass the threshold, by the rows of both, with `others` in the role of the truth."""
        matcher = self.first.matcher
        rows, least = np.arange(len(ones), dtype=np.int32), matcher.least_overlaps([self.first.iou])[0]
        return {
            (one, other): iou
            for batch in TASKS[matcher.task](others, ones).candidates(rows, least)
            for one, other, iou in zip(*(column.tolist() for column in batch), strict=True)
        }

    def picture(self, pixels: Pixels, sides: tuple[list[Mark], list[Mark]], look: Look) -> Pixels:
        halves = [
            annotate(read_only(pixels), marks, scenes.settings, look)
            for marks, scenes in zip(sides, self.sides, strict=True)
        ]
        height, width = max(map(len, halves)), halves[0].shape[1]
        font = round(1.3 * Style.for_picture(width, height).font)
        header, gap = text.line_height(font) + font // 2, font // 2
        page = filled(2 * width + gap, header + height, palette.PAPER)
        for left, half, name, marks in zip((0, width + gap), halves, self.names, sides, strict=True):
            page[header : header + len(half), left : left + width] = half
            title = text.fitted(f"{name}: {plural(differences(marks), 'difference')} in bold", font, width)
            stamp(page, text.line(font, title), left, font // 4, INK, 0)
        return page


def differences(*sides: Sequence[Mark]) -> int:
    return sum(mark.emphasis > 0 for marks in sides for mark in marks)


def _comparable(ones: Dataset, others: Dataset) -> list[Dataset]:
    """Two models' predictions, renumbered to the images and the class names that they use."""
    names = [side.classes.labels[side.label].tolist() for side in (ones, others)]
    classes = {name: at for at, name in enumerate(dict.fromkeys(names[0] + names[1]))}
    images = np.union1d(ones.image, others.image)
    return [
        replace(
            side,
            images=Images(np.arange(len(images))),
            classes=Classes(np.arange(len(classes))),
            image=images.searchsorted(side.image).astype(np.int32),
            label=np.array([classes[name] for name in own], np.int32),
            crowd=None,
            shapes=_all_labelled(side.shapes) if isinstance(side.shapes, Poses) else side.shapes,
        )
        for side, own in zip((ones, others), names, strict=True)
    ]


def _all_labelled(poses: Poses) -> Poses:
    """A prediction's third number is a confidence, and 0 does not mean unlabelled."""
    joints = poses.as_array()
    joints[..., 2] = 1
    return replace(Poses.of_array(joints), sigmas=poses.sigmas)
