"""For the formats of annotation tools, which describe one image after another, each with its shapes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from detect_eval.dataset import (
    Dataset,
    Origin,
)
from detect_eval.errors import InputError, plural, show
from detect_eval.formats.cells import (
    coded,
    finite,
    flags,
    image_sizes,
    lacking_scores,
    named_classes,
    named_images,
    scores_of,
)
from detect_eval.formats.numerals import number_in, parse_numbers
from detect_eval.formats.outlines import OUTLINE_TASKS, Outline, with_outlines
from detect_eval.ids import without_extension

BOX_CELLS = (
    "the box's first number",
    "the box's second number",
    "the box's third number",
    "the box's last number",
)


def image_name(stem: str, written: str) -> str:
    """The name of a label file's image. The file's own stem leads, since the name inside it goes stale."""
    return stem + written[len(without_extension(written)) :] if without_extension(stem) == stem else stem


def number(value: Any, what: str) -> float:
    """One number of a shape. Within `files.expecting`, a fault becomes an InputError."""
    found = number_in(value) if isinstance(value, str) else value
    if not isinstance(found, int | float):
        raise ValueError(f"{what} is {show(value)}, not a number")
    return float(found)


@dataclass
class Collector:
    """Takes images and their shapes one by one, and gives the Dataset."""

    name: str
    unit: str = "object"
    task: str | None = None
    """For a format that gives outlines, the task that may want them."""
    class_names: list[str] = field(default_factory=list)
    """Classes that the file declares, whether or not they have objects."""
    left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.task == "keypoints":
            raise InputError(
                f"{self.name} is in a format that gives no keypoints. Export it as COCO or YOLO."
            )
        self.wants_outlines = self.task in OUTLINE_TASKS
        self._outlines: list[Outline] = []
        self._images: list[tuple[str, str, str]] = []
        self._sizes: list[Any] = []
        self._cells: list[Any] = []  # flat, since many small tuples keep the garbage collector busy
        self._corners: list[Any] = []

    def add_image(self, place: str, name: str, width: Any, height: Any, alias: str | None = None) -> None:
        self._images.append((place, name, alias or name))
        self._sizes += (width, height)

    def add_box(
        self,
        number: int,
        label: Any,
        corners: Sequence[Any],
        score: Any = None,
        ignore: Any = None,
        outline: Outline | None = None,
        crowd: Any = None,
    ) -> None:
        """Corners may still be text. `number` is the shape's place in the last image, from 1."""
        self._cells += (len(self._images) - 1, number, label, score, ignore, crowd)
        self._corners += corners
        if self.wants_outlines and outline:
            self._outlines.append(outline)

    def dataset(self) -> Dataset:
        """With the boxes as corners."""
        places, names, aliases = zip(*self._images, strict=True) if self._images else [()] * 3
        image, numbers, labels, scores, ignore, crowd = (self._cells[at::6] for at in range(6))
        first: dict[str, int] = {}
        for at, name in enumerate(names):
            if first.setdefault(name, at) != at:
                raise InputError(
                    f"{places[at]}: duplicate image {show(name)}, which {places[first[name]]} has too. "
                    "Give each a unique name, or remove one."
                )
        rows = np.array(image, np.int32)
        origin = Origin(
            self.name, unit=self.unit, number=np.array(numbers, np.int32), files=places, file=rows
        )
        images = named_images(names, image_sizes(self._sizes))
        if aliases != names:
            images = replace(images, aliases=np.array(aliases, object))
        values, codes = coded(labels, origin, "class")
        classes, label = named_classes([str(value) for value in values], codes, self.class_names)
        corners = parse_numbers(
            self._corners, lambda at, why: origin.error(at // 4, f"{BOX_CELLS[at % 4]} {why}")
        )
        if scores and scores.count(None) == len(scores):
            score, unfit = None, lacking_scores(self.name, 'Give each object a "score"')
        else:
            score, unfit = scores_of(scores, origin)
        left_out = ", ".join(f"{count:,} of type {show(kind)}" for kind, count in self.left_out.items())
        total = plural(self.left_out.total(), "shape")
        dataset = Dataset(
            origin,
            images,
            classes,
            rows,
            label,
            finite(corners.reshape(-1, 4), origin, "box"),
            score,
            crowd=flags(crowd, origin, "is_crowd") if any(crowd) else None,
            ignore=flags(ignore, origin, "difficult") if any(ignore) else None,
            unfit=unfit,
            notes=(f"{self.name}: left out {total} without a box: {left_out}.",) if left_out else (),
        )
        return with_outlines(dataset, self._outlines, self.task) if self.wants_outlines else dataset
