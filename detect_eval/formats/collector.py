"""Gathers the Drawings of the formats that are read as Python's objects, one image after another."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detect_eval.dataset import Dataset, Origin
from detect_eval.formats.cells import image_sizes
from detect_eval.formats.coded import Cells
from detect_eval.formats.drawings import Drawings, dataset_of, listed_images
from detect_eval.formats.malformed import CONTENT_ERRORS, malformed
from detect_eval.formats.outlines import Outline

T = TypeVar("T")


class Shape(NamedTuple):
    """As the file has it."""

    kind: str
    """The tool's word for it."""
    outline: Outline | None = None
    """None for one without an area, such as a point or a line."""
    label: Any = None
    score: Any = None
    ignore: Any = None
    group: str | None = None


class Collector:
    def __init__(self, name: str, format: str, unit: str) -> None:
        """Messages call the input `name`, and a shape a `unit`."""
        self._name, self._format, self._unit = name, format, unit
        self._places: list[str] = []
        self._names: list[str] = []
        self._aliases: list[str] = []
        self._sizes: list[Any] = []
        self._cells: list[Any] = []  # flat, since many small tuples keep the garbage collector busy
        self._corners: list[float] = []
        self._others: dict[int, tuple[str, Outline | None]] = {}
        self._groups: dict[int, str] = {}

    def add_image(self, place: str, name: str, width: Any, height: Any, alias: str = "") -> None:
        self._places.append(place)
        self._names.append(name)
        self._aliases.append(alias)
        self._sizes += (width, height)

    def add_shapes(self, entries: Iterable[T], read: Callable[[T], Shape | None]) -> None:
        """All those of the last image. `read` gives None for an entry that is no shape."""
        for at, entry in enumerate(entries, 1):
            try:
                shape = read(entry)
            except CONTENT_ERRORS as error:
                raise malformed(f"{self._places[-1]}: {self._unit} {at}", self._format, error) from None
            if shape is None:
                continue
            row, outline = len(self._cells) // 5, shape.outline
            self._cells += (len(self._places) - 1, at, shape.label, shape.score, shape.ignore)
            if outline and outline.is_rectangle and not outline.rings:
                self._corners += outline.corners
            else:
                self._others[row] = shape.kind, outline
            if shape.group:
                self._groups[row] = shape.group

    def dataset(self, task: str | None) -> Dataset:
        """With the boxes as corners."""
        image, numbers, labels, scores, ignore = (self._cells[at::5] for at in range(5))
        rows = np.array(image, np.int32)
        found = Drawings(
            Origin(self._name, None, self._unit, np.array(numbers, np.int32), self._places, rows),
            rows,
            _column(labels),
            np.array(self._corners, float),
            self._others,
            self._groups,
            score=_column(scores) if scores.count(None) < len(scores) else None,
            ignore=_column(ignore) if any(ignore) else None,
        )
        images = listed_images(self._places, self._names, image_sizes(self._sizes), self._aliases)
        return dataset_of(found, images, task)


def _column(cells: list[Any]) -> Cells:
    return np.fromiter(cells, object, len(cells))
