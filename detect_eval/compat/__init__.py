"""pycocotools' interface on detect_eval's engine. The only place with its camelCase, -1 and printing."""

import sys

import pycocotools

from detect_eval.compat import coco, cocoeval, mask
from detect_eval.compat.coco import COCO
from detect_eval.compat.cocoeval import COCOeval
from detect_eval.compat.params import Params

__all__ = ["COCO", "COCOeval", "Params", "install", "mask"]


def install() -> None:
    """Make `pycocotools.coco`, `.cocoeval` and `.mask` mean our modules, for the rest of this process.

    Call it before importing a framework: a class that was already imported by name stays pycocotools' own.
    """
    for name, module in [("coco", coco), ("cocoeval", cocoeval), ("mask", mask)]:
        sys.modules[f"pycocotools.{name}"] = module
        setattr(pycocotools, name, module)
