"""Calls from several threads at once, and in the child of a fork, give the numbers of a lone call."""

import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from support import FIXTURES

import detect_eval as de
from detect_eval import compat, dataset, plot, threads
from detect_eval.sharing import settings_lock

TRUTH, COLOR = FIXTURES / "truth.json", FIXTURES / "predictions" / "color.json"

forks = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, processes are not forked")
pytestmark = pytest.mark.filterwarnings("ignore:.*is multi-threaded, use of fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def busy_threads(monkeypatch):
    """Small tasks and frequent switches, so that small data meets the races that large data would."""
    monkeypatch.setattr(threads, "ROWS_PER_TASK", 64)
    de.set_threads(3)
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(before)


def at_once(call, count=4):
    start = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: (start.wait(), call(number))[1], range(count)))


def answers(result):
    numbers = result.metrics, result.confusion().matrix, result.matches(0.62).columns, result.notices
    picture = de.draw(FIXTURES / "images" / "001.jpg", result, 1)
    return *numbers, result.roc_curve(level="area").auc, result.slice([1, 2]).metrics, picture


def through_compat(truth, found, task):
    evaluation = compat.COCOeval(truth, found, task)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"], len(truth.anns), len(found.anns)


@pytest.mark.parametrize("task", ["bbox", "segm"])
def test_threads_share_datasets_and_a_result(task):
    expected = answers(de.evaluate(TRUTH, COLOR, task=task))
    sides, shared = (de.read(TRUTH), de.read(COLOR)), de.evaluate(TRUTH, COLOR, task=task)
    found = at_once(lambda number: answers(shared if number % 2 else de.evaluate(*sides, task=task)))
    np.testing.assert_equal(found, [expected] * 4)


@pytest.mark.parametrize("task", ["bbox", "segm"])
def test_threads_share_the_drop_in_s_data(task):
    lone, shared = ((truth := compat.COCO(TRUTH), truth.loadRes(COLOR)) for _ in range(2))
    np.testing.assert_equal(
        at_once(lambda _: through_compat(*shared, task)), [through_compat(*lone, task)] * 4
    )


def test_threads_feed_one_evaluator():
    def add(evaluator, ids):
        for id_ in ids:
            target = {"boxes": [[0, 0, 10, 10]], "labels": [1], "image_id": id_}
            evaluator.update(target | {"boxes": [[0, 0, 10, 5 + id_ % 7]], "scores": [id_]}, target)
        return evaluator.compute().metrics

    shared = de.Evaluator()
    at_once(lambda number: add(shared, range(number * 30, number * 30 + 60)))  # half of them come twice
    np.testing.assert_equal(shared.compute().metrics, add(de.Evaluator(), range(150)))
    assert len(shared.compute().truth) == 150


def test_plots_and_image_sizes_on_threads_leave_the_settings_of_the_process_alone(tmp_path):
    from matplotlib import pyplot

    def work(number):
        de.read(TRUTH, images=FIXTURES / "images")
        plot.save(plot.froc(result), path := tmp_path / f"{number}.png")
        return path.read_bytes()

    matplotlib.use("agg")
    result = de.evaluate(TRUTH, COLOR)
    expected = work("lone")
    before = dict(matplotlib.rcParams), list(warnings.filters)
    assert at_once(work, 3) == [expected] * 3
    assert (dict(matplotlib.rcParams), warnings.filters) == before
    pyplot.close("all")


def average_precision(_=None):
    return de.evaluate(de.read(TRUTH, images=FIXTURES / "images"), COLOR).metrics["AP"]


@forks
def test_a_fork_in_the_middle_of_another_thread_s_evaluation(monkeypatch):
    expected, map_rows = average_precision(), dataset.map_rows
    is_inside, may_go_on = threading.Event(), threading.Event()

    def pause(*arguments):  # within a cached property
        if threading.current_thread() is other:
            with settings_lock:
                is_inside.set()
                may_go_on.wait()
        return map_rows(*arguments)

    monkeypatch.setattr(dataset, "map_rows", pause)
    other = threading.Thread(target=average_precision)
    other.start()
    try:
        assert is_inside.wait(120)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(average_precision).get(120) == expected
    finally:
        may_go_on.set()
        other.join()


@forks
def test_the_workers_of_a_data_loader():
    torch = pytest.importorskip("torch")
    expected = average_precision()
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 120}
    assert (
        list(torch.utils.data.DataLoader(range(2), collate_fn=average_precision, **options)) == [expected] * 2
    )
