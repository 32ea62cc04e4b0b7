"""CVAT XML 1.1, for images and for video. Polygons with one label and group are one object."""

from math import cos, hypot, radians, sin
from xml.etree.ElementTree import Element

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, show
from detect_eval.formats.collector import Collector, number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files, expecting
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline, bounds, ellipse, turned, turned_box, unreadable_shape
from detect_eval.formats.xml_files import parse_xml, root_tag

SUFFIXES = (".xml",)
MOST_FRAMES = 2_000_000


def recognises(files: Files) -> bool:
    return root_tag(files.head) == "annotations"


def read(files: Files, options: Options) -> Dataset:
    path = str(files.path)
    root = parse_xml(files.content(), path)
    if root.tag != "annotations":
        raise InputError(
            f"{path} is not CVAT XML: it holds {show(root.tag)}, not 'annotations'. Check the format."
        )
    found = Collector(path, "shape", options.task)
    found.class_names = [
        name for label in root.iterfind("meta/*/labels/label") if (name := label.findtext("name", "").strip())
    ]
    for image in root.iterfind("image"):
        name = image.get("name") or _frame_name(image.get("id", ""))
        place = f"{path}: image {show(name)}"
        found.add_image(place, name, image.get("width"), image.get("height"))
        _add_shapes(found, [(shape.get("label"), shape) for shape in image if shape.tag != "tag"], place)
    if root.find("track") is not None:
        with expecting(path, "CVAT XML"):
            _add_video(found, root, path)
    return complete(found.dataset(), options, "xyxy", certainty="fixed")


def _frame_name(frame: int | str) -> str:
    return f"frame_{frame:0>6}"


def _add_video(found: Collector, root: Element, path: str) -> None:
    frames: dict[int, list[tuple[str | None, Element]]] = {}
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise InputError(f"{path} holds several videos. Export each task by itself, or as CVAT for images.")
    for track in tracks:
        for shape in track:
            if shape.tag != "attribute" and shape.get("outside") != "1":
                frames.setdefault(int(shape.attrib["frame"]), []).append((track.get("label"), shape))
    count, first = (int(root.findtext(f"meta/*/{key}") or 0) for key in ("size", "start_frame"))
    step = int((root.findtext("meta/*/frame_filter") or "").partition("step=")[2] or 1)
    if count > MOST_FRAMES:
        raise InputError(
            f"{path} has {count:,} frames, past the limit of {MOST_FRAMES:,}. Export it in parts."
        )
    size = [root.findtext(f"meta//original_size/{side}") for side in ("width", "height")]
    for frame in sorted({*frames, *range(first, first + count * step, step)}):
        place = f"{path}: frame {frame}"
        found.add_image(place, _frame_name(frame), size[0], size[1])
        _add_shapes(found, frames.get(frame, []), place)


def _add_shapes(found: Collector, shapes: list[tuple[str | None, Element]], place: str) -> None:
    objects: dict[object, tuple[int, str | None, Element, list[float], Outline | None]] = {}
    for at, (label, shape) in enumerate(shapes, 1):
        with expecting(f"{place}: shape {at}", "CVAT XML"):
            corners, outline = _geometry(shape, found.wants_outlines)
        if corners is None:
            found.left_out[shape.tag] += 1
            continue
        if outline is None and found.wants_outlines:
            raise unreadable_shape(f"{place}: shape {at}", shape.tag, found.task)
        group = shape.get("group_id", "0")
        key = (label, group) if shape.tag == "polygon" and group not in ("", "0") else at
        first = objects.setdefault(key, (at, label, shape, corners, outline))
        if first[0] != at and first[4] and outline:  # another part of one object
            first[4].rings.extend(outline.rings)
    for at, label, shape, corners, outline in objects.values():
        if outline and len(outline.rings) > 1:
            corners = bounds([point for ring in outline.rings for point in ring])
        extra = {entry.get("name", "").lower(): entry.text for entry in shape.iterfind("attribute")}
        score = shape.get("score") or extra.get("score") or extra.get("confidence")
        crowd = extra.get("is_crowd") or extra.get("iscrowd")
        found.add_box(at, label, corners, score, extra.get("difficult"), outline, crowd)


def _geometry(shape: Element, wants_outline: bool) -> tuple[list[float] | None, Outline | None]:
    """The corners of the upright box around a shape with an area, and its outline."""

    def numbers(*keys: str) -> list[float]:
        return [number(shape.attrib[key], key) for key in keys]

    rotation = number(shape.get("rotation") or 0, "rotation")
    if shape.tag == "box":
        left, top, right, bottom = corners = numbers("xtl", "ytl", "xbr", "ybr")
        if not (rotation or wants_outline):
            return corners, None
        return turned_box(corners, rotation, (left + right) / 2, (top + bottom) / 2)
    if shape.tag == "polygon":
        points = [point.split(",") for point in shape.attrib["points"].strip("; ").split(";")]
        ring = [(number(x, "x"), number(y, "y")) for x, y in points]
        return bounds(ring), Outline([ring])
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        cosine, sine = cos(radians(rotation)), sin(radians(rotation))
        half_width, half_height = hypot(across * cosine, down * sine), hypot(across * sine, down * cosine)
        outline = Outline([turned(ellipse(x, y, across, down), rotation, x, y)]) if wants_outline else None
        return [x - half_width, y - half_height, x + half_width, y + half_height], outline
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return [left, top, left + width, top + height], None
    return None, None
