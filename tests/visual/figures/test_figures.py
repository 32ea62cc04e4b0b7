import io
import re
import subprocess
import sys
import zlib
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib import font_manager, pyplot
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.metrics import average_precision_score
from support import FIXTURES, prediction, random_scene, run_pycocotools, truth_of

import detect_eval as de
from detect_eval import plot
from detect_eval.visual.figures.catalog import KINDS

A, B, C, FAR = (0, 0, 10, 10), (20, 0, 10, 10), (40, 0, 10, 10), (100, 100, 10, 10)


@pytest.fixture(autouse=True)
def closed_figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def models():
    paths = {name: FIXTURES / f"predictions/{name}.json" for name in ("edges", "color")}
    return {name: de.evaluate(FIXTURES / "truth.json", path) for name, path in paths.items()}


@pytest.fixture(scope="module")
def worked():
    """Three cats in image 1 of 4. In order of score: a hit, a false alarm in image 2, and a hit."""
    found = [prediction(A, 0.9), prediction(FAR, 0.8, image=2), prediction(B, 0.7)]
    return de.evaluate(truth_of(A, B, C, images=(1, 2, 3, 4), classes=["cat"]), found)


def bare():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curves(ax):
    return [line.get_xydata() for line in ax.lines if line.get_linestyle() != "None"]


def dots(ax):
    return [line.get_xydata()[0].tolist() for line in ax.lines if line.get_linestyle() == "None"]


def names(labels):
    return [label.get_text() for label in labels]


def many_classes(count):
    """Class k has k % 7 + 1 objects, and one that is odd has its first object taken for the class before."""
    objects, found = [], []
    for label in range(1, count + 1):
        for at in range(label % 7 + 1):
            box = [20 * at, 20 * label, 10, 10]
            objects.append({"bbox": box, "category_id": label})
            found.append(prediction(box, label=label - (at == 0 and label % 2 and label > 1)))
    return de.evaluate(truth_of(*objects, classes=[f"class number {at}" for at in range(count)]), found)


def test_the_pr_curve_is_the_one_that_pycocotools_averages():
    truth, found = random_scene(3, objects=60, predictions=200, ties=False)
    expected = run_pycocotools(truth, found).eval["precision"][5, :, :, 0, -1].mean(axis=1)
    ax = plot.pr({"ours": de.evaluate(truth, found)}, ax=bare(), iou=0.75)
    np.testing.assert_allclose(curves(ax)[0][::5, 1], expected)
    assert legend(ax) == [f"ours (AP75 {expected.mean():.3f})"]


def test_the_legend_gives_ap_at_a_threshold_outside_the_protocol():
    truth, found = random_scene(4)
    expected = de.evaluate(truth, found, iou=0.33).metrics["AP"]
    assert legend(plot.pr(de.evaluate(truth, found), ax=bare(), iou=0.33)) == [f"AP33 {expected:.3f}"]


def test_curves_worked_by_hand(worked):
    ax = plot.pr(worked, ax=bare(), average="micro")
    np.testing.assert_allclose(curves(ax)[0], [[0, 1], [1 / 3, 1], [1 / 3, 1 / 2], [2 / 3, 2 / 3]])
    assert dots(ax) == [[2 / 3, 2 / 3]]
    ax = plot.roc(worked, ax=bare())
    np.testing.assert_allclose(curves(ax)[0], [[0, 0], [0, 1 / 3], [1, 1 / 3], [1, 2 / 3]])
    assert legend(ax) == ["AUC 0.333"]
    np.testing.assert_allclose(curves(plot.froc(worked, ax=bare()))[0][-2:], [[0.25, 1 / 3], [0.25, 2 / 3]])
    ax = plot.miss_rate(worked, ax=bare())
    np.testing.assert_allclose(curves(ax)[0][-1], [0.25, 1 / 3])
    assert legend(ax) == [f"LAMR {(2 / 3) ** (6 / 9) * (1 / 3) ** (3 / 9):.3f}"]
    assert legend(plot.f_score(worked, ax=bare(), beta=0.5)) == ["F0.5 0.714 at 0.9", "precision", "recall"]
    ax = plot.reliability(worked, ax=bare(), bins=2)
    np.testing.assert_allclose(curves(ax)[0], [[0.8, 2 / 3]])
    assert legend(ax) == ["ECE 0.133"]


def test_the_guides_have_equal_f1(worked):
    for f1, guide in zip([0.2, 0.4, 0.6, 0.8], plot.pr(worked, ax=bare()).collections, strict=True):
        recall, precision = guide.get_segments()[0].T
        np.testing.assert_allclose(2 * recall * precision / (recall + precision), f1)


def test_image_level_curves_show_always_yes_and_always_no(worked):
    ax = plot.roc(worked, ax=bare(), level="image")
    assert legend(ax) == ["AUC 1.000", "always yes (accuracy 0.250)", "always no (accuracy 0.750)"]
    assert dots(ax) == [[1, 1], [0, 0]]
    ax = plot.pr(worked, ax=bare(), level="image")
    assert legend(ax)[1:] == ["always yes (precision 0.250)", "always no (recall 0)"]


def test_image_level_ap_is_scikit_learns(models):
    result = models["color"]
    present, best = np.zeros((2, len(result.truth.images), len(result.truth.classes)))
    real = ~result.truth.is_crowd
    present[result.truth.image[real], result.truth.label[real]] = 1
    np.maximum.at(best, (result.predictions.image, result.predictions.label), result.predictions.score)
    expected = average_precision_score(present[:, 3], best[:, 3])
    assert legend(plot.pr(result, ax=bare(), level="image", label="banana"))[0] == f"AP {expected:.3f}"


def test_the_confusion_figure_holds_the_matrix_at_the_best_threshold(models):
    result = models["color"]
    table = result.confusion(score=result.best_threshold().score)
    ax = plot.confusion(result, ax=bare())
    drawn = np.zeros_like(table.matrix)
    for text in ax.texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    np.testing.assert_array_equal(drawn, table.matrix)
    assert names(ax.get_xticklabels()) == names(ax.get_yticklabels()) == table.labels


def test_pooling_classes_keeps_every_count_and_the_worst_confusion():
    wrong = [prediction(box, label=30) for box in (A, B)]
    objects = [{"bbox": list(box), "category_id": 29} for box in (A, B)]
    objects += [{"bbox": [0, 20 * label, 10, 10], "category_id": label} for label in range(1, 29)]
    result = de.evaluate(truth_of(*objects, classes=[f"c{at}" for at in range(1, 31)]), wrong)
    ax = plot.confusion(result, ax=bare(), top=2)
    assert names(ax.get_yticklabels()) == ["c29", "c30", "28 others", "background"]
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(1, 0): "2", (3, 2): "28"}


def test_bars_and_dots_are_the_results_numbers(models):
    ax = plot.errors(models, ax=bare(), iou=0.75)
    costs = [cost for result in models.values() for cost in result.errors(0.75).cost.values()]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], costs)
    ax = plot.ap_per_class(models, ax=bare())
    order = names(ax.get_yticklabels())
    drawn = [line.get_xdata() for line in ax.lines if line.get_linestyle() == "None"]
    assert list(drawn[0]) == sorted(drawn[0], reverse=True)
    for values, result in zip(drawn, models.values(), strict=True):
        assert list(values) == [result.per_class.where(label=label)["AP"][0] for label in order]


@pytest.mark.parametrize("classes", [80, 1203])
@pytest.mark.parametrize("draw", [plot.confusion, plot.ap_per_class, plot.pr_per_class])
def test_many_classes_stay_legible_at_column_width(draw, classes):
    ax = draw(many_classes(classes))
    figure = ax.figure
    figure.draw_without_rendering()
    width, height = figure.get_size_inches()
    assert width <= 3.5 and height <= 9.5
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 5
    boxes = [label.get_window_extent().padded(-1) for label in ax.get_yticklabels()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    if draw is plot.ap_per_class:
        assert len(ax.lines[0].get_xdata()) == classes
        assert len(boxes) == 80 if classes == 80 else "1,203 classes" in ax.get_ylabel()


@pytest.mark.parametrize("name", KINDS)
def test_every_figure_names_its_protocol_and_survives_empty_input(name):
    empties = [(truth_of(A), []), (truth_of(), [prediction(A)]), (truth_of(A), [prediction(A)])]
    for truth, found in empties:
        ((_, draw),) = KINDS[name].jobs(name, {"m": de.evaluate(truth, found, protocol="voc12")}, {})
        ax = draw()
        ax.figure.draw_without_rendering()
        assert "voc12 protocol" in ax.get_title()


def test_names_stay_text():
    hostile = ["$\\frac{1}{$", "_hidden", "a\nb"]
    objects = [{"bbox": list(A), "category_id": label} for label in (1, 2, 3)]
    result = de.evaluate(truth_of(*objects, classes=hostile), [prediction(A)])
    several = dict.fromkeys(hostile, result)
    shown = ["$\\frac{1}{$", "_hidden", "a\\nb"]
    assert [text.partition(" (")[0] for text in legend(plot.roc(several, ax=bare()))] == shown
    one = {hostile[0]: result}
    for ax in [plot.pr(several), plot.confusion(one), plot.ap_per_class(several), plot.pr_per_class(one)]:
        ax.figure.draw_without_rendering()  # as mathematics, the first name is a syntax error


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("extension", ["png", "pdf", "svg"])
def test_other_scripts_get_a_font_that_has_them(tmp_path, extension):
    installed = {font.name for font in font_manager.fontManager.ttflist}
    if not {"Noto Sans Thai", "Noto Sans Devanagari"} <= installed:
        pytest.skip("Noto's Thai and Devanagari fonts are not installed")
    objects = [{"bbox": list(A), "category_id": label} for label in (1, 2)]
    result = de.evaluate(truth_of(*objects, classes=["แมว", "कुत्ता"]), [prediction(A)])
    plot.save(plot.confusion(result), tmp_path / f"figure.{extension}")
    assert (tmp_path / f"figure.{extension}").stat().st_size > 1000


def test_vector_files_are_small_repeatable_and_without_type_3_fonts(tmp_path):
    rng = np.random.default_rng(0)
    images = range(5000)
    truth = truth_of(*({"bbox": list(A), "image_id": image} for image in images), images=images)
    found = [prediction((x, 0, 10, 10), rng.random(), image) for image in images for x in range(0, 200, 20)]
    result = de.evaluate(truth, found)
    for name in ("a.svg", "b.svg", "a.pdf", "b.pdf"):
        ax = plot.f_score(result)
        plot.save(ax, tmp_path / name)
        assert (tmp_path / name).stat().st_size < 250_000
    assert max(map(len, curves(ax))) < 3300
    for extension in ("svg", "pdf"):
        assert (tmp_path / f"a.{extension}").read_bytes() == (tmp_path / f"b.{extension}").read_bytes()
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


def test_a_pdf_embeds_the_outlines_of_its_letters_and_no_typesetting_rules(worked, tmp_path):
    load_font = subset.load_font
    plot.save(plot.errors(worked), tmp_path / "figure.pdf")
    (stream,) = re.findall(
        rb"/Length1 .*?stream\n(.*?)endstream", (tmp_path / "figure.pdf").read_bytes(), re.S
    )
    font = TTFont(io.BytesIO(zlib.decompress(stream)))
    assert all(font["glyf"][letter].numberOfContours > 0 for letter in "fixing")
    assert "GPOS" not in font and subset.load_font is load_font


def test_saving_lays_out_as_matplotlib_would_and_keeps_the_layout_engine(worked, tmp_path):
    figures = [Figure((6, 3), layout="constrained") for _ in range(2)]
    ours, theirs = (plot.pr(worked, ax=figure.subfigures(1, 2)[1].subplots()) for figure in figures)
    engine = figures[0].get_layout_engine()
    plot.save(ours, tmp_path / "ours.png")
    figures[1].savefig(tmp_path / "theirs.png", dpi=300)
    np.testing.assert_allclose(ours.get_position().bounds, theirs.get_position().bounds, atol=0.005)
    assert figures[0].get_layout_engine() is engine


@pytest.mark.parametrize("points", [5, 6, 7, 8])
def test_long_names_stay_on_the_page_of_a_vector_file(tmp_path, points):
    result = de.evaluate(truth_of(A, classes=["a mammoth on some snow"]), [prediction(A)])
    figure = Figure((3.4, 2), dpi=72, layout="constrained")
    plot.ap_per_class(result, ax=figure.subplots()).tick_params(labelsize=points)
    plot.save(figure, tmp_path / "figure.svg")
    page = RendererSVG(*figure.bbox.size, io.StringIO())
    assert figure.axes[0].get_yticklabels()[0].get_window_extent(page).x0 == pytest.approx(3, abs=1)


def test_the_callers_settings_and_axes_are_respected(worked):
    before, ax = dict(matplotlib.rcParams), bare()
    assert plot.pr(worked, ax=ax) is ax
    assert not pyplot.get_fignums()
    plot.pr(worked)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: plot.pr({}), "what evaluate returns"),
        (lambda result: plot.pr({"a": "predictions.json"}), "what evaluate returns"),
        (lambda result: plot.pr(result, average="mean"), "macro, micro"),
        (lambda result: plot.pr(result, level="area"), "box, image"),
        (lambda result: plot.pr(result, ax=Figure()), "ax must be"),
        (lambda result: plot.roc(result, level="pixel"), "box, image, area"),
        (lambda result: plot.roc(result, label="cow"), "No class"),
        (lambda result: plot.froc(result, iou=50), "iou must be"),
        (lambda result: plot.pr(result, iou="0.5"), "iou must be"),
        (lambda result: plot.ap_per_class(result, iou="0.5"), "iou must be"),
        (lambda result: plot.confusion({"a": result, "b": result}), "one model"),
        (lambda result: plot.confusion(result, top=0), "top must be"),
        (lambda result: plot.save(bare(), "figure.gif"), "png, pdf, svg"),
    ],
)
def test_bad_arguments_are_explained_and_leave_no_figure(worked, call, message):
    with pytest.raises(de.InputError, match=message):
        call(worked)
    assert not pyplot.get_fignums()


def test_the_command_line_starts_without_the_drawing_libraries():
    script = (
        "import sys, detect_eval.cli.commands.plot, detect_eval.cli.commands.report;"
        "print([name for name in ('matplotlib', 'jinja2', 'cv2') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_dark_style_does_not_hide_the_text(worked):
    with pyplot.style.context("dark_background"):
        ax = plot.pr(worked)
    assert ax.get_facecolor() == ax.figure.get_facecolor() == (1, 1, 1, 1)


def test_a_legend_hides_no_curve(models):
    """With three models, the curves of the first figure leave a free corner, and those of the second none."""
    three = models | {"a third model with a long name": models["edges"].slice(where={"lighting": "dusk"})}
    for ax, is_inside in [(plot.roc(three, level="image"), True), (plot.reliability(three), False)]:
        ax.figure.canvas.draw()
        box = ax.get_legend().get_window_extent()
        assert box.overlaps(ax.bbox) == is_inside and box.y0 >= 0
        assert not any(box.count_contains(ax.transData.transform(line.get_xydata())) for line in ax.lines)
