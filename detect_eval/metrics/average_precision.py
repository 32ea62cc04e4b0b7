"""AP and AR: for every class, size range and threshold, and their means under the protocol's names."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats, Rows
from detect_eval.grouping import Groups
from detect_eval.kernels.accumulate import accumulate
from detect_eval.matching import Lanes, Matches
from detect_eval.metrics.arithmetic import mean_of_defined, ratio
from detect_eval.protocols import NO_CAP, Integration, Protocol, find_threshold
from detect_eval.structs import struct
from detect_eval.threads import map_groups


@struct
class ClassScores:
    """NaN where a class has no object in the size range."""

    average_precision: Floats
    """(classes, sizes, thresholds), at the largest cap."""
    recall: Floats
    """(classes, caps, sizes, thresholds)."""
    frequency: NDArray[np.object_] | None = None
    """(classes,) "r", "c" or "f", as LVIS groups its classes."""


def score_classes(tables: Sequence[Matches], protocol: Protocol) -> ClassScores:
    """The tables' thresholds follow one another on the last axis."""
    parts = [_score_table(matches, protocol) for matches in tables]
    return ClassScores(
        np.concatenate([part.average_precision for part in parts], axis=-1),
        np.concatenate([part.recall for part in parts], axis=-1),
        tables[0].truth.classes.frequency,
    )


@struct
class RankedVerdicts:
    """What the accumulator reads of a match table."""

    by_class: Groups
    """Each class's predictions, best score first."""
    rank: Rows
    cap: int
    """All of `by_class` ranks below it."""
    scores: Floats
    verdicts: Lanes
    objects: NDArray[np.int64]
    """(classes, sizes) objects that count."""
    thresholds: int

    @classmethod
    def of(cls, matches: Matches) -> "RankedVerdicts":
        counts = [matches.at(0, size).objects_per_class for size in range(len(matches.sizes))]
        objects = np.stack(counts, axis=1).astype(np.int64)
        ranking, scores = matches.ranking, matches.predictions.scores
        return cls(
            ranking.by_class,
            ranking.rank,
            ranking.cap,
            scores,
            matches.verdicts,
            objects,
            len(matches.thresholds),
        )

    def accumulate(
        self,
        classes: slice,
        ranked: Groups,
        caps: Sequence[int],
        integration: Integration,
        points: Floats,
        *tracing: object,
    ) -> tuple[Floats, NDArray[np.int64]]:
        """AP (classes, sizes, thresholds) and hits (classes, caps, sizes, thresholds) of some classes."""
        objects = self.objects[classes]
        count, sizes = objects.shape
        most_points = int(objects.max(initial=1)) + 1 if integration == Integration.AREA else len(points)
        needed = np.empty((sizes, most_points + 1), np.int64)
        envelope = np.empty((sizes * self.thresholds, most_points))
        averages = np.empty((count, sizes, self.thresholds))
        hits = np.zeros((count, len(caps), sizes, self.thresholds), np.int64)
        predictions = ranked.rows, ranked.starts, self.verdicts, self.rank
        rules = np.array(caps, np.int64), integration, points
        accumulate(*predictions, *rules, objects, needed, envelope, averages, hits, *tracing)
        return averages, hits.cumsum(axis=1)


def _score_table(matches: Matches, protocol: Protocol) -> ClassScores:
    table, points = RankedVerdicts.of(matches), np.array(protocol.recall_points)

    def score_span(first: int, last: int) -> tuple[Floats, NDArray[np.int64]]:
        ranked = Groups(table.by_class.rows, table.by_class.starts[first : last + 1])
        return table.accumulate(slice(first, last), ranked, protocol.max_dets, protocol.integration, points)

    averages, hits = map(np.concatenate, zip(*map_groups(score_span, table.by_class.starts), strict=True))
    return ClassScores(
        np.where(table.objects[:, :, None] > 0, averages, np.nan),
        ratio(hits, table.objects[:, None, :, None]),
    )


def trace_envelope(
    table: RankedVerdicts,
    caps: Sequence[int],
    points: Floats,
    epsilon: float,
    precision: Floats,
    score: Floats | None = None,
) -> Floats:
    """The envelope under the last of the ascending caps, and the score that reaches each recall point.

    Args:
        points: distinct recalls, ascending from 0.
        epsilon: added to the denominator of precision.
        precision, score: zeroed (classes, sizes, thresholds, points), filled as far as recall reaches.

    Returns:
        The highest recall, (classes, caps, sizes, thresholds).
    """

    def trace_span(first: int, last: int) -> NDArray[np.int64]:
        classes, starts = slice(first, last), table.by_class.starts[first : last + 1]
        ranked = Groups(table.by_class.span(first, last), starts - starts[0])
        if caps[-1] < table.cap:
            kept = np.flatnonzero(table.rank.take(ranked.rows) < caps[-1])
            ranked = Groups(ranked.rows.take(kept), np.searchsorted(kept, ranked.starts).astype(np.int64))
        if score is not None:  # recall 0 is reached by the best prediction, whatever became of it
            filled = np.flatnonzero(ranked.sizes)
            score[first + filled, :, :, 0] = table.scores[ranked.rows[ranked.starts[filled]], None, None]
        tracing = epsilon, precision[classes], table.scores, None if score is None else score[classes]
        return table.accumulate(classes, ranked, caps, Integration.SAMPLED, points, *tracing)[1]

    return ratio(
        np.concatenate(map_groups(trace_span, table.by_class.starts)), table.objects[:, None, :, None]
    )


def named_metrics(scores: ClassScores, protocol: Protocol) -> dict[str, Floats]:
    """Each summary metric, in the order that pycocotools prints them, with one value a class."""
    precision, recall = scores.average_precision, scores.recall
    metrics = _by_threshold("AP", precision[:, 0], protocol)
    ranges = list(enumerate(protocol.sizes))[1:]
    metrics |= {f"AP{size.name}": precision[:, at].mean(axis=-1) for at, size in ranges}
    if protocol.frequency_groups and scores.frequency is not None:
        metrics |= {
            f"AP{group}": np.where(scores.frequency == group, metrics["AP"], np.nan) for group in "rcf"
        }
    if protocol.recall_by_threshold:
        metrics |= _by_threshold("AR", recall[:, -1, 0], protocol)
    for at, cap in enumerate(protocol.max_dets[: -1 if protocol.recall_by_threshold else None]):
        metrics["AR" if cap == NO_CAP else f"AR{cap}"] = recall[:, at, 0].mean(axis=-1)
    metrics |= {f"AR{size.name}": recall[:, -1, at].mean(axis=-1) for at, size in ranges}
    return metrics


def _by_threshold(name: str, values: Floats, protocol: Protocol) -> dict[str, Floats]:
    metrics = {name: values.mean(axis=-1)}
    for suffix, iou in [("50", 0.5), ("75", 0.75)]:
        level = find_threshold(protocol.iou, iou)
        metrics[name + suffix] = np.full(len(values), np.nan) if level is None else values[:, level]
    return metrics


def class_means(metrics: dict[str, Floats]) -> dict[str, float]:
    return {name: mean_of_defined(values) for name, values in metrics.items()}
