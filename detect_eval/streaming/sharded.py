"""The Evaluation of merged shards: it has the match tables, but the boxes stayed on the workers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn, cast

import numpy as np

from detect_eval import notices
from detect_eval.dataset import Id
from detect_eval.errors import InputError
from detect_eval.evaluation import Evaluation
from detect_eval.matching import Matcher, Matches
from detect_eval.metrics.curves import ROCCurve
from detect_eval.protocols import Protocol, SizeRange
from detect_eval.roles import Roles
from detect_eval.sharing import cached_property
from detect_eval.streaming.merging import merge_tables
from detect_eval.streaming.shards import MatchedShard
from detect_eval.summary import thresholds_text
from detect_eval.threads import ROWS_OF_LONG_STEP, interruptibly

NEEDING_BOXES = (
    "confusion",
    "errors",
    "error_labels",
    "matches",
    "box_regression",
    "slice",
    "slice_by",
    'roc_curve(level="area")',
)


def _refuse(*_: object, **__: object) -> NoReturn:
    raise InputError(
        f"This result was merged from shards, whose boxes stayed on the workers. It cannot serve "
        f"{', '.join(NEEDING_BOXES)}, or pictures of boxes. For those, call evaluate on a shard."
    )


class _LeftOnWorkers:
    """Takes the place of the geometry, so that whatever reads it gets an explanation and never a number."""

    __getitem__ = __array__ = __len__ = __add__ = __mul__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # pickle and notebooks probe for optional methods
            raise AttributeError(name)
        _refuse()


class _MergedMatcher(Matcher):
    """Has the workers' tables, and can match nothing more."""

    def __init__(self, tables: list[Matches], task: str, protocol: Protocol) -> None:
        self.tables, self.task, self.protocol = tables, task, protocol
        self.truth, self.predictions, self.ranking = tables[0].truth, tables[0].predictions, tables[0].ranking
        self.overlap = self.overlap_across_classes = absent = cast(Any, _LeftOnWorkers())
        # Image-level metrics ask which objects and cases exist, which the areas and flags decide.
        truth = replace(self.truth, boxes=np.broadcast_to(0.0, (len(self.truth), 4)), shapes=None)
        roles = Roles.under(protocol, truth, truth[np.arange(0)])
        self.roles = replace(roles, counts=absent, is_shared=absent, can_be_false=absent)

    def match_all(self, thresholds: Sequence[float], sizes: Sequence[SizeRange]) -> list[Matches]:
        is_matched = (tuple(thresholds), tuple(sizes)) == (self.protocol.iou, self.protocol.sizes)
        return self.tables if is_matched else [self.match(thresholds, sizes)]

    def match(self, thresholds: Sequence[float], sizes: Sequence[SizeRange]) -> Matches:
        raise InputError(
            f"The shards were matched at IoU {thresholds_text(self.protocol.iou)}, and their boxes stayed on "
            f"the workers. For IoU {thresholds_text(thresholds)}, include it in iou= of evaluate_shards."
        )


class ShardedEvaluation(Evaluation):
    """Every number is the one-machine number. Methods that need the boxes raise an InputError."""

    def __init__(self, shards: Sequence[MatchedShard]) -> None:
        task, protocol = shards[0].task, shards[0].protocol
        is_long = sum(len(shard.scores) for shard in shards) > ROWS_OF_LONG_STEP
        tables = interruptibly(lambda: merge_tables(shards, _LeftOnWorkers()), is_long=is_long)
        matcher = _MergedMatcher(tables, task, protocol)
        super().__init__(matcher.truth, matcher.predictions, task, protocol, matcher=matcher)
        self._shard_notices = [shard.notices for shard in shards]

    confusion = errors = error_labels = matches = box_regression = slice = slice_by = _refuse

    def roc_curve(self, iou: float = 0.5, level: str = "box", label: Id | None = None) -> ROCCurve:
        return _refuse() if level == "area" else super().roc_curve(iou, level, label)

    @cached_property
    def notices(self) -> list[str]:
        """Of the shards' notices that differ only in numbers and names, the first stands for all."""
        alike: dict[str, list[tuple[int, str]]] = {}
        for number, texts in enumerate(self._shard_notices):
            for text in texts:
                alike.setdefault(re.sub(r"\S*[\d/\\]\S*", "", text), []).append((number, text))
        found = [
            f"Shard {number}{f' (and {len(others):,} more)' if others else ''}: {text}"
            for (number, text), *others in alike.values()
        ]
        about_classes = notices.classes_without_truth(self.tables[0].at(0), self.protocol)
        return [*found, about_classes] if about_classes else found
