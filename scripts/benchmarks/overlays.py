"""Times `detect-eval draw` beside only decoding and encoding the same images, and beside supervision.

    python scripts/benchmarks/overlays.py [--seed N] [--threads N] [--repeats N]
    python scripts/benchmarks/overlays.py --files TRUTH PREDICTIONS IMAGES

Each job reads every JPEG and writes one, on the same threads. Ours starts from a fresh evaluation, so it pays
for the best-F1 threshold and the error types. supervision (`pip install supervision`) is handed its boxes and
label texts ready-made.
"""

import argparse
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

import detect_eval as de
from detect_eval.threads import map_in_order
from detect_eval.visual.overlay.batch import Writer
from detect_eval.visual.overlay.examples import Choice
from detect_eval.visual.overlay.image_files import ImageFolder
from detect_eval.visual.overlay.labels import wording
from detect_eval.visual.overlay.picture import Look
from detect_eval.visual.overlay.scene import scenes_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
WORKLOADS = [  # images, width, height, objects in each
    (300, 640, 480, 7),
    (200, 640, 480, 25),
    (40, 1920, 1080, 25),
    (40, 1920, 1080, 300),
    (4, 7680, 4320, 300),
]


def generate(folder, rng, images, width, height, objects):
    """The fixtures' scenes with sensor noise, so that files are as large as photographs, and random boxes."""
    scenes = sorted((FIXTURES / "images").glob("*.jpg"))
    noise = rng.normal(0, 6, (height, width, 1)).astype(np.int16)
    truth = {
        "images": [],
        "annotations": [],
        "categories": [{"id": at, "name": f"class {at}"} for at in range(80)],
    }
    predictions = []
    for image in range(images):
        pixels = cv2.resize(cv2.imread(str(scenes[image % len(scenes)])), (width, height)) + noise
        cv2.imwrite(str(folder / f"{image}.jpg"), pixels.clip(0, 255).astype(np.uint8))
        truth["images"].append({"id": image, "file_name": f"{image}.jpg", "width": width, "height": height})
        for _ in range(objects):
            size = rng.uniform(0.2, 1, 2) * height / objects**0.5
            box = np.concatenate([rng.random(2) * ([width, height] - size), size])
            place = {"image_id": image, "category_id": int(rng.integers(80))}
            truth["annotations"].append(place | {"id": len(truth["annotations"]) + 1, "bbox": box.tolist()})
            if rng.random() < 0.9:
                moved = box + rng.normal(0, 0.1, 4) * np.tile(size, 2)
                predictions.append(place | {"bbox": moved.tolist(), "score": rng.random()})
    return truth, predictions, folder


def each_file(paths, out, annotate):
    def convert(image):
        pixels = cv2.imdecode(np.frombuffer(paths[image].read_bytes(), np.uint8), cv2.IMREAD_COLOR)
        (out / f"{image}.jpg").write_bytes(cv2.imencode(".jpg", annotate(pixels, image))[1])

    list(map_in_order(convert, range(len(paths))))


def supervision_annotator(result):
    import supervision as sv

    boxes, labels = sv.BoxAnnotator(), sv.LabelAnnotator()
    prepared = []
    for image in range(len(result.truth.images)):
        marks = [mark for mark in scenes_of(result).marks(image) if mark.outcome != "truth"]
        xyxy = np.array([mark.box for mark in marks]).reshape(-1, 4)
        xyxy[:, 2:] += xyxy[:, :2]
        outcomes = np.array([["TP", "FP", "FN", "ignored"].index(mark.outcome) for mark in marks], int)
        prepared.append((sv.Detections(xyxy, class_id=outcomes), [" ".join(wording(mark)) for mark in marks]))
    return lambda pixels, image: labels.annotate(boxes.annotate(pixels, prepared[image][0]), *prepared[image])


def race(name, truth, predictions, images, repeats):
    result = de.evaluate(truth, predictions)
    folder = ImageFolder(images, result.truth.images)
    paths = [folder.find(image) for image in range(len(result.truth.images))]
    jobs = {
        "codec": lambda out, fresh: each_file(paths, out, lambda pixels, image: pixels),
        "ours": lambda out, fresh: Writer(images, out, fresh.truth.images).pictures(
            {"": scenes_of(fresh)}, Choice(), Look()
        ),
    }
    if find_spec("supervision"):
        annotate = supervision_annotator(result)
        jobs["supervision"] = lambda out, fresh: each_file(paths, out, annotate)
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(repeats):
        for job, run in jobs.items():
            fresh = de.evaluate(truth, predictions)
            with tempfile.TemporaryDirectory() as out:
                start = time.perf_counter()
                run(Path(out), fresh)
                best[job] = min(best[job], time.perf_counter() - start)
    cells = [
        f"{1000 * seconds / len(paths):8.2f} ms ({seconds / best['codec']:.2f}x)" for seconds in best.values()
    ]
    print(f"{name:28}", *(f"{cell:>22}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--files", nargs=3, type=Path, metavar=("TRUTH", "PREDICTIONS", "IMAGES"))
    options = parser.parse_args()
    de.set_threads(options.threads)
    print(f"Time an image, best of {options.repeats}, on {de.get_threads()} threads")
    print(f"{'':28}", *(f"{job:>22}" for job in ("decode and encode", "detect_eval", "supervision")))
    if options.files:
        race(options.files[0].name, *options.files, options.repeats)
        return
    race(
        "fixtures",
        FIXTURES / "truth.json",
        FIXTURES / "predictions/edges.json",
        FIXTURES / "images",
        options.repeats,
    )
    rng = np.random.default_rng(options.seed)
    for images, width, height, objects in WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            workload = generate(Path(folder), rng, images, width, height, objects)
            race(f"{width}x{height}, {objects} objects", *workload, options.repeats)


if __name__ == "__main__":
    main()
