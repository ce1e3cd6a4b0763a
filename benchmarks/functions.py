"""Time `calls.py` at five sizes, each in a process of its own. Arguments name some of the functions.

All but the published data are simulated. Growth compares simulated sizes, since other people take other work.
"""

import timing  # isort: skip

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

SIZES = {
    "20 x 100": (20, 100),
    "published": None,
    "747 x 300": (747, 300),
    "10 x people": (7470, 300),
    "10 x trials": (747, 3000),
}


def study(size):
    import psybandit as pb

    return pb.cohorts.example_study(*SIZES[size], seed=7)[0] if SIZES[size] else pb.datasets.yan2025_followup()


def measure(call):
    """The first call imports and compiles. A quick function is then called several times, and its best time kept."""
    first, peak, _ = timing.seconds_and_memory(call, 0.05)
    times = [timing.seconds(call)[0]]
    while len(times) < 7 and sum(times) < 1.5:
        times.append(timing.seconds(call)[0])
    return first, min(times), peak


def one_size(size, wanted):
    timing.one_core()
    from calls import calls

    with tempfile.TemporaryDirectory() as folder:
        every = calls(study(size), Path(folder, "trials.csv"))
        rows = {name: measure(call) for name, call in every.items() if name.startswith(tuple(wanted) or "")}
    return pd.DataFrame(rows, ["first", "seconds", "peak"]).T


if __name__ == "__main__":
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        table = pd.concat({size: pool.submit(one_size, size, sys.argv[1:]).result() for size in SIZES}, axis=1)
    first, seconds, peak = (table.xs(name, axis=1, level=1) for name in ("first", "seconds", "peak"))
    growth = seconds[["10 x people", "10 x trials"]].max(axis=1) / seconds["747 x 300"]
    print("\nSeconds on one core, and the worse growth for ten times the data")
    print(seconds.round(3).assign(growth=growth.round(1)).to_string())
    print("First calls take longer by:", (first - seconds)["published"].nlargest(3).round(1).to_dict())
    print("Peak memory, GB:", peak.max().round(2).to_dict())
