"""YOLO text, a file an image: a class id, then a normalised box, polygon or pose, then any score."""

from dataclasses import replace

import numpy as np

from detect_eval.dataset import TO_XYWH, Dataset, Reading
from detect_eval.errors import InputError
from detect_eval.formats.assembly import whole_number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files
from detect_eval.formats.geometry import FITTING_SHARE, LARGEST_FRACTION, misfits, only_fit
from detect_eval.formats.options import Options
from detect_eval.formats.side_files import YAML_SUFFIXES
from detect_eval.formats.text_rows import TextRows, first_row, read_rows
from detect_eval.formats.yolo_project import Project
from detect_eval.formats.yolo_shapes import split_rows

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
    boxes, scores, shapes, joints, notes = split_rows(rows, layout, project.skeleton, options)
    dataset = rows.dataset(boxes, scores, "last on its line (save_conf=True)")
    if options.normalized is None and len(boxes) and np.median(abs(boxes).max(axis=1)) > LARGEST_FRACTION:
        raise dataset.origin.error(
            np.argmax(abs(boxes).max(axis=1) > LARGEST_FRACTION),
            f"YOLO's coordinates run from 0 to 1, and these do not. "
            f"If they are pixels, pass {options.flag('pixels')}.",
        )
    dataset = replace(
        dataset,
        normalized=options.normalized is not False,
        shapes=shapes,
        reading=Reading(joints=joints),
        notes=notes,
    )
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
