"""Overlays, figures and the report, from a finished evaluation."""

import json
from functools import partial
from pathlib import Path

from cases import OURS, RESULTS, RIVAL, TRUTH, Case, out, unchecked
from cases.tools import asking, asking_peer

SCORE = 0.25


def decoded_image():
    import cv2

    return cv2.imread(str(min(Path("images").iterdir())))


def our_drawing(result):
    from detect_eval import draw

    image, ids = decoded_image(), result.truth.images.ids.tolist()
    return lambda: sum(draw(image, result, id_, score=SCORE).size for id_ in ids)


def marks_by_image(result):
    """The predictions that are shown and the missed objects, as pairs of a match and a COCO record."""
    found, objects = (
        json.loads(Path(RESULTS).read_bytes()),
        json.loads(Path(TRUTH).read_bytes())["annotations"],
    )
    marks = {id_: [] for id_ in result.truth.images.ids.tolist()}
    for row in result.matches(score=SCORE):
        record = found[row["prediction"]] if row["prediction"] >= 0 else objects[row["object"]]
        marks[row["image_id"]].append((row, record))
    return marks.values()


def supervision_drawing(result):
    """It is handed its shapes, outcomes and label texts ready-made, and draws on a copy as we do."""
    import cv2
    import numpy as np
    import supervision as sv
    from pycocotools.coco import COCO

    image, truth = decoded_image(), COCO(TRUTH)
    outline = sv.OrientedBoxAnnotator() if result.task == "obb" else sv.BoxAnnotator()
    masks, edges, joints, texts = (
        sv.MaskAnnotator(),
        sv.EdgeAnnotator(),
        sv.VertexAnnotator(),
        sv.LabelAnnotator(),
    )

    def steps(marks):
        rows, records = zip(*marks, strict=True)
        boxes = np.array([[row["x"], row["y"], row["width"], row["height"]] for row in rows])
        outcomes = np.array([["TP", "FP", "FN", "ignored"].index(row["outcome"]) for row in rows])
        detections = sv.Detections(sv.xywh_to_xyxy(boxes), class_id=outcomes)
        if result.task == "segm":
            detections.mask = np.array([truth.annToMask(record) for record in records], bool, order="C")
            yield masks, detections
        if result.task == "keypoints":
            points = np.array([record["keypoints"] for record in records], np.float32).reshape(
                len(rows), -1, 3
            )
            yield from ((annotator, sv.KeyPoints(points[..., :2])) for annotator in (edges, joints))
        if result.task == "obb":
            turned = (record["obb"] for record in records)
            corners = [cv2.boxPoints((box[:2], box[2:4], np.degrees(box[4]))) for box in turned]
            detections.data["xyxyxyxy"] = np.array(corners)
        yield outline, detections
        yield texts, detections, [f"{row['outcome']} {row['label']} {row['score']:.2f}" for row in rows]

    def draw(prepared):
        pixels = image.copy()
        for annotator, *arguments in prepared:
            pixels = annotator.annotate(pixels, *arguments)
        return pixels

    ready = [list(steps(marks)) if marks else [] for marks in marks_by_image(result)]
    return lambda: sum(draw(prepared).size for prepared in ready)


def drawing(name, workload, task="bbox"):
    tools = {OURS: our_drawing, "supervision": supervision_drawing}
    return Case(name, workload, {tool: asking(question, task=task) for tool, question in tools.items()})


def drawn_files(result):
    """What `detect-eval draw` does once it has evaluated."""
    from detect_eval.visual.overlay.batch import Writer
    from detect_eval.visual.overlay.examples import Choice
    from detect_eval.visual.overlay.picture import Look
    from detect_eval.visual.overlay.scene import scenes_of

    def job():
        scenes = scenes_of(result)
        written = Writer(Path("images"), out("drawn"), scenes.images).pictures({"": scenes}, Choice(), Look())
        return len(written.pictures)

    return job


def recoded_files():
    """The floor under drawing: the same images only decoded and encoded, on as many threads."""
    import cv2

    from detect_eval.threads import map_in_order

    def recode(path):
        return cv2.imwrite(str(out(path.name)), cv2.imread(str(path)))

    return lambda: sum(map_in_order(recode, sorted(Path("images").iterdir())))


def our_figure(name, result):
    import matplotlib.pyplot  # noqa: F401  # off the clock for both

    from detect_eval import plot

    return lambda: plot.save(getattr(plot, name)(result), out("figure.pdf"))


def hotcoco_figure(name, data_of, run, **options):
    import matplotlib.pyplot  # noqa: F401
    from hotcoco import plot

    return unchecked(lambda: getattr(plot, name)(data_of(run), save_path=out("figure.pdf"), **options))


def figure(name, *theirs, **options):
    """The options make hotcoco show as many classes as we do."""
    peers = {"hotcoco": asking_peer("hotcoco", partial(hotcoco_figure, *theirs, **options))} if theirs else {}
    return Case(
        f"plot-{name.replace('_', '-')}", "validation", {OURS: asking(partial(our_figure, name))} | peers
    )


def comparison_figure(name):
    from detect_eval import compare

    return our_figure(name, compare(TRUTH, {"ours": RESULTS, "rival": RIVAL}, resamples=100))


def report(result, **options):
    from detect_eval import report

    return unchecked(report, result, out("report.html"), **options)


CASES = [
    drawing("draw-boxes", "photos"),
    drawing("draw-crowds", "large-photos"),
    drawing("draw-masks", "mask-photos", "segm"),
    drawing("draw-keypoints", "pose-photos", "keypoints"),
    drawing("draw-obb", "aerial-photos", "obb"),
    Case("draw-files-boxes", "photos", {OURS: asking(drawn_files)}),
    Case("draw-files-masks", "mask-photos", {OURS: asking(drawn_files, task="segm")}),
    Case("draw-files-nothing", "photos", {OURS: recoded_files}),
    figure("pr", "pr_curve", lambda run: run),
    figure("confusion", "confusion_matrix", lambda run: run.confusion_matrix(), top_n=10),
    figure("errors", "tide_errors", lambda run: run.tide_errors()),
    figure("reliability", "reliability_diagram", lambda run: run.calibration()),
    figure("ap_per_class", "per_category_ap", lambda run: run.results(per_class=True), top_n=80),
    figure("pr_per_class", "pr_curve_top_n", lambda run: run),
    figure("roc"),
    Case("plot-forest", "validation", {OURS: partial(comparison_figure, "forest")}),
    Case("report", "coco", {OURS: asking(report)}),
    Case("report-with-images", "validation", {OURS: asking(partial(report, images="images"))}),
]
