import numpy as np
import pytest
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval.comparison import gap

BOX = [0, 0, 10, 10]


def split(images, found, classes=("cat", "dog"), label=1, score=0.9):
    objects = ({"bbox": BOX, "image_id": at, "category_id": label} for at in range(images))
    hits = [prediction(BOX, score, at, label) for at in range(found)]
    return truth_of(*objects, images=range(images), classes=classes), hits


def test_two_proportions_get_newcombes_interval():
    """56 of 70 against 48 of 80, for which Newcombe's method gives 0.052 to 0.334."""
    difference = gap(split(70, 56), split(80, 48), resamples=4000).difference("recall")
    assert (difference.value, difference.low, difference.high) == pytest.approx(
        (0.2, 0.052, 0.334), abs=0.007
    )


def test_splits_are_resampled_apart_and_keep_their_own_values():
    result = de.evaluate(FIXTURES / "truth.json", FIXTURES / "predictions/color.json")
    day, dusk = (result.slice(where={"lighting": value}) for value in ("day", "dusk"))
    table = gap(day, dusk, names=("day", "dusk"))
    assert table.difference().value == day.metrics["AP"] - dusk.metrics["AP"]
    assert table.interval("dusk", "AP", "apple").value == dusk.per_class.where(label="apple")["AP"][0]
    assert "lighting = dusk" in table.to_markdown() and "apple" in table.to_latex(per_class=True)
    same = gap(result, result).difference()
    assert same.low < -0.05 < same.value == 0 < 0.05 < same.high


def test_the_threshold_comes_from_the_first_split():
    table = gap(split(40, 30, score=0.8), split(40, 30, score=0.5))
    assert table.interval("test", "recall").value == 0
    assert "score 0.8 or more, chosen for the best F1 on train" in table.to_markdown()


def test_classes_pair_by_name():
    table = gap(split(40, 40), split(40, 20, classes=("dog", "cat"), label=2))
    assert table.labels == ["cat"] and table.difference("recall", "cat").value == 0.5
    apart = gap(split(40, 40), split(40, 20, label=2))
    assert np.isnan(apart.difference("AP", "dog").value)
    assert any("Only one split" in notice for notice in apart.notices)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"names": ("a", "a")}, "two different"), ({"test": "out.json"}, "must be \\(truth, predictions\\)")],
)
def test_bad_options(options, cause):
    with pytest.raises(de.InputError, match=cause):
        gap(**{"train": split(5, 5), "test": split(5, 5)} | options)


def test_the_caption_states_a_threshold_that_gives_the_same_counts():
    """Rounded to six digits, this one would lie above every score."""
    train, test = split(6, 6, score=0.12345678), split(6, 6, score=0.1234)
    assert "score 0.12345 or more" in gap(train, test, resamples=10).sheets()[0].caption
    assert "score 0.12345678 or more" in gap(train, test, resamples=10, score=0.12345678).sheets()[0].caption


def test_the_miss_rate_on_few_images_comes_with_a_warning():
    few, many = (gap(split(200, 150), split(images, 30), resamples=10) for images in (50, 100))
    assert "single false positives" in few.sheets("LAMR")[0].caption
    assert "single false positives" not in few.sheets("AP")[0].caption + many.sheets("LAMR")[0].caption
