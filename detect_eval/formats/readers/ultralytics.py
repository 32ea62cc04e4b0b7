"""Ultralytics' predictions.json: COCO results whose image ids are the stems of the files."""

from detect_eval.formats.file_sets import Files
from detect_eval.formats.readers.coco import read

__all__ = ["read", "recognises"]


def recognises(files: Files) -> bool:
    """It reads as COCO, whose ids are taken for stems wherever nothing contradicts that."""
    return False
