"""The orders in which predictions are matched and counted. None depends on the IoU threshold."""

from functools import partial

import numpy as np

from detect_eval.dataset import Dataset, Flags, Rows
from detect_eval.grouping import Groups, group_rows
from detect_eval.kernels.sorting import rank_in_class
from detect_eval.protocols import Protocol
from detect_eval.sharing import cached_property
from detect_eval.threads import map_groups


class Ranking:
    """Best score first; ties go by image, then by row. The orders leave out predictions past the cap."""

    def __init__(self, predictions: Dataset, protocol: Protocol) -> None:
        self.predictions = predictions
        self.cap = protocol.max_dets[-1]
        self.rank: Rows = np.empty(len(predictions), np.int32)
        """Each prediction's place, from 0, among those that share its cap: by default its image and class."""
        by_image = group_rows(predictions.image, len(predictions.images))
        one_class = protocol.cap_scope == "image"
        label = np.zeros(len(predictions), np.int32) if one_class else predictions.label

        def rank_groups(groups: Groups, first: int, last: int) -> None:
            groups.sort_span(first, last, predictions.scores, descending=True)
            seen = np.zeros(len(predictions.classes), np.int32)
            rank_in_class(groups.rows, groups.starts[first : last + 1], label, seen, self.rank)

        map_groups(partial(rank_groups, by_image), by_image.starts)
        if protocol.cap_scope == "class":
            by_class = group_rows(label, len(predictions.classes), by_image.rows)
            map_groups(partial(rank_groups, by_class), by_class.starts)
        self.within_cap: Flags = self.rank < self.cap
        if not self.within_cap.all():
            kept = by_image.rows[self.within_cap.take(by_image.rows)]
            by_image = group_rows(predictions.image, len(predictions.images), kept)
        self.by_image: Groups = by_image

    @cached_property
    def by_class(self) -> Groups:
        grouped = group_rows(self.predictions.label, len(self.predictions.classes), self.by_image.rows)
        return grouped.sort(self.predictions.scores, descending=True)

    @cached_property
    def by_score(self) -> Rows:
        """All classes together. Within one image, tied rows keep their order in the input."""
        everything = Groups(self.by_image.rows.copy(), self.by_image.starts[[0, -1]])
        return everything.sort(self.predictions.scores, descending=True).rows

    def ranked(self, label: int | None = None) -> Rows:
        """One class's predictions, or with None all of them."""
        return self.by_score if label is None else self.by_class[label]
