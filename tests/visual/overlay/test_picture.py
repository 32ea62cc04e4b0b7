import gc
import subprocess
import sys
import weakref
from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest
from support import FIXTURES, prediction, random_scene, truth_of

import detect_eval as de
from detect_eval.protocols import PROTOCOLS
from detect_eval.visual.common import fonts, palette
from detect_eval.visual.overlay import draw, labels, legend, scene, text
from detect_eval.visual.overlay.canvas import Canvas
from detect_eval.visual.overlay.geometry import View
from detect_eval.visual.overlay.scene import scenes_of
from detect_eval.visual.overlay.shapes import draw_shapes
from detect_eval.visual.overlay.style import Style

GREY = np.full((480, 640, 3), 90, np.uint8)
BARE = {"labels": False, "legend": "none"}


def has_color(pixels, color):
    return (pixels == palette.rgb(color)[::-1]).all(axis=-1)


@pytest.fixture(scope="module")
def one_of_each():
    truth = truth_of((40, 60, 100, 100), (400, 60, 100, 100), {"bbox": [220, 260, 100, 100], "iscrowd": 1})
    return de.evaluate(truth, [prediction((40, 60, 100, 80)), prediction((220, 60, 100, 100), 0.4)])


def test_outcomes_differ_in_colour_and_line_style(one_of_each):
    picture = draw(GREY, one_of_each, image_id=1, score=0.25, **BARE)
    corners = {"TP": (40, 60), "FP": (220, 60), "FN": (400, 60), "ignored": (220, 260)}
    dashes = {}
    for outcome, (x, y) in corners.items():
        inked = has_color(picture[y, x : x + 100], palette.OUTCOMES[outcome])
        dashes[outcome] = np.count_nonzero(np.diff(inked.astype(int), prepend=0) == 1)
    assert 1 == dashes["TP"] < dashes["ignored"] < dashes["FP"] < dashes["FN"]


def test_a_hit_shows_its_truth_and_a_crowd_is_hatched(one_of_each):
    picture = draw(GREY, one_of_each, 1, **BARE)
    assert has_color(picture[159, 45:135], palette.PAPER).all()
    assert (picture[270:350, 230:310] != 90).any()
    assert (picture[70:130, 50:130] == 90).all()


def test_the_default_threshold_is_the_best_f1_one_and_is_shown(one_of_each):
    assert scenes_of(one_of_each).settings == ("coco", "IoU 0.5", "score ≥ 0.9 (best F1)")
    assert not has_color(draw(GREY, one_of_each, 1, **BARE), palette.FALSE_ALARM).any()
    assert has_color(draw(GREY, one_of_each, 1, score=None, **BARE), palette.FALSE_ALARM).any()
    assert scenes_of(one_of_each, score=0.99996).settings[2] == "score ≥ 0.99996"


def test_without_predictions_everything_is_missed():
    result = de.evaluate(truth_of((40, 60, 100, 100), images=(1, 2)), [])
    assert has_color(draw(GREY, result, 1, **BARE), palette.MISS).any()
    assert (draw(GREY, result, 2, **BARE) == GREY).all()
    assert (draw(GREY, result, 2) != GREY).any()


def test_labels_give_class_score_iou_and_error_type():
    truth = truth_of((0, 0, 100, 100), (200, 0, 100, 100), (400, 0, 100, 100), (0, 200, 50, 50))
    predictions = [
        prediction((0, 0, 100, 80), 0.9),
        prediction((0, 0, 100, 70), 0.8),
        prediction((200, 0, 100, 49.9), 0.7),
        prediction((400, 0, 100, 90), 0.6, label=2),
        prediction((300, 300, 10, 10), 0.5),
    ]
    marks = scenes_of(de.evaluate(truth, predictions), score=None).marks(0)
    assert [labels.wording(mark) for mark in marks if mark.outcome != "truth"] == [
        ("cat", "0.90", "IoU 0.80"),
        ("cat", "0.80", "IoU 0.70 duplicate"),
        ("cat", "0.70", "IoU 0.49 localization"),
        ("dog", "0.60", "IoU 0.90 classification"),
        ("cat", "0.50", "background"),
        ("cat", "", ""),
        ("cat", "", ""),
        ("cat", "", "missed"),
    ]


@pytest.mark.parametrize("protocol", [name for name, rules in PROTOCOLS.items() if "bbox" in rules.tasks])
@pytest.mark.parametrize("seed", range(4))
def test_the_legend_equals_counts_and_marks_equal_the_match_table(protocol, seed):
    truth, predictions = random_scene(seed)
    for image in truth["images"]:
        image["neg_category_ids"] = [1]
    result = de.evaluate(truth, predictions, protocol=protocol)
    iou, score = [(0.5, 0.3), (0.75, None), (0.05, 0.5), (0.33, 0.6)][seed]
    scenes, table, totals = scenes_of(result, iou, score), result.matches(iou, score), Counter()
    for image, row in enumerate(result.per_image(iou, score)):
        marks = scenes.marks(image)
        words = [words for _, words in legend.entries(marks)]
        assert words[:3] == [f"hits {row['tp']}", f"false alarms {row['fp']}", f"misses {row['fn']}"]
        drawn = Counter((m.outcome, m.error) for m in marks if m.is_prediction or m.outcome == "FN")
        assert drawn == Counter((r["outcome"], r["error"]) for r in table.where(image_id=row["image_id"]))
        totals.update(mark.outcome for mark in marks)
        draw(GREY, result, row["image_id"], iou, score)
    counts = result.counts(iou, score)
    assert (totals["TP"], totals["FP"], totals["FN"]) == (counts.tp, counts.fp, counts.fn)


@pytest.mark.parametrize("boxes", [3, 40, 300])
@pytest.mark.parametrize(("width", "height"), [(200, 150), (640, 480), (200, 3000), (7680, 4320)])
def test_labels_stay_inside_apart_and_legible(width, height, boxes):
    rng = np.random.default_rng(boxes)
    sides = rng.uniform(0.02, 0.2, (boxes, 2)) * min(width, height)
    objects = np.hstack([rng.uniform(-0.05, 1, (boxes, 2)) * [width, height], sides])
    truth = truth_of(*objects.tolist(), classes=["a class with a name that goes on " * 9])
    moved = objects + rng.normal(0, 0.1, (boxes, 4)) * np.tile(sides, 2)
    result = de.evaluate(truth, [prediction(box, rng.random()) for box in moved.tolist()], max_dets=[300])
    marks, picture = scenes_of(result, score=None).marks(0), np.zeros((height, width, 3), np.uint8)
    style = Style.for_picture(width, height, boxes)
    corner = (0, 0, width // 3, height // 10)
    canvas = Canvas(picture)
    wanted = labels.Labels(marks, draw_shapes(canvas, marks, style, View()), style, canvas)
    wanted.place(corner)
    placed = wanted.parts()

    parts = [(text.line(style.font, *part.texts), (part.left, part.top)) for part in placed]
    areas = [(x, y, x + mask.shape[1], y + len(mask)) for mask, (x, y) in parts]
    assert [part.width for part in placed] == [mask.shape[1] for mask, _ in parts]
    assert placed
    assert all(x >= 0 and y >= 0 and right <= width and bottom <= height for x, y, right, bottom in areas)
    for one, other in combinations([corner, *areas], 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    assert sum(mask.size for mask, _ in parts) <= width * height / 4
    assert style.font >= max(9, min(width, height) / 100)


def test_the_legend_avoids_boxes_or_goes_below():
    result = de.evaluate(truth_of((0, 400, 640, 80)), [])
    inside, bare = draw(GREY, result, 1, labels=False), draw(GREY, result, 1, **BARE)
    assert (inside[100:] == bare[100:]).all()
    assert (inside[:100] != bare[:100]).any()
    below = draw(GREY, result, 1, labels=False, legend="below")
    assert len(below) > 480
    assert (below[:480] == bare).all()


@pytest.mark.parametrize("name", ["แมวน้ำ", "बिल्ली", "猫 cat", "кошка", "\U000f0001"])
def test_a_name_is_drawn_as_text_where_a_font_has_it_and_else_as_its_id(name):
    def picture(name):
        return draw(GREY, de.evaluate(truth_of((40, 60, 100, 100), classes=[name]), []), 1)

    assert (picture(name) != picture("?" * len(name))).any()
    assert (picture(name) == picture("class 1")).all() == (not fonts.can_draw(name))
    if fonts.can_draw(name):
        assert (picture(name) != picture(name[::-1])).any()  # a row of blank boxes would be the same


def test_the_default_font_needs_no_help_from_the_system():
    assert fonts.runs("кошка é") == [("кошка é", fonts.default_font())]
    assert not fonts.can_draw("\U000f0001")
    assert text.fitted("a\nb", 12, 500) == "a\\nb"


COLORFUL = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
PLAIN = COLORFUL[..., 0]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (COLORFUL, COLORFUL),
        (np.asfortranarray(COLORFUL), COLORFUL),
        (np.broadcast_to(COLORFUL, COLORFUL.shape), COLORFUL),
        (np.dstack([COLORFUL, PLAIN]), COLORFUL),
        (COLORFUL * np.uint16(257), COLORFUL),
        (COLORFUL.astype(np.uint16) * 16 + 1000, COLORFUL),
        (COLORFUL / 255, COLORFUL),
        (COLORFUL.astype(np.float32), COLORFUL),
        (COLORFUL / 64 - 2, COLORFUL),
        (PLAIN, np.dstack([PLAIN] * 3)),
        (PLAIN[..., None], np.dstack([PLAIN] * 3)),
        (np.dstack([PLAIN, 255 - PLAIN]), np.dstack([PLAIN] * 3)),
        (np.full((480, 640), np.nan), np.zeros_like(COLORFUL)),
        (np.full((480, 640), 90 * 257, np.uint16), GREY),
    ],
)
def test_any_array_gives_a_new_one_and_is_left_alone(one_of_each, image, expected):
    before = image.copy()
    picture = draw(image, one_of_each, 1)
    np.testing.assert_array_equal(image, before)
    np.testing.assert_array_equal(picture, draw(expected, one_of_each, 1), strict=True)
    assert not np.shares_memory(picture, image)


def test_rgb_is_bgr_reversed(one_of_each):
    picture = draw(COLORFUL[..., ::-1], one_of_each, 1, channels="rgb")
    assert (picture[..., ::-1] == draw(COLORFUL, one_of_each, 1)).all()


def test_size_scales_the_boxes_with_the_image(one_of_each):
    picture = draw(GREY, one_of_each, 1, size=1280, **BARE)
    rows, columns = np.nonzero(has_color(picture, palette.HIT))
    assert picture.shape == (960, 1280, 3)
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([80, 120, 280, 280], abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (500, 3), (31, 33), (480, 640)])
def test_odd_boxes_and_tiny_images(shape):
    truth = truth_of((0, 0, 0, 0), {"bbox": [-5, -5, 1e4, 1e4], "iscrowd": 1, "category_id": 2})
    truth["images"][0].update(height=shape[0], width=shape[1])
    boxes = [(1e30, 1e30, 5, 5), (-1e9, -1e9, 1, 1), (50, 50, -20, -20), (-1e40, -1e40, 1e41, 1e41)]
    result = de.evaluate(truth, [prediction(box, 1e30 * (at - 1)) for at, box in enumerate(boxes)])
    picture = draw(np.zeros(shape, np.uint8), result, 1, score=None)
    assert picture.shape == (*shape, 3)
    assert picture.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": None}, "cv2.imread gives None"),
        ({"image": GREY[:100]}, "640x100 pixels, but image 1 is annotated as 640x480"),
        ({"image": GREY.transpose(2, 0, 1)}, "shape"),
        ({"image": "nowhere.jpg"}, "nowhere.jpg cannot be read"),
        ({"image_id": 7}, "No single image"),
        ({"score": "high"}, "score must be a number"),
        ({"iou": 50}, "iou must be"),
        ({"channels": "hsv"}, "bgr, rgb"),
        ({"legend": "left"}, "inside, below, none"),
        ({"size": 10**9}, "size must be"),
    ],
)
def test_bad_arguments(one_of_each, change, message):
    with pytest.raises(de.InputError, match=message):
        draw(**{"image": GREY, "result": one_of_each, "image_id": 1} | change)


def test_a_loop_over_images_prepares_once_and_keeps_no_result_alive(monkeypatch):
    result = de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/edges.json")
    path = FIXTURES / "images/004.jpg"
    first = draw(path, result, 4)
    for slow in ("group_rows", "find_image"):
        monkeypatch.delattr(scene, slow)
    assert (draw(cv2.imread(str(path)), result, "004.jpg") == first).all()
    assert (draw(path, result, np.int64(5)) != first).any()
    alive = weakref.ref(result)
    del result
    gc.collect()
    assert alive() is None


def test_without_libgl_the_message_gives_the_fix(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"
        "from detect_eval.visual.overlay import examples, scene  # these need no OpenCV\n"
        "from detect_eval.cli import main; main()"
    )
    arguments = ["draw", "truth.json", "predictions.json", "--images", ".", "--out", tmp_path / "out"]
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert run.returncode == 2
    assert "libGL.so.1" in run.stderr
    assert "opencv-python-headless" in run.stderr
    assert "Traceback" not in run.stderr


def test_the_default_font_has_our_own_signs():
    assert all(fonts.is_plain(sign) and fonts._font_with(sign) == fonts.default_font() for sign in "≥·…")
