"""Progress bars for long work. The runner names a file and relays it, which keeps them out of saved notebooks."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from tqdm import tqdm

VARIABLE = "PSYBANDIT_PROGRESS"
DELAY = 5  # seconds of work before a bar appears

Item = TypeVar("Item")
_showing = threading.Lock()


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` behind a bar. Only the outermost loop of the main process gets one.

    Args:
        items: What the loop goes through.
        label: The bar's title.
        total: How many items there will be, if that is known.
    """
    in_worker = multiprocessing.parent_process() is not None
    if total == 1 or in_worker or not _showing.acquire(blocking=False):
        yield from items
        return
    with ExitStack() as stack:
        stack.callback(_showing.release)
        path = os.environ.get(VARIABLE)
        stream = stack.enter_context(open(path, "a", encoding="utf-8")) if path else sys.stderr
        yield from tqdm(items, label, total, file=stream, delay=DELAY, mininterval=2, ncols=100)
