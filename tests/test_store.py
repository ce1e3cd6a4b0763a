import contextlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from examples import random_trials

import psybandit as pb
from psybandit.errors import StoreError
from psybandit.runtime.store import Store, Work


class Squares:
    """Work that logs its calls, and can fail on one task."""

    def __init__(self, kind="fit", fail_at=None):
        self.calls, self.fail_at = [], fail_at
        self.work = Work({"kind": kind, "model": {"name": "toy"}}, self.square, lambda: [(n,) for n in range(4)], 1)

    def square(self, n):
        if n == self.fail_at:
            raise KeyboardInterrupt
        self.calls.append(n)
        return {"square": np.array([n * n])}

    def through(self, store):
        assert store.fetch(self.work)["square"].tolist() == [0, 1, 4, 9]
        return self.calls


def rewrite(path, **changes):
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def test_work_is_done_once(tmp_path):
    assert Squares().through(Store(tmp_path)) == [0, 1, 2, 3]
    assert Squares().through(Store(tmp_path)) == []


def test_an_interrupted_run_resumes_at_the_unfinished_task(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Squares(fail_at=2).through(Store(tmp_path))
    assert not list(tmp_path.glob("*.npz"))
    assert Squares().through(Store(tmp_path)) == [2, 3]
    assert not list(tmp_path.glob("*.parts"))


def test_a_failed_write_leaves_the_old_entry_whole(tmp_path, monkeypatch):
    Squares().through(Store(tmp_path))
    save = np.savez_compressed

    def disk_fills(file, **arrays):
        if len(arrays["square"]) == 1:
            return save(file, **arrays)
        file.write(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez_compressed", disk_fills)
    with pytest.raises(OSError, match="No space"):
        Squares().through(Store(tmp_path, refit="fits"))
    assert Squares().through(Store(tmp_path)) == []
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("kept", [0, 0.5, 0.98])
def test_a_truncated_entry_is_recomputed(tmp_path, kept):
    Squares().through(Store(tmp_path))
    (path,) = tmp_path.glob("*.npz")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert len(Squares().through(Store(tmp_path))) == 4


def test_a_pickle_is_never_loaded(tmp_path):
    Squares().through(Store(tmp_path))
    rewrite(next(tmp_path.glob("*.npz")), square=lambda values: values.astype(object))
    assert len(Squares().through(Store(tmp_path))) == 4


def test_a_newer_format_is_refused_and_kept(tmp_path):
    Squares().through(Store(tmp_path))
    (path,) = tmp_path.glob("*.npz")
    rewrite(path, header=lambda header: json.dumps(json.loads(header.item()) | {"format": 99}))
    before = path.read_bytes()
    with pytest.raises(StoreError, match="format 99"):
        Squares().through(Store(tmp_path))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "refit", "calls"),
    [("fit", "none", 0), ("fit", "fits", 4), ("fit", "all", 4), ("sweep", "fits", 0), ("sweep", "all", 4)],
)
def test_refit_ignores_what_was_stored_before_it_began(tmp_path, kind, refit, calls):
    Squares(kind).through(Store(tmp_path / "shipped"))
    for folder, shipped in [(tmp_path / "mine", tmp_path / "shipped"), (tmp_path / "shipped", None)]:
        store = Store(folder, shipped, refit, since=time.time())
        assert len(Squares(kind).through(store)) == calls
        assert Squares(kind).through(store) == []


def test_a_missing_sweep_names_the_flag(tmp_path):
    with pytest.raises(StoreError, match="--refit-all"):
        Squares("sweep").through(Store(tmp_path / "mine", tmp_path / "shipped", "fits"))


def test_two_runs_share_the_work(tmp_path):
    both_at_work = threading.Barrier(2)

    class Waiting(Squares):
        def square(self, n):
            with contextlib.suppress(threading.BrokenBarrierError):
                both_at_work.wait(timeout=1)  # time for the other run to start the same task, unless it is kept out
            return super().square(n)

    with ThreadPoolExecutor(2) as pool:
        calls = list(pool.map(lambda squares: squares.through(Store(tmp_path)), [Waiting(), Waiting()]))
    assert sorted(map(len, calls)) == [0, 4]


@pytest.mark.slow
def test_the_key_holds_the_data_the_model_the_settings_and_the_seed(tmp_path):
    base = {"model": pb.models.LSTM(3, 5), "trials": random_trials(), "by": None, "store": Store(tmp_path)}
    changes = [{}, {"trials": random_trials(1)}, {"model": pb.models.LSTM(3, 6)}, {"by": "group"}, {"seed": 1}]
    for count, change in enumerate(changes, 1):
        first, again = pb.fit(**base | change), pb.fit(**base | change)
        pd.testing.assert_frame_equal(first.parameters, again.parameters, check_exact=True)
        assert len(list(tmp_path.glob("*.npz"))) == count


@pytest.mark.slow
@pytest.mark.parametrize("compute", [pb.fit, pb.cross_validate, pb.sweep])
def test_weights_that_no_longer_give_their_scores_are_refused(tmp_path, compute):
    options = {"by": None, "store": Store(tmp_path)} | ({"every": 5} if compute is pb.sweep else {})
    compute(pb.models.LSTM(3, 5), random_trials(), **options)
    rewrite(next(tmp_path.glob("*.npz")), theta=lambda theta: theta * 1.01)
    with pytest.raises(StoreError, match="no longer give their stored scores"):
        compute(pb.models.LSTM(3, 5), random_trials(), **options)
