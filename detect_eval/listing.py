"""The names of the formats and the commands, found without importing any of them."""

import pkgutil
from functools import cache
from pathlib import Path

JSON, XML, TABLE, TEXT = (".json",), (".xml",), (".csv", ".tsv"), (".txt",)
FORMATS = {
    "coco": JSON,
    "label-studio": JSON,
    "labelme": JSON,
    "voc": XML,
    "cvat": XML,
    "csv": TABLE,
    "dota": TEXT,
    "voc-results": TEXT,
    "kitti": TEXT,
    "yolo": TEXT,
    "text": TEXT,
    "dota-v15": TEXT,
    "ultralytics": JSON,
    "openimages": TABLE,
}
"""The files that each takes from a folder. The first that recognises them reads them."""


@cache
def modules_in(folder: Path) -> list[str]:
    """As users write them: dota-v15 for dota_v15.py."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules([str(folder)])]
