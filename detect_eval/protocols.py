"""The rules of each benchmark, as data for the one matcher and the one accumulator."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from detect_eval.errors import InputError, show

MOST_THRESHOLDS = 128
MOST_CAPS = 16
LARGEST_CAP = 2**31 - 1


class SizeRange(NamedTuple):
    """Areas from low to high square pixels, both included. The name is the suffix in APs, APm and APl."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Protocol:
    name: str
    iou: tuple[float, ...]
    """Thresholds that AP and AR average over."""
    max_dets: tuple[int, ...]
    """Caps on the predictions for each image and class, ascending. AP uses the largest."""
    sizes: tuple[SizeRange, ...]
    """The first range is the one behind the headline metrics, the counts and the curves."""
    recall_points: tuple[float, ...]
    """Recalls at which AP samples the precision envelope, ascending from 0."""

    def with_options(
        self, iou: float | Iterable[float] | None = None, max_dets: int | Iterable[int] | None = None
    ) -> "Protocol":
        """These rules with the user's thresholds and caps, which are checked here."""
        rules = self
        if iou is not None:
            thresholds = {valid_iou(value) for value in _listed(iou, "iou", MOST_THRESHOLDS)}
            rules = replace(rules, iou=tuple(sorted(thresholds)))
        if max_dets is not None:
            caps = {_valid_cap(value) for value in _listed(max_dets, "max_dets", MOST_CAPS)}
            rules = replace(rules, max_dets=tuple(sorted(caps)))
        return rules


def find_threshold(thresholds: Iterable[float], iou: float) -> int | None:
    """The index of the threshold that someone who types `iou` means: 0.9 finds 0.8999999999999999."""
    distance, index = min((abs(threshold - iou), index) for index, threshold in enumerate(thresholds))
    return index if distance < 1e-12 else None


def valid_iou(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"iou must be a number from 0 to 1, such as 0.5, not {show(value)}.")
    return float(value)


def _valid_cap(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= LARGEST_CAP:
        raise InputError(f"max_dets must hold whole numbers from 1 to {LARGEST_CAP}, not {show(value)}.")
    return int(value)


def _listed(values: object, parameter: str, most: int) -> list[object]:
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not 1 <= len(listed) <= most:
        raise InputError(f"{parameter} must hold from 1 to {most} values, not {len(listed)}.")
    return listed


COCO = Protocol(
    name="coco",
    # linspace gives pycocotools' exact values, such as 0.8999999999999999.
    iou=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    max_dets=(1, 10, 100),
    sizes=(
        SizeRange("", 0, 1e10),
        SizeRange("s", 0, 32**2),
        SizeRange("m", 32**2, 96**2),
        SizeRange("l", 96**2, 1e10),
    ),
    recall_points=tuple(np.linspace(0, 1, 101).tolist()),
)

PROTOCOLS = {protocol.name: protocol for protocol in [COCO]}
