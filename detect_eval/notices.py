"""Notices: the numbers are right, but something about the input may surprise. Clean input gets none."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from detect_eval.cases import among, distinct
from detect_eval.dataset import Dataset, Flags, Role
from detect_eval.errors import plural, show, show_some
from detect_eval.formats.geometry import look_normalized, misfits, only_fit
from detect_eval.formats.options import flag
from detect_eval.joining.classes import simplified_name
from detect_eval.matching import Outcomes
from detect_eval.protocols import Protocol
from detect_eval.roles import has_verified_labels
from detect_eval.shapes import Masks, Polygons, Poses

HIGH_THRESHOLD, SCORES_THAT_SHOW_A_CUT = 0.2, 30
MANY_IMAGES_SHARE, MANY_IMAGES = 0.25, 3
SAMPLED_BOXES = 2000
REPEATED_SHARE, MANY_REPEATS = 0.4, 10
LATER_DOTA_CLASSES = {"containercrane", "airport", "helipad"}
ULTRALYTICS_OVERLAPS: dict[type, str] = {
    Masks: "compares downsampled masks",
    Poses: "takes 0.53 of the box as an object's area",
    Polygons: "approximates IoU with Gaussians",
}


def _cap_cut_predictions(outcomes: Outcomes, protocol: Protocol) -> str | None:
    truth, predictions, cap = outcomes.truth, outcomes.predictions, outcomes.ranking.cap
    first_cut = outcomes.ranking.rank == cap
    if not first_cut.any():
        return None
    classes, scope = len(truth.classes), protocol.cap_scope

    def group(side: Dataset, rows: Flags) -> NDArray[np.int64]:
        image, label = side.image[rows].astype(np.int64), side.label[rows]
        return image * classes * ("image" in scope) + label * ("class" in scope)

    groups, objects = np.unique(group(truth, outcomes.counted), return_counts=True)
    cut = groups[(objects > cap) & among(groups, distinct(group(predictions, first_cut)))]
    if not len(cut):
        return None
    where = plural(len(cut), "class") if scope == "class" else plural(len(distinct(cut // classes)), "image")
    return (
        f"The cap ({protocol.cap_text}) cut some off in {where} with more objects than that "
        f"(up to {objects.max()}), which limits recall. Raise max_dets (--max-dets)."
    )


def _scores_say_little(outcomes: Outcomes, protocol: Protocol) -> str | None:
    scores = outcomes.predictions.scores
    if len(scores) < 2:
        return None
    lowest, highest = scores.min(), scores.max()
    if lowest == highest:
        if len(scores) < 10 and not (outcomes.true.any() and outcomes.false.any()):
            return None
        return f"Every score is {lowest:g}, so AP depends on the order of the input. Give real scores."
    if lowest >= HIGH_THRESHOLD and highest <= 1 and len(scores) >= SCORES_THAT_SHOW_A_CUT:
        return (
            f"No score is below {lowest:.3g}, so the predictions seem cut at a threshold, "
            "which lowers AP and AR. Published figures keep scores down to 0.05 or less."
        )
    return None


def _images_without_predictions(outcomes: Outcomes, protocol: Protocol) -> str | None:
    truth, predictions = outcomes.truth, outcomes.predictions
    is_silent = np.zeros(len(truth.images), bool)
    is_silent[truth.image[outcomes.counted]] = True
    with_objects = np.count_nonzero(is_silent)
    if with_objects and not len(predictions):
        return f"{predictions.origin.name} holds no predictions for these images, so every object is missed."
    is_silent[predictions.image] = False
    silent = np.count_nonzero(is_silent)
    if silent < max(MANY_IMAGES, MANY_IMAGES_SHARE * with_objects):
        return None
    return (
        f"{silent:,} of the {plural(with_objects, 'image')} with objects have no predictions, so those "
        "objects are missed. If the detector ran on a subset, score that with --only-images."
    )


def _unused_ignore_flags(outcomes: Outcomes, protocol: Protocol) -> str | None:
    flags = outcomes.truth.ignore
    if flags is None or protocol.ignore_flags or not (flagged := np.count_nonzero(flags & outcomes.counted)):
        return None
    return (
        f"The {protocol.name} protocol does not use the flags ignore and difficult, so it counts "
        f"{plural(flagged, 'flagged object')} like any other. The VOC protocols leave them out."
    )


def _similar_class_names(outcomes: Outcomes, protocol: Protocol) -> str | None:
    classes = outcomes.truth.classes
    first: dict[str, str] = {}
    if classes.has_ids:  # a list of categories is deliberate, but a name typed for each box may slip
        return None
    for name in classes.labels[: len(classes) - classes.unlisted].tolist():
        if (other := first.setdefault(simplified_name(name), name)) != name:
            return (
                f"The ground truth has both {show(other)} and {show(name)}, which are scored as two classes. "
                "If they are one, merge them with --truth-class-map."
            )
    return None


def _no_verified_labels(outcomes: Outcomes, protocol: Protocol) -> str | None:
    if protocol.verified_labels != "optional" or has_verified_labels(outcomes.truth):
        return None
    return "The ground truth has no image-level labels, so every class counts as verified in every image."


def _unused_image_labels(outcomes: Outcomes, protocol: Protocol) -> str | None:
    if protocol.verified_labels != "unused" or "image_labels" not in outcomes.truth.reading.stated:
        return None
    return f"The {protocol.name} protocol does not use image-level labels. Pass --protocol openimages."


def _later_dota(outcomes: Outcomes, protocol: Protocol) -> str | None:
    truth = outcomes.truth
    if protocol.name != "dota" or truth.reading.format != "dota" or "format" in truth.reading.stated:
        return None
    names = truth.classes.labels[: len(truth.classes) - truth.classes.unlisted].tolist()
    if (
        truth.ignore is None
        or not truth.ignore.any()
        or LATER_DOTA_CLASSES.isdisjoint(map(simplified_name, names))
    ):
        return None
    return (
        "Difficult objects were left out, as in DOTA 1.0, but the classes are those of DOTA 1.5 or 2.0, "
        "whose devkit counts them. To do so too, pass --truth-format dota-v15."
    )


def _other_overlap_in_ultralytics(outcomes: Outcomes, protocol: Protocol) -> str | None:
    theirs = ULTRALYTICS_OVERLAPS.get(type(outcomes.truth.shapes))
    if theirs is None or not protocol.name.startswith("ultralytics"):
        return None
    return (
        f"For this task Ultralytics has its own measure of overlap: it {theirs}. These numbers follow its "
        "matching and averaging with the task's usual overlap, so its log will differ."
    )


def _without_pixels(outcomes: Outcomes, protocol: Protocol) -> str | None:
    if not outcomes.truth.normalized or len(protocol.sizes) == 1:
        return None
    return (
        "The coordinates are normalised and the images' sizes unknown, so the metrics by object size are "
        "undefined. Pass --images or --image-sizes."
    )


def _unlikely_layout(role: Role, outcomes: Outcomes, protocol: Protocol) -> str | None:
    """What matching cannot reveal: both sides misread alike, or boxes so large that they match either way."""
    side = outcomes.truth if role == "truth" else outcomes.predictions
    if side.shapes is not None:
        return None
    reading, step = side.reading, len(side) // SAMPLED_BOXES + 1
    boxes, name = side.boxes[::step], side.origin.name
    if (
        not reading.normalized
        and "normalized" not in reading.stated
        and look_normalized(boxes)
        and boxes.max() <= 1
    ):
        return f"All boxes of {name} lie within one pixel. If normalised, pass {flag('normalized', role)}."
    if (
        reading.box_format != "xywh"
        or "box_format" in reading.stated
        or side.images.sizes is None
        or side.normalized
    ):
        return None
    sizes = side.images.sizes[side.image[::step]]
    layout = only_fit({layout: misfits(boxes, layout, sizes) for layout in ("xywh", "xyxy")}, len(boxes))
    if layout != "xyxy":
        return None
    return (
        f"Many boxes of {name} reach past their image, and as corners none would. They were scored as xywh; "
        f"if they are corners, pass {flag('box_format', role)} xyxy."
    )


def _repeated_rows(role: Role, outcomes: Outcomes, protocol: Protocol) -> str | None:
    side = outcomes.truth if role == "truth" else outcomes.predictions
    if side.shapes is not None or len(side) < MANY_REPEATS:
        return None
    columns: list[np.ndarray] = [
        side.image,
        side.label,
        side.boxes,
        *([side.scores] if role == "predictions" else []),
    ]
    for is_all in (False, True):  # one image spares clean input the search of all
        rows = np.flatnonzero(is_all | (side.image == side.image[0]))
        table = np.column_stack([column[rows] for column in columns])
        repeats = len(table) - len(set(map(bytes, table)))
        if repeats < REPEATED_SHARE * len(table):
            return None
    if repeats < MANY_REPEATS:
        return None
    return (
        f"{repeats:,} of the {plural(len(side), 'box')} of {side.origin.name} repeat another exactly, "
        "and each was scored. If a second run was added to the files of the first, write them afresh."
    )


def classes_without_truth(outcomes: Outcomes, protocol: Protocol) -> str | None:
    classes = outcomes.truth.classes
    if not classes.unlisted:
        return None
    affected = np.count_nonzero(outcomes.predictions.label >= len(classes) - classes.unlisted)
    return (
        f"The ground truth lacks the category of {plural(affected, 'prediction')}: "
        f"{show_some(classes.labels[-classes.unlisted :])}. "
        "They are false positives in the counts and do not affect AP."
    )


def _negative_sizes(outcomes: Outcomes, protocol: Protocol) -> str | None:
    predictions = outcomes.predictions
    if predictions.shapes is not None:
        return None
    empty = np.flatnonzero(predictions.area == 0)
    negative = empty[(predictions.boxes[empty, 2:] < 0).any(axis=1)]
    if not len(negative):
        return None
    effect = ", which this protocol leaves out," if protocol.drop_empty else " and a false positive"
    return (
        f"A negative width or height makes an empty box{effect} of "
        f"{plural(len(negative), 'prediction')}, first at {predictions.origin.place(int(negative[0]))}."
    )


def _areas_without_pixels(outcomes: Outcomes, protocol: Protocol) -> str | None:
    truth = outcomes.truth
    if truth.stated_area is None or len(protocol.sizes) == 1 or not len(truth) or truth.area.max() > 1:
        return None
    if not (truth.boxes[:, 2:].prod(axis=1) > protocol.sizes[1].high).any():
        return None
    return (
        f"No area in {truth.origin.name} is above 1, so every object counts as the smallest size. "
        "Write areas in square pixels, or leave them out."
    )


def _beyond_every_size(outcomes: Outcomes, protocol: Protocol) -> str | None:
    largest = protocol.sizes[0].high
    objects, predictions = (
        np.count_nonzero(side.area > largest) for side in (outcomes.truth, outcomes.predictions)
    )
    if not objects and not predictions:
        return None
    return (
        f"The {protocol.name} protocol ignores areas above {largest:g} square pixels: "
        f"{plural(objects, 'object')} and {plural(predictions, 'prediction')} here."
    )


_CHECKS: list[Callable[[Outcomes, Protocol], str | None]] = [
    partial(_unlikely_layout, "truth"),
    partial(_unlikely_layout, "predictions"),
    partial(_repeated_rows, "truth"),
    partial(_repeated_rows, "predictions"),
    _without_pixels,
    _cap_cut_predictions,
    _scores_say_little,
    _images_without_predictions,
    _unused_ignore_flags,
    _no_verified_labels,
    _unused_image_labels,
    _later_dota,
    _other_overlap_in_ultralytics,
    _similar_class_names,
    classes_without_truth,
    _negative_sizes,
    _areas_without_pixels,
    _beyond_every_size,
]


def collect(outcomes: Outcomes, protocol: Protocol) -> list[str]:
    found = [notice for check in _CHECKS if (notice := check(outcomes, protocol))]
    return [*outcomes.truth.notes, *outcomes.predictions.notes, *found]
