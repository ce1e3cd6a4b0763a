"""One full-batch training step on the healthy group: psybandit against a padded Keras LSTM, on one core."""

import timing  # isort: skip

import numpy as np
import pandas as pd

import psybandit as pb
from psybandit.engine.execution import Engine
from psybandit.fitting.adam import descend
from psybandit.trials import encode

import keras  # isort: skip
import tensorflow as tf  # isort: skip


def padded(trials):
    block, step = trials.groupby(["subject", "block"]).ngroup().to_numpy(), trials["trial"].to_numpy()
    chosen = np.zeros((block.max() + 1, step.max(), 2), np.float32)
    chosen[block, step - 1, trials["choice"]] = 1
    inputs = np.zeros((block.max() + 1, step.max() + 1, 3), np.float32)
    inputs[block, step] = np.c_[trials["reward"], np.eye(2)[trials["choice"]]]
    return tf.constant(inputs[:, :-1]), tf.constant(chosen)


def keras_step(cells, theta, inputs, chosen, jit_compile):
    """A step of the same network, from the same weights, with the same optimiser."""
    layers = [keras.layers.LSTM(cells, return_sequences=True), keras.layers.Dense(2, use_bias=False)]
    network = keras.Sequential([keras.Input((None, 3)), *layers])
    gates = theta[: -2 * cells].reshape(4, cells, -1)[[0, 2, 1, 3]].reshape(4 * cells, -1).T
    bias = gates[-1] + np.repeat([0, 1, 0, 0], cells)
    network.set_weights([gates[:3], gates[3:-1], bias, theta[-2 * cells :].reshape(2, cells).T])
    optimiser = keras.optimizers.Adam(0.01, epsilon=1e-8, global_clipnorm=50)
    optimiser.build(network.trainable_variables)

    @tf.function(jit_compile=jit_compile)
    def step():
        with tf.GradientTape() as tape:
            loss = -tf.reduce_sum(chosen * tf.nn.log_softmax(network(inputs)))
        optimiser.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    return lambda: float(step())


def compare(cells, trials):
    model, data = pb.models.LSTM(cells), encode(trials)
    theta = model.start(np.random.default_rng(0), 2)
    steps = descend(Engine(model, data, np.zeros(len(data.subjects), int)), theta[None], model.adam)
    contenders = {
        "psybandit": lambda: next(steps)[1].item(),
        "Keras": keras_step(cells, theta, *padded(trials), jit_compile=False),
        "Keras, XLA": keras_step(cells, theta, *padded(trials), jit_compile=True),
    }
    compiling = {name: timing.seconds(step)[0] for name, step in contenders.items()}
    times = timing.side_by_side(contenders, rounds=30)
    losses = [step() for step in contenders.values()]
    np.testing.assert_allclose(losses[1:], losses[0], rtol=1e-3, err_msg="The contenders did different work.")
    return {
        **{f"{name} (ms)": 1000 * time for name, time in times.items()},
        "times as fast": min(times["Keras"], times["Keras, XLA"]) / times["psybandit"],
        "our first step (s)": compiling["psybandit"],
        "Keras's (s)": compiling["Keras"],
    }


if __name__ == "__main__":
    healthy = pb.datasets.dezfouli2019().query("group == 'Healthy'")
    table = pd.DataFrame({cells: compare(cells, healthy) for cells in (5, 10, 20)}).T.rename_axis("cells")
    print(f"LSTM training step, {len(healthy):,} trials, one core of {timing.processor()}")
    print(table.round(1).to_string())
