"""Pascal VOC XML, a file an image. Coordinates are taken as written."""

from collections.abc import Iterator

import numpy as np

from detect_eval.dataset import Dataset, Images
from detect_eval.errors import InputError
from detect_eval.formats.cells import image_sizes
from detect_eval.formats.completion import complete
from detect_eval.formats.drawings import Drawings, dataset_of, image_name, listed_images, shapes_origin
from detect_eval.formats.file_sets import Files
from detect_eval.formats.options import Options
from detect_eval.formats.xml_tree import XmlTree, root_tag

ROOT = "annotation"
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(files: Files) -> bool:
    return root_tag(files.head) == ROOT


def read(files: Files, options: Options) -> Dataset:
    tree = XmlTree(_documents(files))
    tree.require_root(ROOT, "Pascal VOC")
    objects = tree.named("object")
    image = (np.searchsorted(tree.roots, objects) - 1).astype(np.int32)
    origin = shapes_origin(files.name, "object", files.paths, image)
    if len(tree.named("deleted")):  # as the LabelMe website keeps them
        is_kept = tree.texts(tree.first(objects, "deleted")).where("1".__ne__)
        objects, image, origin = objects[is_kept], image[is_kept], origin.of_rows(is_kept, len(is_kept))

    counts = np.bincount(tree.children(objects, "bndbox")[1], minlength=len(objects))
    if (counts != 1).any():
        row = int(np.argmax(counts != 1))
        raise InputError(f"{origin.place(row)} has {counts[row] or 'no'} <bndbox>. Give each object one.")
    found = Drawings(
        origin,
        image,
        tree.texts(tree.first(objects, "name")),
        tree.cells(tree.firsts(tree.first(objects, "bndbox"), *CORNERS)),
        {},
        {},
        score=tree.given(tree.cells, tree.first(objects, "score"), tree.first(objects, "confidence")),
        ignore=tree.given(tree.texts, tree.first(objects, "difficult")),
        corner_names=CORNERS,
    )
    return complete(dataset_of(found, _images(tree, files), None), options, "xyxy", certainty="fixed")


def _documents(files: Files) -> Iterator[tuple[str, bytes]]:
    """An empty file is an image without objects."""
    for path, data in files.contents():
        yield path, data if data and not data.isspace() else f"<{ROOT}/>".encode()


def _images(tree: XmlTree, files: Files) -> Images:
    written = list(map(str.strip, tree.texts(tree.first(tree.roots, "filename")).tolist()))
    sides = tree.texts(tree.firsts(tree.first(tree.roots, "size"), "width", "height"))
    return listed_images(
        files.paths, list(map(image_name, files.stems, written)), image_sizes(sides), written
    )
