"""The result of an Evaluator. Its notices are those of any result, worded for a training loop, and more."""

import re
from collections.abc import Iterator, Set

import numpy as np

from detect_eval.dataset import Id
from detect_eval.errors import plural, show_some
from detect_eval.evaluation import Evaluation
from detect_eval.formats.geometry import look_normalized
from detect_eval.pipeline import diagnose
from detect_eval.shapes import Poses
from detect_eval.sharing import cached_property

# A flag in brackets, or a last sentence that recommends one.
_COMMAND_LINE_ADVICE = re.compile(r" \(--[a-z-]+\)|(?<=\.) [^.]* --[a-z][^.]*\.$")


class LoopEvaluation(Evaluation):
    predicted_twice: Set[Id] = frozenset()
    """The images that came again with other predictions."""

    @cached_property
    def notices(self) -> list[str]:
        repeats = [repeats_notice(self.predicted_twice)] if self.predicted_twice else []
        usual = (_COMMAND_LINE_ADVICE.sub("", notice) for notice in super().notices)
        return [*repeats, *_about_boxes(self), *usual]


def repeats_notice(ids: Set[Id]) -> str:
    return (
        f"The first predictions count for {plural(len(ids), 'image')} that came again with others "
        f"({show_some(sorted(ids, key=str))}). Unless a sampler repeated them, call reset() between epochs."
    )


def _about_boxes(result: Evaluation) -> Iterator[str]:
    from detect_eval.notices import SAMPLED_BOXES

    if finding := diagnose(result):
        yield f"{finding.cause}. Give both sides the Evaluator's box_format, and number their labels alike."
    for side in (result.truth, result.predictions):
        if look_normalized(side.boxes[:: len(side) // SAMPLED_BOXES + 1]):
            yield f"The boxes of {side.origin.name} look normalised. If so, scale them to pixels."
    if isinstance(result.predictions.shapes, Poses):
        poses = result.predictions.shapes[np.arange(min(len(result.predictions), SAMPLED_BOXES))].as_array()
        unsure = poses[(poses[..., 2] > 0) & (poses[..., 2] < 0.5)]
        if len(unsure) and not unsure[:, :2].any():
            yield (
                "Predicted keypoints with a confidence below 0.5 lie at (0, 0), which lowers AP. Some "
                "versions of Ultralytics move them there in Results. Give the model's own coordinates."
            )
    truth = result.truth
    points = np.flatnonzero(result.tables[0].at(0).counted & ~truth.boxes[:, 2:].any(axis=1))
    if len(points) and result.task == "bbox":
        yield (
            f"A box without width and height makes a miss of {plural(len(points), 'object')}, first at "
            f"{truth.origin.place(int(points[0]))}. If such rows only pad a batch, remove them."
        )
