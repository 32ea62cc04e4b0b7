"""LabelMe JSON, a file an image. Polygons with one label and group are one object."""

import re
from math import dist
from typing import Any

from detect_eval.dataset import Dataset
from detect_eval.formats.collector import Collector, image_name, number
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files, expecting, is_companion, parse_json
from detect_eval.formats.options import Options
from detect_eval.formats.outlines import Outline, Ring, bounds, ellipse, rectangle, unreadable_shape

SUFFIXES = (".json",)
WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(files: Files) -> bool:
    return files.head.startswith("{") and bool(re.search(r'"(shapes|imageData)"\s*:', files.head))


def read(files: Files, options: Options) -> Dataset:
    found = Collector(files.name, "shape", options.task)
    for path, stem, data in files.contents():
        content = parse_json(data, path) if data.strip() else {"shapes": []}
        with expecting(path, "LabelMe JSON"):
            if "shapes" not in content and files.is_folder and is_companion(path):
                continue
            written = str(content.get("imagePath") or "")
            found.add_image(
                path,
                image_name(stem, written),
                content.get("imageWidth"),
                content.get("imageHeight"),
                written,
            )
            shapes = list(content["shapes"] or [])
        _add_shapes(found, shapes, path)
    return complete(found.dataset(), options, "xyxy", certainty="fixed")


def _add_shapes(found: Collector, shapes: list[Any], path: str) -> None:
    objects: dict[object, tuple[int, Any, list[Ring]]] = {}
    for at, shape in enumerate(shapes, 1):
        with expecting(f"{path}: shape {at}", "LabelMe JSON"):
            kind, group = shape.get("shape_type") or "polygon", shape.get("group_id")
            if kind in WITHOUT_AREA:
                found.left_out[kind] += 1
                continue
            points = [(number(x, "x"), number(y, "y")) for x, y in shape["points"]]
            if len(points) < 2:
                raise ValueError(f"a {kind} needs at least 2 points")
            if kind == "mask" and found.wants_outlines:
                raise unreadable_shape(f"{path}: shape {at}", kind, found.task)
            if kind == "circle":
                (x, y), radius = points[0], dist(*points)
                points = [(x - radius, y - radius), (x + radius, y + radius)]
            key = (shape["label"], group) if kind == "polygon" and group not in (None, "") else at
            objects.setdefault(key, (at, shape, []))[2].append(points)
    for at, shape, rings in objects.values():
        flags = shape["flags"] if isinstance(shape.get("flags"), dict) else {}
        corners = bounds([point for ring in rings for point in ring])
        outline = _outline(shape.get("shape_type"), rings, corners) if found.wants_outlines else None
        difficult = shape.get("difficult") or flags.get("difficult")
        found.add_box(
            at, shape.get("label"), corners, shape.get("score", shape.get("confidence")), difficult, outline
        )


def _outline(kind: Any, rings: list[Ring], corners: list[float]) -> Outline:
    left, top, right, bottom = corners
    if kind == "circle":
        radius = (right - left) / 2
        return Outline([ellipse(left + radius, top + radius, radius, radius)])
    if kind == "rectangle" and len(rings[0]) != 4:
        return Outline([rectangle(left, top, right, bottom)], is_rectangle=True)
    return Outline(rings, is_rectangle=kind in ("rectangle", "rotation", "oriented_rectangle"))
