"""Folds and restarts go to single-threaded worker processes; the lanes of one fit go to threads."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from .progress import progress

Result = TypeVar("Result")


def worker_count(workers: int | None = None) -> int:
    """`workers` if given, else `PSYBANDIT_WORKERS`, else the number of cores up to 8."""
    if workers is None:
        workers = int(os.environ.get("PSYBANDIT_WORKERS") or min(joblib.cpu_count(), 8))
    if workers < 1:
        raise ValueError(f"The number of workers must be at least 1, not {workers}.")
    return workers


def parallel_map(
    function: Callable[..., Result], tasks: Mapping[int, tuple[Any, ...]], workers: int, label: str
) -> Iterator[tuple[int, Result]]:
    """Yield each task's number and `function(*task)`, in the order in which they finish."""
    pool = joblib.Parallel(workers if len(tasks) > 1 else 1, return_as="generator_unordered", max_nbytes=None)
    results = pool(joblib.delayed(_numbered)(function, number, task) for number, task in tasks.items())
    yield from progress(results, label, len(tasks))


def thread_map(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Result]:
    """`function(*call)` in order, for compiled code that frees the interpreter. It reads only a few calls ahead."""
    if threads == 1:
        yield from itertools.starmap(function, calls)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for call in calls:
            pending.append(pool.submit(function, *call))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _numbered(function: Callable[..., Result], number: int, task: tuple[Any, ...]) -> tuple[int, Result]:
    with threadpool_limits(1):
        return number, function(*task)
