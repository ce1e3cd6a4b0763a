"""Time `calls.py` on a simulated study, and on ten times its people and ten times its trials."""

import timing  # isort: skip

import argparse
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import pandas as pd

SEED = 7
MOST_CALLS = 5
ENOUGH_SECONDS = 0.3  # after which a function is not called again


def peak_megabytes(call):
    """The most that Python and NumPy hold at once for a call. It leaves out the compiled loops' own buffers."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def best_time(call):
    """The least CPU time of a few calls."""
    times = []
    while len(times) < MOST_CALLS and sum(times) < ENOUGH_SECONDS:
        times.append(timing.seconds(call)[0])
    return min(times)


def one_size(people, trials, wanted):
    from calls import calls

    import psybandit as pb

    warnings.simplefilter("ignore", pb.ConvergenceWarning)
    study = pb.cohorts.example_study(people, trials, seed=SEED)[0]
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, call in calls(study, Path(folder, "trials.csv")).items():
            if name.startswith(tuple(wanted) or ""):
                call()  # which imports and compiles
                rows[name] = {"seconds": best_time(call), "MB": peak_megabytes(call)}
                print(f"{people:,} x {trials:,}, {name}: {rows[name]['seconds']:.3f} s", flush=True)
    rows["The whole process"] = {"MB": 1000 * timing.peak_memory()}
    return pd.DataFrame.from_dict(rows, "index")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="time only those whose names begin like these")
    parser.add_argument("--people", type=int, default=747)
    parser.add_argument("--trials", type=int, default=300)
    options = parser.parse_args()

    timing.one_core()
    sizes = {
        f"{options.people} x {options.trials}": (options.people, options.trials),
        "10 x people": (10 * options.people, options.trials),
        "10 x trials": (options.people, 10 * options.trials),
    }
    columns = {name: timing.in_new_process(one_size, *size, options.functions) for name, size in sizes.items()}
    for measure, title in {"seconds": "CPU seconds on one core", "MB": "Peak megabytes"}.items():
        table = pd.DataFrame({name: rows[measure] for name, rows in columns.items()}).dropna()
        growth = table.iloc[:, 1:].max(axis=1) / table.iloc[:, 0]
        print(f"\n{title}, and the worse growth for ten times the data")
        print(table.round(3).assign(growth=growth.round(1)).to_string())
