"""From two inputs to an Evaluation: read, join, match, and refuse what was evidently misread."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf, nan

from detect_eval import diagnosis
from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, choose
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source, read
from detect_eval.joining import join
from detect_eval.joining.images import lacking_size
from detect_eval.overlap import TASKS
from detect_eval.protocols import PROTOCOLS, Protocol, SizeRange


def evaluate(
    truth: Source,
    predictions: Source,
    *,
    task: str = "bbox",
    protocol: str = "coco",
    iou: float | Iterable[float] | None = None,
    max_dets: int | Iterable[int] | None = None,
) -> Evaluation:
    """Match predictions to ground truth and score them.

    Args:
        truth, predictions: anything that `read` takes, or what it returned.
        task: what overlaps: "bbox".
        protocol: whose rules apply: "coco".
        iou: the thresholds that AP and AR average over. By default 0.5, 0.55, ..., 0.95.
        max_dets: caps on the predictions for each image and class. By default 1, 10 and 100.
            AR is given for each cap. AP, counts and curves use the largest.

    Raises:
        InputError: if an input or option cannot be used, or the input was evidently misread.
    """
    choose(TASKS, task, "task")
    rules = choose(PROTOCOLS, protocol, "protocol").with_options(iou, max_dets)
    truth = read(truth, role="truth", name="the ground truth")
    truth, predictions = join(truth, read(predictions, truth=truth, name="the predictions"))
    result = Evaluation(
        truth, predictions, task, _without_pixels(rules, truth) if truth.normalized else rules
    )
    if finding := diagnose(result):
        if not finding.is_settled:
            raise InputError(finding.message)
        result.notices.insert(0, finding.message)
    return result


def diagnose(result: Evaluation) -> diagnosis.Finding | None:
    """The evident misreading behind a result's boxes, if there is one."""
    if result.task != "bbox":
        return None

    def ap50(truth: Dataset, predictions: Dataset) -> float:
        rules = replace(result.protocol, iou=(0.5,), sizes=result.protocol.sizes[:1])
        return Evaluation(truth, predictions, "bbox", rules).metrics["AP"]

    return diagnosis.diagnose(result.matcher, result.metrics.get("AP50", nan), ap50)


def _without_pixels(rules: Protocol, truth: Dataset) -> Protocol:
    """The rules for boxes in fractions of images of unknown size: no object has a size range."""
    if rules.inclusive_pixels:
        raise lacking_size(truth)
    return replace(
        rules, sizes=(rules.sizes[0], *(SizeRange(size.name, inf, inf) for size in rules.sizes[1:]))
    )
