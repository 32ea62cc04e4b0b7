"""Regenerates the synthetic fixtures: images, ground truth, and the output of three detectors."""

import argparse
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fixture_maker import labels, scenes
from fixture_maker.detectors import DETECTORS
from fixture_maker.sprites import FRUIT

SEED = 7
IMAGE_COUNT = 40
JPEG_QUALITY = 82
MAX_PREDICTIONS_PER_IMAGE = 100
HEAP_BY_IMAGE_ID = {4: "cherry", 12: "orange", 19: "cherry", 26: "apple", 35: "cherry"}
EMPTY_IMAGE_IDS = {14, 33}
CATEGORY_IDS = {name: category_id for category_id, name in enumerate(FRUIT, start=1)}

Record = dict[str, Any]


def write_json(path: Path, content: Record | list[Record]) -> None:
    # One record a line keeps the file compact and its diffs readable.
    text = json.dumps(content, separators=(",", ":")).replace("},{", "},\n{")
    path.write_text(text + "\n", encoding="utf-8")


def write_scenes(directory: Path) -> list[Record]:
    """Writes the images and the ground truth, and returns the image records."""
    images: list[Record] = []
    annotations: list[Record] = []
    for image_id in range(1, IMAGE_COUNT + 1):
        lighting = "dusk" if image_id % 3 == 0 else "day"
        # A generator for each image, so that changing one scene leaves the others alone.
        rng = np.random.default_rng([SEED, image_id])
        scene = scenes.compose(lighting, HEAP_BY_IMAGE_ID.get(image_id), image_id not in EMPTY_IMAGE_IDS, rng)
        file_name = f"{image_id:03}.jpg"
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        _, encoded = cv2.imencode(".jpg", cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2BGR), options)
        (directory / "images" / file_name).write_bytes(encoded.tobytes())
        size = {"width": scenes.WIDTH, "height": scenes.HEIGHT}
        images.append({"id": image_id, "file_name": file_name, **size, "lighting": lighting})
        for region in scene.regions:
            ids = {
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": CATEGORY_IDS[region.category],
            }
            annotations.append(ids | labels.describe(region))
    truth = {
        "info": {"description": "Synthetic scenes of fruit on a table, with generated labels"},
        "categories": [{"id": category_id, "name": name} for name, category_id in CATEGORY_IDS.items()],
        "images": images,
        "annotations": annotations,
    }
    write_json(directory / "truth.json", truth)
    return images


def write_predictions(directory: Path, images: list[Record]) -> None:
    for name, detect in DETECTORS.items():
        predictions = []
        for image in images:
            # Reading the JPEG back means that a detector sees only what is published.
            detections = detect(cv2.imread(str(directory / "images" / image["file_name"])))
            detections.sort(key=lambda detection: -detection.score)
            predictions += [
                {
                    "image_id": image["id"],
                    "category_id": CATEGORY_IDS[detection.category],
                    "bbox": [round(float(value), 2) for value in detection.box],
                    "score": round(detection.score, 4),
                }
                | (
                    {}
                    if detection.mask is None
                    else {"segmentation": labels.compressed_run_lengths(detection.mask)}
                )
                for detection in detections[:MAX_PREDICTIONS_PER_IMAGE]
            ]
        write_json(directory / "predictions" / f"{name}.json", predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_output = Path(__file__).resolve().parent.parent / "fixtures"
    parser.add_argument("--output", type=Path, default=default_output, help="default: fixtures/")
    directory = parser.parse_args().output
    for subdirectory in ("images", "predictions"):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    write_predictions(directory, write_scenes(directory))


if __name__ == "__main__":
    main()
