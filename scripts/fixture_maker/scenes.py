"""Arranges fruit and clutter on a table, and tracks which pixels of each fruit stay visible."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from . import sprites
from .sprites import FRUIT, Shape, Sprite, blend, smooth_noise

WIDTH, HEIGHT = 640, 480
FRUIT_RADIUS = {"apple": 44, "orange": 42, "lemon": 42, "banana": 98, "cherry": 12.5}
FRUIT_SHARE = {"apple": 0.3, "orange": 0.2, "lemon": 0.13, "banana": 0.08, "cherry": 0.29}
MIN_VISIBLE_SHARE = 0.6
WOODS = (
    ((0.36, 0.24, 0.17), (0.56, 0.41, 0.29)),  # walnut
    ((0.66, 0.51, 0.35), (0.85, 0.73, 0.56)),  # oak
    ((0.2, 0.36, 0.4), (0.38, 0.56, 0.58)),  # painted teal
    ((0.62, 0.6, 0.57), (0.85, 0.83, 0.79)),  # whitewashed
)


@dataclass
class Region:
    category: str
    visible: np.ndarray
    full_area: float
    is_crowd: bool = False


@dataclass
class Scene:
    pixels: np.ndarray
    regions: list[Region] = field(default_factory=list)


def paint_table(rng: np.random.Generator) -> np.ndarray:
    dark, light = WOODS[rng.integers(len(WOODS))]
    upright = rng.random() < 0.4
    length, breadth = (HEIGHT, WIDTH) if upright else (WIDTH, HEIGHT)
    shape = (int(rng.integers(95, 150)), length)
    y, x = np.indices(shape)
    planks = []
    for _ in range(breadth // shape[0] + 1):
        from_knot = np.hypot((x - rng.uniform(-length, 2 * length)) / 2, y - rng.uniform(0, shape[0]))
        rings = y + 7 * smooth_noise(shape, 3, 4, rng) + 26 * sprites.bell(from_knot, 30)
        tone = rng.uniform(0.45, 0.75) + 0.08 * np.sin(0.55 * rings) - 0.7 * sprites.bell(from_knot, 9)
        tone += 0.07 * smooth_noise(shape, 70, 9, rng) + 0.09 * smooth_noise(shape, 7, 3, rng)
        plank = blend(dark, light, tone)
        plank[:2] *= 0.5
        plank[2:4] *= 1.07
        planks.append(plank)
    table = np.vstack(planks)[-breadth:]
    return np.ascontiguousarray(table.transpose(1, 0, 2) if upright else table)


def cast_shadow(scene: Scene, alpha: np.ndarray, elevation: float) -> None:
    # A long soft shadow from the light, and a tight one where the object meets the table.
    for reach, softness, depth in ((0.28, 0.17, 0.42), (0.06, 0.05, 0.3)):
        shift = np.float32([[1, 0, 0.8 * reach * elevation + 1], [0, 1, reach * elevation + 1]])
        shadow = cv2.warpAffine(alpha, shift, (WIDTH, HEIGHT))
        scene.pixels *= 1 - depth * cv2.GaussianBlur(shadow, (0, 0), softness * elevation + 1)[..., None]


def lay_napkin(scene: Scene, rng: np.random.Generator) -> None:
    y, x = np.indices((HEIGHT, WIDTH))
    x, y = x - rng.choice([70, WIDTH - 70]), y - rng.uniform(60, HEIGHT - 60)
    angle = rng.uniform(0.15, 1.4)
    folds = smooth_noise(x.shape, 7, 9, rng)
    u = x * np.cos(angle) + y * np.sin(angle) + 1.5 * folds
    v = y * np.cos(angle) - x * np.sin(angle) + 1.5 * folds
    alpha = np.clip(165 - np.maximum(np.abs(u), np.abs(v)), 0, 1).astype(np.float32)
    checks = sum(np.clip(0.5 + 3 * np.sin(along / 6), 0, 1) for along in (u, v)) / 2
    # Red checks pass for cherries by the dozen; kept rare, they do not drown the other mistakes.
    dye = (0.76, 0.22, 0.22) if rng.random() < 0.07 else (0.27, 0.42, 0.64)
    cloth = blend((0.94, 0.93, 0.89), dye, checks) * (0.97 + 1.8 * np.gradient(folds, axis=0))[..., None]
    cast_shadow(scene, alpha, 5)
    scene.pixels = blend(scene.pixels, cloth, alpha)


def position(layer: np.ndarray, center: np.ndarray) -> np.ndarray:
    left, top = np.round(center - len(layer) / 2)
    return cv2.warpAffine(layer, np.float32([[1, 0, left], [0, 1, top]]), (WIDTH, HEIGHT))


def put_down(scene: Scene, sprite: Sprite, center: np.ndarray) -> np.ndarray:
    """Draws the sprite over all that is there, and returns the pixels it covers."""
    alpha = position(sprite.alpha, center)
    cast_shadow(scene, alpha, sprite.elevation)
    scene.pixels = scene.pixels * (1 - alpha[..., None]) + position(sprite.color, center)
    covered = alpha > 0.5
    for region in scene.regions:
        region.visible &= ~covered
    return covered


def paint_at_any_angle(shape: Shape, radius: float, rng: np.random.Generator) -> Sprite:
    return sprites.paint(shape, radius, rng.uniform(0, 2 * np.pi), rng)


def random_point(margin: float, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform((margin, margin), (WIDTH - margin, HEIGHT - margin))


def pile_heap(scene: Scene, category: str, zoom: float, rng: np.random.Generator) -> None:
    radius = FRUIT_RADIUS[category] * zoom * (1 if category == "cherry" else 0.7)
    count, spread = (46, 5 * radius) if category == "cherry" else (15, 2.5 * radius)
    center = random_point(spread + 2 * radius, rng)
    put_down(scene, paint_at_any_angle(sprites.plate, 1.2 * (spread + radius), rng), center)
    covered = np.zeros((HEIGHT, WIDTH), bool)
    # A sunflower spiral, walked inwards, packs evenly and leaves the middle on top.
    for index in reversed(range(count)):
        offset = spread * np.sqrt(index / count) * np.array([np.cos(2.4 * index), np.sin(2.4 * index)])
        fruit = paint_at_any_angle(FRUIT[category], radius * rng.uniform(0.9, 1.1), rng)
        covered |= put_down(scene, fruit, center + offset + rng.normal(0, 0.15 * radius, 2))
    scene.regions.append(Region(category, covered, float(covered.sum()), is_crowd=True))


def hides_too_much(covered: np.ndarray, region: Region) -> bool:
    required_share = 0.98 if region.is_crowd else MIN_VISIBLE_SHARE
    return np.count_nonzero(region.visible & ~covered) < required_share * region.full_area


def add_fruit(scene: Scene, category: str, zoom: float, cups: np.ndarray, rng: np.random.Generator) -> None:
    sprite = paint_at_any_angle(FRUIT[category], FRUIT_RADIUS[category] * zoom * rng.uniform(0.8, 1.2), rng)
    full_area = float(sprite.alpha.sum())
    for _ in range(20):
        center = random_point(15, rng)
        covered = position(sprite.alpha, center) > 0.5
        on_bare_table = covered & ~np.any([cups, *(region.visible for region in scene.regions)], axis=0)
        if on_bare_table.sum() < 0.75 * full_area or (covered & cups).any():
            continue
        if not any(hides_too_much(covered, region) for region in scene.regions):
            scene.regions.append(Region(category, put_down(scene, sprite, center), full_area))
            return


def photograph(pixels: np.ndarray, lighting: str, rng: np.random.Generator) -> np.ndarray:
    y, x = np.indices((HEIGHT, WIDTH))
    if lighting == "dusk":
        lamp_x, lamp_y = rng.uniform(120, 380), rng.uniform(80, 240)
        lamplight = sprites.bell(np.hypot(x - lamp_x, y - lamp_y), 340)
        light = blend((0.36, 0.37, 0.52), (0.98, 0.8, 0.6), lamplight)
    else:
        light = (1.05 - 0.2 * (np.hypot(x - 280, y - 200) / 450) ** 2)[..., None]
    return np.round(np.clip(pixels * light, 0, 1) * 255).astype(np.uint8)


def compose(lighting: str, heap: str | None, has_fruit: bool, rng: np.random.Generator) -> Scene:
    """Returns a scene with 8-bit RGB pixels. `heap` names the fruit of a crowd region, if any."""
    scene = Scene(paint_table(rng))
    zoom = rng.uniform(0.75, 1.0 if heap else 1.35)
    if rng.random() < 0.55:
        lay_napkin(scene, rng)
    has_plate = heap is None and rng.random() < 0.55
    if has_plate:
        put_down(scene, paint_at_any_angle(sprites.plate, 135 * zoom, rng), random_point(140, rng))
    for shape, radius, average_count in (
        (sprites.leaf, 36, 2.5),
        (sprites.button, 12, 0.8),
        (sprites.tennis_ball, 33, 0.25),
    ):
        for _ in range(rng.poisson(average_count)):
            put_down(scene, paint_at_any_angle(shape, radius * zoom, rng), random_point(20, rng))
    cups = np.zeros((HEIGHT, WIDTH), bool)
    if heap:
        pile_heap(scene, heap, zoom, rng)
    elif not has_plate:
        cups = put_down(scene, paint_at_any_angle(sprites.cup, 62 * zoom, rng), random_point(60, rng))
    if has_fruit:
        categories = rng.choice(list(FRUIT_SHARE), rng.integers(6, 17), p=list(FRUIT_SHARE.values()))
        # Largest first, while there is still room for them.
        for category in sorted(categories.tolist(), key=FRUIT_RADIUS.__getitem__, reverse=True):
            add_fruit(scene, category, zoom, cups, rng)
    return Scene(photograph(scene.pixels, lighting, rng), scene.regions)
