import json
import os

import cv2
import numpy as np
import pytest
from PIL import Image
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval.cli.commands.draw import ERRORS
from detect_eval.metrics.error_types import ERROR_TYPES
from detect_eval.visual.overlay import draw

TRUTH, EDGES = FIXTURES / "truth.json", FIXTURES / "predictions/edges.json"
ON_FIXTURES = "draw", TRUTH, EDGES, "--images", FIXTURES / "images"
RAMP = np.broadcast_to(np.linspace(0, 255, 320).astype(np.uint8)[:, None], (240, 320, 3)).copy()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(path, pixels=RAMP, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


@pytest.fixture
def draw_named(cli, tmp_path):
    """Draws a data set of 320x240 images with these file names, from tmp_path/images."""

    def run(names, *options, out="out"):
        truth = truth_of((10, 10, 40, 40), images=range(1, len(names) + 1))
        for image, name in zip(truth["images"], names, strict=True):
            image.update(file_name=name, width=320, height=240)
        files = tmp_path / "truth.json", tmp_path / "predictions.json"
        for path, content in zip(files, (truth, [prediction((10, 10, 40, 40))]), strict=True):
            path.write_text(json.dumps(content))
        return cli("draw", *files, "--images", tmp_path / "images", "--out", tmp_path / out, *options)

    return run


def test_the_fixtures_are_drawn_as_by_the_function_on_any_number_of_threads(cli, tmp_path):
    run = cli(*ON_FIXTURES, "--out", tmp_path / "one", "--threads", 1)
    result = de.evaluate(TRUTH, EDGES)
    assert run.status == 0
    assert f"coco protocol, IoU 0.5 and score {result.best_threshold().score} or more (the best F1" in run.out
    cli(*ON_FIXTURES, "--out", tmp_path / "four", "--threads", 4)
    for id_ in range(1, 41):
        name = f"{id_:03}.jpg"
        expected = cv2.imencode(".jpg", draw(FIXTURES / "images" / name, result, id_))[1].tobytes()
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "four" / name).read_bytes() == expected


def test_worst_first(cli, tmp_path):
    run = cli(*ON_FIXTURES, "--out", tmp_path, "--worst", 10, "--score", 0.3, "--iou", 0.75, "--json")
    table = de.evaluate(TRUTH, EDGES).per_image(0.75, 0.3)
    expected = sorted(table, key=lambda row: (-row["fp"] - row["fn"], row["tp"]))[:10]
    pictures, keys = json.loads(run.out)["pictures"], ("image_id", "tp", "fp", "fn")
    assert [[row[key] for key in keys] for row in pictures] == [
        [row[key] for key in keys] for row in expected
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == [row["file"] for row in pictures]


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        (["--error", "missed"], {"error": "missed"}),
        (["--error", "missed", "--label", "cherry"], {"error": "missed", "label": "cherry"}),
        (["--cell", "banana", "banana"], {"outcome": "TP", "label": "banana"}),
        (["--image-id", "7"], {"image_id": 7}),
        (["--image-id", "007.jpg"], {"image_id": 7}),
    ],
)
def test_choosing_images(cli, tmp_path, options, rows):
    cli(*ON_FIXTURES, "--out", tmp_path, "--score", 0.5, *options)
    expected = set(de.evaluate(TRUTH, EDGES).matches(score=0.5).where(**rows)["image_id"].tolist())
    assert 0 < len(expected) < 40
    assert {int(path.stem) for path in tmp_path.iterdir()} == expected


def test_a_sheet_for_each_error_type_that_occurs(cli, tmp_path):
    run = cli(*ON_FIXTURES, "--out", tmp_path, "--sheets", "--score", 0.3, "--worst", 5, "--json")
    sheets = {sheet["file"]: sheet for sheet in json.loads(run.out)["pictures"]}
    assert sorted(sheets) == sorted(path.name for path in tmp_path.iterdir())
    for error, count in de.evaluate(TRUTH, EDGES).errors(score=0.3).counts.items():
        sheet = sheets.get(f"sheet-{error}.png", {"crops": 0, "examples": 0})
        assert (sheet["crops"], sheet["examples"]) == (min(count, 5), count)


def test_two_models_most_different_first(cli, tmp_path):
    run = cli(*ON_FIXTURES, FIXTURES / "predictions/color.json", "--out", tmp_path, "--worst", 3, "--json")
    answer = json.loads(run.out)
    differences = [picture["differences"] for picture in answer["pictures"]]
    assert list(answer["settings"]) == ["edges", "color"]
    assert differences == sorted(differences, reverse=True)
    assert differences[-1] > 0
    assert [cv2.imread(str(path)).shape[1] > 1280 for path in tmp_path.iterdir()] == [True] * 3


def test_every_kind_of_file_gives_the_same_picture(draw_named, tmp_path):
    folder, turned = tmp_path / "images", Image.Exif()
    turned[0x0112] = 6
    save(folder / "grey.png", RAMP[..., 0])
    save(folder / "deep.png", RAMP[..., 0] * np.uint16(257))
    save(folder / "twelve bits.tif", RAMP[..., 0].astype(np.uint16) * 16)
    save(folder / "alpha.png", np.dstack([RAMP, RAMP[..., 0]]))
    save(folder / "annotated upright.jpg", np.rot90(RAMP), exif=turned, quality=98)
    save(folder / "annotated as stored.jpg", exif=turned, quality=98)
    save(folder / "猫 é.png")
    names = sorted(path.name for path in folder.iterdir())
    run = draw_named(["nothing.png", *names], "--png", "--legend", "none", out="出力")
    assert run.err.count("Error") == 2  # the first image, and the total
    pictures = [np.asarray(Image.open(path)) for path in (tmp_path / "出力").iterdir()]
    assert len(pictures) == 7
    for picture in pictures:
        np.testing.assert_allclose(picture, RAMP, atol=2)


@pytest.mark.parametrize("options", [[], ["--worst", 9]])
def test_bad_images_are_named_and_the_others_drawn(draw_named, tmp_path, options):
    save(tmp_path / "images/good.jpg")
    save(tmp_path / "images/small.jpg", RAMP[:50])
    (tmp_path / "images/empty.jpg").touch()
    (tmp_path / "images/text.jpg").write_text("no image")
    run = draw_named(
        ["gone.jpg", "small.jpg", "empty.jpg", "text.jpg", "good.jpg", "\0\x1b" + "x" * 999], *options
    )
    assert run.status == 1
    for words in (
        "'gone.jpg' is not in",
        "small.jpg is 320x50",
        "empty.jpg is damaged",
        "text.jpg is damaged",
    ):
        assert words in run.err
    assert "5 images could not be drawn" in run.err
    assert "\x1b" not in run.err
    assert [path.name.endswith("good.jpg") for path in (tmp_path / "out").iterdir()] == [True]


def test_output_stays_inside_and_names_never_collide(draw_named, tmp_path):
    names = ["../up.png", str(tmp_path / "absolute.png"), "a/x.png", "b/x.png", "c/X.png", "x-3.png", "x.bmp"]
    for shade, name in enumerate(names):
        save(
            tmp_path / "images" / os.path.relpath(tmp_path / "images" / name, tmp_path / "images"),
            RAMP * 0 + shade,
        )
    before = contents(tmp_path)
    assert draw_named(names).status == 0
    written = {path for path in contents(tmp_path).keys() - before.keys() if path.suffix != ".json"}
    assert contents(tmp_path).items() >= before.items()
    assert {path.parent for path in written} == {tmp_path / "out"}
    assert len({path.name.lower() for path in written}) == len(names)
    assert {Image.open(path).getpixel((160, 120))[0] for path in written} == set(range(len(names)))


def test_sources_are_never_overwritten(draw_named, tmp_path):
    save(tmp_path / "images/val/a.jpg")
    save(tmp_path / "originals/b.jpg")
    (tmp_path / "images/b.jpg").symlink_to(tmp_path / "originals/b.jpg")
    (tmp_path / "alias").symlink_to(tmp_path / "images")
    before = contents(tmp_path)
    for out in ("images", "alias", "images/val", "originals"):
        run = draw_named(["val/a.jpg", "b.jpg"], out=out)
        assert run.status == 2
        assert "source image" in run.err
    assert contents(tmp_path).items() >= before.items()
    assert [draw_named(["a", "b"], out="images/drawn").status for _ in range(2)] == [0, 0]


def test_files_are_found_by_stem_or_ending_but_never_guessed(draw_named, tmp_path):
    for name in ("deep/a.png", "b.jpg", "val/c.jpg", "d.jpg", "train/e.jpg", "one/f.jpg", "two/f.jpg"):
        save(tmp_path / "images" / name)
    found = ["a", "C:\\data\\b.jpg", "/elsewhere/val/c.jpg"]
    run = draw_named([*found, "x/d.jpg", "y/d.jpg", "val/e.jpg", "f.jpg"], "--json")
    answer = json.loads(run.out)
    assert sorted(picture["image_id"] for picture in answer["pictures"]) == [1, 2, 3]
    assert len(answer["problems"]) == 4
    assert "'f.jpg' could be any of" in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--error", "wrong"], "localization, classification"),
        (["--label", "cow"], "No class has the name"),
        (["--cell", "apple", "cow"], "No class has the name"),
        (["--cell", "apple", "apple", "--error", "both"], "not by both"),
        (["--image-id", "99"], "No single image"),
        (["--size", "1"], "size must be"),
        (["--score", "nan"], "score must be"),
        (["--sheets", "--worst", "9999"], "from 1 to 400"),
        (["--sheets", EDGES], "takes one model"),
        (["--images", "nowhere"], "not a folder"),
        (["--out", TRUTH], "cannot be written"),
    ],
)
def test_bad_options(cli, tmp_path, options, message):
    run = cli(*ON_FIXTURES, "--out", tmp_path, *options)
    assert run.status == 2
    assert message in run.err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def draw_text_rows(cli, tmp_path):
    """Draws images a and b, known only by the stems of their text files."""
    for folder, row in [("truth", "cat 10 10 50 50"), ("predicted", "cat 0.9 10 10 50 50")]:
        (tmp_path / folder).mkdir()
        for stem in "ab":
            (tmp_path / folder / f"{stem}.txt").write_text(row)
            save(tmp_path / "photos" / f"{stem}.jpg")
    sides = tmp_path / "truth", tmp_path / "predicted", "--box-format", "xyxy", "--truth-box-format", "xyxy"
    return lambda out: cli("draw", *sides, "--images", tmp_path / "photos", "--out", tmp_path / out)


@pytest.mark.parametrize("spoil", [os.remove, lambda path: path.write_text("no image")])
def test_one_bad_image_does_not_stop_text_formats(draw_text_rows, tmp_path, spoil):
    spoil(tmp_path / "photos/a.jpg")
    run = draw_text_rows("out")
    assert run.status == 1
    assert "'a'" in run.err or "a.jpg" in run.err
    assert os.listdir(tmp_path / "out") == ["b.jpg"]  # noqa: PTH208


def test_pictures_do_not_join_the_image_set_of_a_text_format(draw_text_rows, tmp_path):
    assert "images without objects" in draw_text_rows("photos/drawn").err
    assert not (tmp_path / "photos/drawn").exists()
    assert draw_text_rows("drawn").status == 0


def test_an_image_outside_the_chosen_subset_is_not_overwritten(draw_named, tmp_path):
    for folder in "ab":
        save(tmp_path / "images" / folder / "x.jpg")
    (tmp_path / "only.txt").write_text("1")
    before = contents(tmp_path / "images")
    run = draw_named(["a/x.jpg", "b/x.jpg"], "--only-images", tmp_path / "only.txt", out="images/b")
    assert "is a source image" in run.err
    assert contents(tmp_path / "images") == before


def test_the_help_lists_every_error_type():
    assert tuple(ERRORS.split(", ")) == ERROR_TYPES
