"""What the metrics mean where shapes are not boxes."""

import numpy as np
import pytest
import shapely
from pycocotools import mask as codec
from support import prediction, truth_of
from task_scenes import HEIGHT, WIDTH, task_scene

import detect_eval as de


def pixels_of(entry):
    mask = codec.decode(codec.merge(codec.frPyObjects(entry["segmentation"], HEIGHT, WIDTH)))
    return set(np.flatnonzero(mask).tolist())


def polygon_of(entry):
    return shapely.Polygon(np.reshape(entry["segmentation"], (-1, 2))) & shapely.box(0, 0, WIDTH, HEIGHT)


BY_SETS = pixels_of, lambda shapes: set().union(*shapes), len
BY_SHAPELY = polygon_of, lambda shapes: shapely.union_all([shapely.Polygon(), *shapes]), shapely.area


@pytest.mark.parametrize(("task", "oracle"), [("segm", BY_SETS), ("boundary", BY_SETS), ("obb", BY_SHAPELY)])
@pytest.mark.parametrize("seed", range(3))
def test_area_level_roc_measures_the_shapes_themselves(task, oracle, seed):
    shape_of, union, area = oracle
    truth, results = task_scene(seed, images=2)
    result = de.evaluate(truth, results, task=task)

    def shapes(entries, image):
        return union(
            [shape_of(each) for each in entries if (each["image_id"], each["category_id"]) == (image, 2)]
        )

    curve = result.roc_curve(level="area", label="dog")
    for score in (0.1, 0.5, 0.8):
        totals = np.zeros(4)
        for image in (1, 2):
            annotated = shapes(truth["annotations"], image)
            objects = shapes([each for each in truth["annotations"] if not each["iscrowd"]], image)
            covered = shapes([each for each in results if each["score"] >= score], image)
            totals += (
                area(covered & objects),
                area(objects),
                area(covered - annotated),
                WIDTH * HEIGHT - area(annotated),
            )
        at = curve.score.tolist().index(score)
        assert [curve.tpr[at], curve.fpr[at]] == pytest.approx(totals[::2] / totals[1::2], rel=1e-9)


def test_poses_cover_no_area():
    with pytest.raises(de.InputError, match="no meaning for the task keypoints"):
        de.evaluate(*task_scene(0), task="keypoints").roc_curve(level="area")


def test_poses_are_regressed_on_the_labelled_joints_alone():
    truth = truth_of({"bbox": [0, 0, 200, 200], "keypoints": [50, 50, 2, 90, 110, 1, 0, 0, 0]})
    pose = {"keypoints": [51, 50, 1, 95, 108, 1, 600, 400, 1]}
    result = de.evaluate(truth, [prediction([0, 0, 9, 9]) | pose], task="keypoints", sigmas=[0.1] * 3)
    fits = result.box_regression()
    assert [fit.bias for fit in (fits.center_x, fits.center_y, fits.width, fits.height)] == [3, -1, 4, -2]


def test_a_mask_with_a_sloppy_outline_is_no_background_error():
    def square(low, high):
        ring = [low, low, high, low, high, high, low, high]
        return {"bbox": [low, low, high - low, high - low], "segmentation": [ring]}

    results = [prediction([], label=label) | square(120, 380) for label in (1, 2)]
    results += [prediction([], 0.5, label=2) | square(100, 400), prediction([]) | square(0, 50)]
    result = de.evaluate(truth_of(square(100, 400)), results, task="boundary")
    assert result.matches()["error"].tolist() == [
        "localization",
        "both",
        "classification",
        "background",
        None,
    ]
    assert result.error_labels().target.tolist() == [0, 0, 0, -1]


def test_fractions_of_an_image_are_not_taken_for_pixels(cli, tmp_path):
    for folder, row in [("labels", "0 0.5 0.5 0.2 0.2"), ("predicted", "0 0.5 0.5 0.2 0.25 0.9")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(row)
    sides = tmp_path / "labels", tmp_path / "predicted", "--truth-format", "yolo", "--format", "yolo"
    assert "height (fractions of the image)" in cli("regression", *sides).out
    assert 'size of image "a" is unknown' in cli("counts", *sides, "--size", "0,1024").err.replace("'", '"')


def test_a_stray_box_says_yes_to_an_image_that_is_partly_labelled():
    truth = truth_of([0, 0, 10, 10], images=(1, 2, 3))
    truth["images"][0] |= {"not_exhaustive_category_ids": [1]}
    truth["images"][1] |= {"neg_category_ids": [1]}
    result = de.evaluate(
        truth, [prediction([50, 50, 9, 9], image=image) for image in (1, 3)], protocol="lvis"
    )
    assert result.counts(level="image") == de.Counts(tp=1, fp=0, fn=0, tn=1)
    assert result.slice(size=(90, 200)).counts(level="image") == de.Counts(tp=0, fp=0, fn=1, tn=1)
