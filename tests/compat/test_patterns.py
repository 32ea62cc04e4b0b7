"""What training frameworks do with pycocotools' classes, each run on both libraries."""

import copy
import gc
import pickle
from collections import defaultdict
from multiprocessing import get_context

import numpy as np
import pytest
from compat_support import (
    TASKS,
    THEIRS,
    agree,
    assert_same,
    evaluator,
    finish,
    indexed,
    loaded,
    report,
    saved,
    scene,
)
from support import truth_of

from detect_eval import InputError, compat
from detect_eval.compat import selection

# pytest.warns raises pycocotools' warning again from another module, so it is known by its text.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:__array__ implementation")


def call_evaluate(run):
    run.evaluate()
    return run.evalImgs


def call_the_steps(run):
    """DETR and older torchvision spell `evaluate` out."""
    settings = run.params
    assert settings.useSegm is None
    settings.imgIds, settings.catIds = list(np.unique(settings.imgIds)), list(np.unique(settings.catIds))
    run._prepare()
    measure = run.computeOks if settings.iouType == "keypoints" else run.computeIoU
    run.ious = {
        (image, label): measure(image, label) for image in settings.imgIds for label in settings.catIds
    }
    run._paramsEval = copy.deepcopy(settings)
    return [
        run.evaluateImg(image, label, bounds, settings.maxDets[-1])
        for label in settings.catIds
        for bounds in settings.areaRng
        for image in settings.imgIds
    ]


def validate_in_batches(api, ground, results, task, batches, score_batch):
    """One rank's loop: its image ids, and their (classes, ranges, images) records."""
    run, seen, blocks = api.COCOeval(copy.deepcopy(ground), iouType=task), [], []
    for batch in batches:
        own = [copy.deepcopy(result) for result in results if result["image_id"] in batch]
        run.cocoDt = api.COCO.loadRes(run.cocoGt, own) if own else api.COCO()
        run.params.imgIds = list(np.unique(batch))
        seen += run.params.imgIds
        blocks.append(np.asarray(score_batch(run)).reshape(-1, len(run.params.areaRng), len(batch)))
    return run, pickle.loads(pickle.dumps((seen, np.concatenate(blocks, axis=2))))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("score_batch", [call_evaluate, call_the_steps])
def test_torchvision_and_detr_gather_batches_from_ranks(task, score_batch, tmp_path):
    truth, results = scene(task, 5, images=9, objects=40, predictions=120)
    ids = [image["id"] for image in truth["images"]]
    results = [result for result in results if result["image_id"] not in ids[2:4]]
    ranks = [[ids[:2], ids[2:4], ids[4:5]], [ids[5:7], ids[7:], ids[:1]]]  # the last batch is padding
    path = saved(tmp_path, truth, results)[0]

    def use(api):
        shares = [validate_in_batches(api, api.COCO(path), results, task, own, score_batch) for own in ranks]
        run, (seen, blocks) = shares[0][0], zip(*(share[1] for share in shares), strict=True)
        distinct, first = np.unique(np.concatenate(seen), return_index=True)
        run.evalImgs = list(np.concatenate(blocks, axis=2)[..., first].flatten())
        run.params.imgIds = list(distinct)
        run._paramsEval = copy.deepcopy(run.params)
        if api is compat:
            with pytest.raises(InputError, match="assigned evalImgs"):
                run.to_evaluation()  # it would hold the last batch alone
        return report(run), run.stats.tolist(), pickle.loads(pickle.dumps(run.eval))["params"].imgIds

    assert_same(agree(use)[0], finish(evaluator(THEIRS, truth, results, task)))


@pytest.mark.parametrize("task", TASKS)
def test_batches_read_the_truth_s_columns_once_and_give_plain_records(task, tmp_path, monkeypatch):
    truth, results = scene(task)
    path, _ = saved(tmp_path, truth, results)
    images = sorted({result["image_id"] for result in results})
    of_records, readings = selection.of_records, []
    monkeypatch.setattr(selection, "of_records", lambda *given: readings.append(1) or of_records(*given))

    def batches(api):
        run, records = api.COCOeval(api.COCO(str(path)), iouType=task), []
        for batch in ([images[0]], images[3:0:-1], [images[2], 10**6], images):
            found = [copy.deepcopy(result) for result in results if result["image_id"] in batch]
            run.params.imgIds, run.cocoDt = batch, run.cocoGt.loadRes(found)
            run.evaluate()
            records += run.evalImgs
        assert {type(record) for record in records} == {dict, type(None)}
        assert api is THEIRS or not any(map(gc.is_tracked, records))
        return records

    agree(batches)
    assert len(readings) == 1


def test_older_torchvision_builds_results_and_their_index_itself():
    truth, results = scene(seed=6)
    rows = np.array([[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in results])

    def use(api):
        ground, found = indexed(api, truth), api.COCO()
        found.dataset["images"] = list(ground.dataset["images"])
        found.dataset["categories"] = copy.deepcopy(ground.dataset["categories"])
        found.dataset["annotations"] = entries = ground.loadNumpyAnnotations(rows)
        of_image, of_class = defaultdict(list), defaultdict(list)
        for number, entry in enumerate(entries, 1):
            entry.update(id=number, iscrowd=0, area=entry["bbox"][2] * entry["bbox"][3])
            of_image[entry["image_id"]].append(entry)
            of_class[entry["category_id"]].append(entry["image_id"])
        found.anns, found.imgToAnns = {entry["id"]: entry for entry in entries}, of_image
        found.imgs, found.cats, found.catToImgs = ground.imgs, ground.cats, of_class
        return finish(api.COCOeval(ground, found, "bbox"))

    assert agree(use)["stats"][0] > 0


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_results_as_an_array(dtype):
    truth, results = scene(seed=1)
    rows = np.array(
        [[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in results], dtype
    )
    agree(lambda api: finish(evaluator(api, truth, rows)))


def test_a_float32_array_has_its_areas_rounded_as_float32():
    truth = truth_of([0, 0, 10, 10])
    # Past 32 x 32 in float64, but not in float32, where it is therefore a small false positive.
    rows = np.array([[1, 50, 50, 32 + 2**-18, 32 - 2**-19, 0.9, 1], [1, 0, 0, 10, 10, 0.8, 1]], np.float32)
    assert agree(lambda api: finish(evaluator(api, truth, rows)))["stats"][3] == pytest.approx(0.5)


def test_detectron2_sets_its_own_skeleton():
    truth, results = scene("keypoints", 7)
    for entry in truth["annotations"] + results:
        entry["keypoints"] = entry["keypoints"][:15]
    sigmas = np.array([0.05, 0.1, 0.02, 0.2, 0.07])
    expected = agree(lambda api: finish(evaluator(api, truth, results, "keypoints", kpt_oks_sigmas=sigmas)))
    assert expected["stats"][0] > 0


@pytest.mark.parametrize("task", TASKS)
def test_detectron2_and_yolox_bring_their_own_matcher(task, tmp_path):
    """It reads what `_prepare` and the overlaps give, assigns `eval`, and inherits `summarize`."""
    paths = saved(tmp_path, *scene(task, 8))
    arrays = finish(evaluator(THEIRS, *paths, task))

    def use(api):
        class Native(api.COCOeval):
            def evaluate(self):
                self._prepare()
                keys = [(image, label) for image in self.params.imgIds for label in self.params.catIds]
                measure = self.computeOks if task == "keypoints" else self.computeIoU
                self.ious = {key: measure(*key) for key in keys}
                self.handed_over = [
                    [(one["id"], one.get("score"), one["area"], one.get("ignore")) for one in side[key]]
                    for side in (self._gts, self._dts)
                    for key in keys
                ]
                self._paramsEval = copy.deepcopy(self.params)

            def accumulate(self):
                self.eval = arrays

        run = Native(*loaded(api, *paths), task)
        return finish(run), run.ious, run.handed_over

    agree(use, tolerance=1e-15 if task == "keypoints" else 0)


def test_detectron2_summarizes_by_itself():
    def use(api):
        class AtManyPredictions(api.COCOeval):
            def summarize(self):
                values = self.eval["precision"][..., self.params.areaRngLbl.index("all"), -1]
                self.stats = np.array([values[values > -1].mean()])

        run = AtManyPredictions(*loaded(api, *scene()), "bbox")
        run.params.maxDets = [1, 10, 1000]
        return finish(run)

    agree(use)


@pytest.mark.parametrize("as_files", [False, True])
def test_detectron2_overrides_iou_for_turned_boxes(as_files, tmp_path):
    content = truth, results = scene(seed=9)
    for at, entry in enumerate(truth["annotations"] + results):
        entry["bbox"] = [*entry["bbox"], at % 4 * 10.0]
    inputs = saved(tmp_path, *content) if as_files else content

    def use(api):
        class Turned(api.COCOeval):
            def computeIoU(self, image, label):
                found = sorted(self._dts[image, label], key=lambda entry: -entry["score"])
                if not found or not self._gts[image, label]:
                    return []
                ours, theirs = (
                    np.array([one["bbox"] for one in side]) for side in (found, self._gts[image, label])
                )
                upright = api.mask.iou(ours[:, :4].copy(), theirs[:, :4].copy(), [0] * len(theirs))
                return (upright * np.cos(np.radians(ours[:, 4:] - theirs[:, 4]))).astype(np.float32)

        return finish(Turned(*loaded(api, *inputs), "bbox"))

    assert agree(use)["stats"][0] > 0


@pytest.mark.parametrize("place", ["instance", "class", "codec"])
def test_a_patched_overlap_is_used(place, monkeypatch):
    def use(api):
        run = evaluator(api, *scene())
        owner = {"instance": run, "class": api.COCOeval, "codec": api.mask}[place]
        name = "iou" if place == "codec" else "computeIoU"
        original = getattr(owner, name)
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda *arguments: np.sqrt(original(*arguments)))
            return finish(run)

    assert agree(use)["stats"][0] > finish(evaluator(compat, *scene()))["stats"][0]


def test_mmdetection_subclasses_coco_and_scores_proposals(tmp_path):
    truth, results = scene(seed=10)
    path = saved(tmp_path, truth, results)[0]

    def use(api):
        class Wrapper(api.COCO):
            def __init__(self, annotation_file=None):
                super().__init__(annotation_file=annotation_file)
                self.by_image, self.by_class = self.imgToAnns, self.catToImgs

        ground = Wrapper(path)
        ground.dataset["categories"] = ground.dataset["categories"][::-1]
        ground.cats = {category["id"]: category for category in ground.dataset["categories"]}
        answers = [dict(copy.deepcopy(ground.by_class))]
        for pooled in (False, True):
            run = api.COCOeval(ground, ground.loadRes(copy.deepcopy(results)), "bbox")
            run.params.catIds, run.params.imgIds = ground.getCatIds(), ground.getImgIds()[1:]
            run.params.maxDets, run.params.iouThrs = [100, 300, 1000], np.linspace(0.5, 0.95, 10)
            run.params.useCats = int(not pooled)
            answers.append(finish(run))
        return answers

    agree(use)


def test_mmdetection_indexes_panoptic_segments_itself(tmp_path):
    truth = scene()[0]
    truth["annotations"] = [
        {"image_id": image["id"], "segments_info": [{"id": 5}]} for image in truth["images"]
    ]
    path = saved(tmp_path, truth, [])[0]

    def use(api):
        class Panoptic(api.COCO):
            def createIndex(self):
                self.imgs = {image["id"]: image for image in self.dataset["images"]}
                for entry in self.dataset["annotations"]:
                    self.imgToAnns[entry["image_id"]] += entry["segments_info"]

        ground = Panoptic(path)
        return ground.getImgIds(), dict(ground.imgToAnns), ground.anns

    agree(use)


def score_one_class(run, label):
    settings, records = run.params, []
    for bounds in settings.areaRng:
        for image in settings.imgIds:
            run.ious = {(image, label): run.computeIoU(image, label)}
            records.append(run.evaluateImg(image, label, bounds, settings.maxDets[-1]))
    return records


def test_mmdetection_shares_classes_among_processes(tmp_path):
    paths = saved(tmp_path, *scene(seed=11))

    def use(api):
        run = evaluator(api, *paths)
        run._prepare()
        with get_context("fork").Pool(2) as pool:
            parts = pool.starmap(score_one_class, [(run, label) for label in run.params.catIds])
        run.evalImgs = [record for part in parts for record in part]
        run._paramsEval = copy.deepcopy(run.params)
        return report(run)

    assert_same(agree(use), finish(evaluator(THEIRS, *paths)))


def test_overridden_prepare_and_evaluate_img():
    def use(api):
        class Lenient(api.COCOeval):
            def _prepare(self):
                super()._prepare()
                for objects in self._gts.values():
                    objects[0]["ignore"] = True

            def evaluateImg(self, image, label, bounds, cap):
                record = super().evaluateImg(image, label, bounds, min(cap, 3))
                if record:
                    record["dtMatches"][0] = 1  # more hits than objects
                return record

        return finish(Lenient(*loaded(api, *scene(seed=12, objects=40)), "bbox"))

    assert agree(use)["recall"].max() > 1


def test_torchmetrics_edits_areas_and_reuses_one_evaluator():
    truth, results = scene("segm", 13, with_boxes=True)
    found = truth | {"annotations": [row | {"id": at + 1, "iscrowd": 0} for at, row in enumerate(results)]}

    def use(api):
        sides, answers = (indexed(api, truth), indexed(api, found)), []
        for task in ("bbox", "segm"):
            for entry in sides[1].dataset["annotations"]:
                box = entry["bbox"]
                entry["area"] = box[2] * box[3] if task == "bbox" else api.mask.area(entry["segmentation"])
            run = api.COCOeval(*sides, iouType=task)
            run.params.iouThrs, run.params.recThrs = np.array([0.5, 0.75]), np.linspace(0, 1, 11)
            answers += [len(sides[1].imgs), finish(run), run.ious]
            for label in (1, 2, 3):
                run.params.catIds = [label]
                answers.append(finish(run))
        return answers

    agree(use)


def test_yolox_strips_the_data_set_before_scoring(tmp_path):
    truth, results = scene(seed=14)
    paths = saved(tmp_path, truth | {"info": {}, "licenses": []}, results)

    def use(api):
        ground = api.COCO(paths[0])
        assert isinstance(ground, api.COCO)
        del ground.dataset["info"], ground.dataset["licenses"]
        for entry in ground.dataset["annotations"]:
            del entry["segmentation"]
        labels = [
            ground.loadAnns(ground.getAnnIds(imgIds=[id_], iscrowd=False)) for id_ in ground.getImgIds()
        ]
        return copy.deepcopy(labels), finish(api.COCOeval(ground, ground.loadRes(paths[1]), "bbox"))

    agree(use)


def move_boxes(ground, found):
    for entry in found.loadAnns(found.getAnnIds())[::2]:
        entry["bbox"][0] += 3


def mark_crowds(ground, found):
    for entry in list(ground.anns.values())[::2]:
        entry["iscrowd"] = 1


def drop_from_the_index(ground, found):
    found.imgToAnns.pop(ground.getImgIds()[0])


def drop_without_indexing(ground, found):
    ground.dataset["annotations"] = []  # which changes nothing


def drop_and_index(ground, found):
    found.dataset["annotations"] = [row for row in found.dataset["annotations"] if row["score"] > 0.4]
    found.createIndex()


def replace_by_id(ground, found):
    for id_ in range(1, 30):
        found.anns[id_] = found.anns[id_] | {"score": 1 / id_}


def assign_an_index(ground, found):
    ground.imgToAnns = {}


def edit_a_shallow_copy(ground, found):
    mark_crowds(copy.copy(ground), found)


def edit_a_deep_copy(ground, found):
    mark_crowds(copy.deepcopy(ground), found)  # which changes nothing


def override_the_lookup(ground, found):
    find = found.getAnnIds
    found.getAnnIds = lambda **filters: find(**filters)[::2]


@pytest.mark.parametrize(
    "edit",
    [
        move_boxes,
        mark_crowds,
        drop_from_the_index,
        drop_without_indexing,
        drop_and_index,
        replace_by_id,
        assign_an_index,
        edit_a_shallow_copy,
        edit_a_deep_copy,
        override_the_lookup,
    ],
)
def test_edits_between_two_evaluations(edit, tmp_path):
    paths = saved(tmp_path, *scene(seed=15))

    def use(api):
        run = evaluator(api, *paths)
        run.evaluate()
        edit(run.cocoGt, run.cocoDt)
        return (report(run), run.ious, run.evalImgs), finish(run)

    before, after = agree(use)
    assert np.array_equal(before[0]["stats"], after["stats"]) == (
        edit in (drop_without_indexing, edit_a_deep_copy)
    )


def test_edits_to_a_list_after_loading_it():
    def use(api):
        truth, results = scene(seed=16)
        ground = indexed(api, truth)
        found = ground.loadRes(results)
        for result in results:
            result.update(score=1 / result["id"], area=result["area"] / 4)
        results.clear()
        return finish(api.COCOeval(ground, found, "bbox"))

    agree(use)


def test_edits_to_the_records():
    def use(api):
        run = evaluator(api, *scene(seed=17))
        run.evaluate()
        for record in filter(None, run.evalImgs):
            record["dtIgnore"][:, 1::2] = True
        run.evalImgs[0] = None
        return report(run)

    agree(use)


@pytest.mark.parametrize(
    "change",
    [{"catIds": [1, 2]}, {"maxDets": [1, 5, 100]}, {"recThrs": np.array([0, 0.5])}, {"areaRng": [[0, 1e10]]}],
)
def test_settings_changed_before_accumulating(change):
    def use(api):
        run = evaluator(api, *scene(seed=18))
        run.evaluate()
        settings = copy.deepcopy(run.params)
        vars(settings).update(change)
        run.accumulate(settings)
        return [run.eval[key] for key in ("precision", "recall", "scores")]

    agree(use)


def test_picking_by_position_is_followed_with_a_warning():
    def use(api):
        run = evaluator(api, *scene(seed=18))
        run.evaluate()
        run.params.catIds, run.params.imgIds = [3], run.params.imgIds[2:]
        return report(run)

    with pytest.warns(UserWarning, match="by position"):
        agree(use)


def test_records_that_do_not_fit_the_settings_are_refused():
    run = evaluator(compat, *scene())
    run.evaluate()
    run.params.iouThrs = [0.5]
    with pytest.raises(InputError, match="iouThrs"):
        run.accumulate()
    run.evalImgs = run.evalImgs * 2
    with pytest.raises(InputError, match="_paramsEval"):
        run.accumulate()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))])
@pytest.mark.parametrize("task", TASKS)
def test_copies_and_pickles_at_every_stage(duplicate, task, tmp_path):
    def use(api):
        run = duplicate(evaluator(api, *saved(tmp_path, *scene(task, 19)), task))
        run.evaluate()
        run = duplicate(run)
        return report(run), duplicate(run).stats, duplicate(run).evalImgs, finish(duplicate(run))

    agree(use)


@pytest.mark.parametrize("task", TASKS)
def test_objects_of_both_libraries_mix(task, tmp_path):
    paths = saved(tmp_path, *scene(task, 20))
    expected = finish(evaluator(THEIRS, *paths, task))
    assert_same(finish(compat.COCOeval(*loaded(THEIRS, *paths), task)), expected)
    assert_same(finish(THEIRS.COCOeval(*loaded(compat, *paths), task)), expected)
    ground = THEIRS.COCO(paths[0])
    assert_same(finish(compat.COCOeval(ground, compat.COCO.loadRes(ground, paths[1]), task)), expected)


def test_use_segm_chooses_the_task():
    agree(lambda api: finish(evaluator(api, *scene("segm", with_boxes=True), "bbox", useSegm=1)))
