"""What the benchmarks share. Import it first: it holds the process to one core."""

import os
import platform
import time
from pathlib import Path

import numpy as np

for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "PSYBANDIT_WORKERS"):
    os.environ[variable] = "1"
os.environ["PSYBANDIT_PROGRESS"] = os.devnull
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(function):
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def side_by_side(contenders, rounds):
    """Median seconds for each. They take turns, so that a busy moment on the machine slows them all."""
    times = [[seconds(function)[0] for function in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, np.median(times, axis=0), strict=True))


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
