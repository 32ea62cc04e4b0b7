"""Row numbers arranged in groups, such as by image or by class. Every step is stable."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats, Rows
from detect_eval.kernels import sorting
from detect_eval.structs import struct
from detect_eval.threads import ROWS_OF_LONG_STEP, interruptibly, map_groups


@struct
class Groups:
    rows: Rows
    starts: NDArray[np.int64]
    """(groups + 1,) Group i is rows[starts[i] : starts[i + 1]]."""

    def __getitem__(self, group: int) -> Rows:
        return self.span(group, group + 1)

    def span(self, first: int, last: int) -> Rows:
        """The rows of the groups from `first` to before `last`."""
        return self.rows[self.starts[first] : self.starts[last]]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def sort(self, values: Floats, descending: bool = False) -> "Groups":
        """Order each group by values[row], in place."""
        map_groups(lambda first, last: self.sort_span(first, last, values, descending), self.starts)
        return self

    def sort_span(self, first: int, last: int, values: Floats, descending: bool) -> None:
        starts = self.starts[first : last + 1]
        largest = int(np.diff(starts).max(initial=0))
        keys, spare_rows = np.empty((2, largest), np.uint64), np.empty(largest, np.int32)
        sorting.sort_groups(self.rows, starts, values, descending, keys, spare_rows)


def group_rows(group_of: Rows, groups: int, rows: Rows | None = None) -> Groups:
    """Arrange `rows` (by default all, in order) by group_of[row], which lies from 0 to before `groups`."""
    count = len(group_of if rows is None else rows)
    grouped = Groups(np.empty(count, np.int32), np.zeros(groups + 1, np.int64))
    place = partial(sorting.group_rows, group_of, grouped.starts, grouped.rows, rows)
    interruptibly(place, is_long=count > 8 * ROWS_OF_LONG_STEP)
    return grouped
