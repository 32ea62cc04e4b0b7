import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import random_scene

import detect_eval as de
from detect_eval import threads
from detect_eval.threads import map_in_order


@pytest.mark.parametrize("count", [1, 2, 7])
def test_results_keep_their_order_and_the_thread_count(count):
    de.set_threads(count)
    results = list(map_in_order(lambda item: (item * item, threading.get_ident()), range(200)))
    assert [square for square, _ in results] == [item * item for item in range(200)]
    assert len({thread for _, thread in results}) <= count


@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_earliest_failure_is_the_one_raised(count):
    def work(item):
        if item >= 5:
            raise ValueError(f"item {item}")
        return item

    de.set_threads(count)
    for _ in range(20):
        seen = []
        with pytest.raises(ValueError, match="item 5"):
            seen.extend(map_in_order(work, range(50)))
        assert seen == [0, 1, 2, 3, 4]


def test_the_call_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_THREADS", "3")
    assert de.get_threads() == 3
    de.set_threads(5)
    assert de.get_threads() == 5


@pytest.mark.parametrize("count", [0, -1, 1.5, "many", 10**6])
def test_impossible_counts(count):
    with pytest.raises(de.InputError, match="threads must be a whole number"):
        de.set_threads(count)


def test_ctrl_c_does_not_wait_for_a_worker_to_finish_matching():
    result = de.evaluate(*random_scene(0))
    caller, has_begun, stopped = threading.current_thread(), threading.Event(), threading.Event()

    def work(item):
        if threading.current_thread() is caller:
            has_begun.wait()
            raise KeyboardInterrupt
        has_begun.set()
        try:
            for _ in range(200_000):
                list(result.matcher.overlap.candidates(result.matcher.ranking.by_image.rows, 0.5))
        except threads.Abandoned:
            stopped.set()

    de.set_threads(2)
    with pytest.raises(KeyboardInterrupt):
        list(map_in_order(work, range(2)))
    assert stopped.is_set()


@pytest.mark.parametrize("when", ["atexit.register(job)", "threading.Thread(target=after_main).start()"])
def test_work_after_the_main_thread_has_ended(when):
    program = f"""
import atexit, threading
from detect_eval.threads import map_in_order
job = lambda: print(sum(map_in_order(abs, range(100))))
after_main = lambda: (threading.main_thread().join(), job())
{when}
"""
    environment = os.environ | {"DETECT_EVAL_THREADS": "3"}
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert (run.stdout, run.stderr) == ("4950\n", "")


def test_evaluations_side_by_side_share_their_inputs(monkeypatch):
    monkeypatch.setattr(threads, "ROWS_PER_TASK", 16)
    de.set_threads(3)
    sides = [de.read(side) for side in random_scene(1, images=40, objects=200, predictions=800)]
    with ThreadPoolExecutor(4) as callers:
        found = set(callers.map(lambda _: de.evaluate(*sides).metrics["AP"], range(8)))
    assert found == {de.evaluate(*sides).metrics["AP"]}
