"""Generated scenes for which other evaluators' numbers are recorded in protocols/recorded.json.

They use `random.random` alone, whose stream Python keeps the same in every version.
"""

import random

SEEDS = range(12)
CLASSES = 4


def protocol_scene(seed):
    """LVIS-style ground truth with crowds and `ignore` flags, and results with distinct scores.

    Even seeds have small whole-pixel boxes, where IoUs at a threshold and equal IoUs are common.
    Seed 3 has more than 300 predictions an image.
    """
    draw = random.Random(seed).random
    whole = seed % 2 == 0

    def below(count):
        return int(draw() * count)

    def snapped(box):
        return [float(round(value)) if whole else round(value * 64) / 64 for value in box]

    def random_box():
        reach, side = (12, 12) if whole else (120, 130)
        return snapped([draw() * reach, draw() * reach, 2 + draw() * side, 2 + draw() * side])

    images, objects, results = [], [], []
    for image in range(1, 4 if seed == 3 else 9):
        own = [
            {"image_id": image, "category_id": 1 + below(CLASSES), "bbox": random_box()}
            for _ in range(below(9))
        ]
        for entry in own:
            flag = draw()
            entry |= {"id": len(objects) + 1, "area": entry["bbox"][2] * entry["bbox"][3]}
            objects.append(entry | {"iscrowd": int(flag < 0.1), "ignore": int(flag > 0.9)})
        for _ in range(350 if seed == 3 else below(30)):
            label, box = 1 + below(CLASSES), random_box()
            if own and draw() < 0.8:
                source = own[below(len(own))]
                spread = draw() * 0.5 * min(source["bbox"][2:])
                box = snapped([value + (draw() - 0.5) * spread for value in source["bbox"]])
                label = source["category_id"] if draw() < 0.9 else label
            score = (below(2**12) * 2**11 + len(results)) / 2**23  # distinct, and exact in float32
            results.append({"image_id": image, "category_id": label, "bbox": box, "score": score})
        present = {entry["category_id"] for entry in own}
        absent = sorted(set(range(1, CLASSES + 1)) - present)
        images.append(
            {
                "id": image,
                "neg_category_ids": [label for label in absent if draw() < 0.5],
                "not_exhaustive_category_ids": [label for label in sorted(present) if draw() < 0.2],
            }
        )
    classes = [{"id": at + 1, "name": f"class {at}", "frequency": "rcff"[at]} for at in range(CLASSES)]
    return {"images": images, "annotations": objects, "categories": classes}, results


def quadrilateral_scene(seed):
    """The same scene with every box sheared, and its corners moved, under the key "poly"."""
    draw = random.Random(seed).random

    def with_corners(record):
        x, y, width, height = record["bbox"]
        poly = []
        for across, down in [(0, 0), (1, 0), (1, 1), (0, 1)]:
            left, top = x + width * (across + draw() / 10), y + height * (down + draw() / 10)
            poly += [round(left + top / 2, 2), round(top - left / 3, 2)]
        return record | {"poly": poly}

    truth, results = protocol_scene(seed)
    return truth | {"annotations": list(map(with_corners, truth["annotations"]))}, list(
        map(with_corners, results)
    )


def scene_for(protocol, seed):
    if protocol == "dota":
        return quadrilateral_scene(seed)
    truth, results = protocol_scene(seed)
    if protocol == "openimages":  # it has no such list
        truth["images"] = [image | {"not_exhaustive_category_ids": []} for image in truth["images"]]
    return truth, results
