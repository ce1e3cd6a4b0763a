"""The network and its training against Keras, given the same weights."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from examples import named, random_agents, random_trials

import psybandit as pb
from psybandit.engine.packing import NARROW, WIDTH

CELLS = 7  # enough for a product of more than one pass
TO_KERAS = np.arange(4 * CELLS).reshape(4, CELLS)[[0, 2, 1, 3]].ravel()  # Keras has the forget gate second
FORGET = np.repeat([0, 1, 0, 0], CELLS)


def keras_network(values, arms):
    layers = [
        keras.Input((None, 1 + arms), dtype="float64"),
        keras.layers.LSTM(CELLS, return_sequences=True, dtype="float64"),
        keras.layers.Dense(arms, use_bias=False, dtype="float64"),
    ]
    network, gates = keras.Sequential(layers), values["gates"][TO_KERAS].T
    network.set_weights([gates[: 1 + arms], gates[1 + arms : -1], gates[-1] + FORGET, values["readout"].T])
    return network


def from_keras(arrays):
    kernel, recurrent, bias, readout = map(np.array, arrays)
    return np.r_[np.vstack([kernel, recurrent, bias]).T[np.argsort(TO_KERAS)].ravel(), readout.T.ravel()]


def keras_pass(network, trials, arms):
    """Policies, the summed loss and its gradients, from padded blocks."""
    block, step = trials.groupby(["subject", "block"]).ngroup().to_numpy(), trials["trial"].to_numpy()
    chosen = np.eye(arms)[trials["choice"].astype(int)]
    inputs = np.zeros((block.max() + 1, step.max() + 1, 1 + arms))
    inputs[block, step] = np.c_[trials["reward"], chosen]
    with tf.GradientTape() as tape:
        log_policy = tf.nn.log_softmax(tf.gather_nd(network(inputs), np.c_[block, step - 1]))
        loss = -tf.reduce_sum(chosen * log_policy)
    return np.exp(log_policy), float(loss), tape.gradient(loss, network.trainable_variables)


@pytest.mark.parametrize(("arms", "blocks", "lanes"), [(2, 8, NARROW), (3, 8, NARROW), (2, 90, WIDTH), (3, 90, WIDTH)])
@pytest.mark.slow
def test_outputs_and_gradients_agree_with_keras(arms, blocks, lanes):
    """Wide chunks write out their matrix products, and narrow ones leave them to the library."""
    trials, agents = random_trials(blocks=blocks, arms=arms), random_agents(pb.models.LSTM(CELLS), arms)
    policy, loss, gradients = keras_pass(keras_network(named(agents), arms), trials, arms)
    np.testing.assert_allclose(pb.predict(agents, trials), policy, atol=1e-7)
    engine, values = agents.engine(trials)
    assert next(engine.batches(np.array([0]))).chunk.trial.shape[1] == lanes
    for dtype, tolerance in [(np.float64, 1e-5), (np.float32, 1e-3)]:
        ours, gradient = engine.gradient(values[None], engine.batches(np.array([0]), dtype))
        assert ours.item() == pytest.approx(loss, rel=tolerance / 100)
        np.testing.assert_allclose(gradient[0, 0], from_keras(gradients), atol=tolerance)


@pytest.mark.slow
def test_training_follows_keras_adam_with_clipping():
    trials, model = random_trials(subjects=8, blocks=12, longest=20), pb.models.LSTM(CELLS, iterations=25)
    start = pb.fit(pb.models.LSTM(CELLS, iterations=0), trials, by=None)
    network = keras_network(named(start), 2)
    optimiser, losses, norms = keras.optimizers.Adam(0.01, epsilon=1e-8), [], []
    for _ in range(model.iterations):
        _, loss, gradients = keras_pass(network, trials, 2)
        gradients, norm = tf.clip_by_global_norm(gradients, 50)
        optimiser.apply(gradients, network.trainable_variables)
        losses.append(loss)
        norms.append(float(norm))
    assert min(norms) < 50 < max(norms), "the clip must matter on some steps and not on others"
    fit = pb.fit(model, trials, by=None)
    np.testing.assert_allclose(fit.losses.iloc[0, :-1], losses, rtol=1e-4)
    np.testing.assert_allclose(fit.parameters.iloc[0], from_keras(network.get_weights()) - forget_offset(), atol=2e-3)


def forget_offset():
    return from_keras([np.zeros((3, 4 * CELLS)), np.zeros((CELLS, 4 * CELLS)), FORGET, np.zeros((CELLS, 2))])


def test_the_starting_weights_follow_the_recipe():
    values = named(pb.fit(pb.models.LSTM(CELLS, iterations=0), random_trials(), by=None))
    limit = np.sqrt(6 / (3 + 5 * CELLS))
    assert 0.9 * limit < np.abs(values["gates"]).max() <= limit
    assert not values["gates"][:, -1].any()
    np.testing.assert_allclose(np.linalg.norm(values["readout"], axis=1), 0.01, rtol=1e-6)
