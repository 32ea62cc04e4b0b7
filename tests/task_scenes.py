"""One generated scene whose records have a box, a polygon (as mask or outline) and a pose at once."""

import numpy as np
from support import truth_of

from detect_eval.protocols import PROTOCOLS

WIDTH, HEIGHT = 96, 72
SHAPE_TASKS = ("segm", "boundary", "keypoints", "obb")
PAIRINGS = [(task, name) for name, rules in PROTOCOLS.items() for task in SHAPE_TASKS if task in rules.tasks]


def task_scene(seed, images=4, objects=16, predictions=50, ties=True):
    """With crowds, verified labels, shapes that jut out of the image and people without labelled joints."""
    rng = np.random.default_rng(seed)

    def random_shape():
        centre, radius = rng.random(2) * [WIDTH, HEIGHT], rng.uniform(8, 30)
        angles = (np.arange(6) + rng.random(6)) * np.pi / 3
        ring = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(0.5, 1, (6, 1))
        place = {"image_id": int(rng.integers(images)) + 1, "category_id": int(rng.integers(3)) + 1}
        return place, centre + radius * ring, centre + radius * rng.uniform(-0.7, 0.7, (17, 2))

    def record(place, ring, joints, third):
        return place | {
            "bbox": [*ring.min(axis=0).tolist(), *np.ptp(ring, axis=0).tolist()],
            "segmentation": [ring.ravel().tolist()],
            "keypoints": np.hstack([joints, third]).ravel().tolist(),
        }

    shapes, entries, results = [random_shape() for _ in range(objects)], [], []
    for shape in shapes:
        seen = rng.choice(3, (17, 1)) * (rng.random() < 0.9)
        entries.append(record(*shape, seen) | {"iscrowd": int(rng.random() < 0.12)})
    for _ in range(predictions):
        place, ring, joints = random_shape()
        if shapes and rng.random() < 0.8:
            source, ring, joints = shapes[rng.integers(objects)]
            place = source if rng.random() < 0.8 else source | {"category_id": place["category_id"]}
            shift = rng.normal(size=2) * rng.choice([0.2, 1, 5])
            ring, joints = ring + shift, joints + shift
        score = int(rng.integers(1, 10)) / 10 if ties else rng.random()
        results.append(record(place, ring, joints, rng.random((17, 1))) | {"score": score})
    truth = truth_of(*entries, images=range(1, images + 1), classes=("cat", "dog", "owl"))
    for image in truth["images"]:
        image.update(width=WIDTH, height=HEIGHT, neg_category_ids=[image["id"] % 3 + 1])
    return truth, results
