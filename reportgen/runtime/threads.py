"""Spreading calls to compiled code over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from math import ceil
from typing import TypeVar

import joblib

Job = TypeVar("Job")
Answer = TypeVar("Answer")


@cache
def worker_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS if that is fewer."""
    cores = joblib.cpu_count()
    # Read here, since importing numba would slow the runs that need no kernel.
    limit = os.environ.get("NUMBA_NUM_THREADS", "")
    if limit.isdecimal():
        return max(min(cores, int(limit)), 1)
    return cores


def in_threads(work: Callable[[Job], Answer], jobs: Sequence[Job]) -> Iterator[Answer]:
    """Each job's answer, in order. Few are under way at once, so memory stays small and Ctrl-C is soon obeyed."""
    workers = min(worker_count(), len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return
    pool = _pool(os.getpid(), worker_count())
    started: deque[Future[Answer]] = deque()
    try:
        for job in jobs:
            started.append(pool.submit(work, job))
            if len(started) > 2 * workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        for future in started:
            future.cancel()


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """The pool of one process, kept because threads are slow to start. A forked process has none of its parent's."""
    return ThreadPoolExecutor(workers)


def spans(count: int, step: float) -> list[slice]:
    """Slices that cut `count` things into even runs of at most `step`, or of one where `step` is less."""
    runs = ceil(count / max(1, int(step)))
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]
