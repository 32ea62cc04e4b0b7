"""AP and AR: for every class, size range and threshold, and their means under the protocol's names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.dataset import Floats
from detect_eval.kernels.accumulate import accumulate
from detect_eval.matching import Matches
from detect_eval.metrics.arithmetic import mean_of_defined, ratio
from detect_eval.protocols import NO_CAP, Integration, Protocol, find_threshold
from detect_eval.threads import map_groups


@dataclass(frozen=True, eq=False)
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


def _score_table(matches: Matches, protocol: Protocol) -> ClassScores:
    by_class = matches.ranking.by_class
    caps, points = np.array(protocol.max_dets, np.int64), np.array(protocol.recall_points)
    classes, sizes, thresholds = len(matches.truth.classes), len(matches.sizes), len(matches.thresholds)
    objects = np.stack([matches.at(0, size).objects_per_class for size in range(sizes)], axis=1).astype(
        np.int64
    )
    averages = np.empty((classes, sizes, thresholds))
    hits = np.zeros((classes, len(caps), sizes, thresholds), np.int64)

    def score_span(first: int, last: int) -> None:
        every_hit = int(objects[first:last].max(initial=1)) + 1
        most_points = every_hit if protocol.integration == Integration.AREA else len(points)
        needed = np.empty((sizes, most_points + 1), np.int64)
        envelope = np.empty((sizes * thresholds, most_points))
        accumulate(
            by_class.rows,
            by_class.starts[first : last + 1],
            matches.verdicts,
            matches.ranking.rank,
            caps,
            protocol.integration,
            points,
            objects[first:last],
            needed,
            envelope,
            averages[first:last],
            hits[first:last],
        )

    map_groups(score_span, by_class.starts)
    return ClassScores(
        np.where(objects[:, :, None] > 0, averages, np.nan),
        ratio(hits.cumsum(axis=1), objects[:, None, :, None]),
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
