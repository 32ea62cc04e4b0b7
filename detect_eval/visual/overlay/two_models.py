"""Two models on one image, side by side, with what differs marked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Classes, Dataset, Id, Images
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

    def marks(self, image: int) -> tuple[list[Mark], list[Mark]]:
        """Each model's marks, with emphasis on those that the other lacks."""
        left, right = self.first.marks(image), self.second.marks(image)
        shared = self._shared_false_alarms(left, right)
        return self._emphasised(left, shared[0]), self._emphasised(right, shared[1])

    def _emphasised(self, marks: list[Mark], shared_false_alarms: set[int]) -> list[Mark]:
        def differs(mark: Mark) -> bool:
            if mark.outcome == "FP":
                return mark.row not in shared_false_alarms
            row = mark.partner if mark.is_prediction else mark.row
            return mark.outcome in ("TP", "FN") and self.first.is_missed[row] != self.second.is_missed[row]

        return [mark._replace(emphasis=1 if differs(mark) else -1) for mark in marks]

    def _shared_false_alarms(self, left: Sequence[Mark], right: Sequence[Mark]) -> tuple[set[int], set[int]]:
        """Pairs of one class that overlap as much as a hit must, the closest first."""
        ones, others = ([mark for mark in marks if mark.outcome == "FP"] for marks in (left, right))
        shared: tuple[set[int], set[int]] = set(), set()
        if not ones or not others:
            return shared
        pairs = self._overlaps(ones, others)
        if isinstance(ones[0].source.shapes, Poses):  # OKS takes its scale from one side, so ask both
            back = self._overlaps(others, ones)
            pairs = {pair: min(oks, back[pair[::-1]]) for pair, oks in pairs.items() if pair[::-1] in back}
        for at, other_at in sorted(pairs, key=lambda pair: -pairs[pair]):
            one, other = ones[at], others[other_at]
            is_one_class = one.source.classes.labels[one.label] == other.source.classes.labels[other.label]
            if is_one_class and one.row not in shared[0] and other.row not in shared[1]:
                shared[0].add(one.row)
                shared[1].add(other.row)
        return shared

    def _overlaps(self, ones: Sequence[Mark], others: Sequence[Mark]) -> dict[tuple[int, int], float]:
        """Those that pass the threshold, by place in both lists, with `others` in the role of the truth."""
        matcher = self.first.matcher
        overlap = TASKS[matcher.task](_alone(others), _alone(ones))
        rows, least = np.arange(len(ones), dtype=np.int32), matcher.least_overlaps([self.first.iou])[0]
        return {
            (at, other_at): iou
            for batch in overlap.candidates(rows, least)
            for at, other_at, iou in zip(*(column.tolist() for column in batch), strict=True)
        }

    def most_different(self, images: Sequence[int]) -> list[int]:
        """These images, those with the most marks that only one model has first."""
        return sorted(images, key=lambda image: -differences(*self.marks(image)))

    def picture(self, pixels: Pixels, sides: tuple[list[Mark], list[Mark]], look: Look) -> Pixels:
        halves = [
            annotate(read_only(pixels), marks, scenes.settings, look)
            for marks, scenes in zip(sides, (self.first, self.second), strict=True)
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


def _alone(marks: Sequence[Mark]) -> Dataset:
    """The marks' rows as a data set of one image and one class."""
    rows, zeros = np.array([mark.row for mark in marks]), np.zeros(len(marks), np.int32)
    only = np.zeros(1, np.int64)
    chosen = marks[0].source[rows]
    shapes = chosen.shapes
    if isinstance(
        shapes, Poses
    ):  # a prediction's third number is a confidence, and 0 does not mean unlabelled
        poses = np.stack([shapes.pose(row) for row in range(len(rows))])
        poses[..., 2] = 1
        shapes = replace(Poses.of_array(poses), sigmas=shapes.sigmas)
    return replace(
        chosen,
        images=Images(only),
        classes=Classes(only),
        image=zeros,
        label=zeros,
        crowd=None,
        shapes=shapes,
    )
