"""The rules of each benchmark, as data for the one matcher and the one accumulator."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from math import inf
from numbers import Integral, Real
from typing import Literal, NamedTuple

from detect_eval.errors import InputError, plural, show

TASK_NAMES = ("bbox", "segm", "boundary", "keypoints", "obb")
MOST_THRESHOLDS = 128
MOST_CAPS = 16
NO_CAP = 2**31 - 1


def _steps(first: float, last: float, count: int) -> tuple[float, ...]:
    """numpy's linspace to the last bit, such as 0.8999999999999999. Help reads this module without numpy."""
    step = (last - first) / (count - 1)
    return *(first + at * step for at in range(count - 1)), float(last)


class SizeRange(NamedTuple):
    """Areas from low to high square pixels, both included. The name is the suffix in APs, APm and APl."""

    name: str
    low: float
    high: float


COCO_SIZES = (
    SizeRange("", 0, 1e10),
    SizeRange("s", 0, 32**2),
    SizeRange("m", 32**2, 96**2),
    SizeRange("l", 96**2, 1e10),
)
ANY_SIZE = (SizeRange("", 0, inf),)


class Integration(IntEnum):
    """How AP follows from the envelope: the best precision at each recall or any higher one."""

    SAMPLED = 0
    """Its mean at the recall points."""
    AREA = 1
    """The exact area under it."""
    TRAPEZOID = 2
    """The trapezoid rule over its values just above the recall points, so a perfect result is 0.995."""
    TRAPEZOID_WITH_TAIL = 3
    """The same, with a straight line from the last precision and recall to precision 0 at recall 1."""


@dataclass(frozen=True)
class Protocol:
    """The defaults are COCO's rules."""

    name: str
    tasks: tuple[str, ...] = TASK_NAMES
    """The tasks for which it has a meaning. The first is the default."""

    iou: tuple[float, ...] = _steps(0.5, 0.95, 10)
    """Thresholds that AP and AR average over."""
    comparison: Literal["at least", "above", "float32"] = "at least"
    """How an overlap passes a threshold. "float32" is "at least" with both rounded to single precision."""
    inclusive_pixels: bool = False
    """Whether a box includes both of its edge pixels, which adds 1 to its width and height."""

    max_dets: tuple[int, ...] = (1, 10, 100)
    """Caps on the number of predictions, ascending. AP uses the largest."""
    cap_scope: Literal["image and class", "image", "class"] = "image and class"

    next_best: bool = True
    """Whether a prediction whose best object is taken may have another. If not, it is a false positive."""
    last_of_equals: bool = True
    """Whether, of two objects with the same overlap, a prediction takes the later in the input."""

    crowds: Literal["region", "group", "difficult", "ordinary", "dropped"] = "region"
    """A region ignores the predictions that lie inside it. So does a group, but it counts as one object."""
    ignore_flags: bool = False
    """Whether objects flagged `ignore` or `difficult` are ignored."""
    verified_labels: Literal["unused", "optional", "required"] = "unused"
    """Whether a class is scored only in the images that were checked for it."""
    drop_empty: bool = False
    """Whether predictions without area are left out."""
    drop_empty_objects: bool = False
    """The same for objects."""

    sizes: tuple[SizeRange, ...] = COCO_SIZES
    """The first range is the one behind the headline metrics, the counts and the curves."""
    size_from_box: bool = False
    """Whether a predicted mask that comes with a box takes its size from that box."""
    recall_by_threshold: bool = False
    """Whether the summary has AR, AR50 and AR75, as COCO's has for keypoints."""
    frequency_groups: bool = False
    """Whether AP is also given for rare, common and frequent classes."""

    integration: Integration = Integration.SAMPLED
    recall_points: tuple[float, ...] = _steps(0, 1, 101)
    """Where the precision envelope is read, ascending from 0 to 1. AREA does not use them."""

    @property
    def cap_text(self) -> str:
        if self.max_dets[-1] == NO_CAP:
            return "no cap on predictions"
        return f"at most {plural(self.max_dets[-1], 'prediction')} for each {self.cap_scope}"

    def for_task(self, task: str) -> "Protocol":
        """These rules as they apply to the task."""
        if task not in self.tasks:
            raise InputError(
                f"The {self.name} protocol has no meaning for the task {show(task)}. "
                f"Its tasks are {', '.join(self.tasks)}."
            )
        if task == "keypoints" and self.sizes == COCO_SIZES:  # small people have no labelled points
            sizes = tuple(size for size in self.sizes if size.name != "s")
            return replace(self, max_dets=(20,), sizes=sizes, recall_by_threshold=True)
        return self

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
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value <= 1:
        raise InputError(f"iou must be a number from 0 to 1, such as 0.5, not {show(value)}.")
    return float(value)


def _valid_cap(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= NO_CAP:
        raise InputError(f"max_dets must hold whole numbers from 1 to {NO_CAP}, not {show(value)}.")
    return int(value)


def _listed(values: object, parameter: str, most: int) -> list[object]:
    from detect_eval.arrays import as_list

    listed = as_list(values, most + 1)
    if not 1 <= len(listed) <= most:
        raise InputError(
            f"{parameter} must hold from 1 to {most} values, not {'more' if listed else 'none'}."
        )
    return listed


COCO = Protocol("coco")
VOC12 = Protocol(
    "voc12",
    tasks=("bbox", "segm", "boundary", "obb"),
    iou=(0.5,),
    inclusive_pixels=True,
    max_dets=(NO_CAP,),
    next_best=False,
    last_of_equals=False,
    crowds="difficult",
    ignore_flags=True,
    sizes=ANY_SIZE,
    integration=Integration.AREA,
)
# Published results rest on these very values, such as 0.30000000000000004.
VOC07 = replace(VOC12, name="voc07", integration=Integration.SAMPLED, recall_points=_steps(0, 1, 11))
DOTA = replace(VOC07, name="dota", tasks=("obb",), comparison="above", inclusive_pixels=False)
LVIS = Protocol(
    "lvis",
    tasks=("bbox", "segm", "boundary"),
    max_dets=(300,),
    cap_scope="image",
    crowds="ordinary",
    ignore_flags=True,
    verified_labels="required",
    drop_empty=True,
    drop_empty_objects=True,
    frequency_groups=True,
)
LVIS_FIXED = replace(LVIS, name="lvis-fixed", max_dets=(10_000,), cap_scope="class")
OPEN_IMAGES = replace(
    VOC12,
    name="openimages",
    tasks=("bbox", "segm", "boundary"),
    inclusive_pixels=False,
    crowds="group",
    ignore_flags=False,
    verified_labels="optional",
    drop_empty=True,
)
ULTRALYTICS = Protocol(
    "ultralytics",
    comparison="float32",
    max_dets=(300,),
    cap_scope="image",
    last_of_equals=False,
    crowds="dropped",
    sizes=ANY_SIZE,
    integration=Integration.TRAPEZOID,
)
ULTRALYTICS_8_3 = replace(
    ULTRALYTICS,
    name="ultralytics-8.3",
    next_best=False,
    last_of_equals=True,
    integration=Integration.TRAPEZOID_WITH_TAIL,
)

PROTOCOLS = {
    protocol.name: protocol
    for protocol in [COCO, VOC07, VOC12, LVIS, LVIS_FIXED, OPEN_IMAGES, DOTA, ULTRALYTICS, ULTRALYTICS_8_3]
}
