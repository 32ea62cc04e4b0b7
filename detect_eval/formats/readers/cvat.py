"""CVAT XML 1.1, for images and for video."""

from collections.abc import Mapping

import numpy as np

from detect_eval.dataset import Dataset, Floats, Origin, Rows
from detect_eval.errors import InputError, show
from detect_eval.formats import outlines
from detect_eval.formats.cells import image_sizes
from detect_eval.formats.completion import complete
from detect_eval.formats.drawings import Drawings, dataset_of, listed_images, shapes_origin
from detect_eval.formats.file_sets import Files
from detect_eval.formats.malformed import CONTENT_ERRORS, malformed, number
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline
from detect_eval.formats.spans import Indexes
from detect_eval.formats.xml_tree import ABSENT, XmlTree, root_tag

FORMAT, ROOT = "CVAT XML", "annotations"
MOST_FRAMES = 2_000_000
CORNERS = ("xtl", "ytl", "xbr", "ybr")
GEOMETRY = (*CORNERS, "rotation", "points", "cx", "cy", "rx", "ry", "left", "top", "width", "height")


class _Pictures:
    """The images and the frames, and the elements of their shapes, in that order."""

    def __init__(self) -> None:
        self.places: list[str] = []
        self.names: list[str] = []
        self.sizes = np.empty((0, 2))
        self.shapes = np.empty(0, np.int64)
        self.image = np.empty(0, np.int32)

    def add(self, places: list[str], names: list[str], sizes: Floats, shapes: Indexes, image: Rows) -> None:
        self.shapes = np.concatenate([self.shapes, shapes])
        self.image = np.concatenate([self.image, image + len(self.names)])
        self.sizes = np.concatenate([self.sizes, sizes])
        self.places += places
        self.names += names


def recognises(files: Files) -> bool:
    return root_tag(files.head) == ROOT


def read(files: Files, options: Options) -> Dataset:
    path = str(files.path)
    tree = XmlTree([(path, files.content())])
    tree.require_root(ROOT, FORMAT)
    pictures = _Pictures()
    _add_images(pictures, tree, path)
    if len(tracks := tree.children(tree.roots, "track")[0]) or not pictures.names:
        _add_video(pictures, tree, tracks, path)
    origin = shapes_origin(path, "shape", pictures.places, pictures.image)
    is_shape = tree.names(pictures.shapes).where("tag".__ne__)
    origin = origin.of_rows(is_shape, len(is_shape))
    found = _drawings(tree, pictures.shapes[is_shape], pictures.image[is_shape], origin)
    images = listed_images(pictures.places, pictures.names, pictures.sizes)
    dataset = dataset_of(found, images, options.task, _class_names(tree))
    return complete(dataset, options, "xyxy", certainty="fixed")


def _class_names(tree: XmlTree) -> list[str]:
    rows = tree.roots
    for step in ("meta", None, "labels", "label"):
        rows = tree.children(rows, step)[0]
    return list(filter(None, map(str.strip, tree.texts(tree.first(rows, "name")).values)))


def _frame_name(frame: int | str) -> str:
    return f"frame_{frame:0>6}"


def _add_images(pictures: _Pictures, tree: XmlTree, path: str) -> None:
    images = tree.children(tree.roots, "image")[0]
    names = tree.texts(tree.first(images, "@name")).tolist()
    if not all(names):
        ids = tree.texts(tree.first(images, "@id")).tolist()
        names = [name or _frame_name(id_) for name, id_ in zip(names, ids, strict=True)]
    sizes = image_sizes(tree.texts(tree.firsts(images, "@width", "@height")))
    pictures.add([f"{path}: image {name!r:.200}" for name in names], names, sizes, *tree.children(images))


def _add_video(pictures: _Pictures, tree: XmlTree, tracks: Indexes, path: str) -> None:
    meta = tree.first(tree.roots, "meta").item()
    if len(tree.within(meta, "task")) > 1 or len(tree.texts(tree.first(tracks, "@task_id")).values) > 1:
        raise InputError(f"{path} holds several videos. Export each task by itself, or as CVAT for images.")

    def setting(name: str) -> Indexes:
        """It stands under a job, a task, or a project's task."""
        return np.append(tree.within(meta, name), ABSENT)[:1]

    count, first = (
        _whole(tree.texts(setting(name)).item(0) or "0", f"{path}: <{name}>")
        for name in ("size", "start_frame")
    )
    written_step = tree.texts(setting("frame_filter")).item(0).partition("step=")[2] or "1"
    if not (step := _whole(written_step, f"{path}: the step of <frame_filter>")):
        raise InputError(f"{path}: the step of <frame_filter> is 0. Correct it or export it again.")
    size = image_sizes(tree.texts(tree.firsts(setting("original_size"), "width", "height")))
    if count > MOST_FRAMES:
        raise InputError(
            f"{path} has {count:,} frames, past the limit of {MOST_FRAMES:,}. Export it in parts."
        )

    shapes, track = tree.children(tracks)
    is_shape = tree.names(shapes).where("attribute".__ne__)
    shapes, track = shapes[is_shape], track[is_shape]
    seen = np.flatnonzero(tree.texts(tree.first(shapes, "@outside")).where("1".__ne__))
    shapes = shapes[seen]
    written = tree.texts(tree.inherited(shapes, "@frame", "track"))
    numbers = list(map(whole_number, written.values))
    if len(own := [frame for frame in numbers if frame is not None]) < len(numbers):
        at = seen[written.first_row(code := numbers.index(None))]
        id_ = tree.texts(tree.first(tracks, "@id")).item(track[at]) or str(track[at])
        place = f"{path}: track {show(id_)}: shape {at - np.searchsorted(track, track[at]) + 1}"
        raise _not_whole(written.values[code], f"{place}: the frame")
    frames = sorted({*own, *range(first, first + count * step, step)})
    image = np.searchsorted(np.array(frames, object), np.array(own, object)).astype(np.int32)[written.codes]
    order = np.argsort(image, kind="stable")
    places, names = [f"{path}: frame {frame}" for frame in frames], list(map(_frame_name, frames))
    pictures.add(places, names, size.repeat(len(frames), axis=0), shapes[order], image[order])


def _whole(text: str, what: str) -> int:
    if (whole := whole_number(text)) is None:
        raise _not_whole(text, what)
    return whole


def _not_whole(text: str, what: str) -> InputError:
    return InputError(f"{what} is {show(text) if text else 'missing'}. It must be a whole number.")


def _drawings(tree: XmlTree, shapes: Indexes, image: Rows, origin: Origin) -> Drawings:
    entries, owner = tree.children(shapes)
    entry_names = tree.texts(tree.first(entries, "@name"))

    def entry(name: str) -> Indexes:
        """Each shape's <attribute> of that name."""
        rows, is_named = np.full(len(shapes), ABSENT), entry_names.where(lambda own: own.lower() == name)
        rows[owner[is_named]] = entries[is_named]
        return rows

    def attribute(name: str, rows: Indexes = shapes) -> Indexes:
        """A track passes its own on to its shapes, and an image does not."""
        return tree.inherited(rows, f"@{name}", "track")

    kinds, groups = tree.names(shapes), tree.texts(attribute("group_id"))
    is_upright = kinds.where("box".__eq__) & (attribute("rotation") == ABSENT)
    upright = shapes[is_upright]
    rest = np.flatnonzero(~is_upright)
    others = {}
    for row, own in zip(rest.tolist(), tree.attributes(shapes[rest], GEOMETRY, "track"), strict=True):
        try:
            others[row] = kinds.item(row), _outline(kinds.item(row), own)
        except CONTENT_ERRORS as error:
            raise malformed(origin.place(row), FORMAT, error) from None
    grouped = np.flatnonzero(groups.where(lambda group: bool(group.lstrip("0"))))  # 0 stands for none
    return Drawings(
        origin,
        image,
        tree.texts(attribute("label")),
        tree.cells(np.stack([attribute(name, upright) for name in CORNERS], axis=1).ravel()),
        others,
        {row: groups.item(row).lstrip("0") for row in grouped.tolist()},
        tree.given(tree.cells, attribute("score"), entry("score"), entry("confidence")),
        tree.given(tree.texts, entry("difficult")),
        tree.given(tree.texts, entry("is_crowd"), entry("iscrowd")),
        CORNERS,
    )


def _outline(kind: str, own: Mapping[str, str]) -> Outline | None:
    rotation = number(own.get("rotation") or 0, "rotation")
    if kind == "box":
        left, top, right, bottom = corners = _numbers(own, *CORNERS)
        return outlines.turned_rectangle(corners, rotation, (left + right) / 2, (top + bottom) / 2)
    if kind == "polygon":
        points = [point.split(",") for point in own["points"].strip("; ").split(";")]
        return outlines.polygon([(number(x, "x"), number(y, "y")) for x, y in points])
    if kind == "ellipse":
        x, y, across, down = _numbers(own, "cx", "cy", "rx", "ry")
        return outlines.ellipse(x, y, across, down, rotation)
    if kind == "mask":
        left, top, width, height = _numbers(own, "left", "top", "width", "height")
        return Outline([left, top, left + width, top + height])
    return None


def _numbers(own: Mapping[str, str], *keys: str) -> list[float]:
    return [number(own[key], key) for key in keys]
