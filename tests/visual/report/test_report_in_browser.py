"""The report as a reader uses it, in headless Chromium."""

import shutil

import pytest
from support import FIXTURES, prediction, truth_of

import detect_eval as de
from detect_eval.visual.report import report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BOX = (0, 0, 10, 10)


@pytest.fixture(scope="module")
def browser():
    driver = pytest.importorskip("playwright.sync_api", reason="the playwright package is not installed")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report from disk. The test fails if the page has an error or asks for anything else."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def models():
    paths = {name: FIXTURES / f"predictions/{name}.json" for name in ("color", "edges")}
    return {name: de.evaluate(FIXTURES / "truth.json", path) for name, path in paths.items()}


@pytest.fixture(scope="module")
def fruit(models, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "fruit.html"
    return report(models, out, images=FIXTURES / "images", iou=[0.5, 0.75]).path


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def assert_counts(page, counts):
    rates = counts.precision, counts.recall, counts.f_score()
    expected = [*map(str, (counts.tp, counts.fp, counts.fn)), *(f"{rate:.3f}" for rate in rates)]
    assert texts(page, "#counts b")[:6] == expected


def pr_point(page):
    """Recall and precision, read off the picture by its grid lines."""
    return page.evaluate(
        """() => {
          const chart = document.querySelector(".chart svg"), dot = chart.querySelector(".point:not(.other)");
          const lines = [...chart.querySelectorAll(".grid")].map((line) => line.getBBox());
          const across = lines[0], up = lines.at(-1);
          const [x, y] = [dot.cx.baseVal.value, dot.cy.baseVal.value];
          return [(x - across.x) / across.width, (across.y - y) / up.height];
        }"""
    )


def test_the_controls_update_the_counts_and_the_point(visit, fruit, models):
    page = visit(fruit)
    assert_counts(page, models["color"].best_threshold().counts)
    page.locator("#score").fill("70")
    score = float(page.inner_text("#threshold"))
    assert 0.6 < score < 0.71
    for change, name, iou, label in [
        (("#iou", "0.5"), "color", 0.5, None),
        (("#iou", "0.75"), "color", 0.75, None),
        (("#model", "edges"), "edges", 0.75, None),
        (("#label", "apple"), "edges", 0.75, "apple"),
    ]:
        page.select_option(change[0], label=change[1])
        counts = models[name].counts(iou, score, label)
        assert_counts(page, counts)
        assert pr_point(page) == pytest.approx([counts.recall, counts.precision], abs=0.002)
        matrix = models[name].confusion(iou, score).matrix
        assert [int(text or 0) for text in texts(page, "#matrix td")] == matrix.ravel().tolist()
    page.select_option("#label", label="All classes")
    page.click("#best")
    assert_counts(page, models["edges"].best_threshold(iou=0.75).counts)


def test_the_class_table_sorts_and_filters(visit, fruit):
    page = visit(fruit)
    page.click("#sort-objects")
    assert texts(page, "#class-table tbody th") == ["cherry", "apple", "orange", "lemon", "banana"]
    page.click("#sort-objects")
    assert texts(page, "#class-table tbody th") == ["banana", "lemon", "orange", "apple", "cherry"]
    page.click("#sort-label")
    page.fill("#filter", "AN")
    assert texts(page, "#class-table tbody th") == ["banana", "orange"]


def test_clicks_show_those_examples(visit, fruit, models):
    page, result = visit(fruit), models["color"]
    score = result.best_threshold().score
    page.click("#class-table tbody th:text-is('banana'), #class-table tbody bdi:text-is('banana')")
    assert set(texts(page, ".tile b bdi")) == {"banana"}
    assert 0 <= page.locator("#examples").bounding_box()["y"] < 400

    page.click("#reset")
    page.click("#error-classification")
    wrong = result.matches(score=score).where(error="classification", outcome="FP")
    assert len(wrong) and texts(page, ".tile b span") == [f"{s:#.3g}" for s in sorted(wrong["score"])[::-1]]

    page.click("[title^='True apple, predicted lemon']")
    count = len(result.confusion(score=score).cell("apple", "lemon").prediction)
    assert count and texts(page, ".tile b bdi") == ["lemon"] * count
    assert all("truth: apple" in text for text in texts(page, ".tile figcaption"))
    assert page.evaluate("document.images[0].decode().then(() => document.images[0].naturalWidth)") > 100


def test_the_comparison_is_the_librarys(visit, fruit, models):
    from detect_eval.comparison import compare

    gain = compare(None, models).difference("edges", "color")
    row = texts(visit(fruit), "#comparison tbody tr")[-1]
    assert row.startswith("edges \N{MINUS SIGN} color")
    assert f"{gain.value:.3f}\t{gain.low:.3f} to {gain.high:.3f}" in row


def test_a_sample_says_so_and_a_whole_group_does_not(visit, models, tmp_path, monkeypatch):
    assert "sample" not in visit(report(models["edges"], tmp_path / "a.html").path).inner_text("#gallery")
    monkeypatch.setattr("detect_eval.visual.report.gallery.MOST_WITHOUT_PICTURES", 50)
    page = visit(report(models["edges"], tmp_path / "b.html").path)
    assert f"{models['edges'].best_threshold().counts.tp} in all, a sample of" in page.inner_text("#gallery")
    assert page.locator(".tile svg rect").count() and not page.locator("img").count()


def test_nothing_overflows_a_phone(visit, fruit):
    assert visit(fruit, width=360).evaluate("document.documentElement.scrollWidth") == 360


def test_names_stay_text(visit, tmp_path):
    name = "</script><b id=x>{{ 1 }} & \"'<!--"
    truth = truth_of(BOX, classes=[name, "__proto__"])
    truth["images"][0]["file_name"] = name
    result = de.evaluate(truth, [prediction(BOX), prediction(BOX, label=2)])
    page = visit(report({name: result, "other": result}, tmp_path / "names.html", title=name).path, width=360)
    assert not page.locator("#x").count()
    assert page.title() == name
    for place in ("#headline", "#comparison", "#class-table", "#matrix", "#gallery", "#label", "#charts"):
        assert name in page.text_content(place)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("truth", "found", "counts"),
    [
        (truth_of(BOX), [], ["0", "0", "1"]),
        (truth_of(), [prediction(BOX)], ["0", "1", "0"]),
        (truth_of(), [], ["0", "0", "0"]),
    ],
)
def test_empty_sides(visit, tmp_path, truth, found, counts):
    result = de.evaluate(truth, found)
    for results in (result, {"a": result, "b": result}):
        page = visit(report(results, tmp_path / "empty.html").path)
        assert texts(page, "#counts b")[:3] == counts
        assert "NaN" not in page.inner_html("main") and "undefined" not in page.inner_html("main")


def test_numbers_say_whose_they_are_and_at_which_score(visit, fruit, models):
    page = visit(fruit)
    score = page.inner_text("#threshold")  # the best for color, not for edges
    assert f"F1 {models['edges'].counts(score=float(score)).f_score():.3f} at {score}" in texts(
        page, "li span"
    )
    page.select_option("#model", label="edges")
    assert all("edges" in page.inner_text(f"{part} h2") for part in ("#classes", "#confusion"))


def test_poses_overlap_by_oks(visit, tmp_path):
    pose = {"bbox": BOX, "keypoints": [1, 1, 2, 9, 9, 2]}
    result = de.evaluate(truth_of(pose), [prediction(BOX) | pose], task="keypoints", sigmas=[0.1, 0.1])
    text = visit(report(result, tmp_path / "poses.html").path).inner_text("body")
    assert "hit, OKS 1.00" in text and "IoU" not in text
