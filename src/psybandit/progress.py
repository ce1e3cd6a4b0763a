"""Where progress bars go. The runner names a file and relays it, which keeps them out of saved notebooks."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

VARIABLE = "PSYBANDIT_PROGRESS"


@contextmanager
def progress_stream() -> Iterator[TextIO]:
    if path := os.environ.get(VARIABLE):
        with open(path, "a", encoding="utf-8") as stream:
            yield stream
    else:
        yield sys.stderr
