"""What the usual names of columns mean."""

import re
from collections.abc import Sequence

MOST_TITLE_LINES = 50

_SPELLINGS = {
    "image id": "imageid imgid frameid frame frameidx framenumber",
    "image name": "filename imagename imagefile imagefilename imagepath imgname imgpath filepath "
    "image img file path",
    "class id": "classid categoryid labelid catid classidx classindex",
    "class name": "classname categoryname labelname",
    "class": "class category label cls classes labels classlabel",
    "name": "name",
    "score": "score confidence conf scores confidencescore probability prob",
    "left": "xmin x1 left xtl minx x0 bboxleft bbleft",
    "top": "ymin y1 top ytl miny y0 bboxtop bbtop",
    "right": "xmax x2 right xbr maxx",
    "bottom": "ymax y2 bottom ybr maxy",
    "x": "x bboxx boxx",
    "y": "y bboxy boxy",
    "centre x": "cx xc xcenter xcentre centerx centrex",
    "centre y": "cy yc ycenter ycentre centery centrey",
    "box width": "w bboxw bboxwidth boxw boxwidth bbwidth",
    "box height": "h bboxh bboxheight boxh boxheight bbheight",
    "width": "width",
    "height": "height",
    "image width": "imagewidth imgwidth imgw imagew",
    "image height": "imageheight imgheight imgh imageh",
    "bbox": "bbox",
    "box": "box boxes bboxes",
    "packed": "predictionstring",
    "area": "area",
    "crowd": "iscrowd crowd isgroupof",
    "ignore": "difficult ignore",
}
_MEANING = {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings.split()}
SUMMARIES = {"total", "totals", "grandtotal", "subtotal", "sum", "mean", "average", "avg"}
_PARTS_OF_AN_IMAGE = {
    part + ending
    for part in ("video", "clip", "camera", "folder", "frame", "page", "slice")
    for ending in ("", "id", "idx", "index", "name", "number", "no")
}

Header = dict[str, int]
"""The index of the column with each meaning."""


def simplified(name: object) -> str:
    """Without case, punctuation or a unit in brackets."""
    text = str(name)[:100].lower()
    return text if text.isalnum() else re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", text)


def is_summary(cell: object) -> bool:
    """Whether this, in place of an image's name, starts a spreadsheet's row of totals."""
    return simplified(cell) in SUMMARIES


def columns_within_images(names: Sequence[object]) -> list[int]:
    """Those such as a video or a frame, in which the rows of one image cannot differ."""
    return [index for index, name in enumerate(names) if simplified(name) in _PARTS_OF_AN_IMAGE]


def columns_meaning(meaning: str, names: Sequence[object]) -> list[int]:
    return [index for index, name in enumerate(names) if _MEANING.get(simplified(name)) == meaning]


def find_header(names: Sequence[object]) -> Header:
    """Of two columns with one meaning, the first counts."""
    simple = [simplified(name) for name in names]
    if "x0" in simple and "x2" not in simple:  # corners that count from 0
        simple = [{"x1": "right", "y1": "bottom"}.get(name, name) for name in simple]
    header: Header = {}
    for index, name in enumerate(simple):
        if name in _MEANING:
            header.setdefault(_MEANING[name], index)
    if "name" in header:  # the class where the image has a column, as in YOLOv5's tables, else the image
        has_image = "image id" in header or "image name" in header
        names_class = has_image and "class name" not in header
        header.setdefault("class name" if names_class else "image name", header["name"])
    return header


def has_more_corners(names: Sequence[object]) -> bool:
    """Whether x1, y1, x2 and y2 are only the first two corners of a polygon."""
    return {"x2", "x3", "y3"} <= set(map(simplified, names))


def box_columns(header: Header) -> tuple[str | None, list[int]] | None:
    """The layout that the names mean (None if they leave it open), and the four columns or the only one."""
    for layout, corner in [
        ("xyxy", ("left", "top")),
        ("xywh", ("left", "top")),
        ("cxcywh", ("centre x", "centre y")),
        ("xywh", ("x", "y")),
    ]:
        for rest in (
            [("right", "bottom")] if layout == "xyxy" else [("box width", "box height"), ("width", "height")]
        ):
            if all(meaning in header for meaning in corner + rest):
                return layout, [header[meaning] for meaning in corner + rest]
    if "bbox" in header:
        return "xywh", [header["bbox"]]
    return (None, [header["box"]]) if "box" in header else None
