"""Each format, from its files to the tool's own data set. All must find the same number of boxes."""

from functools import partial
from pathlib import Path

from cases import OURS, RESULTS, TRUTH, Case


def ours(source, **options):
    import detect_eval as de

    return lambda: len(de.read(source, **options))


def data_frame():
    import pandas as pd

    return ours(pd.read_csv("table.csv"))


def hotcoco(reader, *arguments):
    from hotcoco import COCO

    read = getattr(COCO, reader) if reader else COCO
    return lambda: len(read(*arguments).get_ann_ids())


def hotcoco_results():
    from hotcoco import COCO

    truth = COCO(TRUTH)
    return lambda: len(truth.load_res(RESULTS).get_ann_ids())


def vernier():
    from vernier.instance import CocoDataset

    return lambda: CocoDataset.from_json(Path(TRUTH).read_bytes()).num_annotations


def globox(reader, source, **options):
    from globox import AnnotationSet

    return lambda: getattr(AnnotationSet, reader)(Path(source), **options).nb_boxes()


def supervision(reader, *arguments):
    from supervision import DetectionDataset

    return lambda: sum(map(len, getattr(DetectionDataset, reader)(*arguments).annotations.values()))


def reading(name, contender, **peers):
    return Case(f"read-{name}", "label-files", {OURS: contender} | peers)


IMAGES = "images"
CASES = [
    reading(
        "coco",
        partial(ours, TRUTH),
        hotcoco=partial(hotcoco, None, TRUTH),
        vernier=vernier,
        globox=partial(globox, "from_coco", TRUTH),
    ),
    reading("coco-gzip", partial(ours, "gt.json.gz")),
    reading("coco-results", partial(ours, RESULTS), hotcoco=hotcoco_results),
    reading("ultralytics", partial(ours, "predictions.json")),
    reading(
        "yolo",
        partial(ours, "labels", images=IMAGES),
        hotcoco=partial(hotcoco, "from_yolo", "labels", IMAGES),
        supervision=partial(supervision, "from_yolo", IMAGES, "labels", "data.yaml"),
        globox=partial(globox, "from_yolo_v5", "labels", image_folder=IMAGES),
    ),
    reading(
        "yolo-results",
        partial(ours, "yolo-results", images=IMAGES),
        globox=partial(globox, "from_yolo_v5", "yolo-results", image_folder=IMAGES),
    ),
    reading(
        "voc",
        partial(ours, "voc"),
        hotcoco=partial(hotcoco, "from_voc", "voc"),
        supervision=partial(supervision, "from_pascal_voc", IMAGES, "voc"),
        globox=partial(globox, "from_pascal_voc", "voc"),
    ),
    reading(
        "cvat",
        partial(ours, "cvat.xml"),
        hotcoco=partial(hotcoco, "from_cvat", "cvat.xml"),
        globox=partial(globox, "from_cvat", "cvat.xml"),
    ),
    reading(
        "labelme",
        partial(ours, "labelme"),
        supervision=partial(supervision, "from_labelme", IMAGES, "labelme"),
        globox=partial(globox, "from_labelme", "labelme"),
    ),
    reading("label-studio", partial(ours, "label-studio.json")),
    reading("dota", partial(ours, "dota"), hotcoco=partial(hotcoco, "from_dota", "dota")),
    reading("kitti", partial(ours, "kitti")),
    reading("text", partial(ours, "text", box_format="xyxy"), globox=partial(globox, "from_txt", "text")),
    reading("csv", partial(ours, "table.csv")),
    reading(
        "openimages", partial(ours, "openimages.csv"), hotcoco=partial(hotcoco, "from_oid", "openimages.csv")
    ),
    reading("data-frame", data_frame),
]
