"""What a worker does: match a shard of images, and keep only what scoring needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval import notices, roles
from detect_eval.dataset import Classes, Flags, Floats, Images
from detect_eval.errors import InputError
from detect_eval.formats.columns import factorized
from detect_eval.matching import Lanes, Matches, Pairs
from detect_eval.pipeline import evaluate
from detect_eval.protocols import Protocol


class CodedLanes(NamedTuple):
    """Lanes fall into few patterns, so each is sent once."""

    patterns: Lanes
    codes: NDArray[np.integer[Any]]

    @classmethod
    def of(cls, lanes: Lanes) -> "CodedLanes":
        patterns, codes = factorized(lanes.reshape(-1).view(np.int64))
        return cls(patterns.view(np.uint64).copy(), _narrow_indexes(codes).reshape(lanes.shape))

    def decoded(self) -> Lanes:
        return self.patterns.take(self.codes)


class ShardTable(NamedTuple):
    verdicts: CodedLanes
    counted: CodedLanes
    pairs: Pairs

    @classmethod
    def of(cls, matches: Matches) -> "ShardTable":
        return cls(CodedLanes.of(matches.verdicts), CodedLanes.of(matches.counted), matches.pairs)


class ShardRows(NamedTuple):
    image: NDArray[np.integer[Any]]
    label: NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class MatchedShard:
    """No boxes, masks or keypoints, and each column in the smallest type that holds it exactly."""

    task: str
    protocol: Protocol
    images: Images
    classes: Classes
    objects: ShardRows
    area: NDArray[np.floating[Any]]
    crowd: Flags
    predictions: ShardRows
    scores: NDArray[np.floating[Any]]
    predicted_area: NDArray[np.floating[Any]]
    """Empty without verified labels. With them, image-level metrics ask for it."""
    tables: list[ShardTable]
    has_verified_labels: bool
    notices: list[str]


def match_shard(shard: Any, number: int, options: Mapping[str, Any]) -> MatchedShard:
    """`shard` is a pair of truth and predictions, or a function that returns one."""
    try:
        pair = shard() if callable(shard) else shard
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"It must be a pair of truth and predictions, not {type(pair).__name__}.")
        result = evaluate(*pair, **options)
    except InputError as error:
        raise InputError(f"Shard {number}: {error}") from None
    truth, predictions, images = result.truth, result.predictions, result.truth.images
    verified = result.protocol.verified_labels != "unused" and roles.has_verified_labels(truth)
    source = {"source": images.source, "source_row": images.source_row} if verified else {}
    # Another shard may have objects of a class that this one only predicts.
    premature = notices.classes_without_truth(result.tables[0].at(0), result.protocol)
    return MatchedShard(
        result.task,
        result.protocol,
        Images(images.ids, images.names, **source),  # type: ignore[arg-type]
        truth.classes,
        ShardRows(_narrow_indexes(truth.image), _narrow_indexes(truth.label)),
        _narrow_floats(truth.area),
        truth.is_crowd,
        ShardRows(_narrow_indexes(predictions.image), _narrow_indexes(predictions.label)),
        _narrow_floats(predictions.scores),
        _narrow_floats(predictions.area if verified else np.empty(0)),
        [ShardTable.of(matches) for matches in result.tables],
        verified,
        [notice for notice in result.notices if notice != premature],
    )


def _narrow_indexes(indexes: NDArray[np.int32]) -> NDArray[np.integer[Any]]:
    return indexes.astype(np.min_scalar_type(indexes.max(initial=0)))


def _narrow_floats(values: Floats) -> NDArray[np.floating[Any]]:
    with np.errstate(over="ignore", under="ignore"):
        single = values.astype(np.float32)
    return single if (single == values).all() else values
