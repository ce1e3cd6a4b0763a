"""Real processes that are killed, or that share a store."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from examples import learners

import psybandit as pb

SCRIPT = """
import sys, psybandit as pb, examples
store = pb.Store(sys.argv[1])
pb.cross_validate(pb.models.LSTM(3, 150), examples.learners(subjects=8), store=store, workers=1).to_pickle(sys.argv[2])
"""


@pytest.fixture(scope="module")
def expected():
    return pb.cross_validate(pb.models.LSTM(3, 150), learners(subjects=8), workers=2)


def start(store, result):
    return subprocess.Popen([sys.executable, "-c", SCRIPT, store, result], cwd=Path(__file__).parent)


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_resumes_to_the_same_results(tmp_path, expected):
    store, result, kept = tmp_path / "fits", tmp_path / "result", {}
    for moment in (".locks/*", "*.parts/1.npz", "*.parts/4.npz"):
        process = start(store, result)
        while not list(store.glob(moment)):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
        process.wait()
        parts = {path: path.stat().st_mtime_ns for path in store.glob("*.parts/*.npz")}
        assert kept.items() <= parts.items(), "finished folds are not done again"
        kept = parts
    assert not result.exists()
    assert start(store, result).wait() == 0
    pd.testing.assert_frame_equal(pd.read_pickle(result), expected, check_exact=True)


SHARING = """
import pathlib, sys, time, numpy
from psybandit.runtime.store import Store, Work

folder, name = pathlib.Path(sys.argv[1]), sys.argv[2]

def compute():
    (folder / f"computed by {name}").touch()
    time.sleep(1)  # time for the other process to start the same work, unless it is kept out
    return {"name": numpy.array([name])}

(folder / f"ready {name}").touch()
while len(list(folder.glob("ready *"))) < 2:
    time.sleep(0.01)
print(*Store(folder / "fits").fetch(Work({"kind": "fit", "model": {"name": "toy"}}, compute, lambda: [()], 1))["name"])
"""


def test_of_two_processes_that_share_a_store_one_does_the_work(tmp_path):
    processes = [
        subprocess.Popen([sys.executable, "-c", SHARING, tmp_path, name], stdout=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    first, second = (process.communicate(timeout=60)[0].strip() for process in processes)
    assert first == second
    assert [path.name for path in tmp_path.glob("computed by *")] == [f"computed by {first}"]
