"""A real Dask scheduler and two worker processes on loopback."""

import socket
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from examples import learners

import psybandit as pb
from psybandit.cli import main
from psybandit.runtime import parallel


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The workers run in empty folders of their own."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, protocol="tcp://", **local) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path_factory.mktemp("worker")) for _ in range(2)]
        try:
            with parallel.connect(address) as client:
                client.wait_for_workers(2, timeout=120)
                yield address, client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_results_equal_the_local_ones(cluster, monkeypatch):
    class Mine(pb.models.QL):
        def logits(self, p, state):
            return 2 * super().logits(p, state)

    def results():
        trials, network = learners(), pb.models.LSTM(3, 20)
        return [
            pb.cross_validate(Mine(), trials, folds=3, starts=2),
            pb.cross_validate(network, trials, folds=3),
            pd.concat(fit.parameters for fit in pb.fit_seeds(network, trials, by=None, seeds=[0, 1])),
            pb.recover(Mine(), pb.tasks.replay(trials), repeats=2, starts=2),
        ]

    address, client, _ = cluster
    local = results()
    monkeypatch.setenv(parallel.SCHEDULER, address)
    for ours, theirs in zip(local, results(), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.slow
def test_a_worker_killed_midway_loses_nothing(cluster, monkeypatch, tmp_path):
    address, client, workers = cluster
    model, trials = pb.models.LSTM(3, 300), learners(subjects=10)
    expected = pb.cross_validate(model, trials, workers=1)
    monkeypatch.setenv(parallel.SCHEDULER, address)
    interrupted = []

    def kill():
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("*.parts/*.npz")) and time.monotonic() < deadline:
            time.sleep(0.01)
        workers[0].kill()
        interrupted.append(not list(tmp_path.glob("*.npz")))

    (killer := threading.Thread(target=kill)).start()
    pd.testing.assert_frame_equal(
        pb.cross_validate(model, trials, store=pb.Store(tmp_path)), expected, check_exact=True
    )
    killer.join()
    assert interrupted == [True]
    assert len(client.nthreads()) == 1


def test_an_address_with_no_scheduler_is_a_clear_error(monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECTING", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert main(["run", "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}"]) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err
