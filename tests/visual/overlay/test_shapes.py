"""Masks, poses and outlines, and coordinates that are fractions of the image."""

import tracemalloc

import cv2
import numpy as np
import pytest
from pycocotools import mask as codec
from support import prediction, truth_of
from task_scenes import HEIGHT, PAIRINGS, WIDTH, task_scene

import detect_eval as de
from detect_eval.visual.common import palette
from detect_eval.visual.overlay import contact_sheet, draw, labels, legend, side_by_side
from detect_eval.visual.overlay.crops import crop
from detect_eval.visual.overlay.geometry import View, figures_of
from detect_eval.visual.overlay.scene import scenes_of
from detect_eval.visual.overlay.two_models import Pair, differences

GREY = np.full((480, 640, 3), 90, np.uint8)
BARE = {"labels": False, "legend": "none", "score": None}


def is_near(pixels, color):
    return (np.abs(pixels.astype(int) - palette.rgb(color)[::-1]) < 60).all(axis=-1)


def diamond(x, y, **more):
    """Its upper left side runs from (x, y + 60) to (x + 60, y). As a pose, that is the left thigh."""
    joints = np.zeros((17, 3))
    joints[[11, 13]] = (x, y + 60, 2), (x + 60, y, 2)
    ring = [x, y + 60, x + 60, y, x + 120, y + 60, x + 60, y + 120]
    return {"bbox": [x, y, 120, 120], "segmentation": [ring], "keypoints": joints.ravel().tolist()} | more


def one_of_each(task):
    truth = truth_of(diamond(40, 60), diamond(440, 60), diamond(240, 300, iscrowd=1))
    return de.evaluate(truth, [prediction([]) | diamond(x, 60) for x in (40, 240)], task=task)


@pytest.mark.parametrize("task", ["segm", "boundary", "keypoints", "obb"])
@pytest.mark.parametrize("zoom", [1, 2])
def test_shapes_have_the_colour_and_line_style_of_their_outcome(task, zoom):
    picture, dashes = draw(GREY, one_of_each(task), 1, size=640 * zoom, **BARE), {}
    steps = np.arange(5 * zoom, 55 * zoom)
    for outcome, (x, y) in {"TP": (40, 60), "FP": (240, 60), "FN": (440, 60), "ignored": (240, 300)}.items():
        near = is_near(picture, palette.OUTCOMES[outcome])
        inked = np.any([near[(y + 60) * zoom - 1 - steps, x * zoom + steps + off] for off in (0, 1)], axis=0)
        dashes[outcome] = np.count_nonzero(np.diff(inked.astype(int), prepend=0) == 1)
        if outcome != "ignored":
            assert (picture[y * zoom, x * zoom : (x + 30) * zoom] == 90).all(), "no box is drawn"
    assert 1 == dashes["TP"] < dashes["FP"] < dashes["FN"]
    assert dashes["ignored"] > 1


def test_a_mask_is_tinted_without_its_holes_and_a_crowd_is_hatched_inside_its_shape():
    ring = np.zeros((480, 640), np.uint8, order="F")
    ring[100:200, 100:200], ring[130:170, 130:170] = 1, 0
    result = de.evaluate(
        truth_of(), [prediction([0, 0, 1, 1]) | {"segmentation": codec.encode(ring)}], task="segm"
    )
    picture = draw(GREY, result, 1, **BARE)
    assert (picture[135:165, 135:165] == 90).all()
    assert 100 < picture[115, 150, 2] < 130
    for task in ("segm", "obb"):
        picture = draw(GREY, one_of_each(task), 1, **BARE)
        assert (picture[340:380, 280:320] != 90).any()
        assert (picture[300:320, 240:260] == 90).all()


def test_another_skeleton_has_its_joints_in_a_box_and_unlabelled_joints_are_left_out():
    truth = truth_of(
        {"bbox": [0, 0, 600, 400], "keypoints": [100, 100, 2, 150, 130, 1, 200, 200, 2, 9, 9, 0]}
    )
    missed = is_near(
        draw(GREY, de.evaluate(truth, [], task="keypoints", sigmas=[0.1] * 4), 1, **BARE), palette.MISS
    )
    assert missed[130, 150]
    assert missed[100, 120:180].any()
    assert not missed[:90].any()


@pytest.mark.parametrize(("task", "protocol"), PAIRINGS)
def test_every_pairing_is_drawn_with_its_counts(task, protocol):
    result = de.evaluate(*task_scene(2), task=task, protocol=protocol)
    image, scenes = GREY[:HEIGHT, :WIDTH], scenes_of(result, score=0.3)
    assert scenes.settings[:2] == (f"{protocol} {task}", "OKS 0.5" if task == "keypoints" else "IoU 0.5")
    for index, row in enumerate(result.per_image(score=0.3)):
        marks = scenes.marks(index)
        words = [words for _, words in legend.entries(marks, is_short=True)]
        assert words[:3] == [f"TP {row['tp']}", f"FP {row['fp']}", f"FN {row['fn']}"]
        paired = [mark for mark in marks if mark.partner >= 0 and mark.outcome != "ignored"]
        assert all(scenes.settings[1][:3] in labels.wording(mark)[2] for mark in paired)
        assert differences(*Pair({"a": scenes, "b": scenes}).marks(index)) == 0
    assert (draw(image, result, 4, size=64) != 90).any()
    assert all((crop(image, [mark], 64) != 90).any() for mark in marks[::3])


@pytest.mark.parametrize(
    ("task", "shape"),
    [
        ("segm", {"segmentation": codec.encode(np.zeros((480, 640), np.uint8, order="F"))}),
        ("segm", {"segmentation": [[50, 50, 51, 50, 51, 51, 50, 51]]}),
        ("obb", {"poly": [5, 5] * 4}),
        ("obb", {"poly": [1e40, 0, 2e40, 0, 2e40, 9, 1e40, 9]}),
        ("obb", {"poly": [100, 100, 1e40, 1e40, -1e40, 1e40]}),
        ("keypoints", {"keypoints": [0] * 51}),
        ("keypoints", {"keypoints": [-1e90, 1e90, 1] * 16 + [50, 50, 1]}),
    ],
)
def test_a_degenerate_or_distant_shape_is_still_shown(task, shape):
    result = de.evaluate(truth_of(), [prediction([0, 0, 1, 1]) | shape], task=task, protocol="ultralytics")
    for size in (None, 200):
        assert is_near(draw(GREY, result, 1, size=size, **BARE), palette.FALSE_ALARM).any()
    assert (crop(GREY, scenes_of(result, score=None).marks(0)) != 90).any()


def test_an_image_must_have_the_size_of_its_masks():
    mask = {"segmentation": codec.encode(np.ones((48, 64), np.uint8, order="F"))}
    result = de.evaluate(truth_of() | {"images": [{"id": 1}]}, [prediction([0, 0, 1, 1]) | mask], task="segm")
    with pytest.raises(de.InputError, match="annotated as 64x48"):
        draw(GREY, result, 1)


def test_false_poses_are_shared_by_their_joints_whatever_their_confidence():
    def scenes(joints):
        pose = {"keypoints": [number for joint in joints for number in (*joint, 0)], "bbox": [0, 0, 99, 99]}
        result = de.evaluate(truth_of(), [prediction([]) | pose], task="keypoints", sigmas=[0.05] * 2)
        return scenes_of(result, score=None)

    first, close, swapped = map(scenes, ([(9, 9), (90, 90)], [(10, 9), (90, 91)], [(90, 90), (9, 9)]))
    assert differences(*Pair({"a": first, "b": close}).marks(0)) == 0
    assert differences(*Pair({"a": first, "b": swapped}).marks(0)) == 2


@pytest.mark.parametrize(("task", "protocol"), PAIRINGS)
def test_the_most_different_images_are_those_with_the_most_bold_marks(task, protocol):
    truth, found = task_scene(3)
    halves = {"a": found[: 2 * len(found) // 3], "b": found[len(found) // 3 :]}
    results = {name: de.evaluate(truth, own, task=task, protocol=protocol) for name, own in halves.items()}
    pair = Pair({name: scenes_of(result, score=0.2) for name, result in results.items()})
    images = list(reversed(range(len(pair.first.images))))
    bold = {image: differences(*pair.marks(image)) for image in images}
    assert len(set(bold.values())) > 1
    assert pair.most_different(images) == sorted(images, key=bold.get, reverse=True)


def test_two_models_must_share_a_task():
    with pytest.raises(de.InputError, match="tasks obb and segm"):
        side_by_side(GREY, {"a": one_of_each("segm"), "b": one_of_each("obb")}, 1)


def test_boxes_that_are_fractions_give_the_same_pictures(tmp_path):
    for folder, row in [("labels", "0 0.5 0.5 0.25 0.25"), ("predicted", "0 0.625 0.5 0.25 0.5 0.9")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "007.txt").write_text(row)
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/007.png"), GREY)
    pictures = []
    for images in (None, tmp_path / "photos"):
        truth = de.read(tmp_path / "labels", format="yolo", images=images)
        result = de.evaluate(truth, de.read(tmp_path / "predicted", format="yolo"))
        assert result.truth.normalized == (images is None)
        both = side_by_side(GREY, {"a": result, "b": result}, "007")
        pictures.append(
            [draw(GREY, result, "007.png", size=500), contact_sheet(tmp_path / "photos", result), both]
        )
    np.testing.assert_equal(*pictures)


def test_each_ring_of_a_polygon_is_closed_on_itself():
    rings = [[10, 10, 20, 10, 20, 20], [30, 30, 40, 30, 40, 40, 30, 40]]
    outside = [[900, 900, 950, 900, 950, 950]]
    truth = truth_of(*({"bbox": [0, 0, 1, 1], "segmentation": each} for each in (rings, outside, rings[:1])))
    marks = scenes_of(de.evaluate(truth, [], task="obb")).marks(0)
    both, unseen, one = (figure.segments.tolist() for figure in figures_of(marks, View(), 640, 480))
    assert one == [[10, 10, 20, 10], [20, 10, 20, 20], [20, 20, 10, 10]]
    assert both == [*one, [30, 30, 40, 30], [40, 30, 40, 40], [40, 40, 30, 40], [30, 40, 30, 30]]
    assert unseen == []


def test_large_masks_are_not_all_held_at_once():
    whole = {"bbox": [0, 0, 640, 480], "segmentation": [[0, 0, 640, 0, 640, 480, 0, 480]]}
    result = de.evaluate(truth_of(*[whole] * 100), [], task="segm")
    image = np.zeros((480, 640, 3), np.uint8)
    tracemalloc.start()
    try:
        de.draw(image, result, 1, labels=False)
        assert tracemalloc.get_traced_memory()[1] < 30 * 640 * 480
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("task", ["bbox", "segm", "keypoints", "obb"])
@pytest.mark.parametrize(("limit", "value"), [("PATHS_PER_CALL", 3), ("PIXELS_PER_BAND", 5000)])
def test_painting_in_pieces_draws_the_same(monkeypatch, task, limit, value):
    result = de.evaluate(*task_scene(0), task=task)
    image = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    at_once = de.draw(image, result, 1, score=None, size=500)
    monkeypatch.setattr(f"detect_eval.visual.overlay.canvas.{limit}", value)
    np.testing.assert_array_equal(de.draw(image, result, 1, score=None, size=500), at_once)


@pytest.mark.parametrize("box", [[300, 220, 50, 40], [300.5, 220, 2e8, 40]])
def test_an_empty_mask_is_drawn_as_its_box(box):
    truth = truth_of(diamond(40, 60))
    empty = prediction(box) | {"segmentation": {"size": [480, 640], "counts": [480 * 640]}}
    as_mask, as_box = (
        draw(GREY, de.evaluate(truth, de.read([empty], box_format="xywh"), task=task), 1, **BARE)
        for task in ("segm", "bbox")
    )
    assert is_near(as_mask[215:225, 300:350], palette.FALSE_ALARM).any()
    np.testing.assert_array_equal(as_mask[200:], as_box[200:])
