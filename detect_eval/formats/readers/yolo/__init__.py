"""YOLO text, a file an image: a class id, then a normalised box, polygon or pose, then any score."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import TO_XYWH, Dataset, Reading
from detect_eval.errors import InputError
from detect_eval.formats.completion import complete
from detect_eval.formats.file_sets import YAML_SUFFIXES, Files
from detect_eval.formats.geometry import FITTING_SHARE, LARGEST_FRACTION, misfits, only_fit
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.options import Options
from detect_eval.formats.readers.yolo.project import Project
from detect_eval.formats.readers.yolo.shapes import split_rows
from detect_eval.formats.text_rows import TextRows, first_row, read_rows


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
    _refuse_track_ids(rows, options)
    layout = options.box_format or "cxcywh"
    boxes, scores, shapes, joints, notes = split_rows(rows, layout, project.skeleton, options)
    dataset = rows.dataset(boxes, scores, "last on its line (save_conf=True)")
    if options.normalized is None and boxes.max(initial=0) > LARGEST_FRACTION:
        _refuse_pixels(dataset, options)
    dataset = replace(
        dataset,
        normalized=options.normalized is not False,
        shapes=shapes,
        reading=Reading(joints=joints),
        notes=notes,
    )
    return complete(project.applied_to(dataset, options), options, layout, True)


def _refuse_pixels(dataset: Dataset, options: Options) -> None:
    cause = "YOLO's coordinates run from 0 to 1, and these do not."
    is_large = dataset.boxes > LARGEST_FRACTION
    if is_large.any(axis=1).mean() > 0.5:
        remedy = f"If they are pixels, pass {options.flag('pixels')}."
        raise dataset.origin.error(np.argmax(is_large.any(axis=1)), f"{cause} {remedy}")
    if is_large.all(axis=1).any():  # no box that merely reaches past its image
        remedy = f"Write every row in one unit, or pass {options.flag('normalized')} to score it as it is."
        raise dataset.origin.error(np.argmax(is_large.all(axis=1)), f"{cause} {remedy}")


def _refuse_track_ids(rows: TextRows, options: Options) -> None:
    """After a box, an id would pass for a score, and after a box and a score for a triangle's last corner."""
    if options.format is not None or not (is_longer := np.isin(rows.counts, (5, 6))).any():
        return
    last = rows.numbers[(rows.starts + rows.counts - 1)[is_longer]]
    is_odd = last.max() > 1 or (len(last) > 2 and (rows.counts == 6).all())
    if is_odd and (last == last.round()).all():
        raise rows.origin.error(
            np.argmax(is_longer),
            "each such row ends in a whole number, like a track id. Remove that column, or if it is a score "
            f"or a corner, pass {options.flag('format')} yolo.",
        )


def _is_yolo(rows: TextRows, project: Project, options: Options) -> bool:
    """Plain text rows can look the same, with another layout or the score first. Geometry must agree."""
    if not len(rows.counts) or (rows.counts != rows.counts[0]).any() or rows.counts[0] > 5:
        return True
    numbers = rows.columns(0, int(rows.counts[0]))
    if not np.isfinite(numbers).all():
        return True
    from detect_eval.formats.readers import text

    if text.has_header(rows) or (abs(numbers[:, :4]) > LARGEST_FRACTION).any(axis=1).mean() > 0.5:
        return False
    own = options.box_format or "cxcywh"
    counts = {"yolo": misfits(numbers[:, :4], own, 1)}
    if counts["yolo"] <= FITTING_SHARE * len(numbers):
        return True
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
