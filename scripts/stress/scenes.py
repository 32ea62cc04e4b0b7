"""Generated ground truth and results of many kinds, for boxes, masks and keypoints."""

import json
from typing import Any

import numpy as np
from pycocotools import mask as codec

JOINTS = 17


def scene(rng: np.random.Generator, task: str, images: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """One data set. Each draws its own grid, density, scores and share of crowds."""
    ids = rng.choice(10 ** int(rng.choice([1, 5, 15])) * images, images, replace=False).tolist()
    classes = rng.choice(200, 1 if task == "keypoints" else rng.integers(1, 5), replace=False).tolist()
    score_levels, crowd_share = rng.choice([1, 5, 100, 2**50]), rng.choice([0, 0.1, 0.5])
    most_objects, most_copies = rng.choice([2, 8, 30]), rng.choice([2, 4, 12])
    shapes = SHAPES[task](rng)
    truth = {
        "images": [],
        "annotations": [],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in classes],
    }
    results = []
    for id_ in ids:
        size = rng.integers(1, rng.choice([12, 200, 400]), 2).tolist()
        truth["images"].append({"id": id_, "height": size[0], "width": size[1], "note": '},{"id": 1'})
        for _ in range(rng.integers(most_objects) + (id_ == ids[0])):
            original, label = shapes.random(size), classes[rng.integers(len(classes))]
            if rng.random() < 0.9:
                entry = {"id": len(truth["annotations"]) + 1, "image_id": id_, "category_id": label}
                entry["iscrowd"] = int(rng.random() < crowd_share)
                truth["annotations"].append(entry | shapes.as_object(original, size))
            for _ in range(rng.integers(most_copies) + (not results)):
                guess = label if rng.random() < 0.9 else classes[rng.integers(len(classes))]
                score = float(rng.integers(score_levels) / score_levels)
                entry = {"image_id": id_, "category_id": guess, "score": score}
                results.append(entry | shapes.as_result(original, size))
    rng.shuffle(truth["annotations"])
    rng.shuffle(results)
    return truth, results


def as_json(rng: np.random.Generator, content: Any) -> bytes:
    style = [{}, {"separators": (",", ":")}, {"indent": 1}, {"sort_keys": True}][rng.integers(4)]
    return json.dumps(content, **style).encode()


class Boxes:
    """On a grid, equal overlaps, overlaps at a threshold and areas on a boundary are common."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.unit, self.origin = rng.choice([1e-3, 0.1, 1, 8, 9.6, 16, 2e4]), rng.choice([0, 0, -50, 1e7])
        self.blur = rng.choice([0, 0, 0.5])

    def random(self, size: list[int]) -> Any:
        return np.append(self.rng.integers(0, 8, 2), self.rng.integers(0, 13, 2)).astype(float)

    def _placed(self, box: Any) -> list[float]:
        box = (box + self.blur * self.rng.random(4)).clip(min=0) * self.unit
        return (box + np.array([self.origin, self.origin, 0, 0])).tolist()

    def as_object(self, box: Any, size: list[int]) -> dict[str, Any]:
        box = self._placed(box)
        return {"bbox": box, "area": box[2] * box[3] * self.rng.choice([1, 1, 0.5])}

    def as_result(self, box: Any, size: list[int]) -> dict[str, Any]:
        return {"bbox": self._placed(box + self.rng.choice([-1, 0, 0, 0, 1], 4))}


class Masks:
    """Rings that cross themselves, each other and the image's edges, and masks with noise."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.decimals = rng, rng.choice([0, 1, 2, 12])

    def random(self, size: list[int]) -> Any:
        rng, extent = self.rng, np.array(size[::-1])
        centre, reach = rng.random(2) * extent, rng.choice([0.1, 0.4, 1, 5]) * extent
        rings = range(rng.choice([1, 1, 2, 4]))
        return [centre + rng.uniform(-1, 1, (rng.integers(3, 12), 2)) * reach for _ in rings]

    def _written(self, rings: Any, size: list[int], form: int) -> tuple[Any, Any]:
        polygons = [ring.round(self.decimals).ravel().tolist() for ring in rings]
        rle = codec.merge(codec.frPyObjects(polygons, *size))
        if form == 0:
            return polygons, rle
        if form == 1:
            return {"size": size, "counts": rle["counts"].decode()}, rle
        pixels = codec.decode(rle).ravel("F")
        pixels[self.rng.integers(len(pixels), size=self.rng.choice([0, 5]))] ^= 1
        rle = codec.encode(pixels.reshape(size, order="F"))
        if form == 2:
            return {"counts": rle["counts"].decode(), "size": size}, rle
        edges = np.flatnonzero(np.diff(pixels, prepend=0))
        return {"counts": np.diff(edges, prepend=0, append=len(pixels)).tolist(), "size": size}, rle

    def as_object(self, rings: Any, size: list[int]) -> dict[str, Any]:
        written, rle = self._written(rings, size, self.rng.choice([0, 0, 0, 1, 3]))
        area = float(codec.area(rle)) * self.rng.choice([1, 1.1])
        return {"segmentation": written, "area": area, "bbox": codec.toBbox(rle).tolist()}

    def as_result(self, rings: Any, size: list[int]) -> dict[str, Any]:
        spread = self.rng.choice([0, 0.01, 0.05]) * np.array(size[::-1])
        moved = [ring + self.rng.normal(size=ring.shape) * spread for ring in rings]
        return {"segmentation": self._written(moved, size, self.rng.choice([1, 1, 1, 2]))[0]}


class Poses:
    """With people who have few or no labelled joints, and joints that are exact or far off."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.decimals, self.has_boxes = rng, rng.choice([0, 2, 12]), rng.random() < 0.3

    def random(self, size: list[int]) -> Any:
        corner, extent = self.rng.random(2) * size, self.rng.choice([10, 32, 96, 200], 2)
        return (corner + self.rng.random((JOINTS, 2)) * extent).round(self.decimals), corner, extent

    def as_object(self, pose: Any, size: list[int]) -> dict[str, Any]:
        joints, corner, extent = pose
        is_labelled = self.rng.random((JOINTS, 1)) < self.rng.choice([0, 0.2, 0.7, 1])
        visibility = is_labelled * self.rng.integers(1, 3, (JOINTS, 1))
        return {
            "keypoints": np.hstack([joints * is_labelled, visibility]).ravel().tolist(),
            "num_keypoints": int(is_labelled.sum()),
            "bbox": [*corner.tolist(), *extent.tolist()],
            "area": float(extent.prod() * self.rng.choice([0, 0.5, 1, 1, 1])),
        }

    def as_result(self, pose: Any, size: list[int]) -> dict[str, Any]:
        joints, corner, extent = pose
        is_off = self.rng.random((JOINTS, 1)) < self.rng.choice([0.2, 1])
        moved = joints + is_off * self.rng.normal(size=joints.shape) * extent * self.rng.choice(
            [0.03, 0.1, 9]
        )
        keypoints = np.hstack([moved, self.rng.random((JOINTS, 1))]).round(self.decimals)
        box = {"bbox": [*corner.tolist(), *extent.tolist()]} if self.has_boxes else {}
        return {"keypoints": keypoints.ravel().tolist()} | box


SHAPES = {"bbox": Boxes, "segm": Masks, "keypoints": Poses}
