"""Runs kernels side by side. Work is always cut so that results do not depend on the thread count."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from contextvars import copy_context
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from detect_eval.errors import InputError, show

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_DEFAULT_THREADS = 8  # memory bandwidth, not cores, is the limit beyond this
MOST_THREADS = 256
ROWS_PER_TASK = 32_768
ROWS_OF_LONG_STEP = 1 << 20  # one group of so many can take a tenth of a second
SECONDS_BETWEEN_LOOKS = 0.05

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


class Abandoned(Exception):
    """Ends a worker whose caller no longer waits for it, as after Ctrl-C."""


def stop_if_abandoned() -> None:
    """For long loops, between their steps."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise Abandoned


class _Job(Generic[Item, Result]):
    """Done by the first thread that claims it."""

    result: Result
    error: BaseException | None = None

    def __init__(self, work: Callable[[Item], Result], item: Item) -> None:
        self.work, self.item = work, item
        self.claim, self.unfinished = threading.Lock(), threading.Lock()
        self.unfinished.acquire()

    def run_if_first(self) -> None:
        if self.claim.acquire(blocking=False):
            try:
                self.result = self.work(self.item)
            except BaseException as error:  # raised in its turn, so that the first bad item is the one named
                self.error = error
                if threading.current_thread() is threading.main_thread() and not isinstance(error, Exception):
                    raise
            finally:
                self.unfinished.release()

    def outcome(self) -> Result:
        with self.unfinished:
            if self.error is not None:
                raise self.error
            return self.result


def _started(jobs: Iterable[_Job[Any, Any] | None], abandoned: threading.Event) -> list[threading.Thread]:
    """A thread that does the jobs. None starts at exit or past the system's limit: the caller works alone."""

    def serve() -> None:
        _worker.abandoned = abandoned
        for job in jobs:
            if job is None or abandoned.is_set():
                return
            job.run_if_first()

    with suppress(RuntimeError):
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        return [thread]
    return []


def interruptibly(step: Callable[[], Result], *, is_long: bool) -> Result:
    """Call a step that releases the GIL and cannot be cut shorter, so that Ctrl-C need not wait for it.

    A long one runs on a thread of its own, where it is left to finish if its caller is interrupted. So it
    must write only to arrays that are dropped with the call.
    """
    if not is_long:
        return step()
    job, abandoned = _Job(copy_context().run, step), threading.Event()
    try:
        for thread in _started([job], abandoned):
            while thread.is_alive():
                thread.join(SECONDS_BETWEEN_LOOKS)
                stop_if_abandoned()
    finally:
        abandoned.set()
    job.run_if_first()
    return job.outcome()


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Like map, on threads, and only a few items ahead of the caller, which bounds memory.

    The caller is one of the threads: while it waits for a result, it works on an item that none has begun.
    No thread outlives the call, so a later fork is safe. concurrent.futures is not used, because importing it
    takes as long as a small evaluation.
    """
    threads = get_threads()
    if threads == 1:
        yield from map(work, items)
        return
    jobs: SimpleQueue[_Job[Item, Result] | None] = SimpleQueue()
    abandoned = threading.Event()
    workers: list[threading.Thread] = []
    pending: list[_Job[Item, Result]] = []

    def next_result() -> Result:
        for job in pending:
            if not pending[0].unfinished.locked():
                break
            job.run_if_first()
        return pending.pop(0).outcome()

    try:
        for item in items:
            pending.append(_Job(work, item))
            jobs.put(pending[-1])
            if len(workers) < min(threads, len(pending)) - 1:
                workers += _started(iter(jobs.get, None), abandoned)
            if len(pending) > 2 * threads:
                yield next_result()
        while pending:
            yield next_result()
    finally:
        abandoned.set()
        for _ in range(threads):
            jobs.put(None)
        for worker in workers:
            worker.join()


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
    step = min(max(rows // 12, ROWS_PER_TASK // 4), ROWS_PER_TASK)  # few tasks would leave threads idle
    inner = np.searchsorted(starts, np.arange(step, rows, step))
    cuts = sorted({0, *inner.tolist(), groups})

    def work_on(span: tuple[int, int]) -> Result:
        first, last = span
        is_long = starts[last] - starts[first] > ROWS_OF_LONG_STEP
        return interruptibly(lambda: work(first, last), is_long=is_long)

    return list(map_in_order(work_on, pairwise(cuts)))
