"""The plain sequence gives pycocotools' arrays and summary to the last digit, under any settings."""

import contextlib
import io
import json

import numpy as np
import pytest
from compat_support import ARRAYS, TASKS, THEIRS, agree, assert_same, evaluator, finish, loaded, saved, scene
from support import FIXTURES, prediction, truth_of

from detect_eval import InputError, compat

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning:pycocotools")

SETTINGS = {
    "default": {},
    "pooled": {"useCats": 0},
    "pooled in another order": {"useCats": 0, "catIds": [3, 1]},
    "pooled with a repeat": {"useCats": 0, "catIds": [2, 1, 2]},
    "some classes": {"catIds": [3, 1, 1, 99]},
    "caps that cut": {"maxDets": [100, 2, 1, 20]},
    "a cap of zero": {"maxDets": [0, 20, 100]},
    "unsorted thresholds": {"iouThrs": np.array([0.75, 0.1, 0.5, 0.1])},
    "many thresholds": {"iouThrs": np.linspace(1, 0, 37)},
    "few recalls": {"recThrs": np.array([0.2, 0.25, 1.0])},
    "unsorted recalls": {"recThrs": np.array([0.3, -1, 0.0, 0.3, 0.7, 0.1, 1.5, 0.2])},
    "six ranges": {
        "areaRng": [[0, 1e10], [0, 64], [64, 1024], [1024, 4096], [50, 50], [-1e9, np.inf]],
        "areaRngLbl": ["all", "tiny", "small", "medium", "none", "large"],
    },
}


class Stepwise(compat.COCOeval):
    def _prepare(self):
        super()._prepare()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("seed", "settings"), list(enumerate(SETTINGS.values())), ids=SETTINGS)
def test_every_route_agrees(task, seed, settings, tmp_path):
    """From files or dicts, on the engine or step by step, from tables or from records."""
    content = scene(task, seed, with_boxes=seed % 2, images=4, objects=16, predictions=40)
    oracle = evaluator(THEIRS, *content, task, **settings)
    expected = finish(oracle)
    for inputs in (saved(tmp_path, *content), content):
        stepwise = Stepwise(*loaded(compat, *inputs), task)
        vars(stepwise.params).update(settings)
        for run in (evaluator(compat, *inputs, task, **settings), stepwise):
            assert_same(finish(run), expected)
            assert_same(run.ious, oracle.ious, tolerance=1e-15 if task == "keypoints" else 0)
            assert_same(run.evalImgs, oracle.evalImgs)
            run.accumulate()
            assert_same([run.eval[key] for key in ARRAYS], [expected[key] for key in ARRAYS])
            assert_same(vars(run._paramsEval), vars(oracle._paramsEval))


@pytest.mark.parametrize("seed", range(20, 40))
def test_random_scenes(seed):
    content = scene(seed=seed, classes=seed % 4 + 1, ties=seed % 2)
    assert agree(lambda api: finish(evaluator(api, *content)))["stats"][0] > 0


@pytest.mark.parametrize("threads", [1, 3])
def test_classes_split_among_threads(threads, monkeypatch):
    monkeypatch.setattr("detect_eval.threads.ROWS_PER_TASK", 16)
    monkeypatch.setenv("DETECT_EVAL_THREADS", str(threads))
    content = scene(classes=7, objects=60, predictions=200)
    agree(lambda api: finish(evaluator(api, *content)))


@pytest.mark.parametrize("model", ["color", "edges", "template"])
def test_fixtures(model):
    paths = str(FIXTURES / "truth.json"), str(FIXTURES / "predictions" / f"{model}.json")
    agree(lambda api: finish(evaluator(api, *paths)))


@pytest.mark.parametrize("folder", ["coco-val2014-100", "coco-pose-real"])
def test_public_data(folder, public_data):
    for case in json.loads((public_data / folder / "expected.json").read_text())["cases"]:
        inputs = *(str(public_data / folder / case[side]) for side in ("gt", "dt")), case["iou_type"]
        stats = agree(lambda api, inputs=inputs: finish(evaluator(api, *inputs)))["stats"]
        assert stats.tolist() == pytest.approx(case["stats"], abs=1e-12)


@pytest.mark.parametrize(("kind", "task"), [("bbox", "segm"), ("segm", "bbox"), ("keypoints", "bbox")])
@pytest.mark.parametrize("with_boxes", [False, True])
def test_results_scored_under_another_task(kind, task, with_boxes, tmp_path):
    content = scene(kind, 3, with_boxes)
    for inputs in (saved(tmp_path, *content), content):
        agree(lambda api, inputs=inputs: finish(evaluator(api, *inputs, task)))


def negative_sizes(truth, results):
    for at, result in enumerate(results[::3]):
        if "bbox" in result:
            result["bbox"][2:] = np.multiply(
                result["bbox"][2:], [(-1, 1), (1, -1), (-1, -1)][at % 3]
            ).tolist()
    truth["annotations"][0]["bbox"][2] *= -1
    if "keypoints" not in results[0]:
        truth["annotations"][1]["area"] = -4


def text_ids(truth, results):
    """As text, 10 comes before 9, which changes the order of ties."""
    for image in truth["images"]:
        image["id"] = str(image["id"])
    for entry in truth["annotations"] + results:
        entry["image_id"] = str(entry["image_id"])


def unlisted_entries(truth, results):
    gone = truth["images"].pop()["id"]
    results[:] = [result for result in results if result["image_id"] != gone]
    del truth["categories"][1]


def repeated_listings(truth, results):
    truth["images"].append(truth["images"][0])
    truth["categories"].append(truth["categories"][0])


def keys_that_do_not_count(truth, results):
    for entry in truth["annotations"][::2]:
        entry["ignore"] = 1
    for result in results:
        result.update(area=5, id=7, iscrowd=1)


def only_some_boxes(truth, results):
    """The first result decides whether the box or the shape gives the area."""
    if "segmentation" in results[0] or "keypoints" in results[0]:
        del results[0]["bbox"]


def only_some_masks(truth, results):
    for result in results[1::2]:
        result.pop("segmentation", None)


def misstated_joints(truth, results):
    for at, entry in enumerate(truth["annotations"]):
        entry["num_keypoints"] = at % 3


def unselected_fault(truth, results):
    truth["annotations"].append({"id": 999, "image_id": truth["images"][0]["id"], "category_id": 77})


def no_objects(truth, results):
    truth["annotations"].clear()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "quirk",
    [
        negative_sizes,
        text_ids,
        unlisted_entries,
        repeated_listings,
        keys_that_do_not_count,
        only_some_boxes,
        only_some_masks,
        misstated_joints,
        unselected_fault,
        no_objects,
    ],
)
def test_quirks_are_followed(quirk, task, tmp_path):
    content = scene(task, 2, with_boxes=True, images=8)
    quirk(*content)
    expected = finish(evaluator(THEIRS, *content, task))
    for inputs in (saved(tmp_path, *content), content):
        assert_same(finish(evaluator(compat, *inputs, task)), expected)


def test_ids_may_be_a_set():
    content = scene()
    expected = finish(evaluator(THEIRS, *content, catIds=[1, 3]))
    assert_same(finish(evaluator(compat, *content, catIds={3, 1})), expected)


def test_a_lone_hit_has_pycocotools_precision():
    content = truth_of([0, 0, 9, 9]), [prediction([0, 0, 9, 9])]
    assert agree(lambda api: finish(evaluator(api, *content)))["precision"].max() == 1 - 2**-52


@pytest.mark.parametrize("settings", [{"imgIds": []}, {"catIds": []}, {"imgIds": [-5]}])
@pytest.mark.parametrize("task", TASKS)
def test_nothing_selected(settings, task):
    def use(api):
        run = evaluator(api, *scene(task), task, **settings)
        return finish(run), run.ious, run.evalImgs

    assert (agree(use)[0]["stats"] == -1).all()


@pytest.mark.parametrize(
    "new_id", [lambda id_: id_ - 1, lambda id_: 0, lambda id_: id_ % 3, "object {}".format]
)
def test_annotation_ids_do_not_matter(new_id, tmp_path):
    truth, results = scene(seed=4)
    expected = finish(evaluator(THEIRS, truth, results))
    for entry in truth["annotations"]:
        entry["id"] = new_id(entry["id"])
    for inputs in (saved(tmp_path, truth, results), (truth, results)):
        assert_same(finish(Stepwise(*loaded(compat, *inputs), "bbox")), expected)
        run = evaluator(compat, *inputs)
        assert_same(finish(run), expected)
        run.evalImgs = list(run.evalImgs)
        run.accumulate()
        assert_same(run.eval["precision"], expected["precision"])


@pytest.mark.parametrize(("task", "caps"), [("bbox", [1, 10, 500]), ("bbox", [1, 2, 3]), ("keypoints", [30])])
def test_a_missing_usual_cap_gives_ap_at_the_largest(task, caps):
    theirs, ours = (finish(evaluator(api, *scene(task), task, maxDets=caps)) for api in (THEIRS, compat))
    at_largest = theirs["precision"][..., 0, -1]
    assert theirs["stats"][0] == -1
    assert ours["stats"][0] == at_largest[at_largest > -1].mean()
    assert f"maxDets={caps[-1]:>3}" in ours["printed"].splitlines()[0]
    if task == "bbox":
        assert ours["printed"].splitlines()[1:] == theirs["printed"].splitlines()[1:]


@pytest.mark.parametrize("task", TASKS)
def test_no_results_score_zero(task, tmp_path):
    truth = scene(task)[0]
    for inputs in (saved(tmp_path, truth, []), (truth, [])):
        assert finish(evaluator(compat, *inputs, task))["stats"][0] == 0


def test_only_the_summary_is_printed(tmp_path):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run = evaluator(compat, *saved(tmp_path, *scene()))
        run.evaluate(), run.accumulate()
    assert not printed.getvalue()


@pytest.mark.parametrize(
    "settings",
    [
        {"iouThrs": []},
        {"iouThrs": [np.nan]},
        {"areaRng": [0, 5]},
        {"recThrs": "all"},
        {"maxDets": []},
        {"maxDets": 100},
        {"maxDets": [1, 10, None]},
        {"imgIds": None},
        {"imgIds": [[1], [2, 3]]},
        {"catIds": {1: "cat"}},
        {"iouType": "box"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=f"params.{next(iter(settings))}"):
        finish(evaluator(compat, *scene(), **settings))


@pytest.mark.parametrize(("key", "value"), [("score", np.nan), ("bbox", [0, 0, np.nan, 1])])
def test_a_diverged_result_is_refused(key, value, tmp_path):
    truth, results = scene()
    results[5][key] = value
    with pytest.raises(InputError, match=r"results\.json: record 5 .* not finite"):
        finish(evaluator(compat, *saved(tmp_path, truth, results)))


def test_steps_out_of_order():
    run = evaluator(compat, *scene())
    with pytest.raises(InputError, match="evaluate"):
        run.accumulate()
    with pytest.raises(InputError, match="accumulate"):
        run.summarize()
    with pytest.raises(InputError, match="cocoDt"):
        compat.COCOeval(run.cocoGt, iouType="bbox").evaluate()
