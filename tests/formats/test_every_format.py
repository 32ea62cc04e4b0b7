"""What holds for all formats alike."""

import gzip
import json
import subprocess
import sys
from contextlib import nullcontext

import format_samples as samples
import numpy as np
import pytest
from format_samples import OBJECTS, PREDICTIONS, WRITERS, options_for, rows_of, write
from support import FIXTURES, oracle_metrics, run_pycocotools

import detect_eval as de
from detect_eval import progress
from detect_eval.formats import file_sets

every_format = pytest.mark.parametrize("writer", WRITERS)


@pytest.fixture(scope="module")
def expected():
    truth = samples.coco_content(OBJECTS)
    for at, entry in enumerate(truth["annotations"], 1):
        entry |= {"id": at, "iscrowd": 0, "area": entry["bbox"][2] * entry["bbox"][3]}
    results = [
        entry | {key: entry[key] - 99 for key in ("image_id", "category_id")}
        for entry in samples.coco_content(PREDICTIONS)["annotations"]
    ]
    return pytest.approx(oracle_metrics(run_pycocotools(truth, results)), nan_ok=True)


def label_files(folder):
    return [path for path in folder.rglob("*") if path.suffix in (".txt", ".xml", ".json", ".csv", ".yaml")]


@every_format
def test_is_recognised_and_gives_the_boxes(writer, tmp_path):
    dataset = de.read(writer(tmp_path, PREDICTIONS), **options_for(writer))
    assert rows_of(dataset) == [row[:6] for row in PREDICTIONS]
    assert dataset.score.tolist() == [row[6] for row in PREDICTIONS]


@every_format
def test_can_be_named(writer, tmp_path):
    format = writer.__name__.replace("_", "-")
    assert rows_of(de.read(writer(tmp_path, OBJECTS), format=format, **options_for(writer))) == OBJECTS


@every_format
def test_scores_against_every_other_as_pycocotools_does(writer, tmp_path, expected):
    truth = de.read(writer(tmp_path / "truth", OBJECTS), **options_for(writer))
    for other in WRITERS:
        predictions = de.read(other(tmp_path / other.__name__, PREDICTIONS), **options_for(other))
        assert de.evaluate(truth, predictions).metrics == expected, other.__name__


@every_format
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n\n" + text.replace("\n", " \n\n")).encode(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["windows", "utf-16", "blank lines", "gzip"],
)
def test_survives_the_way_it_was_saved(writer, saved, tmp_path):
    source = writer(tmp_path, OBJECTS)
    for path in label_files(tmp_path):
        write(path, saved(path.read_text()))
    assert rows_of(de.read(source, **options_for(writer))) == OBJECTS


@every_format
def test_extensions_may_be_upper_case(writer, tmp_path):
    source = writer(tmp_path, OBJECTS)
    for path in label_files(source if source.is_dir() else tmp_path):
        path.rename(path.with_suffix(path.suffix.upper()))
    source = source if source.is_dir() else source.with_suffix(source.suffix.upper())
    assert rows_of(de.read(source, **options_for(writer))) == OBJECTS


@pytest.mark.parametrize("writer", WRITERS[:-1])
def test_predictions_need_scores(writer, tmp_path):
    truth = de.read(writer(tmp_path, OBJECTS), **options_for(writer))
    with pytest.raises(de.InputError, match="score"):
        de.evaluate(truth, truth)


@every_format
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_refuses_numbers_past_the_limit(writer, value, tmp_path):
    source = writer(tmp_path, [*OBJECTS, ("a", "cat", value, 1, 2, 3)])
    with pytest.raises(de.InputError, match=r"not finite|past the limit"):
        de.read(source, **options_for(writer))


@every_format
def test_a_damaged_file_gives_boxes_or_an_input_error(writer, tmp_path):
    rng = np.random.default_rng(0)
    source = writer(tmp_path, PREDICTIONS)
    truth, refused = samples.coco_content(OBJECTS), 0
    originals = {path: path.read_bytes() for path in label_files(tmp_path)}
    scraps = [b"", b"null", b'"', b",", b"[]", b"{}", b"\n", b" ", b"-", b"\xff", b"\0", b"x", b"1e999"]
    for _ in range(60):
        path, data = list(originals.items())[rng.integers(len(originals))]
        at = rng.integers(len(data) + 1)
        write(path, data[:at] + scraps[rng.integers(len(scraps))] + data[at + rng.integers(8) :])
        try:
            de.evaluate(truth, de.read(source, **options_for(writer)))
        except de.InputError:
            refused += 1
        write(path, data)
    assert refused > 5


@every_format
def test_converts_to_coco_that_pycocotools_scores(writer, tmp_path, cli, expected):
    sizes = write(tmp_path / "sizes.json", json.dumps(samples.SIZES))
    options = ["--box-format", "xyxy"] * (writer is samples.text) + ["--image-sizes", sizes]
    truth, results = tmp_path / "truth.json", tmp_path / "results.json"
    assert cli("convert", writer(tmp_path / "t", OBJECTS), "--out", truth, *options).status == 0
    source = writer(tmp_path / "p", PREDICTIONS)
    assert cli("convert", source, "--out", results, "--truth", truth, *options).status == 0
    contents = [json.loads(path.read_text()) for path in (truth, results)]
    assert len(contents[0]["images"]) == 3
    assert oracle_metrics(run_pycocotools(*contents)) == expected
    assert cli("convert", source, "--out", results, *options).status == 0
    assert de.evaluate(truth, results).metrics == expected


def test_convert_never_overwrites_an_input(tmp_path, cli):
    folder = samples.labelme(tmp_path, OBJECTS)
    before = (folder / "a.json").read_bytes()
    for source in (folder, folder / "a.json"):
        run = cli("convert", source, "--out", folder / "a.json")
        assert (run.status, "is an input" in run.err) == (2, True)
    assert (folder / "a.json").read_bytes() == before


def test_convert_needs_sizes_for_normalised_boxes(tmp_path, cli):
    run = cli("convert", samples.openimages(tmp_path, OBJECTS), "--out", tmp_path / "out.json")
    assert (run.status, "--image-sizes" in run.err, (tmp_path / "out.json").exists()) == (2, True, False)


def test_options_describe_the_predictions_and_their_twins_the_truth(tmp_path, cli, expected):
    truth, predictions = samples.text(tmp_path / "t", OBJECTS), samples.text(tmp_path / "p", PREDICTIONS)
    assert "Pass --truth-box-format" in cli("evaluate", truth, predictions).err
    assert "Pass --box-format" in cli("evaluate", truth, predictions, "--truth-box-format", "xyxy").err
    run = cli("evaluate", truth, predictions, "--truth-box-format", "xyxy", "--box-format", "xyxy", "--json")
    assert json.loads(run.out)["metrics"]["AP"] == pytest.approx(expected.expected["AP"])


def test_a_folder_of_two_formats_needs_the_format(tmp_path):
    samples.voc(tmp_path, OBJECTS)
    samples.kitti(tmp_path, OBJECTS[:1])
    with pytest.raises(de.InputError, match=r"holds kitti .* and voc .*--format"):
        de.read(tmp_path)
    assert rows_of(de.read(tmp_path, format="voc")) == OBJECTS


def test_a_folder_of_several_splits_is_refused(tmp_path):
    for split in ("train", "val"):
        samples.voc(tmp_path / split, OBJECTS)
    with pytest.raises(de.InputError, match="splits train, val"):
        de.read(tmp_path)


def test_hidden_files_and_an_exports_notes_are_no_labels(tmp_path):
    folder = samples.kitti(tmp_path / "export" / "data", OBJECTS)
    write(folder / "._a.txt", b"\0\5\26\7")
    write(folder / "classes.txt", "cat\ndog\n")
    write(folder.parent / "README.txt", "Exported on 1 2 2024\n")
    write(folder.parent / "notes.json", '{"categories": [{"id": 0, "name": "cat"}]}')
    dataset = de.read(folder.parent)
    assert (rows_of(dataset), dataset.images.texts) == (OBJECTS, list(samples.SIZES))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "yollo"}, "format must be one of coco, csv"),
        ({"box_format": "ltrb"}, "box_format must be one of"),
        ({"class_offset": 0.5}, "whole number"),
        ({"names": 3}, "names must be"),
        ({"names": "missing.txt"}, "missing.txt: cannot be read"),
        ({"images": "missing"}, "not a folder"),
        ({"columns": ["a"]}, "for tables"),
    ],
)
def test_bad_options_are_input_errors(options, words):
    with pytest.raises(de.InputError, match=words):
        de.read(FIXTURES / "truth.json", **options)


def test_a_packed_file_is_refused_past_its_limit(tmp_path):
    path = write(tmp_path / "bomb.json.gz", gzip.compress(b" " * (1 << 20)) * 4096)
    with pytest.raises(de.InputError, match="unpacks to more than the limit"):
        de.read(path)
    with pytest.raises(de.InputError, match="damaged gzip"):
        de.read(write(path, gzip.compress(b"[]" * 100)[:-9]))


@pytest.mark.parametrize("start", ['{"categories": [], "info": ', '{"shapes": ', '[{"from_name": '])
def test_deep_nesting_is_refused(start, tmp_path):
    with pytest.raises(de.InputError, match="nests deeper"):
        de.read(write(tmp_path / "deep.json", start + "[" * 100_000))


def test_long_reads_report_progress(tmp_path):
    for index in range(520):
        write(tmp_path / f"{index}.txt", "0 0.5 0.5 0.25 0.25\n")
    totals, steps = [], []
    with progress.shown_by(lambda description, total: totals.append(total) or nullcontext(steps.append)):
        de.read(tmp_path)
    assert totals == [sum(steps)] == [520]


def test_reading_coco_loads_no_other_reader():
    code = (
        "import sys, detect_eval as de; de.evaluate(*sys.argv[1:]);"
        "print([name for name in sys.modules if 'readers.' in name or name in ('yaml', 'PIL', 'pyexpat')])"
    )
    files = FIXTURES / "truth.json", FIXTURES / "predictions" / "color.json"
    run = subprocess.run([sys.executable, "-c", code, *files], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "['detect_eval.formats.readers.coco']"


@pytest.mark.parametrize("threads", [1, 3])
def test_files_that_are_packed_large_or_many_are_all_read(threads, tmp_path, monkeypatch):
    monkeypatch.setattr(file_sets, "BYTES_PER_TASK", 45)  # which three short files fill exactly
    monkeypatch.setattr(file_sets, "FILES_PER_TASK", 4)
    de.set_threads(threads)
    for at in range(10, 40):
        text = f"cat {at} 20 30 4\n".encode() * (50 if at == 23 else 1)
        write(tmp_path / f"é{at}.txt", gzip.compress(text) if at == 30 else text)
    expected = [
        (f"é{at}", "cat", at, 20, 30, 4) for at in range(10, 40) for _ in range(50 if at == 23 else 1)
    ]
    assert rows_of(de.read(tmp_path, box_format="xywh")) == expected
    (tmp_path / "é25.txt").unlink()
    (tmp_path / "é25.txt").symlink_to(tmp_path / "moved")
    with pytest.raises(de.InputError, match=r"é25\.txt: cannot be read: No such file"):
        de.read(tmp_path, box_format="xywh")
