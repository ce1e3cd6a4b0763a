"""An ArmLSTM training step against the same network in JAX, whose loss and gradient must agree with ours.

Run it with the peers' Python as the argument: `python benchmarks/arm_lstm.py .venv-peers/bin/python`.
Both count CPU time on one core, and take turns.
"""

import timing  # isort: skip

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

timing.one_core()
PEERS_ENVIRONMENT = dict(os.environ)  # taken before psybandit adds its own settings

import psybandit as pb  # noqa: E402
from psybandit.engine.encoding import encode_for  # noqa: E402
from psybandit.fitting.adam import descend  # noqa: E402
from psybandit.fitting.crossval import pooled  # noqa: E402

ROUNDS = 20


def compare(name, python):
    model = pb.models.ArmLSTM()
    engine = pooled(model, encode_for(model, getattr(pb.datasets, name)()))
    arms = engine.data.arms
    theta = model.start(np.random.default_rng(0), arms)
    batch = next(engine.windows(np.random.default_rng(0), model.adam.windows, model.adam.length, model.adam.length))
    trial = batch.chunk.trial
    restart = engine.data.start[trial] | (np.arange(len(trial)) == 0)[:, None]
    window = restart, engine.data.new_block[trial], engine.data.choice[trial], engine.data.reward[trial]
    steps = descend(engine, theta[None], model.adam)

    def ours():
        began = time.process_time()
        next(steps)
        return time.process_time() - began

    command = [python, Path(__file__).with_name("jax_arm_lstm.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=PEERS_ENVIRONMENT) as peer:

        def theirs():
            pickle.dump((theta, arms, window), peer.stdin)
            peer.stdin.flush()
            return pickle.load(peer.stdout)

        compiling = ours()
        their_compiling, their_loss, their_gradient = theirs()
        step, their_step = np.median([(ours(), theirs()[0]) for _ in range(ROUNDS)], axis=0)

    loss, gradient = engine.gradient(theta[None, None], [batch])
    np.testing.assert_allclose(their_loss, loss.item(), rtol=1e-4)
    np.testing.assert_allclose(their_gradient, gradient.ravel(), atol=1e-3 * np.abs(gradient).max())
    print(f"{name}: {1000 * step:.1f} ms, JAX {1000 * their_step:.1f} ms, {their_step / step:.1f} times as fast")
    print(f"  first call {compiling:.1f} s, JAX {their_compiling:.1f} s", flush=True)


if __name__ == "__main__":
    for study in ("dezfouli2019", "bahrami2020"):
        compare(study, sys.argv[1])
