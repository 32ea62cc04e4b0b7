"""COCO's look-ups, and the way to an Evaluation."""

import json
from pathlib import Path

import numpy as np
import pytest
from compat_support import TASKS, THEIRS, agree, evaluator, finish, indexed, loaded, saved, scene
from matplotlib import pyplot
from support import FIXTURES

import detect_eval as de
from detect_eval import compat

DICTS = "dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning:pycocotools")


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("as_files", [False, True])
def test_the_dicts(task, as_files, tmp_path):
    content = scene(task)
    inputs = saved(tmp_path, *content) if as_files else content
    agree(lambda api: [getattr(coco, name) for coco in (api.COCO(), *loaded(api, *inputs)) for name in DICTS])


@pytest.mark.parametrize("task", TASKS)
def test_default_settings(task):
    agree(lambda api: vars(api.Params(task)))


def test_look_ups(tmp_path):
    truth, results = scene(seed=1)
    for category in truth["categories"]:
        category["supercategory"] = "odd" if category["id"] % 2 else "even"
    path, images = saved(tmp_path, truth, results)[0], [image["id"] for image in truth["images"]]
    area = truth["annotations"][0]["area"]

    def use(api):
        coco = api.COCO(path)
        return [
            coco.getImgIds(),
            coco.getCatIds(),
            sorted(coco.getImgIds(catIds=[1, 2])),
            sorted(coco.getImgIds(imgIds=images[:3], catIds=3)),
            coco.getCatIds(catNms=["class 2", "class 0"]),
            coco.getCatIds(catNms="class 1"),
            coco.getCatIds(supNms=["odd"], catIds=[2, 3]),
            coco.getAnnIds(),
            coco.getAnnIds(images[0]),
            coco.getAnnIds(np.array([images[3], images[1], -1]), [1, 3]),
            coco.getAnnIds(areaRng=[area, np.inf], iscrowd=False),
            coco.getAnnIds(catIds=2, iscrowd=1),
            coco.loadAnns(3),
            coco.loadAnns({4}),
            coco.loadImgs(images[::-1]),
            coco.loadCats(coco.cats.keys()),
            [(coco.annToRLE(entry), coco.annToMask(entry)) for entry in coco.anns.values()],
        ]

    agree(use)


def test_captions(tmp_path):
    truth = {"images": [{"id": 1}, {"id": 2}], "annotations": [{"id": 1, "image_id": 2, "caption": "a dog"}]}
    paths = saved(tmp_path, truth, [{"image_id": 2, "caption": "a cat"}])
    agree(lambda api: [(coco.getImgIds(), coco.anns) for coco in loaded(api, *paths)])


@pytest.mark.parametrize("task", TASKS)
def test_the_plain_sequence_builds_no_dicts(task, tmp_path):
    run = evaluator(compat, *saved(tmp_path, *scene(task)), task)
    finish(run), run.to_evaluation()
    assert not {*DICTS, "evalImgs", "ious", "_gts"} & {*vars(run), *vars(run.cocoGt), *vars(run.cocoDt)}


@pytest.mark.parametrize("task", TASKS)
def test_files_may_go_or_change_after_loading(task, tmp_path):
    def use(api):
        paths = saved(tmp_path, *scene(task, with_boxes=True))
        run = evaluator(api, *paths, task)
        Path(paths[0]).unlink()
        Path(paths[1]).write_text("[]")
        return finish(run), run.cocoDt.anns, run.cocoGt.imgs

    agree(use)


@pytest.mark.parametrize("as_files", [False, True])
@pytest.mark.parametrize("stray", [-1, "text"])
def test_results_of_an_unknown_image_are_refused_on_loading(as_files, stray, tmp_path):
    content = scene()
    content[1][4]["image_id"] = stray
    with pytest.raises(AssertionError, match=f"no image {stray!r}") as refusal:
        loaded(compat, *(saved(tmp_path, *content) if as_files else content))
    assert isinstance(refusal.value, de.InputError)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("last", [{}, {"note": "kept"}, {"score": 1}])
@pytest.mark.parametrize("task", ["bbox", "keypoints"])
def test_results_keep_all_that_their_file_says(task, last, encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("detect_eval.compat.file_text.BYTES_PER_TASK", 512)
    monkeypatch.setattr("detect_eval.formats.json_array.BLOCK_BYTES", 2048)
    monkeypatch.setattr("detect_eval.formats.json_array.FIRST_BLOCK_BYTES", 512)
    truth, results = scene(task)
    results[-1].update(last)
    paths = saved(tmp_path, truth, results)
    expected = [coco.anns for coco in loaded(THEIRS, *paths)]
    for path in map(Path, paths):
        path.write_text(" " * 5000 + path.read_text(), encoding)
    assert [coco.anns for coco in loaded(compat, *paths)] == expected


def test_a_listed_size_binds_only_polygons():
    truth, results = scene("segm")
    ground = indexed(THEIRS, truth)
    for entry in truth["annotations"]:
        entry["segmentation"] = ground.annToRLE(entry)
    for image in truth["images"]:
        image.update(width=7, height=7)
    assert agree(lambda api: finish(evaluator(api, truth, results, "segm")))["stats"][0] > 0


def test_bad_input_is_named(tmp_path):
    truth, results = scene()
    truth_path, results_path = saved(tmp_path, truth, results)
    ground = compat.COCO(truth_path)
    for call, words in [
        (lambda: compat.COCO(results_path), "loadRes"),
        (lambda: compat.COCO(truth), "createIndex"),
        (lambda: compat.COCOeval(truth_path, results_path), r"cocoGt .* COCO\(path\)"),
        (lambda: compat.COCOeval(ground, results).evaluate(), "cocoDt .*loadRes"),
        (lambda: ground.loadRes([results[0] | {"bbox": np.float16([0, 0, 300, 300])}]), "float32"),
        (lambda: ground.loadRes(truth_path), "list of results"),
        (lambda: ground.loadRes(truth), "a path, a list"),
        (lambda: ground.loadRes(np.zeros((3, 6))), r"\(N, 7\)"),
        (lambda: ground.loadRes([results[0], {"bbox": [0, 0, 1, 1]}]), 'record 1 .* "image_id" is missing'),
        (lambda: ground.loadRes([results[0], results[1] | {"bbox": None}]), 'record 1 .* "bbox" is None'),
        (lambda: indexed(compat, {"images": [{}]}), r'images\[0\]: "id" is missing'),
        (lambda: compat.COCOeval(indexed(compat, {"images": []})), '"categories"'),
    ]:
        with pytest.raises(de.InputError, match=words):
            call()


def test_show_anns_draws_every_shape():
    coco = indexed(compat, scene("keypoints", 1)[0])
    entries = list(coco.anns.values())
    crowds = sum(entry["iscrowd"] for entry in entries)
    pyplot.switch_backend("agg")
    figure, axes = pyplot.subplots()
    coco.showAnns(entries, draw_bbox=True)
    pyplot.close(figure)
    assert crowds
    assert (len(axes.images), len(axes.patches), len(axes.lines)) == (
        crowds,
        2 * len(entries) - crowds,
        len(entries),
    )


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("settings", [{}, {"catIds": [1, 3]}, {"recThrs": np.linspace(0, 1, 11)}])
def test_an_evaluation_has_the_same_numbers(task, settings, tmp_path):
    content = scene(task, 2, with_boxes=True)
    for inputs in (saved(tmp_path, *content), content):
        run = evaluator(compat, *inputs, task, **settings)
        early = run.to_evaluation()
        stats = finish(run)["stats"]
        for result in (early, run.to_evaluation()):
            assert np.nan_to_num(list(result.metrics.values()), nan=-1) == pytest.approx(stats, abs=1e-12)
            assert result.per_class["label"][0] == "class 0"


def test_an_evaluation_of_pooled_categories():
    run = evaluator(compat, *scene(), useCats=0)
    assert finish(run)["stats"][0] == pytest.approx(run.to_evaluation().metrics["AP"], abs=1e-12)


def test_an_evaluation_gives_curves_and_pictures():
    paths = str(FIXTURES / "truth.json"), str(FIXTURES / "predictions" / "edges.json")
    ours, direct = evaluator(compat, *paths).to_evaluation(), de.evaluate(*paths)
    assert np.array_equal(ours.pr_curve().precision, direct.pr_curve().precision)
    assert ours.truth.images.attributes() == direct.truth.images.attributes()
    blank = np.zeros((480, 640, 3), np.uint8)
    pictures = [
        de.draw(blank[: int(h), : int(w)], result, image_id=1)
        for result in (ours, direct)
        for w, h in result.truth.images.sizes[:1]
    ]
    assert pictures[0].any() and np.array_equal(*pictures)


def corners(results):
    for result in results:
        x, y, width, height = result["bbox"]
        result["bbox"] = [x, y, x + width, y + height]


def counted_from_zero(results):
    for result in results:
        result["category_id"] -= 1


@pytest.mark.parametrize(
    ("mistake", "words"), [(corners, "look like xyxy"), (counted_from_zero, "no category 0")]
)
def test_a_misreading_is_scored_as_it_is_with_a_warning(mistake, words):
    results = json.loads((FIXTURES / "predictions" / "edges.json").read_text())
    mistake(results)
    with pytest.warns(UserWarning, match=words) as caught:
        agree(lambda api: finish(evaluator(api, str(FIXTURES / "truth.json"), results)))
    assert not any("--" in str(warning.message) for warning in caught)


def test_unknown_categories_are_noticed_after_the_dicts_were_read():
    truth, results = scene()
    run = evaluator(compat, truth, results)
    run.cocoDt.anns[1]["category_id"] = 999
    with pytest.warns(UserWarning, match="no category 999,"):
        finish(run)


def test_image_ids_that_select_nothing_get_a_warning():
    truth, results = scene()
    as_text = [str(image["id"]) for image in truth["images"]]
    with pytest.warns(UserWarning, match="none of params.imgIds"):
        agree(lambda api: finish(evaluator(api, truth, results, imgIds=as_text)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["color", "edges", "template"])
@pytest.mark.parametrize("settings", [{}, {"catIds": [2]}, {"useCats": 0}, {"iouThrs": [0.9]}])
def test_clean_input_gets_no_warning(model, settings):
    paths = str(FIXTURES / "truth.json"), str(FIXTURES / "predictions" / f"{model}.json")
    assert finish(evaluator(compat, *paths, **settings))["stats"][0] >= 0


@pytest.mark.parametrize("key", ["bbox", "keypoints"])
def test_no_area_wraps_around_whatever_the_first_result_holds(key):
    values = [0, 0, 200, 200] if key == "bbox" else [0, 0, 1, 200, 200, 1]
    shapes = [list(map(float, values)), np.array(values, np.int16), np.array(values, np.uint8)]
    results = [{"image_id": 1, "category_id": 1, "score": 1, key: shape} for shape in shapes]
    truth = compat.COCO()
    truth.dataset = {"images": [{"id": 1}], "categories": [], "annotations": []}
    truth.createIndex()
    assert [entry["area"] for entry in truth.loadRes(results).anns.values()] == [40_000] * 3


@pytest.mark.parametrize("short", [[], [1.0], (1.0, 2.0), [1.0, 2.0, 3.0]])
def test_a_short_box_is_refused(short):
    results = [{"image_id": 1, "category_id": 1, "score": 1, "bbox": box} for box in ([0, 0, 1, 1], short)]
    truth = compat.COCO()
    truth.dataset = {"images": [{"id": 1}], "categories": [], "annotations": []}
    truth.createIndex()
    with pytest.raises(de.InputError, match=r"record 1 .* gives no area"):
        truth.loadRes(results)
