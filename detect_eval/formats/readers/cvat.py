"""CVAT XML 1.1, for images and for video."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError, show
from detect_eval.formats import outlines
from detect_eval.formats.collector import Collector, Shape, number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files, expecting
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline
from detect_eval.formats.xml_files import parse_xml, root_tag

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

SUFFIXES = (".xml",)
FORMAT = "CVAT XML"
MOST_FRAMES = 2_000_000


def recognises(files: Files) -> bool:
    return root_tag(files.head) == "annotations"


def read(files: Files, options: Options) -> Dataset:
    path = str(files.path)
    root = parse_xml(files.content(), path, FORMAT, "annotations")
    found = Collector(path, FORMAT, "shape", options.task)
    for image in root.iterfind("image"):
        name = image.get("name") or _frame_name(image.get("id", ""))
        found.add_image(f"{path}: image {show(name)}", name, image.get("width"), image.get("height"))
        found.add_shapes(image, _shape)
    if root.find("track") is not None or root.find("image") is None:
        with expecting(path, FORMAT):
            _add_video(found, root, path)
    names = (label.findtext("name", "").strip() for label in root.iterfind("meta/*/labels/label"))
    return complete(found.dataset(filter(None, names)), options, "xyxy", certainty="fixed")


def _frame_name(frame: int | str) -> str:
    return f"frame_{frame:0>6}"


def _add_video(found: Collector, root: Element, path: str) -> None:
    tracks = root.findall("track")
    if len(root.findall("meta//task")) > 1 or len({track.get("task_id") for track in tracks}) > 1:
        raise InputError(f"{path} holds several videos. Export each task by itself, or as CVAT for images.")
    frames: dict[int, list[Element]] = {}
    for track in tracks:
        for shape in track:
            if shape.tag != "attribute" and shape.get("outside") != "1":
                shape.attrib = track.attrib | shape.attrib  # the label and the group are the track's
                frames.setdefault(int(shape.attrib["frame"]), []).append(shape)
    # These stand under a job, a task, or a project's task.
    count, first = (int(root.findtext(f"meta//{key}") or 0) for key in ("size", "start_frame"))
    step = int((root.findtext("meta//frame_filter") or "").partition("step=")[2] or 1)
    width, height = (root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    if count > MOST_FRAMES:
        raise InputError(
            f"{path} has {count:,} frames, past the limit of {MOST_FRAMES:,}. Export it in parts."
        )
    for frame in sorted({*frames, *range(first, first + count * step, step)}):
        found.add_image(f"{path}: frame {frame}", _frame_name(frame), width, height)
        found.add_shapes(frames.get(frame, ()), _shape)


def _shape(element: Element) -> Shape | None:
    if element.tag == "tag":
        return None
    own = element.attrib
    extra = {entry.get("name", "").lower(): entry.text for entry in element}
    return Shape(
        element.tag,
        _outline(element.tag, own),
        own.get("label"),
        own.get("score") or extra.get("score") or extra.get("confidence"),
        extra.get("difficult"),
        extra.get("is_crowd") or extra.get("iscrowd"),
        own.get("group_id", "").lstrip("0"),  # 0 stands for none
    )


def _outline(kind: str, own: Mapping[str, str]) -> Outline | None:
    if kind == "box" and "rotation" not in own:
        return outlines.rectangle((own["xtl"], own["ytl"], own["xbr"], own["ybr"]))
    rotation = number(own.get("rotation") or 0, "rotation")
    if kind == "box":
        left, top, right, bottom = corners = _numbers(own, "xtl", "ytl", "xbr", "ybr")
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
