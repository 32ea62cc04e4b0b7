"""LabelMe JSON, a file an image."""

import re
from math import dist
from typing import Any

from detect_eval.dataset import Dataset
from detect_eval.formats import outlines
from detect_eval.formats.collector import Collector, Shape
from detect_eval.formats.completion import complete
from detect_eval.formats.drawings import image_name
from detect_eval.formats.file_sets import Files, is_companion
from detect_eval.formats.files import parse_json
from detect_eval.formats.malformed import expecting, number
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline, Point
from detect_eval.formats.regions import with_regions

FORMAT = "LabelMe JSON"
WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(files: Files) -> bool:
    return files.head.startswith("{") and bool(re.search(r'"(shapes|imageData)"\s*:', files.head))


def read(files: Files, options: Options) -> Dataset:
    found = Collector(files.name, FORMAT, "shape")
    for (path, data), stem in zip(files.contents(), files.stems, strict=True):
        content = parse_json(data, path) if data.strip() else {"shapes": []}
        with expecting(path, FORMAT):
            if "shapes" not in content and files.is_folder and is_companion(path):
                continue
            written = str(content.get("imagePath") or "")
            width, height = content.get("imageWidth"), content.get("imageHeight")
            found.add_image(path, image_name(stem, written), width, height, written)
            found.add_shapes(content["shapes"] or [], _shape)
    dataset = with_regions(found.dataset(options.task), "__ignore__", options)
    return complete(dataset, options, "xyxy", certainty="fixed")


def _shape(entry: dict[str, Any]) -> Shape:
    kind, group, flags = str(entry.get("shape_type") or "polygon"), entry.get("group_id"), entry.get("flags")
    if kind in WITHOUT_AREA:
        return Shape(kind)
    return Shape(
        kind,
        _outline(kind, [(number(x, "x"), number(y, "y")) for x, y in entry["points"]]),
        entry.get("label"),
        entry.get("score", entry.get("confidence")),
        entry.get("difficult") or (isinstance(flags, dict) and flags.get("difficult")),
        group=None if group is None else str(group),
    )


def _outline(kind: str, points: list[Point]) -> Outline:
    if len(points) < 2:
        raise ValueError(f"a {kind} needs at least 2 points")
    if kind == "circle":  # its centre, and a point on it
        return outlines.ellipse(*points[0], dist(*points), dist(*points))
    if kind not in ("rectangle", "mask") or len(points) > 2:
        return outlines.polygon(points, kind in ("rectangle", "rotation", "oriented_rectangle"))
    (left, top), (right, bottom) = points  # in the order in which they were drawn
    left, right = (right, left) if right < left else (left, right)
    top, bottom = (bottom, top) if bottom < top else (top, bottom)
    if kind == "mask":  # these are its first and its last pixel
        return Outline((left, top, right + 1, bottom + 1))
    return outlines.rectangle((left, top, right, bottom))
