"""Generated objects and predictions, as columns named by their COCO keys.

Predictions imitate a detector: jittered hits, duplicates, wrong classes and low-scored background, in
float32 as frameworks dump them.
"""

from dataclasses import dataclass, replace

import numpy as np
from pycocotools import mask

WIDTH, HEIGHT, JOINTS = 640, 480, 17
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Shape:
    images: int
    classes: int
    objects: float  # mean per image
    detections: int  # per image
    task: str = "bbox"
    outlines: bool = True  # ground truth carries polygons, as COCO's does
    dense: bool = False
    federated: bool = False  # as LVIS: images list the classes that they were checked for
    canvas: tuple[int, int] = (WIDTH, HEIGHT)

    def times(self, factor: float) -> "Shape":
        """That many times the images. A single image grows taller instead, and stays as dense."""
        if self.images > 1:
            return replace(self, images=max(2, round(self.images * factor)))
        width, height = self.canvas
        counts = {"objects": round(self.objects * factor), "detections": round(self.detections * factor)}
        return replace(self, **counts, canvas=(width, max(HEIGHT, round(height * factor))))


def random_boxes(rng: np.random.Generator, n: int, side: float, canvas=(WIDTH, HEIGHT)) -> np.ndarray:
    size = np.clip(rng.lognormal(np.log(side), 0.9, (n, 1)) * rng.lognormal(0, 0.35, (n, 2)), 3, 440)
    return np.hstack([rng.random((n, 2)) * (canvas - size), size])


def outlines(rng: np.random.Generator, boxes: np.ndarray, points: int) -> np.ndarray:
    """(N, 2 * points): a rough ellipse in each box."""
    angle = np.sort(rng.random((len(boxes), points))) * 2 * np.pi
    unit = np.stack([np.cos(angle), np.sin(angle)], -1) * rng.uniform(0.8, 1, (*angle.shape, 1))
    return (boxes[:, None, :2] + (unit + 1) / 2 * boxes[:, None, 2:]).round(2).reshape(-1, 2 * points)


def rotated(boxes: np.ndarray, radians: np.ndarray) -> np.ndarray:
    return np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], radians]).round(3)


def points_in(rng: np.random.Generator, boxes: np.ndarray) -> np.ndarray:
    return boxes[:, None, :2] + rng.random((len(boxes), JOINTS, 2)) * boxes[:, None, 2:]


class Scene:
    """The truth of a data set, on which any number of detectors can be imitated."""

    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.rng = shape, np.random.default_rng(seed)
        rng, images = self.rng, shape.images
        self.class_ids = np.sort(rng.choice(int(shape.classes * 1.13) + 1, shape.classes, replace=False)) + 1
        self.image_ids = rng.choice(images * 100, images, replace=False) + 1
        if images == 1:
            self.counts = np.array([round(shape.objects)])
        elif shape.dense:
            self.counts = rng.poisson(shape.objects, images)
        else:
            self.counts = rng.geometric(1 / (shape.objects + 1), images) - 1
        self.counts[0] = max(self.counts[0], 1)
        image = np.arange(images).repeat(self.counts)
        self.boxes = self.random_boxes(len(image)).round(2)
        self.labels = self.random_classes((images, 4))[image, rng.integers(4, size=len(image))]
        self.joints = points_in(rng, self.boxes) if shape.task == "keypoints" else None
        self.angles = rng.uniform(-1.5, 1.5, len(image))
        self.truth = self._truth(image)

    def random_boxes(self, count: int) -> np.ndarray:
        return random_boxes(self.rng, count, 22 if self.shape.dense else 55, self.shape.canvas)

    def random_classes(self, size: int | tuple[int, ...]) -> np.ndarray:
        weights = 1 / np.arange(1, self.shape.classes + 1)
        return self.rng.choice(self.class_ids, size, p=weights / weights.sum())

    def _truth(self, image: np.ndarray) -> Columns:
        rng, boxes, count = self.rng, self.boxes, len(image)
        columns = {
            "area": boxes[:, 2] * boxes[:, 3] * 0.62,
            "iscrowd": (rng.random(count) < 0.012).astype(int),
            "image_id": self.image_ids[image],
            "bbox": boxes,
            "category_id": self.labels,
            "id": np.arange(1, count + 1),
        }
        if self.shape.outlines:
            polygons, points = np.empty(count, object), rng.integers(8, 45, count)
            for each in np.unique(points):
                rings = outlines(rng, boxes[points == each], each)[:, None].tolist()
                polygons[points == each] = np.fromiter(rings, object)
            columns = {"segmentation": polygons} | columns
        if self.shape.task == "keypoints":
            seen = rng.choice(3, (count, JOINTS, 1), p=[0.3, 0.1, 0.6])
            columns["keypoints"] = (np.dstack([self.joints, seen]).astype(int) * (seen > 0)).reshape(
                count, -1
            )
            columns["num_keypoints"] = (seen > 0).sum((1, 2))
        if self.shape.task == "obb":
            columns["obb"] = rotated(boxes, self.angles)
            columns |= {"area": boxes[:, 2] * boxes[:, 3], "iscrowd": np.zeros(count, int)}
        if self.shape.federated:
            del columns["iscrowd"]
        return columns

    def detect(self) -> Columns:
        """One detector's output, image by image, best first."""
        rng, each = self.rng, self.shape.detections
        image, slot = np.divmod(np.arange(self.shape.images * each), each)
        boxes, labels = self.random_boxes(len(image)), self.random_classes(len(image))
        scores = rng.beta(1, 14, len(image))

        near = np.flatnonzero(slot < np.minimum(each * 6 // 10, self.counts * 5)[image])
        attempt, nth = np.divmod(slot[near], self.counts[image[near]])
        source = (self.counts.cumsum() - self.counts)[image[near]] + nth
        noise = np.where(attempt == 0, 0.07, 0.25) * rng.lognormal(0, 0.5, len(near))
        shift = rng.normal(size=(len(near), 4)) * noise[:, None] * np.tile(self.boxes[source, 2:], 2)
        boxes[near] = self.boxes[source] + shift
        boxes[:, 2:] = boxes[:, 2:].clip(min=1)
        labels[near] = np.where(rng.random(len(near)) < 0.85, self.labels[source], labels[near])
        scores[near] = (np.exp(-7 * noise) * rng.uniform(0.3, 1.3, len(near))).clip(0.001, 0.999)
        boxes, scores = (column.astype(np.float32).astype(float) for column in (boxes, scores))

        columns = {"image_id": self.image_ids[image], "category_id": labels, "bbox": boxes, "score": scores}
        if self.shape.task != "bbox":
            columns |= self._shapes(columns.pop("bbox"), near, source, noise)
        order = np.argsort(-scores.reshape(-1, each)).ravel() + image * each
        return {key: column[order] for key, column in columns.items()}

    def _shapes(self, boxes: np.ndarray, near: np.ndarray, source: np.ndarray, noise: np.ndarray) -> Columns:
        """The task's shapes. Those at `near` imitate the objects at `source`."""
        rng, (width, height) = self.rng, self.shape.canvas
        if self.shape.task == "segm":
            parts = np.array_split(outlines(rng, boxes, 30), len(boxes) // 10_000 + 1)
            masks = (rle for part in parts for rle in mask.frPyObjects(part.tolist(), height, width))
            return {"segmentation": np.array([rle | {"counts": rle["counts"].decode()} for rle in masks])}
        if self.shape.task == "keypoints":
            joints, spread = points_in(rng, boxes), noise[:, None, None] / 2 * boxes[near, None, 2:]
            joints[near] = self.joints[source] + rng.normal(size=(len(near), JOINTS, 2)) * spread
            return {
                "keypoints": np.dstack([joints.round(2), np.ones(joints.shape[:2])]).reshape(-1, 3 * JOINTS)
            }
        angles = rng.uniform(-1.5, 1.5, len(boxes))
        angles[near] = (self.angles[source] + rng.normal(size=len(near)) * noise).clip(-3, 3)
        return {"obb": rotated(boxes, angles)}

    def per_image(self, column: np.ndarray) -> list[np.ndarray]:
        """A column of the truth, split by image."""
        return np.split(column, self.counts.cumsum()[:-1])
