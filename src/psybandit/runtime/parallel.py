"""Folds and restarts go to single-threaded processes, here or on a cluster; the lanes of one fit go to threads."""

import functools
import itertools
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from ..errors import RunError
from .lifetime import end_with
from .progress import progress

SCHEDULER = "PSYBANDIT_SCHEDULER"
CONNECTING = 10  # seconds to wait for a scheduler
MOST_WORKERS = 8  # unless the user asks for more

Result = TypeVar("Result")


def worker_count(workers: int | None = None) -> int:
    """`workers` if given, else `PSYBANDIT_WORKERS`, else the number of cores up to 8."""
    if workers is None:
        workers = int(os.environ.get("PSYBANDIT_WORKERS") or min(joblib.cpu_count(), MOST_WORKERS))
    if workers < 1:
        raise ValueError(f"The number of workers must be at least 1, not {workers}.")
    return workers


def parallel_map(
    function: Callable[..., Result], tasks: Mapping[int, tuple[Any, ...]], workers: int, label: str
) -> Iterator[tuple[int, Result]]:
    """Yield each task's number and `function(*task)`, in the order in which they finish.

    Args:
        function: What to call. It is pickled, as are its arguments and its result.
        tasks: The arguments of each call, by its number.
        workers: How many processes to use here. They end with this one. A cluster uses all of its own.
        label: The title of the progress bar.
    """
    address = os.environ.get(SCHEDULER)
    if address:
        yield from progress(_on_cluster(address, function, tasks), label, len(tasks))
        return
    pool = joblib.Parallel(
        workers if len(tasks) > 1 else 1,
        return_as="generator_unordered",
        max_nbytes=None,
        initializer=end_with,
        initargs=(os.getpid(),),
    )
    results = pool(joblib.delayed(_numbered)(function, number, task) for number, task in tasks.items())
    yield from progress(results, label, len(tasks))


def connect(address: str) -> Any:
    """A client of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise RunError('A scheduler needs Dask. In the clone, run: pip install ".[cluster]"') from None
    try:
        return Client(address, set_as_default=False, timeout=CONNECTING)
    except (OSError, ValueError) as error:
        raise RunError(f"No Dask scheduler answers at {address}: {error}") from error


def thread_map(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Result]:
    """Yield `function(*call)` for each of `calls`, in order, using this many `threads`.

    It suits compiled code that frees the interpreter. Only a few calls are read ahead, which bounds the memory.
    """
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


def _on_cluster(
    address: str, function: Callable[..., Result], tasks: Mapping[int, tuple[Any, ...]]
) -> Iterator[tuple[int, Result]]:
    """Each task carries its own data, so the scheduler can give it to another worker if one is lost."""
    with connect(address) as client, warnings.catch_warnings():
        from distributed import as_completed

        warnings.filterwarnings("ignore", "Sending large graph")
        calls = (functools.partial(_numbered, function, number, task) for number, task in tasks.items())
        for future in as_completed([client.submit(call, pure=False) for call in calls], loop=client.loop):
            yield future.result()


def _numbered(function: Callable[..., Result], number: int, task: tuple[Any, ...]) -> tuple[int, Result]:
    with threadpool_limits(1):
        return number, function(*task)
