"""Times the readers: folders of YOLO and VOC files beside supervision and globox, and JSON with string ids.

    pip install supervision globox
    python scripts/benchmarks/readers.py [--files 5000] [--seed 0] [--repeats 5]

Every reader gets the same generated files, and must find the same number of boxes. Reading YOLO includes
taking each image's size from its header. A peer that is not installed is left out.
"""

import argparse
import gc
import importlib.util
import io
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import detect_eval as de

WIDTH, HEIGHT, CLASSES = 640, 480, 80
OBJECTS_PER_IMAGE, PREDICTIONS_PER_IMAGE = 7.3, 100  # as in COCO


def random_boxes(rng, count):
    sides = rng.uniform(8, 200, (count, 2))
    return np.hstack([rng.uniform(1, [WIDTH, HEIGHT] - sides), sides])


def write_folders(root, files, rng):
    """Returns the number of boxes."""
    for folder in ("images", "labels", "voc"):
        (root / folder).mkdir()
    (root / "data.yaml").write_text(f"val: images\nnames: {[f'class{at}' for at in range(CLASSES)]}\n")
    photo = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT)).save(photo, "JPEG")
    counts = 1 + rng.poisson(OBJECTS_PER_IMAGE - 1, files)
    for index, count in enumerate(counts):
        stem, rows, objects = f"{index:012}", [], []
        for label, (x, y, w, h) in zip(
            rng.integers(CLASSES, size=count), random_boxes(rng, count), strict=True
        ):
            fractions = np.array([x + w / 2, y + h / 2, w, h]) / [WIDTH, HEIGHT, WIDTH, HEIGHT]
            rows.append(f"{label} {' '.join(f'{value:.6f}' for value in fractions)}\n")
            corners = {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h}
            box = "".join(f"\n\t\t\t<{key}>{value:.0f}</{key}>" for key, value in corners.items())
            objects.append(
                f"\t<object>\n\t\t<name>class{label}</name>\n\t\t<pose>Unspecified</pose>\n"
                f"\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>\n"
                f"\t\t<bndbox>{box}\n\t\t</bndbox>\n\t</object>\n"
            )
        (root / "images" / f"{stem}.jpg").write_bytes(photo.getvalue())
        (root / "labels" / f"{stem}.txt").write_text("".join(rows))
        (root / "voc" / f"{stem}.xml").write_text(
            f"<annotation>\n\t<filename>{stem}.jpg</filename>\n\t<size>\n\t\t<width>{WIDTH}</width>\n"
            f"\t\t<height>{HEIGHT}</height>\n\t\t<depth>3</depth>\n\t</size>\n{''.join(objects)}</annotation>\n"
        )
    return int(counts.sum())


def folder_readers(root):
    """For each format, each tool's function, which returns the number of boxes."""
    images, labels, voc = root / "images", root / "labels", root / "voc"
    tools = {
        "YOLO": {"detect_eval": lambda: len(de.read(labels, images=images))},
        "VOC": {"detect_eval": lambda: len(de.read(voc))},
    }
    if importlib.util.find_spec("supervision"):
        from supervision import DetectionDataset

        def boxes(dataset):
            return sum(map(len, dataset.annotations.values()))

        paths = str(images), str(labels), str(root / "data.yaml")
        tools["YOLO"]["supervision"] = lambda: boxes(DetectionDataset.from_yolo(*paths))
        tools["VOC"]["supervision"] = lambda: boxes(DetectionDataset.from_pascal_voc(str(images), str(voc)))
    if importlib.util.find_spec("globox"):
        from globox import AnnotationSet

        tools["YOLO"]["globox"] = lambda: AnnotationSet.from_yolo_v5(labels, image_folder=images).nb_boxes()
        tools["VOC"]["globox"] = lambda: AnnotationSet.from_pascal_voc(voc).nb_boxes()
    return tools


def json_readers(root, files, rng):
    """The same results with three kinds of image id."""
    count = files * PREDICTIONS_PER_IMAGE
    columns = (
        rng.integers(CLASSES, size=count),
        random_boxes(rng, count).astype("f4"),
        rng.random(count, "f4"),
    )
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    readers = {}
    for kind, spelled in {
        "integer ids": int,
        "string ids": str,
        "file stems": "IMG_{:08}_jpg".format,
    }.items():
        path = root / f"{kind}.json"
        results = [
            {
                "image_id": spelled(at // PREDICTIONS_PER_IMAGE),
                "category_id": label,
                "bbox": box,
                "score": score,
            }
            for at, (label, box, score) in enumerate(rows)
        ]
        path.write_text(json.dumps(results))
        readers[kind] = lambda path=path: len(de.read(path))
    return readers


def race(title, readers, boxes, repeats):
    """The readers take turns, so that a busy spell slows all alike. Ratios are to the first."""
    best = dict.fromkeys(readers, np.inf)
    for _ in range(repeats):
        for name, reader in readers.items():
            gc.collect()
            start = time.perf_counter()
            found = reader()
            best[name] = min(best[name], time.perf_counter() - start)
            if found != boxes:
                raise SystemExit(f"{name} found {found} boxes in {title}, not {boxes}.")
    for name, seconds in best.items():
        print(f"{title:<6}{name:<14}{boxes:>9,}{seconds:>10.3f}{seconds / next(iter(best.values())):>8.2f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print(f"{'input':<6}{'reader':<14}{'boxes':>9}{'seconds':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        boxes = write_folders(root, arguments.files, rng)
        for title, readers in folder_readers(root).items():
            race(title, readers, boxes, arguments.repeats)
        readers = json_readers(root, arguments.files, rng)
        race("JSON", readers, arguments.files * PREDICTIONS_PER_IMAGE, arguments.repeats)


if __name__ == "__main__":
    main()
