"""What annotation tools export: a list of images, and the labelled shapes that were drawn on each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from detect_eval.dataset import Dataset, Flags, Floats, Images, Origin, Rows
from detect_eval.errors import InputError, plural, show
from detect_eval.formats import cells, outlines
from detect_eval.formats.coded import Cells, as_texts
from detect_eval.formats.outlines import Outline
from detect_eval.ids import without_extension
from detect_eval.shapes import Polygons
from detect_eval.structs import struct


@struct
class Drawings:
    """One row a shape, with its cells as the file has them. A column that no shape has is None."""

    origin: Origin
    image: Rows
    label: Cells
    corners: Cells
    """Four in turn for each row that is not among the `others`."""
    others: dict[int, tuple[str, Outline | None]]
    """By row, all but upright rectangles: the tool's word for it, and its outline if it has an area."""
    groups: dict[int, str]
    """By row, for those in a group."""
    score: Cells | None = None
    ignore: Cells | None = None
    crowd: Cells | None = None
    corner_names: Sequence[str] = ("first number", "second number", "third number", "last number")


def image_name(stem: str, written: str) -> str:
    """The name of a label file's image. The file's own stem leads, since the name inside it goes stale."""
    if "." in stem and without_extension(stem) != stem:
        return stem
    return stem + written[len(without_extension(written)) :]


def listed_images(places: list[str], names: list[str], sizes: Floats, aliases: Sequence[str] = ()) -> Images:
    if len(set(names)) < len(names):
        first: dict[str, int] = {}
        at = next(at for at, name in enumerate(names) if first.setdefault(name, at) != at)
        raise InputError(
            f"{places[at]}: duplicate image {show(names[at])}, which {places[first[names[at]]]} has too. "
            "Give each a unique name, or remove one."
        )
    images = cells.named_images(names, sizes)
    aliases = [alias or name for alias, name in zip(aliases, names, strict=False)] or names
    return images if aliases == names else replace(images, aliases=np.array(aliases, object))


def shapes_origin(name: str, unit: str, places: list[str], image: Rows) -> Origin:
    """Messages call each a `unit`, and count those of each image from 1. `image` is sorted."""
    counts = np.bincount(image)
    number = np.arange(1, len(image) + 1) - (np.cumsum(counts) - counts).take(image)
    return Origin(name, None, unit, number.astype(np.int32), places, image)


def dataset_of(found: Drawings, images: Images, task: str | None, class_names: Iterable[str] = ()) -> Dataset:
    """With the boxes as corners. A format without outlines gives no `task`."""
    name = found.origin.name
    if task == "keypoints":
        raise InputError(f"{name} is in a format that gives no keypoints. Export it as COCO or YOLO.")
    corners = _rectangles(found)
    shapes, is_kept, notes = _with_boxes(found, task)
    _merge_groups(found, corners, shapes, is_kept)
    if shapes:
        corners[list(shapes)] = [outline.corners for outline in shapes.values()]

    def kept(column: Cells) -> Cells:
        return column if is_kept.all() else column[is_kept]

    origin = found.origin.of_rows(is_kept, len(is_kept))
    values, codes = cells.coded(kept(found.label), origin, "class")
    classes, label = cells.named_classes([str(value) for value in values], codes, class_names)
    if found.score is None and len(label):
        score, unfit = None, cells.lacking_scores(name, 'Give each object a "score"')
    else:
        score, unfit = cells.scores_of(np.empty(0) if found.score is None else kept(found.score), origin)
    dataset = Dataset(
        origin,
        images,
        classes,
        found.image[is_kept],
        label,
        cells.finite(corners if is_kept.all() else corners[is_kept], origin, "box"),
        score,
        crowd=None if found.crowd is None else cells.flags(kept(found.crowd), origin, "is_crowd"),
        ignore=None if found.ignore is None else cells.flags(kept(found.ignore), origin, "difficult"),
        unfit=unfit,
        notes=notes,
    )
    if task not in outlines.OUTLINE_TASKS:
        return dataset
    rows = zip(np.flatnonzero(is_kept).tolist(), dataset.boxes.tolist(), strict=True)
    return _with_shapes(dataset, [shapes.get(row) or outlines.rectangle(box) for row, box in rows], task)


def _rectangles(found: Drawings) -> Floats:
    """(rows, 4) corners, which for the other shapes are still 0."""
    rows = np.delete(np.arange(len(found.image)), list(found.others))

    def fault(at: int, cause: str) -> InputError:
        return found.origin.error(rows[at // 4], f"the box's {found.corner_names[at % 4]} {cause}")

    numbers = cells.numbers_of(found.corners, fault).reshape(-1, 4)
    if not found.others:
        return numbers
    corners = np.zeros((len(found.image), 4))
    corners[rows] = numbers
    return corners


def _with_boxes(found: Drawings, task: str | None) -> tuple[dict[int, Outline], Flags, tuple[str, ...]]:
    """The other shapes that have a box, which rows have one, and a notice about the rest."""
    shapes, is_kept, left_out = {}, np.ones(len(found.image), bool), Counter[str]()
    for row, (kind, outline) in found.others.items():
        if task in outlines.OUTLINE_TASKS and outline and not (outline.rings or outline.is_rectangle):
            raise found.origin.error(
                row,
                f"a shape of type {show(kind)} cannot be read for the task {task}. "
                "Draw it as a polygon, or export the labels as COCO with its mask.",
            )
        if outline and outline.corners:
            shapes[row] = outline
        else:
            is_kept[row] = False
            left_out[kind] += 1
    kinds = ", ".join(f"{count:,} of type {show(kind)}" for kind, count in left_out.items())
    note = f"{found.origin.name}: left out {plural(left_out.total(), 'shape')} without a box: {kinds}."
    return shapes, is_kept, (note,) if left_out else ()


def _merge_groups(found: Drawings, corners: Floats, shapes: dict[int, Outline], is_kept: Flags) -> None:
    """Shapes with one label and group are parts of one object, and a lone rectangle among them is its box.

    Several rectangles stay apart, since people also group objects that merely belong together.
    """
    if not found.groups:
        return
    labels = as_texts(found.label)
    groups: dict[tuple[int, str, str], dict[int, Outline]] = {}
    for row, group in found.groups.items():
        if is_kept[row]:
            members = groups.setdefault((found.image[row], labels.item(row), group), {})
            members[row] = shapes.get(row) or outlines.rectangle(corners[row].tolist())
    for members in groups.values():
        boxes = [outline for outline in members.values() if outline.is_rectangle]
        if not (parts := [row for row, outline in members.items() if not outline.is_rectangle]):
            continue
        whole = outlines.union([members[row] for row in parts])
        if len(boxes) == 1:
            whole, parts = whole._replace(corners=boxes[0].corners), list(members)
        shapes[parts[0]], is_kept[parts[1:]] = whole, False


def _with_shapes(dataset: Dataset, shapes: list[Outline], task: str | None) -> Dataset:
    # A tool's rectangles are oriented boxes even where they stand upright.
    is_box = [] if task == "obb" else [outline.is_rectangle for outline in shapes]
    notes = dataset.notes + outlines.about_boxes(is_box, dataset.origin, task)
    polygons = Polygons.of_rings(
        [[list(ring) for ring in own.rings] or [outlines.ring_around(*own.corners)] for own in shapes]
    )
    return replace(dataset, shapes=outlines.for_task(polygons, task), notes=notes)
