"""What follows the class in a YOLO row: a box, a polygon, or a box with keypoints, and then any score."""

from typing import NamedTuple

import numpy as np

from detect_eval.dataset import FROM_XYWH, TO_XYWH, Flags, Floats, Shapes
from detect_eval.errors import InputError
from detect_eval.formats import outlines
from detect_eval.formats.cells import finite
from detect_eval.formats.options import Options
from detect_eval.formats.text_rows import TextRows
from detect_eval.shapes import Polygons, Poses, gathered

COCO_JOINTS = 17
LABELLED = 2


class Skeleton(NamedTuple):
    """data.yaml's `kpt_shape`."""

    joints: int
    numbers_per_joint: int

    @property
    def numbers(self) -> int:
        return self.joints * self.numbers_per_joint


class Content(NamedTuple):
    boxes: Floats
    """In the stated layout."""
    scores: Floats | None
    shapes: Shapes | None
    joints: int | None
    notes: tuple[str, ...]


def split_rows(rows: TextRows, layout: str, stated: Skeleton | None, options: Options) -> Content:
    counts, task = rows.counts, options.task
    skeleton = stated or _evident_skeleton(rows, options)
    is_pose = np.isin(counts - 4 - skeleton.numbers, (0, 1)) if skeleton else np.zeros(len(counts), bool)
    if task == "keypoints":
        _require_poses(rows, skeleton, is_pose, options)
    scored = (counts - is_pose * (skeleton.numbers if skeleton else 0)) % 2 == 1
    if scored.any():
        usual = 2 * scored.sum() > len(scored)
        rows.require(
            scored == usual, f"So this row has {'no' if usual else 'a'} score, unlike most. Correct it."
        )
    is_polygon = (counts > 5) & ~is_pose
    polygons = Polygons(rows.numbers, np.stack([rows.starts, rows.starts + counts - scored], axis=1))
    boxes = rows.columns(0, 4)
    if is_polygon.any():
        boxes[is_polygon] = _bounds(polygons[is_polygon], layout)

    shapes: Shapes | None = None
    notes = () if skeleton else _doubt_about_polygons(rows, options)
    if task == "keypoints" and skeleton:
        shapes = _poses(rows, skeleton)
    elif task in outlines.OUTLINE_TASKS:
        notes += outlines.about_boxes((~is_polygon).tolist(), rows.origin, task)
        with np.errstate(all="ignore"):  # a number that is not finite is refused later, with its line
            shapes = outlines.for_task(_with_rectangles(polygons, TO_XYWH[layout](boxes), ~is_polygon), task)
    scores = rows.numbers[rows.starts + counts - 1] if scored.any() else None
    return Content(boxes, scores, shapes, skeleton.joints if skeleton and is_pose.any() else None, notes)


def _evident_skeleton(rows: TextRows, options: Options) -> Skeleton | None:
    """From the truth's joints, from visibilities of 0, 1 and 2, or where poses are wanted, COCO's."""
    counts, wants_poses = rows.counts, options.task == "keypoints"
    if not len(counts) or not (wants_poses or (counts == counts[0]).all()):
        return None
    count = int(np.bincount(counts).argmax())

    def fitting(joints: int | None, scores: tuple[int, ...]) -> Skeleton | None:
        skeletons = [Skeleton(joints, numbers) for numbers in (3, 2)] if joints else []
        return next((own for score in scores for own in skeletons if 4 + own.numbers + score == count), None)

    if options.truth is not None:
        shapes = options.truth.shapes
        joints = shapes.joints if isinstance(shapes, Poses) else options.truth.reading.joints
        if skeleton := fitting(joints, (1, 0)):
            return skeleton
    if count >= 7 and count % 3:
        starts = rows.starts[counts == count]
        visibilities = rows.numbers.take(starts[:, None] + np.arange(6, count, 3))
        if np.isin(visibilities, (0, 1, 2)).all() and (wants_poses or (visibilities == LABELLED).any()):
            return Skeleton((count - 4) // 3, 3)
    if wants_poses:
        return fitting(COCO_JOINTS, (0,) if options.role == "truth" else (1, 0))
    # A polygon with a score has an odd count.
    return fitting(COCO_JOINTS, (1,)) if options.role == "predictions" and count % 2 == 0 else None


def _require_poses(rows: TextRows, skeleton: Skeleton | None, is_pose: Flags, options: Options) -> None:
    if skeleton:
        rows.require(
            is_pose,
            f"A box and {skeleton.joints} keypoints of {skeleton.numbers_per_joint} numbers make "
            f"{4 + skeleton.numbers}, and then any score. Correct the line or kpt_shape.",
        )
    elif len(rows.counts) and rows.counts.max() <= 5:
        raise InputError(f"{rows.origin.name} has only boxes, and no keypoints. Score it with the task bbox.")
    else:
        rows.require(is_pose, f"They do not show their skeleton. {_how_to_state(options)}.")


def _how_to_state(options: Options) -> str:
    return f"For poses, pass {options.flag('names')} with a data.yaml that has kpt_shape"


def _doubt_about_polygons(rows: TextRows, options: Options) -> tuple[str, ...]:
    """Outlines differ in length, and poses do not."""
    counts = rows.counts
    if len(counts) < 3 or counts[0] < 14 or (counts != counts[0]).any():
        return ()
    return (
        f"{rows.origin.name}: every row has {counts[0]} numbers, like a pose, but was read as a polygon. "
        f"{_how_to_state(options)}.",
    )


def _bounds(polygons: Polygons, layout: str) -> Floats:
    corners = (polygons.spans[:, 1] - polygons.spans[:, 0]) // 2
    points, firsts = gathered(polygons.points, polygons.spans).reshape(-1, 2), np.cumsum(corners) - corners
    extent = np.hstack([np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)])
    with np.errstate(invalid="ignore", over="ignore"):  # what is not finite is reported next
        return FROM_XYWH[layout](TO_XYWH["xyxy"](extent))


def _with_rectangles(polygons: Polygons, boxes: Floats, is_box: Flags) -> Polygons:
    if not is_box.any():
        return polygons
    rectangles = Polygons.of_corners(FROM_XYWH["xyxy"](boxes[is_box])[:, [0, 1, 2, 1, 2, 3, 0, 3]])
    spans = polygons.spans.copy()
    spans[is_box] = rectangles.spans + len(polygons.points)
    return Polygons(np.concatenate([polygons.points, rectangles.points]), spans)


def _poses(rows: TextRows, skeleton: Skeleton) -> Poses:
    numbers = finite(rows.columns(4, skeleton.numbers), rows.origin, "pose")
    poses = numbers.reshape(-1, *skeleton)
    if skeleton.numbers_per_joint == 2:  # a negative coordinate marks a joint that is not labelled
        poses = np.dstack([poses, LABELLED * (poses >= 0).all(axis=2)])
    return Poses.of_array(poses)
