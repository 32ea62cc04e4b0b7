"""Each question to a finished evaluation. Where a peer answers only from files, both start from files."""

from functools import partial
from pathlib import Path

from cases import OURS, RESULTS, TRUTH, Case, out, unchecked
from cases.tools import asking, asking_peer

ULTRAFAST = "ultrafast-pycocotools"


def call(method, **options):
    """The question that calls one method, and has no answer to compare."""
    return lambda subject: unchecked(getattr(subject, method), **options)


def question(name, ours, peers=(), workload="coco", **rules):
    contenders = {peer: asking_peer(peer, theirs) for peer, theirs in dict(peers).items()}
    return Case(name, workload, {OURS: asking(ours, **rules)} | contenders)


def half(ids):
    return sorted(map(int, ids))[::2]


def our_slice(result):
    images = half(result.truth.images.ids)
    return lambda: result.slice(images).metrics["AP"]


def hotcoco_slice(run):
    images = half(run.params.img_ids)
    return lambda: run.slice_by({"half": images})["half"]["AP"]


def hotcoco_slices(run):
    return unchecked(run.slice_by, lambda image: str(image["license"]))


def our_from_files(method):
    import detect_eval as de

    return unchecked(lambda: getattr(de.evaluate(TRUTH, RESULTS), method)())


def vernier_from_files(function):
    from vernier import instance

    return unchecked(
        lambda: getattr(instance, function)(Path(TRUTH).read_bytes(), Path(RESULTS).read_bytes())
    )


def from_files(method, function):
    contenders = {OURS: partial(our_from_files, method), "vernier": partial(vernier_from_files, function)}
    return Case(f"{method}-from-files", "validation", contenders)


def data_frame(result):
    import pandas as pd

    table = result.matches()
    return lambda: len(pd.DataFrame(table.columns))


AREA_ROC = call("roc_curve", level="area")
CASES = [
    question("errors", call("errors"), {"hotcoco": call("tide_errors")}),
    question(
        "confusion",
        lambda result: unchecked(lambda: result.confusion().matrix),
        {"hotcoco": call("confusion_matrix")},
    ),
    question(
        "calibration",
        lambda result: lambda: result.calibration().ece,
        {"hotcoco": lambda run: lambda: run.calibration()["ece"]},
    ),
    question(
        "counts",
        lambda result: lambda: result.counts(score=0.25).tp,
        {ULTRAFAST: lambda run: lambda: run.detection_metrics(score_thr=0.25)["micro"]["tp"]},
    ),
    question(
        "class-counts",
        call("class_counts", score=0.25),
        {ULTRAFAST: call("detection_metrics", score_thr=0.25)},
    ),
    question(
        "best-threshold",
        call("best_threshold"),
        {ULTRAFAST: call("detection_metrics", score_thr="best_f1", optimize="micro")},
    ),
    question("per-image", call("per_image", score=0.5), {"hotcoco": call("image_diagnostics")}),
    question("matches", call("matches"), {ULTRAFAST: call("per_instance")}),
    question(
        "box-regression",
        lambda result: lambda: result.box_regression().mean_iou,
        {ULTRAFAST: lambda run: run.mean_iou},
    ),
    question("slice", our_slice, {"hotcoco": hotcoco_slice}),
    question("slice-by", call("slice_by", attribute="license"), {"hotcoco": hotcoco_slices}),
    question("slice-size", call("slice", size=(0, 48**2))),
    question("notices", lambda result: lambda: len(result.notices)),
    question("image-counts", call("counts", score=0.25, level="image")),
    question("pr-curve", call("pr_curve")),
    question("roc-curve", call("roc_curve")),
    question("image-roc-curve", call("roc_curve", level="image")),
    question("area-roc-curve", AREA_ROC),
    question("area-roc-curve-masks", AREA_ROC, workload="mask-photos", task="segm"),
    question("area-roc-curve-obb", AREA_ROC, workload="aerial-photos", task="obb"),
    question("froc-curve", call("froc_curve")),
    question("score-curve", call("score_curve")),
    question("class-thresholds", call("class_thresholds")),
    question("count-regression", call("count_regression")),
    question(
        "matches-to-csv",
        lambda result: unchecked(result.matches().to_csv, out("matches.csv")),
        workload="validation",
    ),
    question("matches-to-pandas", data_frame, workload="validation"),
    from_files("lrp", "optimal_lrp"),
    from_files("errors", "error_decomposition"),
]
