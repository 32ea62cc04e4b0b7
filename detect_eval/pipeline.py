"""From two inputs to an Evaluation: read, join, match."""

from collections.abc import Iterable

from detect_eval.errors import choose
from detect_eval.evaluation import Evaluation
from detect_eval.formats import Source, read
from detect_eval.joining import join
from detect_eval.overlap import TASKS
from detect_eval.protocols import PROTOCOLS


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
        truth, predictions: paths, dicts, lists, or what `read` returned.
        task: what overlaps: "bbox".
        protocol: whose rules apply: "coco".
        iou: the thresholds that AP and AR average over. By default 0.5, 0.55, ..., 0.95.
        max_dets: caps on the predictions for each image and class. By default 1, 10 and 100.
            AR is given for each cap. AP, counts and curves use the largest.

    Raises:
        InputError: if an input or option cannot be used.
    """
    choose(TASKS, task, "task")
    rules = choose(PROTOCOLS, protocol, "protocol").with_options(iou, max_dets)
    joined = join(read(truth, name="the ground truth"), read(predictions, name="the predictions"))
    return Evaluation(*joined, task, rules)
