import csv
import io
import json

import pytest
from support import FIXTURES

from detect_eval import InputError
from detect_eval.comparison import compare
from detect_eval.comparison.sheets import Cell, Sheet

AWKWARD = "=[a_b] 5% & <i>$x$</i>|\\end\n"


@pytest.fixture(scope="module")
def table():
    folder = FIXTURES / "predictions"
    models = {"ours": folder / "edges.json", AWKWARD: folder / "template.json"}
    return compare(FIXTURES / "truth.json", models, resamples=300, seed=42)


def test_latex_has_bold_marks_and_escaped_names(table):
    latex = table.to_latex(["AP", "LAMR"])
    lamr = table.interval("ours", "LAMR").value
    assert lamr < table.interval(AWKWARD, "LAMR").value
    mark = r"\rlap{$^{\mathrm{b}}$}"
    assert rf"(a) ours & \textbf{{0.682}}{mark} & \textbf{{{lamr:.3f}}}{mark} \\" in latex
    assert (
        r"(b) ={[}a\_b{]} 5\% \& \textless{}i\textgreater{}\$x\$\textless{}/i\textgreater{}\textbar{}"
        r"\textbackslash{}end\textbackslash{}n & 0.420 & "
    ) in latex
    assert latex.count(r"\toprule") == latex.count(r"\bottomrule") == 2


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("style", ["text", "markdown", "latex", "html"])
def test_captions_state_how_the_numbers_were_made(table, style, per_class):
    text = " ".join(table.render(style, "F1", per_class).split())
    for fact in ["Protocol coco", "300 bootstrap resamples", "seed 42", "chosen on this same data"]:
        assert text.count(fact) == 2


def test_a_given_threshold_is_not_called_chosen():
    table = compare(
        FIXTURES / "truth.json", [FIXTURES / "predictions/edges.json"], score=0.25, beta=2, resamples=10
    )
    assert "F2: at IoU 0.5 and score 0.25 or more" in table.to_markdown()
    assert "chosen" not in table.to_markdown() and "**" not in table.to_markdown()


def test_names_stay_text(table):
    assert "<i>" not in table._repr_html_() and "<b>0.682</b>" in table._repr_html_()
    row = table.to_markdown("AP").splitlines()[3]
    assert row.startswith(r"| (b) =\[a\_b\] 5% \& \<i\>\$x\$\</i\>\|\\end\\n | 0.420")
    assert "end\n" not in str(table)


def test_csv_and_json_hold_every_number(table):
    rows = list(csv.DictReader(io.StringIO(table.to_csv())))
    assert len(rows) == 3 * 17 * 6
    difference = next(row for row in rows if row["versus"])
    assert difference["versus"].startswith("'=") and (difference["seed"], difference["protocol"]) == (
        "42",
        "coco",
    )
    assert float(difference["low"]) == table.difference("ours", AWKWARD).low
    assert {row["threshold"] for row in rows if row["metric"] == "recall"} == {"best on this data"}
    content = json.loads(table.to_json())
    expected = {"model": "ours", "metric": "AP", "label": None, "std": None} | vars(table.interval("ours"))
    assert content["intervals"][0] == expected and content["settings"]["score_chosen_on_this_data"]


def test_large_tables_are_cut_to_fit():
    cells = [Cell("0.500", ("[0.400, 0.600]",))] * 7
    sheet = Sheet("Class", list("abcdefg"), [(f"row {at}", cells) for at in range(30)], "Subject. Details.")
    latex = sheet.latex()
    assert latex.count(r"\begin{table}") == 4 and latex.count("0.500") == sheet.text().count("0.500") == 210
    assert latex.count("Details") == 1 and max(map(len, sheet.text().splitlines())) <= 100


def test_unknown_names_list_the_known(table, tmp_path):
    with pytest.raises(InputError, match="AP, AP50"):
        table.to_latex(["mAP@3"])
    with pytest.raises(InputError, match=r"\.tex"):
        table.save(tmp_path / "table.docx")
