"""For the formats of annotation tools, which describe one image after another, each with its shapes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detect_eval.dataset import Dataset, Floats, Images, Origin
from detect_eval.errors import InputError, plural, show
from detect_eval.formats import cells, outlines
from detect_eval.formats.files import MALFORMED, malformed
from detect_eval.formats.numerals import number_in, parse_numbers
from detect_eval.formats.outlines import Outline
from detect_eval.ids import without_extension
from detect_eval.shapes import Polygons

T = TypeVar("T")

_PLACES_IN_A_BOX = ("first", "second", "third", "last")


class Shape(NamedTuple):
    """As the file has it. Any field may still be text."""

    kind: str
    """The tool's word for it."""
    outline: Outline | None = None
    """None for one without an area, such as a point or a line."""
    label: Any = None
    score: Any = None
    ignore: Any = None
    crowd: Any = None
    group: str | None = None


def image_name(stem: str, written: str) -> str:
    """The name of a label file's image. The file's own stem leads, since the name inside it goes stale."""
    return stem + written[len(without_extension(written)) :] if without_extension(stem) == stem else stem


def number(value: Any, what: str) -> float:
    """One number of a shape. `Collector.add_shapes` turns a fault into an InputError."""
    try:
        return float(value)
    except (TypeError, ValueError):
        if not isinstance(value, str) or (found := number_in(value)) is None:
            raise ValueError(f"{what} is {show(value)}, not a number") from None
        return found


class Collector:
    """Takes images and their shapes one by one, and gives the Dataset."""

    def __init__(self, name: str, format: str, unit: str, task: str | None = None) -> None:
        """Messages call the input `name`, and a shape a `unit`. Only a format with outlines gives `task`."""
        if task == "keypoints":
            raise InputError(f"{name} is in a format that gives no keypoints. Export it as COCO or YOLO.")
        self._name, self._format, self._unit, self._task = name, format, unit, task
        self._wants_outlines = task in outlines.OUTLINE_TASKS
        self._left_out: Counter[str] = Counter()
        self._outlines: list[Outline] = []
        self._images: list[tuple[str, str, str]] = []
        self._sizes: list[Any] = []
        self._cells: list[Any] = []  # flat, since many small tuples keep the garbage collector busy
        self._corners: list[Any] = []

    def add_image(self, place: str, name: str, width: Any, height: Any, alias: str | None = None) -> None:
        self._images.append((place, name, alias or name))
        self._sizes += (width, height)

    def add_box(
        self, at: int, corners: Sequence[Any], label: Any, score: Any, ignore: Any, crowd: Any = None
    ) -> None:
        """`at` is its place in the last image, from 1."""
        self._cells += (len(self._images) - 1, at, label, score, ignore, crowd)
        self._corners += corners

    def add_shapes(self, entries: Iterable[T], read: Callable[[T], Shape | None]) -> None:
        """All those of the last image. `read` gives None for an entry that is no shape."""
        place = f"{self._images[-1][0]}: {self._unit}"
        objects: dict[int, tuple[Shape, Outline]] = {}
        groups: dict[tuple[str, str], list[int]] = {}
        for at, entry in enumerate(entries, 1):
            try:
                shape = read(entry)
            except MALFORMED as error:
                raise malformed(f"{place} {at}", self._format, error) from None
            if shape is None:
                continue
            outline = shape.outline
            if self._wants_outlines and outline and not (outline.rings or outline.is_rectangle):
                raise InputError(
                    f"{place} {at}: a shape of type {show(shape.kind)} cannot be read for the task "
                    f"{self._task}. Draw it as a polygon, or export the labels as COCO with its mask."
                )
            if not (outline and outline.corners):
                self._left_out[shape.kind] += 1
                continue
            objects[at] = shape, outline
            if shape.group:
                groups.setdefault((str(shape.label), shape.group), []).append(at)
        for members in groups.values():
            _merge(objects, members)
        for at, (shape, outline) in objects.items():
            self.add_box(at, outline.corners, shape.label, shape.score, shape.ignore, shape.crowd)
            if self._wants_outlines:
                self._outlines.append(outline)

    def dataset(self, class_names: Iterable[str] = ()) -> Dataset:
        """With the boxes as corners. `class_names` are those that the file declares."""
        image, numbers, labels, scores, ignore, crowd = (self._cells[at::6] for at in range(6))
        rows, places = np.array(image, np.int32), [place for place, _, _ in self._images]
        origin = Origin(self._name, None, self._unit, np.array(numbers, np.int32), places, rows)
        images = self._distinct_images()
        values, codes = cells.coded(labels, origin, "class")
        classes, label = cells.named_classes([str(value) for value in values], codes, class_names)
        corners = parse_numbers(
            self._corners,
            lambda at, why: origin.error(at // 4, f"the box's {_PLACES_IN_A_BOX[at % 4]} number {why}"),
        )
        if scores and scores.count(None) == len(scores):
            score, unfit = None, cells.lacking_scores(self._name, 'Give each object a "score"')
        else:
            score, unfit = cells.scores_of(scores, origin)
        left_out = ", ".join(f"{count:,} of type {show(kind)}" for kind, count in self._left_out.items())
        total = plural(self._left_out.total(), "shape")
        dataset = Dataset(
            origin,
            images,
            classes,
            rows,
            label,
            cells.finite(corners.reshape(-1, 4), origin, "box"),
            score,
            crowd=cells.flags(crowd, origin, "is_crowd") if any(crowd) else None,
            ignore=cells.flags(ignore, origin, "difficult") if any(ignore) else None,
            unfit=unfit,
            notes=(f"{self._name}: left out {total} without a box: {left_out}.",) if left_out else (),
        )
        if not self._wants_outlines:
            return dataset
        # A tool's rectangles are oriented boxes even where they stand upright.
        is_box = [] if self._task == "obb" else [outline.is_rectangle for outline in self._outlines]
        notes = dataset.notes + outlines.about_boxes(is_box, origin, self._task)
        shapes = outlines.for_task(self._polygons(dataset.boxes), self._task)
        return replace(dataset, shapes=shapes, notes=notes)

    def _distinct_images(self) -> Images:
        place_of: dict[str, str] = {}
        for place, name, _ in self._images:
            if name in place_of:
                raise InputError(
                    f"{place}: duplicate image {show(name)}, which {place_of[name]} has too. "
                    "Give each a unique name, or remove one."
                )
            place_of[name] = place
        names, aliases = list(place_of), [alias for _, _, alias in self._images]
        images = cells.named_images(names, cells.image_sizes(self._sizes))
        return images if aliases == names else replace(images, aliases=np.array(aliases, object))

    def _polygons(self, corners: Floats) -> Polygons:
        pairs = zip(self._outlines, corners.tolist(), strict=True)
        return Polygons.of_rings(
            [[list(ring) for ring in own.rings] or [outlines.ring_around(*box)] for own, box in pairs]
        )


def _merge(objects: dict[int, tuple[Shape, Outline]], members: list[int]) -> None:
    """Shapes with one label and group are parts of one object, and a lone rectangle among them is its box.

    Several rectangles stay apart, since people also group objects that merely belong together.
    """
    boxes = [at for at in members if objects[at][1].is_rectangle]
    parts = [at for at in members if not objects[at][1].is_rectangle]
    if not parts:
        return
    whole = outlines.union([objects[at][1] for at in parts])
    if len(boxes) == 1:
        whole, parts = whole._replace(corners=objects[boxes[0]][1].corners), members
    objects[parts[0]] = objects[parts[0]][0], whole
    for at in parts[1:]:
        del objects[at]
