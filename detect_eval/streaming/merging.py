"""Matched shards, joined into the match tables that one machine would have made.

A match depends only on its own image, so the tables concatenate. The order of images, the classes and a
cap that spans images belong to the whole, and are worked out here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detect_eval.dataset import Classes, Dataset, Floats, Id, ImageRecords, Images, Origin, Rows
from detect_eval.errors import InputError, show
from detect_eval.ids import id_array, id_order
from detect_eval.joining.classes import share_classes
from detect_eval.matching import THRESHOLDS_PER_TABLE, Matches, Pairs
from detect_eval.ranking import Ranking
from detect_eval.streaming.shards import MatchedShard, ShardRows

MOST_PREDICTIONS = 2**31 - 1


def merge_tables(shards: Sequence[MatchedShard], boxes: object) -> list[Matches]:
    """`boxes` stands in for the geometry of both sides."""
    _check_alike(shards)
    protocol = shards[0].protocol
    truth, predictions = _datasets(shards, cast(Floats, boxes))
    ranking = Ranking(predictions, protocol)
    first_rows = [0, *accumulate(len(shard.scores) for shard in shards)]
    first_objects = [0, *accumulate(len(shard.area) for shard in shards)]
    tables = []
    for at, first in enumerate(range(0, len(protocol.iou), THRESHOLDS_PER_TABLE)):
        parts = [shard.tables[at] for shard in shards]
        verdicts = _filled((part.verdicts.decoded() for part in parts), (len(predictions), 2), np.uint64)
        counted = _filled((part.counted.decoded() for part in parts), (len(truth),), np.uint64)
        moved = (
            part.pairs._replace(prediction=part.pairs.prediction + row, object=part.pairs.object + object_)
            for part, row, object_ in zip(parts, first_rows, first_objects, strict=False)
        )
        pairs = Pairs(*map(np.concatenate, zip(*moved, strict=True)))
        if protocol.cap_scope == "class":
            # The whole cuts off more than its shards did. Better scores chose first, so their matches stand.
            verdicts[~ranking.within_cap] = 0
            pairs = pairs.take(np.flatnonzero(ranking.within_cap[pairs.prediction]))
        taken = np.zeros(len(truth), np.uint64)
        np.bitwise_or.at(taken, pairs.object, pairs.lanes)
        rules = protocol.iou[first : first + THRESHOLDS_PER_TABLE], protocol.sizes
        tables.append(Matches(truth, predictions, ranking, *rules, verdicts, counted, taken, pairs))
    return tables


def _check_alike(shards: Sequence[MatchedShard]) -> None:
    if sum(len(shard.scores) for shard in shards) > MOST_PREDICTIONS:
        raise InputError(f"The shards hold more than {MOST_PREDICTIONS:,} predictions, the limit.")
    numbered = list(enumerate(shards))
    with_rows = [(number, shard) for number, shard in numbered if len(shard.area) or len(shard.scores)]
    # Even a shard without boxes would make one machine apply image-level labels to the whole.
    with_labels = [(number, shard) for number, shard in numbered if shard.has_verified_labels]
    _require_same([(at, shard.protocol) for at, shard in with_rows], "image sizes, for normalised boxes")
    _require_same(
        [(at, shard.has_verified_labels) for at, shard in with_rows + with_labels], "image-level labels"
    )


def _require_same(traits: Sequence[tuple[int, object]], lacking: str) -> None:
    for (first, one), (second, other) in pairwise(traits):
        if one != other:
            raise InputError(
                f"Shards {first} and {second} cannot be scored by the same rules: only one has {lacking}. "
                "Give them to every shard."
            )


def _filled(parts: Iterable[NDArray[Any]], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like concatenate, with only one part in memory at a time."""
    whole, first = np.empty(shape, dtype), 0
    for part in parts:
        whole[first : first + len(part)] = part
        first += len(part)
    return whole


def _datasets(shards: Sequence[MatchedShard], boxes: Floats) -> tuple[Dataset, Dataset]:
    images, image_index = _images(shards)
    classes, class_index = _classes(shards)

    def side(name: str, parts: Sequence[ShardRows], **columns: Any) -> Dataset:
        shape = (sum(len(part.image) for part in parts),)
        image, label = (
            _filled(map(np.take, index, local), shape, np.int32)
            for index, local in zip((image_index, class_index), zip(*parts, strict=True), strict=True)
        )
        return Dataset(Origin(name), images, classes, image, label, boxes, shapes=cast(Any, boxes), **columns)

    area = np.concatenate([shard.area for shard in shards], dtype=float)
    crowd = np.concatenate([shard.crowd for shard in shards])
    scores = np.concatenate([shard.scores for shard in shards], dtype=float)
    truth = side("the ground truth", [shard.objects for shard in shards], stated_area=area, crowd=crowd)
    predictions = side("the predictions", [shard.predictions for shard in shards], score=scores)
    if any(shard.has_verified_labels for shard in shards):
        # Fills the cached property, which would measure the boxes.
        vars(predictions)["area"] = np.concatenate([shard.predicted_area for shard in shards], dtype=float)
    return truth, predictions


def _images(shards: Sequence[MatchedShard]) -> tuple[Images, list[Rows]]:
    """All images in the order that breaks ties, and for each shard its images' indexes among them."""
    parts = [shard.images for shard in shards]
    ends = np.cumsum([len(part) for part in parts])
    ids = np.concatenate([part.ids for part in parts])
    order = id_order(ids)
    if (repeats := np.flatnonzero(ids[order[1:]] == ids[order[:-1]])).size:
        places = np.sort(order[repeats[0] :][:2])
        first, second = ends.searchsorted(places, side="right")
        raise InputError(
            f"Image {show(ids.item(places[0]))} is in the ground truth of shards {first} and {second}. "
            "Split the ground truth like the predictions, with each image and its id in one shard only."
        )
    images = Images(ids)
    if any(part.names is not None for part in parts):
        names = [np.full(len(part), None) if part.names is None else part.names for part in parts]
        images = replace(images, names=np.concatenate(names))
    if any(shard.has_verified_labels for shard in shards):
        records = ImageRecords([record for part in parts for record in part.attributes()])
        images = replace(images, source=records, source_row=np.arange(len(ids), dtype=np.int32))
    index = np.empty(len(ids), np.int32)
    index[order] = np.arange(len(ids))
    return images[order], np.split(index, ends[:-1])


def _classes(shards: Sequence[MatchedShard]) -> tuple[Classes, list[Rows]]:
    """The classes of every shard's truth, then those only predicted, and each shard's indexes among them."""
    described = [_described(shard.classes) for shard in shards]
    known: dict[Id, tuple[str | None, str | None]] = {}
    for number, (shard, entries) in enumerate(zip(shards, described, strict=True)):
        for id_, name, frequency in entries[: len(entries) - shard.classes.unlisted]:
            earlier_name, earlier_frequency = known.get(id_, (None, None))
            if len({name, earlier_name} - {None}) > 1:
                raise InputError(
                    f"Class {show(id_)} is {show(name)} in shard {number}, but {show(earlier_name)} in an "
                    "earlier one. Number the classes alike in every shard."
                )
            known[id_] = name or earlier_name, frequency or earlier_frequency
    ids = id_array(list(known))
    if len(known) > len(shards[0].classes) - shards[0].classes.unlisted:
        ids = ids[id_order(ids)]
    names, frequencies = (np.array([known[id_][at] for id_ in ids.tolist()], object) for at in range(2))
    classes = replace(
        shards[0].classes,
        ids=ids,
        names=names if names.any() else None,
        frequency=frequencies if frequencies.any() else None,
        unlisted=0,
    )

    # The usual join pairs the rest, given one prediction of each class that a shard has.
    keys = list(dict.fromkeys(entry[:2] for entries in described for entry in entries))
    of_shards = Classes(id_array([id_ for id_, _ in keys]), np.array([name for _, name in keys], object))
    paired = share_classes(_one_row_each(classes), _one_row_each(of_shards))[1]
    index_of = dict(zip(keys, paired.label.tolist(), strict=True))
    indexes = [np.array([index_of[entry[:2]] for entry in entries], np.int32) for entries in described]
    return paired.classes, indexes


def _described(classes: Classes) -> list[tuple[Id, str | None, str | None]]:
    columns = classes.ids, classes.names, classes.frequency
    return list(
        zip(*([None] * len(classes) if part is None else part.tolist() for part in columns), strict=True)
    )


def _one_row_each(classes: Classes) -> Dataset:
    rows = np.arange(len(classes), dtype=np.int32)
    return Dataset(Origin("the shards"), Images(rows[:1]), classes, rows * 0, rows, np.zeros((len(rows), 4)))
