"""The notices of an Evaluator: those of any result, worded for a training loop, and some of its own."""

import re
from collections.abc import Iterator, Set

import numpy as np

from detect_eval.dataset import Id
from detect_eval.errors import plural, show_some
from detect_eval.evaluation import Evaluation
from detect_eval.formats.geometry import look_normalized
from detect_eval.notices import SAMPLED_BOXES
from detect_eval.pipeline import diagnose

# A flag in brackets, or a last sentence that recommends one.
_COMMAND_LINE_ADVICE = re.compile(r" \(--[a-z-]+\)|(?<=\.) [^.]* --[a-z][^.]*\.$")


def notices_for_loop(result: Evaluation, predicted_twice: Set[Id]) -> list[str]:
    usual = (_COMMAND_LINE_ADVICE.sub("", notice) for notice in result.notices)
    return [*([repeats_notice(predicted_twice)] if predicted_twice else []), *_about_boxes(result), *usual]


def repeats_notice(ids: Set[Id]) -> str:
    return (
        f"The first predictions count for {plural(len(ids), 'image')} that came again with others "
        f"({show_some(sorted(ids, key=str))}). Unless a sampler repeated them, call reset() between epochs."
    )


def _about_boxes(result: Evaluation) -> Iterator[str]:
    if finding := diagnose(result):
        yield f"{finding.cause}. Give both sides the Evaluator's box_format, and number their labels alike."
    for side in (result.truth, result.predictions):
        if look_normalized(side.boxes[:: len(side) // SAMPLED_BOXES + 1]):
            yield f"The boxes of {side.origin.name} look normalised. If so, scale them to pixels."
    truth = result.truth
    points = np.flatnonzero(result.tables[0].at(0).counted & ~truth.boxes[:, 2:].any(axis=1))
    if len(points) and result.task == "bbox":
        yield (
            f"A box without width and height makes a miss of {plural(len(points), 'object')}, first at "
            f"{truth.origin.place(int(points[0]))}. If such rows only pad a batch, remove them."
        )
