"""YOLO text, a file an image: a class id, then a normalised box or polygon, then any score."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import FROM_XYWH, TO_XYWH, Dataset, Floats
from detect_eval.errors import InputError
from detect_eval.formats.assembly import whole_number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files
from detect_eval.formats.geometry import FITTING_SHARE, LARGEST_FRACTION, misfits, only_fit
from detect_eval.formats.options import Options
from detect_eval.formats.side_files import YAML_SUFFIXES
from detect_eval.formats.text_rows import TextRows, first_row, read_rows
from detect_eval.formats.yolo_project import Project

SUFFIXES = (".txt",)


def recognises(files: Files) -> bool:
    if files.suffix in YAML_SUFFIXES or (files.suffix == ".txt" and not files.head):
        return True
    row = first_row(files)
    if row is None or whole_number(row[0]) is None:
        return False
    return sum(abs(number) > LARGEST_FRACTION for number in row[1][:4]) < 2


def read(files: Files, options: Options) -> Dataset:
    project = Project.of(files, options)
    rows = read_rows(project.labels)
    if options.format is None and files.suffix not in YAML_SUFFIXES and not _is_yolo(rows, project, options):
        from detect_eval.formats.readers import text

        return text.from_rows(rows, options)
    layout = options.box_format or "cxcywh"
    boxes, scores = _boxes_and_scores(rows, layout, project.keypoint_numbers)
    dataset = rows.dataset(boxes, scores, "last on its line (save_conf=True)")
    if options.normalized is None and len(boxes) and np.median(abs(boxes).max(axis=1)) > LARGEST_FRACTION:
        raise dataset.origin.error(
            np.argmax(abs(boxes).max(axis=1) > LARGEST_FRACTION),
            f"YOLO's coordinates run from 0 to 1, and these do not. "
            f"If they are pixels, pass {options.flag('pixels')}.",
        )
    dataset = replace(dataset, normalized=options.normalized is not False)
    return complete(project.applied_to(dataset, options), options, layout, True)


def _is_yolo(rows: TextRows, project: Project, options: Options) -> bool:
    """Plain text rows can look the same, with another layout or the score first. Geometry must agree."""
    if not len(rows.counts) or (rows.counts != rows.counts[0]).any() or rows.counts[0] > 5:
        return True
    numbers = rows.columns(0, int(rows.counts[0]))
    if not np.isfinite(numbers).all():
        return True
    from detect_eval.formats.readers import text

    if text.has_header(rows) or np.median(abs(numbers).max(axis=1)) > LARGEST_FRACTION:
        return False
    own = options.box_format or "cxcywh"
    counts = {"yolo": misfits(numbers[:, :4], own, 1)}
    layouts = [options.box_format] if options.box_format else list(TO_XYWH)
    if numbers.shape[1] == 5:
        counts["score first"] = min(misfits(numbers[:, 1:], layout, 1) for layout in layouts)
        if only_fit(counts, len(numbers)) == "score first":
            return False
    rival = min([*counts.values(), *(misfits(numbers[:, :4], layout, 1) for layout in layouts)])
    if project.is_evident or counts["yolo"] - rival <= FITTING_SHARE * len(numbers) + (rival > 0):
        return True
    raise InputError(
        f"{rows.origin.name}: read as YOLO, {counts['yolo']} of {len(numbers)} boxes lie outside their "
        f"image, and another layout fits better. Pass {options.flag('format')} yolo, or for rows of "
        f"`class [score] box`, {options.flag('format')} text with {options.flag('box_format')}."
    )


def _boxes_and_scores(
    rows: TextRows, layout: str, keypoint_numbers: int | None
) -> tuple[Floats, Floats | None]:
    """A row is a box, a box with keypoints, or a polygon. A number left over at its end is the score."""
    counts = rows.counts
    if keypoint_numbers is None and _has_visibilities(rows):
        keypoint_numbers = (int(counts[0]) - 4) // 3 * 3
    is_pose = (
        np.isin(counts - 4 - keypoint_numbers, (0, 1)) if keypoint_numbers else np.zeros(len(counts), bool)
    )
    scored = (counts - is_pose * (keypoint_numbers or 0)) % 2 == 1
    if scored.any():
        usual = 2 * scored.sum() > len(scored)
        rows.require(
            scored == usual, f"So this row has {'no' if usual else 'a'} score, unlike most. Correct it."
        )
    boxes = rows.columns(0, 4)
    polygons = np.flatnonzero((counts > 5) & ~is_pose)
    if len(polygons):
        points = counts[polygons] // 2
        firsts = np.cumsum(points) - points
        x_at = np.repeat(rows.starts[polygons] - 2 * firsts, points) + 2 * np.arange(points.sum())
        vertices = np.stack([rows.numbers[x_at], rows.numbers[x_at + 1]], axis=1)
        corners = np.hstack([np.minimum.reduceat(vertices, firsts), np.maximum.reduceat(vertices, firsts)])
        with np.errstate(invalid="ignore", over="ignore"):  # what is not finite is reported next
            boxes[polygons] = FROM_XYWH[layout](TO_XYWH["xyxy"](corners))
    return boxes, rows.numbers[rows.starts + counts - 1] if scored.any() else None


def _has_visibilities(rows: TextRows) -> bool:
    """Whether every row is a box followed by points as x, y and 0, 1 or 2."""
    counts = rows.counts
    if not len(counts) or counts[0] < 7 or counts[0] % 3 == 0 or (counts != counts[0]).any():
        return False
    visibilities = rows.columns(4, (int(counts[0]) - 4) // 3 * 3)[:, 2::3]
    return bool(np.isin(visibilities, (0, 1, 2)).all() and (visibilities == 2).any())
