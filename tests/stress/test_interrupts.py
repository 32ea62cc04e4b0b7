"""Ctrl-C waits neither for imports nor for a compiled step."""

import os
import signal
import subprocess
import sys
import threading
from contextvars import ContextVar

import numpy as np
import pytest
from support import FIXTURES

import detect_eval as de
from detect_eval import threads

pytestmark = pytest.mark.skipif(os.name != "posix", reason="a process sends itself SIGINT")

FILES = FIXTURES / "truth.json", FIXTURES / "predictions" / "color.json"
PATIENCE = 120


def launch(set_up, *arguments):
    program = f"""
import hashlib, os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
ctrl_c = lambda: os.kill(os.getpid(), signal.SIGINT)
{set_up}
from _detect_eval_launcher import main
main()
"""
    line = [sys.executable, "-c", program, *arguments]
    run = subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE)
    return run.returncode, run.stderr


@pytest.mark.parametrize("module", ["click", "numpy", "datetime", "detect_eval.matching"])
def test_during_the_imports_of_a_command(module):
    hook = f"sys.addaudithook(lambda event, of: event == 'import' and of[0] == '{module}' and ctrl_c())"
    assert launch(hook, "evaluate", *FILES) == (130, "")


def test_during_a_compiled_step_while_a_file_is_half_written(tmp_path):
    set_up = """
def write_for_hours(dataset, file):
    print("half", file=file, flush=True)
    threading.Timer(0.2, ctrl_c).start()
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 1000)

from detect_eval.formats import coco_writer
coco_writer.write_data_set = write_for_hours
"""
    (out := tmp_path / "out.json").write_text("old")
    assert launch(set_up, "convert", FILES[0], "--out", out) == (130, "")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("count", [1, 2])
def test_a_call_leaves_its_long_steps_behind(count, ctrl_c):
    all_began, may_end, began, ended = threading.Barrier(count, ctrl_c), threading.Event(), [], []

    def step(first, last):
        began.append(threading.current_thread())
        all_began.wait()
        may_end.wait(PATIENCE)
        with pytest.raises(threads.Abandoned):
            threads.stop_if_abandoned()
        ended.append(first)

    de.set_threads(count)
    with pytest.raises(KeyboardInterrupt):
        threads.map_groups(step, np.arange(4) * 2 * threads.ROWS_OF_LONG_STEP)
    assert len(began) == count and threading.main_thread() not in began and not ended
    may_end.set()
    for thread in began:
        thread.join()
    assert len(ended) == count


@pytest.mark.parametrize("is_long", [False, True])
def test_a_step_gives_its_result_or_its_error_in_its_caller_s_context(is_long):
    before, setting = threading.enumerate(), ContextVar("setting")
    setting.set(7)
    found = threads.interruptibly(lambda: (setting.get(), threading.current_thread()), is_long=is_long)
    assert found[0] == 7 and (found[1] is not threading.current_thread()) == is_long
    with pytest.raises(ZeroDivisionError):
        threads.interruptibly(lambda: 1 / 0, is_long=is_long)
    assert threading.enumerate() == before
