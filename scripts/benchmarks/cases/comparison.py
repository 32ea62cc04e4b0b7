"""Two models, from files to intervals and p-values, and the questions to a finished comparison."""

from functools import partial

from cases import OURS, RESULTS, RIVAL, TRUTH, Case, unchecked

MODELS = {"ours": RESULTS, "rival": RIVAL}


def ours(resamples):
    from detect_eval import compare

    return lambda: compare(TRUTH, MODELS, resamples=resamples).difference("rival", "ours", "AP").value


def hotcoco_comparison(resamples):
    import hotcoco

    truth = hotcoco.COCO(TRUTH)
    runs = [hotcoco.COCOeval(truth, truth.load_res(path), "bbox") for path in MODELS.values()]
    for run in runs:
        run.evaluate()
    return hotcoco.compare(*runs, n_bootstrap=resamples)


def hotcoco(resamples):
    import hotcoco  # noqa: F401  # off the clock

    return lambda: hotcoco_comparison(resamples)["deltas"]["AP"]


def gap():
    from detect_eval import gap

    return unchecked(gap, (TRUTH, RESULTS), (TRUTH, RIVAL), resamples=100)


def asking(method, *arguments):
    from detect_eval import compare

    return unchecked(getattr(compare(TRUTH, MODELS, resamples=100), method), *arguments)


CASES = [
    Case("compare-100", "validation", {OURS: partial(ours, 100), "hotcoco": partial(hotcoco, 100)}),
    Case("compare-1000", "coco", {OURS: partial(ours, 1000)}),
    Case("gap", "validation", {OURS: gap}),
    Case("bands", "validation", {OURS: partial(asking, "bands", "pr")}),
    Case("disagreements", "validation", {OURS: partial(asking, "disagreements", *MODELS)}),
    Case("influential-images", "validation", {OURS: partial(asking, "influential_images", *MODELS)}),
]
