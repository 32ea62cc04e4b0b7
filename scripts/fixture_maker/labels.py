"""Turns the visible pixels of an object into the geometry of a COCO annotation."""

from typing import Any

import cv2
import numpy as np
from pycocotools import mask as codec

from .scenes import Region

TRACING_ZOOM = 4
POLYGON_TOLERANCE = 0.6  # In pixels.


def run_lengths(mask: np.ndarray) -> dict[str, list[int]]:
    """COCO's uncompressed RLE: column by column, starting with a run of background."""
    flat = mask.ravel(order="F")
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    return {"size": list(mask.shape), "counts": np.diff([0, *changes, flat.size]).tolist()}


def compressed_run_lengths(mask: np.ndarray) -> dict[str, Any]:
    encoded = codec.encode(np.asfortranarray(mask))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def polygons(mask: np.ndarray) -> list[list[int]]:
    # OpenCV traces pixel centres and COCO means pixel corners; tracing a zoomed mask closes the gap.
    zoomed = cv2.resize(mask.astype(np.uint8) * 255, None, fx=TRACING_ZOOM, fy=TRACING_ZOOM) > 127
    contours, _ = cv2.findContours(zoomed.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [cv2.approxPolyDP(contour, POLYGON_TOLERANCE * TRACING_ZOOM, True) for contour in contours]
    return [
        np.round((outline.ravel() + 0.5) / TRACING_ZOOM).astype(int).tolist()
        for outline in outlines
        if len(outline) >= 3
    ]


def describe(region: Region) -> dict[str, Any]:
    return {
        "bbox": list(cv2.boundingRect(region.visible.astype(np.uint8))),
        "area": int(region.visible.sum()),
        "iscrowd": int(region.is_crowd),
        "segmentation": run_lengths(region.visible) if region.is_crowd else polygons(region.visible),
    }
