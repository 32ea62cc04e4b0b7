"""Runs kernels side by side. Work is always cut so that results do not depend on the thread count."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from detect_eval.errors import InputError, show

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_DEFAULT_THREADS = 8  # memory bandwidth, not cores, is the limit beyond this
MOST_THREADS = 256
ROWS_PER_TASK = 32_768

_chosen: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Set how many threads detect_eval uses in this process. None restores the default."""
    global _chosen
    _chosen = None if count is None else _valid_count(count, "threads")


def get_threads() -> int:
    """The thread count: from set_threads, else DETECT_EVAL_THREADS, else the usable cores (at most 8)."""
    if _chosen is not None:
        return _chosen
    if text := os.environ.get("DETECT_EVAL_THREADS"):
        return _valid_count(text, "DETECT_EVAL_THREADS")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_DEFAULT_THREADS)


def _valid_count(count: object, name: str) -> int:
    text = str(count).strip()
    if not (text.isdecimal() and 1 <= int(text) <= MOST_THREADS):
        raise InputError(f"{name} must be a whole number from 1 to {MOST_THREADS}, not {show(count)}.")
    return int(text)


class _Job(Generic[Item, Result]):
    def __init__(self, item: Item) -> None:
        self.item, self.claim = item, threading.Lock()
        self.outcome: Future[Result] = Future()


def stop_if_abandoned() -> None:
    """For long loops: end a worker whose caller no longer waits for it, as after Ctrl-C."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Like map, on threads, and only a few items ahead of the caller, which bounds memory.

    The caller is one of the threads: while it waits for a result, it works on an item that none has begun.
    """
    threads = get_threads()
    if threads == 1:
        yield from map(work, items)
        return
    abandoned = threading.Event()
    # A pool per call, because a kept one has no threads left after a fork.
    pool = ThreadPoolExecutor(threads - 1, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    pending: list[_Job[Item, Result]] = []

    def work_if_first(job: _Job[Item, Result]) -> None:
        if job.claim.acquire(blocking=False):
            try:
                job.outcome.set_result(work(job.item))
            except BaseException as error:  # raised in its turn, so that the first bad item is the one named
                job.outcome.set_exception(error)
                if not isinstance(error, Exception):
                    raise

    def next_result() -> Result:
        for job in pending:
            if pending[0].outcome.done():
                break
            work_if_first(job)
        return pending.pop(0).outcome.result()

    try:
        for item in items:
            pending.append(_Job(item))
            # No thread starts once the main one has ended, or past the system's limit. The caller then works.
            with suppress(RuntimeError):
                pool.submit(work_if_first, pending[-1])
            if len(pending) > 2 * threads:
                yield next_result()
        while pending:
            yield next_result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def map_rows(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """Call work on consecutive slices that cover the rows. For light work, so the slices are long."""
    step = 4 * ROWS_PER_TASK
    if rows <= step:
        return [work(slice(0, rows))]
    return list(map_in_order(work, (slice(first, first + step) for first in range(0, rows, step))))


def map_groups(work: Callable[[int, int], Result], starts: NDArray[np.integer[Any]]) -> list[Result]:
    """Call work(first, last) on runs of groups with similar row counts. Group i starts at row starts[i]."""
    groups, rows = len(starts) - 1, int(starts[-1])
    if rows <= ROWS_PER_TASK:
        return [work(0, groups)]
    inner = np.searchsorted(starts, np.arange(ROWS_PER_TASK, rows, ROWS_PER_TASK))
    cuts = sorted({0, *inner.tolist(), groups})
    return list(map_in_order(lambda span: work(*span), pairwise(cuts)))
