import shutil

from support import FIXTURES

TRUTH, EDGES = FIXTURES / "truth.json", FIXTURES / "predictions/edges.json"


def test_options_reach_the_page(cli, tmp_path):
    out = tmp_path / "new/report.html"
    run = cli(
        "report", TRUTH, EDGES, "--out", out, "--iou", "0.6,0.3", "--title", "Fruit", "--protocol", "voc12"
    )
    assert (run.status, run.out.strip()) == (0, str(out))
    page = out.read_text("utf-8")
    assert "<title>Fruit</title>" in page and "Protocol voc12" in page
    assert '"ious":[{"value":0.6,"ap":"AP60"},{"value":0.3,"ap":"AP30"}]' in page


def test_a_missing_image_is_named_and_the_report_still_written(cli, tmp_path):
    images = shutil.copytree(FIXTURES / "images", tmp_path / "images")
    (images / "005.jpg").unlink()
    run = cli("report", TRUTH, EDGES, "--images", images, "--out", tmp_path / "report.html")
    assert run.status == 1 and "005.jpg" in run.err
    assert "1 image could not be used" in (tmp_path / "report.html").read_text("utf-8")


def test_an_input_is_never_overwritten(cli, tmp_path):
    for name in ("truth.json", "truth.html"):
        truth = shutil.copy(TRUTH, tmp_path / name)
        run = cli("report", truth, EDGES, "--out", truth)
        assert run.status == 2 and truth.read_bytes() == TRUTH.read_bytes()
