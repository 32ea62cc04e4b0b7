"""The one matcher: two joined Datasets in, the match table out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Dataset, Flags, Floats, Rows
from detect_eval.errors import choose
from detect_eval.kernels.assign import assign, lanes_in_range
from detect_eval.overlap import TASKS, Overlap
from detect_eval.protocols import Protocol, SizeRange
from detect_eval.ranking import Ranking
from detect_eval.roles import Roles
from detect_eval.sharing import cached_property
from detect_eval.structs import struct
from detect_eval.threads import map_groups, map_rows

Lanes = NDArray[np.uint64]
"""One bit for each size range and threshold: bit THRESHOLDS_PER_TABLE * size + threshold."""

THRESHOLDS_PER_TABLE, SIZES_PER_TABLE = 16, 4
HIGHEST_THRESHOLD = 1 - 1e-10  # so that at IoU 1, identical boxes match despite rounding


class Pairs(NamedTuple):
    """A prediction and an object that are matched in at least one lane."""

    prediction: Rows
    object: Rows
    iou: Floats
    lanes: Lanes

    def take(self, chosen: NDArray[np.intp]) -> "Pairs":
        return Pairs._make(column.take(chosen) for column in self)


@struct
class Matches:
    """What became of every prediction and object, for up to 16 thresholds and 4 size ranges."""

    truth: Dataset
    predictions: Dataset
    ranking: Ranking
    thresholds: tuple[float, ...]
    sizes: tuple[SizeRange, ...]
    verdicts: Lanes
    """(predictions, 2) Where each is a true positive, and where a false one. Elsewhere it is ignored."""
    counted: Lanes
    """(objects,) Where each is not ignored."""
    taken: Lanes
    """(objects,) Where each has a prediction."""
    pairs: Pairs

    def at(self, threshold: int, size: int = 0) -> "Outcomes":
        """One lane, by its indexes into `thresholds` and `sizes`."""
        return Outcomes(self, threshold, size)


@struct
class Outcomes:
    """The match table at one IoU threshold and size range, as plain columns in the order of the input."""

    matches: Matches
    threshold: int
    size: int

    def _bit(self, lanes: Lanes) -> Flags:
        byte, bit = divmod(THRESHOLDS_PER_TABLE * self.size + self.threshold, 8)
        as_bytes = lanes.astype("<u8", copy=False)[:, None].view(np.uint8)
        flags: Flags = as_bytes[:, byte] & (1 << bit) != 0
        return flags

    @property
    def iou_threshold(self) -> float:
        return self.matches.thresholds[self.threshold]

    @property
    def truth(self) -> Dataset:
        return self.matches.truth

    @property
    def predictions(self) -> Dataset:
        return self.matches.predictions

    @property
    def ranking(self) -> Ranking:
        return self.matches.ranking

    @cached_property
    def true(self) -> Flags:
        """For each prediction, whether it is a true positive."""
        return self._bit(self.matches.verdicts[:, 0])

    @cached_property
    def false(self) -> Flags:
        """For each prediction, whether it is a false positive. One that is neither is ignored."""
        return self._bit(self.matches.verdicts[:, 1])

    @cached_property
    def counted(self) -> Flags:
        """For each object, whether it counts: it is in the size range, and not ignored by the protocol."""
        return self._bit(self.matches.counted)

    @cached_property
    def found(self) -> Flags:
        """For each object, whether it counts and has a true positive."""
        return self._bit(self.matches.taken) & self.counted

    @cached_property
    def pairs(self) -> Pairs:
        """This lane's matches, those with ignored objects included. A prediction is in at most one."""
        chosen = np.flatnonzero(self._bit(self.matches.pairs.lanes))
        return self.matches.pairs.take(chosen)

    @cached_property
    def objects_per_class(self) -> NDArray[np.intp]:
        return np.bincount(self.truth.label[self.counted], minlength=len(self.truth.classes))


class Matcher:
    """Matches two joined Datasets. What no threshold affects is prepared once."""

    def __init__(self, truth: Dataset, predictions: Dataset, task: str, protocol: Protocol) -> None:
        self.truth, self.predictions, self.task, self.protocol = truth, predictions, task, protocol
        self.roles = Roles.under(protocol, truth, predictions)
        self.overlap = choose(TASKS, task, "task")(*self._as_measured())
        self.ranking = Ranking(predictions, protocol)

    def _as_measured(self) -> tuple[Dataset, Dataset]:
        """Both sides as the overlap measure must see them under this protocol."""
        truth, predictions = replace(self.truth, crowd=self.roles.is_region), self.predictions
        if self.protocol.inclusive_pixels and self.task == "bbox":
            edge = np.array([0, 0, 1, 1])
            return replace(truth, boxes=truth.boxes + edge), replace(
                predictions, boxes=predictions.boxes + edge
            )
        return truth, predictions

    @cached_property
    def overlap_across_classes(self) -> Overlap:
        """The task's overlap as if all classes were one."""
        return TASKS[self.task](*(side.as_one_class() for side in self._as_measured()))

    def least_overlaps(self, thresholds: Sequence[float]) -> Floats:
        """For each threshold, the lowest overlap that passes it."""
        levels: Floats = np.minimum(thresholds, HIGHEST_THRESHOLD)
        if self.protocol.comparison == "above":
            return np.nextafter(levels, 2)
        if self.protocol.comparison == "float32":
            rounded = levels.astype(np.float32)
            levels = (np.nextafter(rounded, np.float32(0)).astype(float) + rounded) / 2
        return levels

    def match(self, thresholds: Sequence[float], sizes: Sequence[SizeRange]) -> Matches:
        """Match at up to 16 ascending thresholds, for up to 4 size ranges."""
        if not (0 < len(thresholds) <= THRESHOLDS_PER_TABLE and 0 < len(sizes) <= SIZES_PER_TABLE):
            raise ValueError("One table cannot hold these thresholds and sizes.")
        truth, predictions, by_image = self.truth, self.predictions, self.ranking.by_image
        levels, roles, rules = self.least_overlaps(thresholds), self.roles, self.protocol
        ranges = np.array([(size.low, size.high) for size in sizes], float)

        counted, taken = np.empty(len(truth), np.uint64), np.zeros(len(truth), np.uint64)
        _set_lanes(counted, truth.area, roles.counts, ranges, len(levels))
        # Where a prediction may move on to its next best object, it tries those that count first.
        preferred = counted if rules.next_best else np.where(roles.is_region, np.uint64(0), ~np.uint64(0))
        objects = counted, preferred, roles.is_shared.view(np.uint8), taken
        # Every prediction starts as a false positive, and most stay one.
        verdicts = np.zeros((len(predictions), 2), np.uint64)
        answerable = self.ranking.within_cap & roles.can_be_false
        _set_lanes(verdicts[:, 1], predictions.area, answerable, ranges, len(levels))

        def match_images(first: int, last: int) -> list[Pairs]:
            matched = []
            for candidates in self.overlap.candidates(by_image.span(first, last), levels[0]):
                candidates = roles.without_dropped(*candidates)
                won = np.empty(len(candidates[0]), np.uint64)
                assign(*candidates, levels, rules.next_best, rules.last_of_equals, *objects, verdicts, won)
                matched.append(Pairs(*candidates, won).take(np.flatnonzero(won)))
            return matched

        batches = [batch for matched in map_groups(match_images, by_image.starts) for batch in matched]
        pairs = Pairs(*map(np.concatenate, zip(_NO_PAIRS, *batches, strict=True)))
        return Matches(
            truth, predictions, self.ranking, tuple(thresholds), tuple(sizes), verdicts, counted, taken, pairs
        )

    def match_all(self, thresholds: Sequence[float], sizes: Sequence[SizeRange]) -> list[Matches]:
        """As many tables as these ascending thresholds need."""
        firsts = range(0, len(thresholds), THRESHOLDS_PER_TABLE)
        return [self.match(thresholds[first : first + THRESHOLDS_PER_TABLE], sizes) for first in firsts]


def _set_lanes(lanes: Lanes, area: Floats, counts: Flags, ranges: Floats, thresholds: int) -> None:
    map_rows(
        lambda rows: lanes_in_range(area[rows], counts[rows].view(np.uint8), ranges, thresholds, lanes[rows]),
        len(lanes),
    )


_NO_PAIRS = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0, np.uint64))
