"""Child processes end with their parent, even if it is killed with no chance to stop them."""

import contextlib
import os
import threading
import time

import psutil

POLL = 0.1  # seconds between looks at the parent


def end_with(parent: int) -> None:
    """From now on, kill this process and all that it started once the process with the ID `parent` has ended."""
    threading.Thread(target=_watch, args=(parent,), name="end with parent", daemon=True).start()


def kill_descendants(process: int) -> None:
    """Kill all that the process with this ID started, and all that they started."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()


def _watch(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL)
    kill_descendants(os.getpid())
    os._exit(1)
