"""Three simple detectors. Each takes an 8-bit BGR image and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from . import sprites

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Detection:
    category: str
    box: Box  # x, y, width, height
    score: float
    mask: np.ndarray | None = None  # Of the whole image.


@dataclass(frozen=True)
class Look:
    """What a detector's author would note down about a fruit seen in daylight."""

    hue: float  # In degrees.
    hue_tolerance: float
    length: float  # In pixels.
    elongation: float


LOOKS = {
    "apple": Look(hue=3, hue_tolerance=17, length=88, elongation=1.05),
    "orange": Look(hue=29, hue_tolerance=10, length=84, elongation=1.05),
    "lemon": Look(hue=51, hue_tolerance=12, length=84, elongation=1.45),
    "banana": Look(hue=48, hue_tolerance=12, length=200, elongation=3.0),
    "cherry": Look(hue=353, hue_tolerance=17, length=25, elongation=1.05),
}


def hue_distance(first: np.ndarray | float, second: float) -> np.ndarray:
    return np.abs((first - second + 180) % 360 - 180)


def to_hsv(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_BGR2HSV)


def disc(diameter: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def shape_fit(outline: np.ndarray, look: Look) -> float:
    """1 for an outline of the expected size and elongation, falling towards 0."""
    width, length = sorted(side + 1 for side in cv2.minAreaRect(outline)[1])
    size_error = np.log(length / look.length) / 0.6
    elongation_error = np.log(length / width / look.elongation) / 0.45
    return float(np.exp(-(size_error**2) - elongation_error**2))


def intersection_over_union(first: Box, second: Box) -> float:
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def suppress(detections: list[Detection], max_overlap: float) -> list[Detection]:
    kept: list[Detection] = []
    for candidate in sorted(detections, key=lambda detection: -detection.score):
        if all(intersection_over_union(candidate.box, other.box) <= max_overlap for other in kept):
            kept.append(candidate)
    return kept


def detect_by_color(image: np.ndarray) -> list[Detection]:
    """Reports each blob of saturated pixels in a fruit's range of hue, with its holes filled as the mask."""
    hue, saturation, value = cv2.split(to_hsv(cv2.GaussianBlur(image, (0, 0), 1)))
    vivid = (saturation > 0.57) & (value > 0.2)
    detections = []
    for category, look in LOOKS.items():
        mask = (vivid & (hue_distance(hue, look.hue) < look.hue_tolerance)).astype(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(5))
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            solidity = cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1)
            score = 0.98 * shape_fit(outline, look) * solidity
            if score > 0.03:
                blob = cv2.drawContours(np.zeros_like(mask), [outline], 0, 1, cv2.FILLED)
                detections.append(Detection(category, cv2.boundingRect(outline), score, blob))
    return detections


def name_outline(outline: np.ndarray, hsv: np.ndarray) -> Detection:
    x, y, width, height = cv2.boundingRect(outline)
    inside = cv2.drawContours(np.zeros((height, width), np.uint8), [outline], 0, 1, -1, offset=(-x, -y))
    pixels = hsv[y : y + height, x : x + width][inside > 0]
    # Centring hue on zero keeps the reds together.
    hue = float(np.median((pixels[:, 0] + 180) % 360 - 180))
    fits = {
        category: shape_fit(outline, look) * (0.15 + 0.85 * sprites.bell(hue_distance(hue, look.hue), 25))
        for category, look in LOOKS.items()
    }
    category = max(fits, key=fits.__getitem__)
    return Detection(category, (x, y, width, height), float(fits[category] * pixels[:, 1].mean() ** 2))


def detect_by_edges(image: np.ndarray) -> list[Detection]:
    """Reports each area that Canny edges enclose, named by its shape and, loosely, its hue."""
    hsv = to_hsv(image)
    lab = cv2.cvtColor(cv2.GaussianBlur(image, (0, 0), 1.2), cv2.COLOR_BGR2LAB)
    # Stressing chroma over lightness plays down wood grain and shadows.
    contrast = np.clip((lab - np.float32([0, 128, 128])) * (0.7, 2, 2) + (0, 100, 80), 0, 255)
    detections = []
    for threshold, seal in ((50, 3), (110, 7)):
        edges = cv2.Canny(contrast.astype(np.uint8), threshold / 2, threshold, L2gradient=True)
        cells = (cv2.dilate(edges, disc(seal)) == 0).astype(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(cells, connectivity=4)
        for label in range(1, count):
            if 60 < stats[label, cv2.CC_STAT_AREA] < 25_000:
                cell = cv2.dilate((labels == label).astype(np.uint8), disc(seal))
                outlines, _ = cv2.findContours(cell, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                detections.append(name_outline(outlines[0], hsv))
    return suppress([detection for detection in detections if detection.score > 0.1], max_overlap=0.8)


@dataclass(frozen=True)
class Template:
    category: str
    features: np.ndarray
    box: Box  # Of the fruit within the template, in full-size pixels.


TEMPLATE_SHRINK = 3


def template_features(image: np.ndarray) -> np.ndarray:
    """Shrunken Lab, centred so that correlation depends on hue and hardly on brightness."""
    small = cv2.resize(
        image, None, fx=1 / TEMPLATE_SHRINK, fy=1 / TEMPLATE_SHRINK, interpolation=cv2.INTER_AREA
    )
    return (cv2.cvtColor(small, cv2.COLOR_BGR2LAB) - np.float32(128)) * np.float32([0.25, 1, 1])


@cache
def templates() -> list[Template]:
    """One specimen of each fruit on grey, at a few sizes and angles. It appears in no scene."""
    angle_counts = {"lemon": 2, "banana": 8}
    bank = []
    for category, look in LOOKS.items():
        for scale in (0.7, 0.87, 1.08, 1.35):
            for turn in range(angle_counts.get(category, 1)):
                angle = turn * np.pi / (2 if category == "lemon" else 4)
                shape = sprites.FRUIT[category]
                sprite = sprites.paint(shape, scale * look.length / 2, angle, np.random.default_rng(1))
                on_grey = (sprite.color + 0.5 * (1 - sprite.alpha[..., None]))[..., ::-1] * 255
                x, y, width, height = cv2.boundingRect((sprite.alpha > 0.5).astype(np.uint8))
                margin = 6
                padded = np.pad(on_grey, ((margin,) * 2, (margin,) * 2, (0, 0)), constant_values=128)
                crop = padded[y : y + height + 2 * margin, x : x + width + 2 * margin].astype(np.uint8)
                bank.append(Template(category, template_features(crop), (margin, margin, width, height)))
    return bank


def detect_by_template(image: np.ndarray) -> list[Detection]:
    """Reports the peaks of normalised correlation with each template."""
    features = template_features(image)
    min_correlation = 0.6
    found: dict[str, list[Detection]] = {category: [] for category in LOOKS}
    for template in templates():
        correlation = cv2.matchTemplate(features, template.features, cv2.TM_CCOEFF_NORMED)
        peaks = (correlation > min_correlation) & (correlation == cv2.dilate(correlation, disc(5)))
        left, top, width, height = template.box
        for row, column in np.argwhere(peaks):
            box = (column * TEMPLATE_SHRINK + left, row * TEMPLATE_SHRINK + top, width, height)
            strength = float(correlation[row, column] - min_correlation) / (1 - min_correlation)
            found[template.category].append(Detection(template.category, box, 0.02 + 0.97 * strength**1.5))
    return [detection for group in found.values() for detection in suppress(group, max_overlap=0.45)]


DETECTORS: dict[str, Callable[[np.ndarray], list[Detection]]] = {
    "color": detect_by_color,
    "edges": detect_by_edges,
    "template": detect_by_template,
}
