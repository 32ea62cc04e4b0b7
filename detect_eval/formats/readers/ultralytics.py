"""Ultralytics' predictions.json: COCO results whose image ids are the stems of the files."""

from detect_eval.formats.files import Files
from detect_eval.formats.readers.coco import SUFFIXES, read

__all__ = ["SUFFIXES", "read", "recognises"]


def recognises(files: Files) -> bool:
    """It reads as COCO, whose ids are taken for stems wherever nothing contradicts that."""
    return False
