import threading

import pytest

import detect_eval as de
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
