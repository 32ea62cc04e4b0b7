"""What a search is given, and what it finds."""

from collections.abc import Callable
from typing import NamedTuple

from detect_eval.dataset import Dataset

STRICT_IOU = 0.75
LEAST_FACTOR = 2
"""Another reading must multiply AP50 by this."""

Scorer = Callable[[Dataset, Dataset], float]
"""AP of joined truth and predictions, at one IoU."""


class Finding(NamedTuple):
    cause: str
    """What seems misread, and what AP50 would be. It names no option."""
    remedy: str
    is_settled: bool
    """Whether it is a notice and no error, as when the user stated how to read this."""

    @property
    def message(self) -> str:
        return f"{self.cause}; {self.remedy}"
