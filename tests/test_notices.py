import pytest
from support import FIXTURES, prediction, truth_of

import detect_eval as de

BOX, FAR = [10, 10, 20, 20], [300, 300, 20, 20]
ROW = [[30 * at, 0, 20, 20] for at in range(4)]
IN_EACH_IMAGE = truth_of(*({"bbox": BOX, "image_id": at} for at in range(8)), images=range(8))
CORNERS = [[400, 300, 500, 400]] * 5


@pytest.mark.parametrize("model", ["color", "edges", "template"])
def test_clean_input_has_none(model):
    assert de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions" / f"{model}.json").notices == []


@pytest.mark.parametrize(
    ("truth", "results", "options", "words"),
    [
        (truth_of(*ROW), [prediction(box) for box in ROW], {"max_dets": 3}, "in 1 image with more objects"),
        (
            truth_of(*ROW),
            [prediction(box) for box in ROW],
            {"max_dets": 3, "protocol": "ultralytics"},
            "for each image) cut",
        ),
        (truth_of(BOX), [prediction(BOX, 1), prediction(FAR, 1)], {}, "Every score is 1"),
        (truth_of(BOX), [prediction(BOX, 0.5 + at / 100) for at in range(30)], {}, "No score is below 0.5"),
        (IN_EACH_IMAGE, [prediction(BOX, image=at) for at in range(3)], {}, "5 of the 8 images"),
        (truth_of(BOX), [], {}, "holds no predictions"),
        (
            truth_of(BOX),
            [prediction(BOX), prediction(FAR, 0.1, label=9)],
            {},
            "lacks the category of 1 prediction: '9'",
        ),
        (truth_of({"bbox": BOX, "ignore": 1}), [prediction(BOX)], {}, "does not use the flags"),
        (truth_of(BOX), [prediction([9, 9, -5, 5])], {}, "and a false positive of 1 prediction"),
        (truth_of(BOX), [prediction(BOX)], {"protocol": "openimages"}, "no image-level labels"),
        (
            {"image": [1, 1], "class": ["cat", "Cat"], "bbox": ROW[:2]},
            {"image": [1], "class": ["cat"], "bbox": [BOX], "score": [1]},
            {},
            "both 'Cat' and 'cat'",
        ),
        (truth_of(*CORNERS), [prediction(CORNERS[0])], {}, "pass --truth-box-format xyxy"),
        (truth_of([0.1, 0.1, 0.5, 0.5]), [prediction(FAR)], {}, "pass --truth-normalized"),
    ],
)
def test_each_surprise_has_one(truth, results, options, words):
    (notice,) = de.evaluate(truth, results, **options).notices
    assert words in notice


@pytest.mark.parametrize(
    ("truth", "results", "options"),
    [
        (truth_of(BOX), [prediction(box, 0.1 * at) for at, box in enumerate(ROW)], {"max_dets": 3}),
        (truth_of({"bbox": BOX, "difficult": 1}, FAR), [prediction(FAR)], {"protocol": "voc12"}),
        (truth_of({"bbox": BOX, "ignore": 1, "iscrowd": 1}, FAR), [prediction(FAR)], {}),
        (truth_of(BOX, images=range(20)), [prediction(BOX)], {}),
        (truth_of([600, 400, 100, 100]), [prediction([600, 400, 100, 100])], {}),
    ],
    ids=["cap above the objects", "flags in use", "flagged crowd", "background images", "past the edge"],
)
def test_no_surprise_has_none(truth, results, options):
    assert de.evaluate(truth, results, **options).notices == []
