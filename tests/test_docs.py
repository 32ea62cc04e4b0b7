"""Every example in the README and the manual runs, and every link between the pages leads somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import FIXTURES

ROOT = FIXTURES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("detect-eval ")]


@pytest.fixture
def in_a_checkout(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.stem
)
def test_python_examples(page, in_a_checkout, tmp_path):
    script = "\n".join(examples(page, "python"))
    if "from distributed" in script and not find_spec("distributed"):
        pytest.skip("needs dask[distributed]")
    (tmp_path / "example.py").write_text(script, "utf-8")
    run = subprocess.run(
        [sys.executable, "example.py"], capture_output=True, text=True, check=False, timeout=300
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_commands(page, in_a_checkout, cli):
    for arguments in commands(page):
        run = cli(
            *(name for word in arguments for name in (sorted(Path().glob(word)) if "*" in word else [word]))
        )
        assert run.status == 0, (arguments, run.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
