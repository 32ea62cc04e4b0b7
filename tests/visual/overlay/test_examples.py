import numpy as np
import pytest
from support import FIXTURES, prediction, random_scene, truth_of

import detect_eval as de
from detect_eval.visual.common import palette
from detect_eval.visual.overlay import contact_sheet, side_by_side
from detect_eval.visual.overlay.crops import crop, example_marks
from detect_eval.visual.overlay.examples import Choice, choose_examples, worst_images
from detect_eval.visual.overlay.scene import scenes_of
from detect_eval.visual.overlay.two_models import Pair


@pytest.mark.parametrize("seed", range(8))
def test_examples_agree_with_the_error_counts_and_the_confusion_matrix(seed):
    result = de.evaluate(*random_scene(seed))
    scenes, confusion = scenes_of(result, 0.5, 0.3), result.confusion(0.5, 0.3)
    for error, count in result.errors(0.5, 0.3).counts.items():
        rows = choose_examples(scenes, Choice(error=error)).prediction
        assert len(rows) == count
        assert (np.diff(result.predictions.scores[rows]) <= 0).all()
    for (row, column), count in np.ndenumerate(confusion.matrix):
        cell = confusion.labels[row], confusion.labels[column]
        assert len(choose_examples(scenes, Choice(cell=cell)).object) == count
    table = result.per_image(0.5, 0.3)
    errors = (table["fp"] + table["fn"]).tolist()
    assert [errors[image] for image in worst_images(scenes, Choice())] == sorted(errors, reverse=True)


def test_a_class_chooses_the_images_where_it_is_true_or_predicted():
    box = [0, 0, 50, 50]
    objects = [
        {"bbox": box, "image_id": id_, "category_id": label} for id_, label in [(1, 2), (2, 1), (3, 1)]
    ]
    predictions = [prediction(box, image=1, label=2), prediction(box, image=2, label=2)]
    scenes = scenes_of(de.evaluate(truth_of(*objects, images=(1, 2, 3, 4)), predictions), score=None)
    assert worst_images(scenes, Choice(label="dog")).tolist() == [1, 0]
    assert worst_images(scenes, Choice(label="cat", error="missed")).tolist() == [2]
    assert worst_images(scenes, Choice(cell=("cat", "dog"))).tolist() == [1]


def test_likely_label_mistakes_are_confident_and_on_nothing_annotated():
    truth = truth_of((0, 0, 50, 50), {"bbox": [300, 300, 100, 100], "iscrowd": 1, "category_id": 2})
    predictions = [
        prediction((0, 0, 50, 50), 0.8),
        prediction((100, 100, 50, 50), 0.95),
        prediction((200, 100, 50, 50), 0.5),  # less sure than the hit
        prediction((0, 0, 50, 20), 0.95),  # on an object
        prediction((310, 310, 20, 20), 0.95),  # in a crowd of another class
    ]
    scenes = scenes_of(de.evaluate(truth, predictions), score=None)
    assert choose_examples(scenes, Choice(error="unlabelled")).prediction.tolist() == [1]


@pytest.mark.parametrize("box", [(300, 200, 60, 40), (0, 0, 20, 30), (600, 400, 40, 80), (10, 10, 620, 460)])
def test_a_crop_frames_its_object(box):
    x, y, width, height = box
    image = np.zeros((480, 640, 3), np.uint8)
    image[y : y + height, x : x + width] = 0, 255, 0
    scenes = scenes_of(de.evaluate(truth_of(box), [prediction(box)]))
    picture = crop(image, example_marks(scenes, 0, 0), 200)

    def extent(color):
        points = np.argwhere((picture == color).all(axis=-1))
        return [*points.min(axis=0), *points.max(axis=0)]

    assert picture.shape == (200, 200, 3)
    assert extent(palette.rgb(palette.HIT)[::-1]) == pytest.approx(extent((0, 255, 0)), abs=6)


def test_a_contact_sheet_grows_with_its_crops_and_names_a_missing_image(tmp_path):
    result = de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/template.json")
    few, many = (contact_sheet(FIXTURES / "images", result, error="missed", count=count) for count in (4, 24))
    assert many.size > 4 * few.size
    with pytest.raises(de.InputError, match=r"\.jpg' is not in"):
        contact_sheet(tmp_path, result, error="missed")


def test_side_by_side_marks_what_only_one_model_has():
    both, first_only, neither = (0, 0, 50, 50), (100, 0, 50, 50), (200, 0, 50, 50)
    truth, ghost = truth_of(both, first_only, neither), (300, 300, 50, 50)
    ours = [prediction(both), prediction(first_only), prediction(ghost), prediction((302, 300, 50, 50))]
    theirs = [prediction(both), prediction(ghost), prediction(ghost, label=2)]
    results = {"ours": de.evaluate(truth, ours), "theirs": de.evaluate(truth, theirs)}
    sides = Pair({name: scenes_of(result) for name, result in results.items()}).marks(0)
    bold = [[(mark.outcome, mark.row) for mark in marks if mark.emphasis > 0] for marks in sides]
    assert bold == [[("TP", 1), ("FP", 3)], [("FP", 2), ("FN", 1)]]

    image = np.zeros((480, 640, 3), np.uint8)
    left, right = np.array_split(side_by_side(image, results, 1)[:400], 2, axis=1)
    miss = palette.rgb(palette.MISS)[::-1]
    assert [(half == miss).all(axis=-1).any() for half in (left, right)] == [False, True]
    assert not image.any()
    with pytest.raises(de.InputError, match="different ground truth"):
        side_by_side(image, results | {"theirs": de.evaluate(truth_of(both), theirs)}, 1)
    with pytest.raises(de.InputError, match="two models, not 1"):
        side_by_side(image, {"ours": results["ours"]}, 1)
