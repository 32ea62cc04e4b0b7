"""From two inputs to an Evaluation: read, join, match, and refuse what was evidently misread."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from math import inf, nan

from numpy.typing import ArrayLike

from detect_eval import diagnosis
from detect_eval.dataset import Dataset
from detect_eval.diagnosis import require_one_unit
from detect_eval.errors import InputError, choose
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source, read
from detect_eval.joining import join
from detect_eval.joining.images import lacking_size
from detect_eval.overlap import TASKS, prepare
from detect_eval.protocols import PROTOCOLS, Protocol, SizeRange


def evaluate(
    truth: Source,
    predictions: Source,
    *,
    task: str | None = None,
    protocol: str = "coco",
    iou: float | Iterable[float] | None = None,
    max_dets: int | Iterable[int] | None = None,
    sigmas: ArrayLike | None = None,
) -> Evaluation:
    """Match predictions to ground truth and score them.

    Args:
        truth, predictions: anything that `read` takes, or what it returned.
        task: what overlaps: "bbox", "segm", "boundary", "keypoints" or "obb". By default "bbox", or under
            the protocol "dota", "obb".
        protocol: whose rules apply: "coco", "voc07", "voc12", "lvis", "lvis-fixed", "openimages", "dota",
            "ultralytics" or "ultralytics-8.3".
        iou: the thresholds that AP and AR average over. COCO's are 0.5, 0.55, ..., 0.95.
        max_dets: caps on the predictions. COCO's are 1, 10 and 100 for each image and class.
            AR is given for each cap. AP, counts and curves use the largest.
        sigmas: for keypoints, each joint's tolerance. By default COCO's 17.

    Raises:
        InputError: if an input or option cannot be used, or the input was evidently misread.
    """
    task, rules = rules_for(task, protocol, iou, max_dets)
    truth = read(truth, task=task, role="truth", name="the ground truth")
    predictions = read(predictions, task=task, truth=truth, name="the predictions")
    truth, predictions = joined_for(truth, predictions, task, rules, sigmas)
    require_one_unit(truth, predictions)
    result = Evaluation(truth, predictions, task, fitted_rules(rules, truth))
    if finding := diagnose(result):
        if not finding.is_settled:
            raise InputError(finding.message)
        result.notices.insert(0, finding.message)
    return result


def rules_for(
    task: str | None, protocol: str, iou: float | Iterable[float] | None, max_dets: int | Iterable[int] | None
) -> tuple[str, Protocol]:
    """The task and the rules that these options of `evaluate` mean."""
    rules = choose(PROTOCOLS, protocol, "protocol")
    task = rules.tasks[0] if task is None else task
    choose(TASKS, task, "task")
    return task, rules.for_task(task).with_options(iou, max_dets)


def joined_for(
    truth: Dataset, predictions: Dataset, task: str, rules: Protocol, sigmas: ArrayLike | None = None
) -> tuple[Dataset, Dataset]:
    """Both sides, ready to match."""
    return prepare(*join(truth, predictions), task, sigmas=sigmas, size_from_box=rules.size_from_box)


def diagnose(result: Evaluation) -> diagnosis.Finding | None:
    """The evident misreading behind a result's boxes, if there is one."""
    as_written = result.metrics.get("AP50", nan)
    if result.task != "bbox" and as_written < diagnosis.GOOD_AP50:
        as_written = nan  # other readings are scored on the shapes' boxes, so this must be too

    def ap(iou: float, truth: Dataset, predictions: Dataset) -> float:
        rules = replace(result.protocol, iou=(iou,), sizes=result.protocol.sizes[:1])
        truth, predictions = prepare(truth, predictions, "bbox")
        return Evaluation(truth, predictions, "bbox", rules).metrics["AP"]

    scorers = partial(ap, 0.5), partial(ap, diagnosis.STRICT_IOU)
    class_ap = result.class_scores.average_precision[:, 0, 0]
    return diagnosis.diagnose(result.matcher, as_written, *scorers, class_ap=class_ap)


def fitted_rules(rules: Protocol, truth: Dataset) -> Protocol:
    """For boxes in fractions of images of unknown size, rules in which no object has a size range."""
    if not truth.normalized:
        return rules
    if rules.inclusive_pixels:
        raise lacking_size(truth)
    return replace(
        rules, sizes=(rules.sizes[0], *(SizeRange(size.name, inf, inf) for size in rules.sizes[1:]))
    )
