"""Ctrl-C, a full disk and a closed pipe leave every file whole, and show no traceback."""

import errno
import os
import signal
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import FIXTURES

import detect_eval as de

resource = pytest.importorskip("resource")

TRUTH, COLOR, EDGES = (
    FIXTURES / f"{name}.json" for name in ("truth", "predictions/color", "predictions/edges")
)
IMAGES = "--images", FIXTURES / "images"
WRITERS = {
    "draw": ("draw", TRUTH, COLOR, *IMAGES, "--worst", 6, "--threads", 3, "--out", "."),
    "plot-png": ("plot", TRUTH, COLOR, "--figures", "froc", "--out", "."),
    "plot-pdf": ("plot", TRUTH, COLOR, "--figures", "froc", "--file-type", "pdf", "--out", "."),
    "plot-svg": ("plot", TRUTH, COLOR, "--figures", "froc", "--file-type", "svg", "--out", "."),
    "report": ("report", TRUTH, COLOR, "--iou", 0.5, "--out", "report.html"),
    "export": ("export", TRUTH, COLOR, "--out", "."),
    "convert": ("convert", TRUTH, "--out", "truth.json"),
    "compare": ("compare", TRUTH, COLOR, EDGES, "--resamples", 10, "--out", "table.csv"),
}
TABLE = de.Table({"a": [1]})


@contextmanager
def room_for(size):
    """No file can grow past this many bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_or_ctrl_c_leaves_the_old_files(writer, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli(*WRITERS[writer]).status == 0
    for path in tmp_path.iterdir():
        path.write_bytes(b"old")
    before = contents(tmp_path)
    assert before

    with room_for(100):
        run = cli(*WRITERS[writer])
    assert run.status == 2 and f"cannot be written: {os.strerror(errno.EFBIG)}" in run.err
    assert contents(tmp_path) == before

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)  # when the temporary file is there
    assert cli(*WRITERS[writer])[::2] == (130, "")
    assert contents(tmp_path) == before


def test_export_writes_all_of_its_files_or_none(cli, tmp_path):
    with room_for(8000):  # for the first two
        run = cli("export", TRUTH, COLOR, "--out", tmp_path)
    assert "matches.csv: cannot be written" in run.err and not contents(tmp_path)


def test_a_link_stays_a_link_and_its_file_keeps_its_permissions(tmp_path):
    file, link = tmp_path / "private", tmp_path / "link.csv"
    file.touch(0o600)
    link.symlink_to(file)
    TABLE.to_csv(link)
    assert link.is_symlink() and file.read_text("utf-8-sig") == '"a"\n1\n'
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), encoding="utf-8-sig") as reader:
        TABLE.to_csv(pipe)
        assert pipe.is_fifo() and reader.read() == '"a"\n1\n'


def command(*arguments, **options):
    line = [sys.executable, "-m", "detect_eval.cli", *map(str, arguments)]
    environment = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(line, env=environment, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("arguments", [("evaluate", TRUTH, COLOR), ("curve", "pr", TRUTH, COLOR, "--json")])
def test_a_closed_pipe_is_quiet_and_full_standard_output_an_error(arguments, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with command(*arguments, stdout=writer) as run:
        os.close(writer)
        assert run.stderr.read() == "" and run.wait() == 141
    with (tmp_path / "out").open("w") as out, room_for(10):
        run = command(*arguments, stdout=out)
    assert run.communicate()[1] == f"Error: The output cannot be written: {os.strerror(errno.EFBIG)}.\n"
    assert run.returncode == 2


def test_ctrl_c_ends_the_command_without_a_traceback(tmp_path):
    os.mkfifo(pipe := tmp_path / "results.json")
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job ignores it)
    with command("evaluate", TRUTH, pipe, preexec_fn=listen) as run, pipe.open("w"):  # waits for the reader
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == ("", 130)


def piled(count, task):
    """Every prediction overlaps every object of its image, which takes minutes to match."""
    ring = [0, 0, 40, 0, 30, 40, 20, 9, 0, 40]
    shape = {"bbox": [0, 0, 40, 40], "segmentation": [ring], "keypoints": [5, 5, 2] * 17, "score": 1}
    rows = [shape | {"image_id": image, "category_id": 1} for image in (1, 2) for _ in range(count)]
    images = [{"id": image, "width": 50, "height": 50} for image in (1, 2)]
    return de.read({"images": images, "annotations": rows}, task=task)


@pytest.mark.parametrize("task", ["segm", "keypoints"])
def test_ctrl_c_ends_a_long_match_and_its_threads(task, monkeypatch):
    from detect_eval import matching

    def assign_then_interrupt(*arguments):
        batches.append(assign(*arguments))
        if len(batches) > 3 and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    assign, batches, side = matching.assign, [], piled(40_000, task)
    monkeypatch.setattr(matching, "assign", assign_then_interrupt)
    de.set_threads(2)
    before = threading.enumerate()
    with pytest.raises(KeyboardInterrupt):
        de.evaluate(side, side, task=task, max_dets=40_000)
    assert len(batches) < 10_000 and threading.enumerate() == before  # of 80,000
