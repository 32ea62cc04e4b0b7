"""Pascal VOC XML, a file an image. Coordinates are taken as written."""

from detect_eval.dataset import Dataset
from detect_eval.errors import InputError
from detect_eval.formats.collector import Collector, image_name
from detect_eval.formats.completion import complete
from detect_eval.formats.files import Files
from detect_eval.formats.options import Options
from detect_eval.formats.xml_files import parse_xml, root_tag

SUFFIXES = (".xml",)
FORMAT = "Pascal VOC"


def recognises(files: Files) -> bool:
    return root_tag(files.head) == "annotation"


def read(files: Files, options: Options) -> Dataset:
    found = Collector(files.name, FORMAT, "object")
    for path, stem, data in files.contents():
        if not data.strip():
            found.add_image(path, stem, None, None)
            continue
        root = parse_xml(data, path, FORMAT, "annotation")
        written = (root.findtext("filename") or "").strip()
        size = root.find("size")
        width, height = (None, None) if size is None else (size.findtext("width"), size.findtext("height"))
        found.add_image(path, image_name(stem, written), width, height, written)
        for number, entry in enumerate(root.iter("object"), 1):
            if entry.findtext("deleted") == "1":  # as the LabelMe website keeps them
                continue
            if len(boxes := entry.findall("bndbox")) != 1:
                raise InputError(
                    f"{path}: object {number} has {len(boxes) or 'no'} <bndbox>. Give each object one."
                )
            text = boxes[0].findtext
            corners = text("xmin"), text("ymin"), text("xmax"), text("ymax")
            score = entry.findtext("score") or entry.findtext("confidence")
            found.add_box(number, corners, entry.findtext("name"), score, entry.findtext("difficult"))
    return complete(found.dataset(), options, "xyxy", certainty="fixed")
