"""One small scene, written in each format by code that shares nothing with the readers."""

import json

from PIL import Image

NAMES = ["cat", "dog", "traffic light"]
SIZES = {"a": (200, 100), "b.v2": (400, 200), "empty": (100, 100)}
# image, class, left, top, width, height
OBJECTS = [
    ("a", "cat", 10, 20, 50, 40),
    ("a", "dog", 100.5, 30, 80, 60),
    ("b.v2", "cat", 300, 100, 60, 90),
    ("b.v2", "traffic light", 20, 120, 30, 70),
]
# The same, then the score.
PREDICTIONS = [
    ("a", "cat", 12, 20, 50, 40, 0.9),
    ("a", "dog", 100, 32, 80, 60, 0.75),
    ("b.v2", "cat", 200, 10, 60, 90, 0.8),
    ("b.v2", "traffic light", 20, 125, 30, 70, 0.125),
]


def rows_of(dataset):
    """A Dataset in the form of OBJECTS, without scores."""
    stems = [name.removesuffix(".jpg") for name in dataset.images.texts]
    return [
        (stems[image], dataset.classes.labels[label], *box)
        for image, label, box in zip(
            dataset.image, dataset.label, dataset.boxes.round(6).tolist(), strict=True
        )
    ]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_images(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for stem, size in SIZES.items():
        Image.new("RGB", size).save(folder / f"{stem}.jpg")
    return folder


def _by_image(rows):
    """Each image's stem, width, height and rows of (class, x, y, w, h, score or None)."""
    for stem, size in SIZES.items():
        yield stem, *size, [(*row[1:6], row[6] if len(row) > 6 else None) for row in rows if row[0] == stem]


def _line(*cells, separator=" "):
    return separator.join(str(cell) for cell in cells if cell is not None) + "\n"


def coco_content(rows):
    stems = list(SIZES)
    first = 100 if len(rows[0]) > 6 else 1  # each side numbers its images and classes in its own way
    return {
        "images": [
            {"id": first + at, "file_name": f"{stem}.jpg", "width": SIZES[stem][0], "height": SIZES[stem][1]}
            for at, stem in enumerate(stems)
        ],
        "categories": [{"id": first + at, "name": name} for at, name in enumerate(NAMES)],
        "annotations": [
            {
                "image_id": first + stems.index(stem),
                "category_id": first + NAMES.index(name),
                "bbox": rest[:4],
            }
            | ({"score": rest[4]} if rest[4:] else {})
            for stem, name, *rest in rows
        ],
    }


def coco(folder, rows):
    return write(folder / "coco.json", json.dumps(coco_content(rows)))


def yolo(folder, rows):
    write_images(folder / "images" / "val")
    write(folder / "data.yaml", f"val: images/val\nnames: {NAMES}\n")
    for stem, width, height, boxes in _by_image(rows):
        lines = [
            _line(NAMES.index(name), (x + w / 2) / width, (y + h / 2) / height, w / width, h / height, score)
            for name, x, y, w, h, score in boxes
        ]
        write(folder / "labels" / "val" / f"{stem}.txt", "".join(lines))
    return folder / "labels" / "val"


def voc(folder, rows):
    for stem, width, height, boxes in _by_image(rows):
        objects = "".join(
            f"<object><name>{name}</name>{f'<score>{score}</score>' if score else ''}<bndbox><xmin>{x}</xmin>"
            f"<ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>\n"
            for name, x, y, w, h, score in boxes
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        write(
            folder / f"{stem}.xml",
            f"<annotation>\n<filename>{stem}.jpg</filename>{size}\n{objects}</annotation>",
        )
    return folder


def cvat(folder, rows):
    text = '<?xml version="1.0"?>\n<annotations><version>1.1</version>\n'
    for stem, width, height, boxes in _by_image(rows):
        text += f'<image id="0" name="{stem}.jpg" width="{width}" height="{height}">\n'
        for name, x, y, w, h, score in boxes:
            text += f'<box label="{name}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}">'
            text += f'<attribute name="score">{score}</attribute></box>\n' if score else "</box>\n"
        text += "</image>\n"
    return write(folder / "annotations.xml", text + "</annotations>")


def labelme(folder, rows):
    for stem, width, height, boxes in _by_image(rows):
        shapes = [
            {"label": name, "points": [[x + w, y], [x, y + h]], "shape_type": "rectangle", "score": score}
            for name, x, y, w, h, score in boxes
        ]
        content = {
            "shapes": shapes,
            "imagePath": f"..\\{stem}.jpg",
            "imageWidth": width,
            "imageHeight": height,
        }
        write(folder / f"{stem}.json", json.dumps(content, indent=1))
    return folder


def region(name, x, y, w, h, width=100, height=100, **further):
    """A Label Studio result."""
    value = {
        "x": 100 * x / width,
        "y": 100 * y / height,
        "width": 100 * w / width,
        "height": 100 * h / height,
    }
    return {
        "from_name": "label",
        "type": "rectanglelabels",
        "original_width": width,
        "original_height": height,
        "value": value | {"rectanglelabels": [name]} | further,
    }


def label_studio(folder, rows):
    key = "predictions" if len(rows[0]) > 6 else "annotations"
    tasks = [
        {
            "data": {"image": f"/data/upload/3/0a1b2c3d-{stem}.jpg"},
            key: [{"result": [region(*box[:5], width, height) | {"score": box[5]} for box in boxes]}],
        }
        for stem, width, height, boxes in _by_image(rows)
    ]
    return write(folder / "export.json", json.dumps(tasks, indent=1))


def kitti(folder, rows):
    for stem, _, _, boxes in _by_image(rows):
        lines = [
            _line(name, 0, 0, -1.5, x, y, x + w, y + h, 1.5, 1.6, 3.9, -2, 1.7, 30, 0.1, score)
            for name, x, y, w, h, score in boxes
        ]
        write(folder / f"{stem}.txt", "".join(lines))
    return folder


def text(folder, rows):
    for stem, _, _, boxes in _by_image(rows):
        lines = [_line(name, score, x, y, x + w, y + h) for name, x, y, w, h, score in boxes]
        write(folder / f"{stem}.txt", "".join(lines))
    return folder


def csv(folder, rows):
    lines = [
        _line(f"{stem}.jpg", *SIZES[stem], name, x, y, x + w, y + h, *score, separator=",")
        for stem, name, x, y, w, h, *score in rows
    ]
    header = "filename,width,height,class,xmin,ymin,xmax,ymax" + ",confidence" * (len(rows[0]) > 6)
    return write(folder / "boxes.csv", header + "\n" + "".join(lines))


def openimages(folder, rows):
    lines = [
        _line(
            stem, name, score or 1, x / width, (x + w) / width, y / height, (y + h) / height, 0, separator=","
        )
        for stem, width, height, boxes in _by_image(rows)
        for name, x, y, w, h, score in boxes
    ]
    return write(
        folder / "bbox.csv", "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n" + "".join(lines)
    )


WRITERS = [coco, yolo, voc, cvat, labelme, label_studio, kitti, text, csv, openimages]


def options_for(writer):
    """What each format cannot say itself."""
    return {text: {"box_format": "xyxy"}, openimages: {"image_sizes": SIZES}}.get(writer, {})
