"""What figures and reports are about: named evaluations, and a few numbers that both take from them."""

from collections.abc import Mapping
from typing import TypeAlias

from detect_eval.dataset import Floats, Id
from detect_eval.errors import InputError, show
from detect_eval.evaluation import Evaluation
from detect_eval.lookup import find_class
from detect_eval.metrics.arithmetic import mean_of_defined
from detect_eval.metrics.average_precision import score_classes
from detect_eval.protocols import valid_iou

Results: TypeAlias = Evaluation | Mapping[str, Evaluation]


def named(results: Results) -> dict[str, Evaluation]:
    """Each model's name and evaluation. One that comes without a name has the empty one."""
    if isinstance(results, Evaluation):
        return {"": results}
    if isinstance(results, Mapping) and results and all(isinstance(r, Evaluation) for r in results.values()):
        return {str(name): result for name, result in results.items()}
    raise InputError(
        f'Give what evaluate returns, or a dict of those such as {{"ours": result}}, not {show(results)}.'
    )


def single(results: Results, figure: str) -> tuple[str, Evaluation]:
    first, *others = named(results).items()
    if others:
        raise InputError(f"{figure} shows one model, not {len(others) + 1}. Draw each on axes of its own.")
    return first


def class_ap(result: Evaluation, iou: float) -> Floats:
    """Each class's AP at one IoU threshold, which need not be one of the protocol's."""
    outcomes = result.outcomes(iou)
    if outcomes.matches is result.tables[0]:
        return result.class_scores.average_precision[:, 0, outcomes.threshold]
    return score_classes([outcomes.matches], result.protocol).average_precision[:, 0, outcomes.threshold]


def mean_ap(result: Evaluation, iou: float, label: Id | None = None) -> float:
    values = class_ap(result, iou)
    return (
        mean_of_defined(values) if label is None else float(values[find_class(result.truth.classes, label)])
    )


def ap_name(iou: float) -> str:
    return f"AP{round(100 * valid_iou(iou), 6):g}"
