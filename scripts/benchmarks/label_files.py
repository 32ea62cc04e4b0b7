"""Writes one scene in every format that is not COCO's, with code that shares nothing with the readers."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scenes import HEIGHT, WIDTH, Columns, Scene


class Box(NamedTuple):
    index: int  # of the class, from 0
    left: float
    top: float
    right: float
    bottom: float
    score: float = 1

    @property
    def name(self) -> str:
        return f"class{self.index}"

    def corners(self, separator: str = " ") -> str:
        return separator.join(map(str, self[1:5]))

    def fractions(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        _, left, top, right, bottom, _ = self
        return left / WIDTH, top / HEIGHT, (right - left) / WIDTH, (bottom - top) / HEIGHT


def yolo_row(box: Box) -> str:
    x, y, width, height = box.fractions()
    return f"{box.index} {x + width / 2:.6f} {y + height / 2:.6f} {width:.6f} {height:.6f}"


def voc(stem: str, boxes: list[Box]) -> str:
    objects = "".join(
        f"\t<object>\n\t\t<name>{box.name}</name>\n\t\t<pose>Unspecified</pose>\n"
        "\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>\n\t\t<bndbox>\n"
        f"\t\t\t<xmin>{box.left:.0f}</xmin>\n\t\t\t<ymin>{box.top:.0f}</ymin>\n"
        f"\t\t\t<xmax>{box.right:.0f}</xmax>\n\t\t\t<ymax>{box.bottom:.0f}</ymax>\n\t\t</bndbox>\n\t</object>\n"
        for box in boxes
    )
    return (
        f"<annotation>\n\t<filename>{stem}.jpg</filename>\n\t<size>\n\t\t<width>{WIDTH}</width>\n"
        f"\t\t<height>{HEIGHT}</height>\n\t\t<depth>3</depth>\n\t</size>\n{objects}</annotation>\n"
    )


def labelme(stem: str, boxes: list[Box]) -> str:
    shapes = [{"label": box.name, "points": [box[1:3], box[3:5]], "shape_type": "rectangle"} for box in boxes]
    image = {"imagePath": f"{stem}.jpg", "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}
    return json.dumps({"shapes": shapes} | image, indent=2)


def cvat_image(number: int, stem: str, boxes: list[Box]) -> str:
    rows = "".join(
        f'    <box label="{box.name}" occluded="0" xtl="{box.left}" ytl="{box.top}" xbr="{box.right}" '
        f'ybr="{box.bottom}" z_order="0">\n    </box>\n'
        for box in boxes
    )
    return f'  <image id="{number}" name="{stem}.jpg" width="{WIDTH}" height="{HEIGHT}">\n{rows}  </image>\n'


def label_studio_task(stem: str, boxes: list[Box]) -> dict[str, object]:
    kind = {
        "from_name": "label",
        "type": "rectanglelabels",
        "original_width": WIDTH,
        "original_height": HEIGHT,
    }
    values = [
        {key: 100 * part for key, part in zip(["x", "y", "width", "height"], box.fractions(), strict=True)}
        | {"rotation": 0, "rectanglelabels": [box.name]}
        for box in boxes
    ]
    result = [kind | {"value": value} for value in values]
    return {"data": {"image": f"/data/upload/1/0a1b2c3d-{stem}.jpg"}, "annotations": [{"result": result}]}


def openimages_row(stem: str, box: Box) -> str:
    edges = f"{box.left / WIDTH:.6f},{box.right / WIDTH:.6f},{box.top / HEIGHT:.6f},{box.bottom / HEIGHT:.6f}"
    return f"{stem},xclick,{box.name},1,{edges},0,0,0,0,0"


def dota_row(box: Box) -> str:
    _, left, top, right, bottom, _ = box
    return f"{left} {top} {right} {top} {right} {bottom} {left} {bottom} {box.name} 0"


def boxes_by_stem(scene: Scene, columns: Columns) -> dict[str, list[Box]]:
    corners = np.hstack([columns["bbox"][:, :2], columns["bbox"][:, :2] + columns["bbox"][:, 2:]]).round(2)
    fields = [np.searchsorted(scene.class_ids, columns["category_id"]), *corners.T]
    fields += [columns["score"].round(5)] if "score" in columns else []
    boxes = {id_: [] for id_ in scene.image_ids.tolist()}
    for id_, *row in zip(*(field.tolist() for field in [columns["image_id"], *fields]), strict=True):
        boxes[id_].append(Box(*row))
    return {f"{id_:012d}": rows for id_, rows in boxes.items()}


def write_label_files(folder: Path, scene: Scene, found: Columns) -> None:
    truth, predictions = boxes_by_stem(scene, scene.truth), boxes_by_stem(scene, found)
    names = [f"class{at}" for at in range(scene.shape.classes)]

    def write(name, text):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

    def lines(rows):
        return "".join(f"{row}\n" for row in rows)

    for stem, boxes in truth.items():
        write(f"labels/{stem}.txt", lines(map(yolo_row, boxes)))
        write(f"voc/{stem}.xml", voc(stem, boxes))
        write(f"labelme/{stem}.json", labelme(stem, boxes))
        write(f"dota/{stem}.txt", lines(map(dota_row, boxes)))
        write(
            f"kitti/{stem}.txt",
            lines(f"{b.name} 0 0 -1.5 {b.corners()} 1.5 1.6 3.9 -2 1.7 30 0.1" for b in boxes),
        )
    for stem, boxes in predictions.items():
        write(f"yolo-results/{stem}.txt", lines(f"{yolo_row(box)} {box.score}" for box in boxes))
        write(f"text/{stem}.txt", lines(f"{box.name} {box.score} {box.corners()}" for box in boxes))
    for place in ("data.yaml", "labels/data.yaml"):  # hotcoco looks beside the labels
        write(place, f"nc: {len(names)}\nnames: [{', '.join(names)}]\n")

    labels = "".join(f"<label><name>{name}</name></label>" for name in names)
    images = "".join(cvat_image(number, *image) for number, image in enumerate(truth.items()))
    meta = f"<version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    write("cvat.xml", f"<annotations>{meta}\n{images}</annotations>\n")
    write("label-studio.json", json.dumps([label_studio_task(*image) for image in truth.items()]))

    flags = "IsOccluded,IsTruncated,IsGroupOf,IsDepiction,IsInside"
    rows = lines(openimages_row(stem, box) for stem, boxes in truth.items() for box in boxes)
    write("openimages.csv", f"ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,{flags}\n{rows}")
    results = [(stem, box) for stem, boxes in predictions.items() for box in boxes]
    rows = lines(f"{stem}.jpg,{box.name},{box.corners(',')},{box.score}" for stem, box in results)
    write("table.csv", f"filename,class,xmin,ymin,xmax,ymax,score\n{rows}")
    rows = ", ".join(
        f'{{"image_id": "IMG_{stem}", "file_name": "IMG_{stem}.jpg", "category_id": {box.index}, '
        f'"bbox": [{box.left}, {box.top}, {box.right - box.left:.2f}, {box.bottom - box.top:.2f}], '
        f'"score": {box.score}}}'
        for stem, box in results
    )
    write("predictions.json", f"[{rows}]")
    (folder / "gt.json.gz").write_bytes(gzip.compress((folder / "gt.json").read_bytes(), 1))
