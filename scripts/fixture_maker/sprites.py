"""Paints single objects as lit height fields. Colours are RGB in [0, 1]."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

Color = tuple[float, float, float]

SUPERSAMPLING = 2
TOWARDS_LIGHT = np.array([-0.42, -0.52, 0.74], np.float32)


@dataclass(frozen=True)
class Sprite:
    color: np.ndarray  # Premultiplied by alpha, so that resizing leaves no dark fringe.
    alpha: np.ndarray
    elevation: float  # In pixels; sets the length of the shadow.


@dataclass(frozen=True)
class Surface:
    """An unlit object, sampled on a grid whose unit is the object's radius."""

    albedo: np.ndarray
    height: np.ndarray
    inside: np.ndarray
    gloss: float


Shape = Callable[[np.ndarray, np.ndarray, np.random.Generator], Surface]


def smooth_noise(shape: tuple[int, ...], rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns)).astype(np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blend(under: np.ndarray | Color, over: np.ndarray | Color, weight: np.ndarray) -> np.ndarray:
    weight = np.clip(weight, 0, 1)[..., None].astype(np.float32)
    return np.asarray(under, np.float32) * (1 - weight) + np.asarray(over, np.float32) * weight


def bell(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-((distance / width) ** 2))


def dome(distance: np.ndarray, radius: np.ndarray | float = 1.0) -> np.ndarray:
    return np.sqrt(np.clip(radius**2 - distance**2, 0, None))


def apple(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v) * (1 + 0.012 * np.cos(5 * np.arctan2(v, u)) + 0.03 * v**2)
    from_stalk = u - rng.uniform(0.05, 0.4)
    pit = np.hypot(from_stalk, v)
    streaks = np.interp(
        np.arctan2(v, from_stalk), np.linspace(-np.pi, np.pi, 110), rng.normal(size=110), period=2 * np.pi
    )
    blush = 0.13 * smooth_noise(u.shape, 5, 5, rng) + 0.05 * streaks + rng.uniform(0, 0.25)
    is_green = rng.random() < 0.18
    albedo = blend((0.52, 0.72, 0.15) if is_green else (0.78, 0.09, 0.11), (0.95, 0.74, 0.24), blush)
    albedo = blend(albedo, (0.55, 0.52, 0.14), bell(pit, 0.19))
    stalk = (from_stalk > -0.03) & (from_stalk < 0.36) & (np.abs(v - 1.1 * from_stalk**2) < 0.035)
    albedo = blend(albedo, (0.24, 0.14, 0.07), stalk)
    return Surface(albedo, dome(radial) - 0.22 * bell(pit, 0.24), radial < 1, 0.5)


def orange(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v * 1.03)
    from_calyx = u - rng.uniform(0, 0.55)
    pit = np.hypot(from_calyx, v)
    ripeness = rng.uniform(0.1, 0.9) + 0.12 * smooth_noise(u.shape, 5, 5, rng)
    albedo = blend((1.0, 0.43, 0.04), (1.0, 0.62, 0.07), ripeness)
    albedo = blend(albedo, (0.33, 0.4, 0.1), pit < 0.07 + 0.02 * np.cos(5 * np.arctan2(v, from_calyx)))
    peel = 0.0022 * smooth_noise(u.shape, 64, 64, rng)
    return Surface(albedo, dome(radial) + peel - 0.06 * bell(pit, 0.15), radial < 1, 0.3)


def lemon(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u / (0.88 + 0.13 * bell(v, 0.14)), v / 0.66)
    albedo = blend((1.0, 0.85, 0.12), (0.66, 0.78, 0.13), rng.uniform(0.1, 0.8) * bell(u - 1, 0.7))
    body = dome(np.hypot(u / 1.02, v / 0.67))
    peel = 0.0016 * smooth_noise(u.shape, 64, 64, rng)
    return Surface(albedo, 0.45 * body + 0.2 * dome(radial) + peel, radial < 1, 0.3)


def banana(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    bend = rng.uniform(0.35, 0.55)
    across = (v - bend * (u**2 - 0.4)) / np.hypot(1, 2 * bend * u)
    half_width = np.maximum(0.2 * np.clip(1 - np.abs((u + 0.06) / 0.88) ** 3.5, 0, 1), 0.04)
    albedo = blend((1.0, 0.83, 0.22), (0.58, 0.68, 0.15), rng.uniform(0.4, 1) * bell(u - 0.9, 0.35))
    albedo = blend(albedo, (0.72, 0.52, 0.12), 0.45 * bell(np.abs(across / half_width) - 0.4, 0.07))
    freckles = smooth_noise(u.shape, 80, 80, rng) - rng.uniform(1.3, 2.6)
    albedo = blend(albedo, (0.42, 0.24, 0.08), freckles)
    albedo = blend(albedo, (0.22, 0.14, 0.07), (np.abs(u - 0.02) - 0.88) * 25)
    inside = (np.abs(across) < half_width) & (u > -0.95) & (u < 1)
    return Surface(albedo, dome(across, half_width), inside, 0.12)


def cherry(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u * 1.04, v) + 0.1 * bell(v, 0.25) * np.clip(u, 0, 1)
    pit = bell(np.hypot(u - 0.5, v), 0.22)
    ripeness = rng.uniform(0, 1) + 0.1 * smooth_noise(u.shape, 4, 4, rng)
    albedo = blend(blend((0.74, 0.04, 0.12), (0.44, 0.02, 0.11), ripeness), (0.2, 0.12, 0.04), pit)
    return Surface(albedo, dome(radial) - 0.15 * pit, radial < 1, 0.85)


def leaf(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    across = np.abs(v - 0.14 * u**2)
    half_width = np.maximum(0.4 * (1 - (u / 0.9) ** 2) * (1 - 0.25 * u), 0.018)
    color = (0.85, 0.68, 0.14) if rng.random() < 0.2 else (0.17, rng.uniform(0.38, 0.5), 0.16)
    veins = bell(across, 0.02) + 0.5 * bell(np.sin(13 * (u - across)), 0.2)
    inside = (across < half_width) & (u > -1.1) & (u < 0.9)
    return Surface(blend(color, (0.6, 0.72, 0.35), 0.6 * veins), 0.2 * np.sin(5 * across), inside, 0.15)


def tennis_ball(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v)
    seam = bell(np.abs(u + 0.12) - 0.38 - 0.5 * v**2, 0.05)
    felt = 1 + 0.04 * smooth_noise(u.shape, 70, 70, rng)[..., None]
    return Surface(blend((0.8, 0.88, 0.2), (0.97, 0.97, 0.9), 1.4 * seam) * felt, dome(radial), radial < 1, 0)


def button(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v)
    color = ((0.75, 0.12, 0.15), (0.7, 0.1, 0.2), (0.15, 0.35, 0.65), (0.95, 0.55, 0.12))[rng.integers(4)]
    holes = np.hypot(np.abs(u) - 0.23, np.abs(v) - 0.23) < 0.13
    return Surface(blend(color, (0.12, 0.08, 0.06), holes), 0.15 * bell(radial - 0.85, 0.15), radial < 1, 0.4)


def cup(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v)
    glaze = ((0.95, 0.94, 0.9), (0.25, 0.5, 0.62), (0.8, 0.2, 0.16))[rng.integers(3)]
    crema = bell(radial - 0.6, 0.13) + 0.1 * smooth_noise(u.shape, 12, 12, rng)
    albedo = blend(glaze, (0.96, 0.94, 0.9), radial < 0.73)
    albedo = blend(albedo, blend((0.2, 0.1, 0.05), (0.66, 0.43, 0.2), crema), radial < 0.6)
    handle = dome(np.hypot(np.maximum(np.abs(u - 0.9) - 0.14, 0), v), 0.11) * (radial > 0.78)
    return Surface(albedo, 0.16 * bell(radial - 0.72, 0.09) + handle, (radial < 0.82) | (handle > 0), 0.4)


def plate(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Surface:
    radial = np.hypot(u, v)
    glaze = ((0.95, 0.94, 0.9), (0.72, 0.84, 0.85), (0.9, 0.9, 0.94))[rng.integers(3)]
    bands = bell(radial - 0.93, 0.016) + bell(radial - 0.88, 0.006)
    height = 0.06 * np.tanh((radial - 0.72) * 12) - 0.05 * bell(radial - 1.02, 0.04)
    return Surface(blend(glaze, (0.14, 0.28, 0.55), 1.3 * bands), height, radial < 1, 0.1)


FRUIT: dict[str, Shape] = {shape.__name__: shape for shape in (apple, orange, lemon, banana, cherry)}


def paint(shape: Shape, radius: float, angle: float, rng: np.random.Generator) -> Sprite:
    """Turns the shape by `angle` radians, then lights it, so that all objects share one light."""
    side = 2 * int(radius * 1.2 + 2)
    samples = side * SUPERSAMPLING
    step = 1 / (radius * SUPERSAMPLING)
    axis = (np.arange(samples) - (samples - 1) / 2) * step
    x, y = np.meshgrid(axis, axis)
    surface = shape(x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle), rng)

    slope_y, slope_x = np.gradient(surface.height, step)
    normal = np.dstack([-slope_x, -slope_y, np.ones_like(x)])
    normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    halfway = TOWARDS_LIGHT + np.array([0, 0, 1])
    diffuse = np.clip(normal @ TOWARDS_LIGHT, 0, 1)
    mirrored = np.clip(normal @ (halfway / np.linalg.norm(halfway)), 0, 1)
    highlight = surface.gloss * (mirrored**70 + 0.18 * mirrored**9)
    # Warm shade stands in for the light that bounces off the table.
    color = surface.albedo * blend((0.56, 0.46, 0.44), (1.08, 1.08, 1.08), diffuse) + highlight[..., None]

    alpha = surface.inside.astype(np.float32)
    layers = np.dstack([np.clip(color, 0, 1) * alpha[..., None], alpha]).astype(np.float32)
    layers = cv2.resize(layers, (side, side), interpolation=cv2.INTER_AREA)
    elevation = radius * float(np.ptp(surface.height[surface.inside]))
    return Sprite(layers[..., :3], layers[..., 3], elevation)
