import subprocess
import sys

import numpy as np
import oracles
import pandas as pd
import pytest
import tensorflow as tf
from examples import named, one_block, random_agents, random_trials
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

import psybandit as pb
from psybandit.engine import logarithm, packing
from psybandit.engine.encoding import encode_for
from psybandit.engine.execution import Engine
from psybandit.engine.seating import Seating
from psybandit.models import GQL, LIN, LSTM, QL, QLP

BASELINES = [(QL(), oracles.q_learning), (QLP(), oracles.q_learning), (GQL(2), oracles.gql), (LIN(3), oracles.lin)]
MODELS = [QL(), QLP(), GQL(2), LIN(3), LSTM(3)]
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def name(value):
    return getattr(value, "name", "")


@pytest.mark.parametrize("arms", [2, 3])
@pytest.mark.parametrize(("model", "oracle"), BASELINES, ids=name)
def test_predictions_and_likelihoods_match_the_equations(model, oracle, arms):
    trials, agents = random_trials(arms=arms, misses=0.1), random_agents(model, arms)
    values = named(agents)
    np.testing.assert_allclose(pb.predict(agents, trials), oracles.policy(oracle, trials, arms, **values), atol=1e-12)
    expected = [oracles.log_likelihood(oracle, rows, arms, **values) for _, rows in trials.groupby("subject")]
    np.testing.assert_allclose(pb.log_likelihood(model, trials, **values), expected)


@pytest.mark.parametrize(("model", "oracle"), BASELINES[1:], ids=name)
def test_gradients_match_differences_of_the_oracle(model, oracle):
    trials, agents = random_trials(subjects=2, arms=3, misses=0.1), random_agents(model, 3)
    engine, values = agents.engine(trials)

    def loss(point):
        moved = pb.Agents(model, pd.DataFrame([point], columns=agents.parameters.columns), None, 3)
        return -oracles.log_likelihood(oracle, trials, 3, **named(moved))

    value, gradient = engine.gradient(values[None], engine.batches(np.array([0])))
    assert value.item() == pytest.approx(loss(values[0]))
    np.testing.assert_allclose(gradient[0, 0], approx_fprime(values[0], loss, 1e-7), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_no_prediction_depends_on_its_own_or_a_later_trial(model):
    trials, agents = random_trials(subjects=2), random_agents(model)
    before = pb.predict(agents, trials)
    for cut in np.random.default_rng(0).choice(trials.index[trials["trial"].shift(-1) > 1], 8):
        changed = trials.copy()
        changed.loc[cut:, ["choice", "reward"]] = 1 - trials.loc[cut:, ["choice", "reward"]]
        after = pb.predict(agents, changed)
        np.testing.assert_array_equal(after.loc[:cut], before.loc[:cut])
        assert not np.allclose(after.loc[cut + 1 :], before.loc[cut + 1 :], rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_packing_and_padding_change_no_likelihood(model, monkeypatch):
    trials, agents = random_trials(subjects=5, blocks=12), random_agents(model)
    together = pb.score(agents, trials)["log_likelihood"]
    alone = trials.groupby(["subject", "block"]).apply(
        lambda block: pb.score(agents, block.assign(subject="a", block=1))["log_likelihood"].item()
    )
    np.testing.assert_allclose(together, alone.groupby("subject").sum(), rtol=1e-12)
    monkeypatch.setattr(packing, "WIDTH", 2)  # long lanes in several chunks
    monkeypatch.setattr(packing, "NARROW", 1)
    shuffled = trials.sample(frac=1, random_state=0)
    np.testing.assert_allclose(pb.score(agents, shuffled)["log_likelihood"], together, rtol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_a_missed_trial_is_not_scored_and_teaches_nothing(model):
    trials, agents = random_trials(misses=0.2), random_agents(model)
    trials.loc[0, ["choice", "reward"]] = np.nan, 1  # a first trial, logged with a reward
    answered = trials.dropna(subset="choice")
    np.testing.assert_allclose(pb.predict(agents, trials).loc[answered.index], pb.predict(agents, answered))
    pd.testing.assert_frame_equal(pb.score(agents, trials), pb.score(agents, answered))


@quick
@given(st.lists(st.tuples(st.integers(1, 400), st.integers(0, 3)), min_size=1, max_size=300), st.booleans())
def test_every_trial_is_packed_once_and_in_order(blocks, shared):
    sizes, units = np.array(blocks).T
    start = np.concatenate([np.arange(size) == 0 for size in sizes])
    unit = np.repeat(units, sizes)
    seen = []
    for chunk in packing.Lanes(start, unit, 4).chunks(np.arange(4), shared):
        assert (chunk.trial[:, len(chunk.job) :] == packing.PAD).all()
        for lane, job in zip(chunk.trial.T, chunk.job, strict=False):
            used = lane[: (lane != packing.PAD).sum()]
            assert (unit[used] == job).all()
            assert start[used[0]]
            assert (start[used[1:]] | (np.diff(used) == 1)).all()
            seen += used.tolist()
    assert sorted(seen) == list(range(len(start)))


def test_little_of_a_large_unit_is_padding():
    sizes = np.random.default_rng(0).integers(15, 200, 400)
    start = np.concatenate([np.arange(size) == 0 for size in sizes])
    chunks = packing.Lanes(start, np.zeros(len(start), int), 1).chunks(np.array([0]), shared=True)
    assert sum(chunk.trial.size for chunk in chunks) < 1.06 * len(start)


def test_predictions_and_traces_follow_the_tables_own_rows():
    agents = pb.with_parameters(QL(), learning_rate=0.5, beta=2)
    trials = one_block([1, 1, 0], [1, 0, 1]).set_axis([7, 8, 9]).iloc[::-1]
    assert pb.trace(agents, trials)["value[1]"].to_dict() == {9: 0.25, 8: 0.5, 7: 0}
    assert pb.predict(agents, trials).loc[8, 1] == pytest.approx(1 / (1 + np.exp(-1)))


def test_a_tie_counts_as_a_share_of_a_correct_prediction():
    coin = pb.with_parameters(QL(), arms=3, learning_rate=0.5, beta=0)
    assert pb.score(coin, random_trials(arms=3))["accuracy"].tolist() == pytest.approx([1 / 3] * 4)


def test_lin_as_published_remembers_across_blocks_within_a_half():
    trials = random_trials(blocks=4).assign(half=lambda rows: rows["block"] > 2)
    joined = trials.assign(block=trials["half"] * 1, trial=np.arange(len(trials)))
    values = named(random_agents(LIN(3)))
    published = pb.log_likelihood(LIN(3, as_published=True), trials, **values)
    np.testing.assert_allclose(published, pb.log_likelihood(LIN(3), joined, **values))
    assert not np.allclose(published, pb.log_likelihood(LIN(3), trials, **values))


def test_parameters_can_differ_by_subject():
    trials = random_trials(subjects=2)
    both = pb.log_likelihood(QL(), trials, learning_rate=0.3, beta=pd.Series({"001": 0.0, "000": 2.0}))
    assert both["000"] == pytest.approx(pb.log_likelihood(QL(), trials, learning_rate=0.3, beta=2)["000"])
    assert both["001"] == pytest.approx(-np.log(2) * (trials["subject"] == "001").sum())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"learning_rate": 1.5, "beta": 1}, "learning_rate must lie in"),
        ({"alpha": 0.5, "beta": 1}, "parameters are .'learning_rate', 'beta'."),
        ({"learning_rate": 0.5, "beta": pd.Series({"000": 1})}, "no parameters for subject '001'"),
    ],
)
def test_bad_parameters_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        pb.log_likelihood(QL(), random_trials(), **values)


@quick
@given(st.lists(st.floats(-8, 8), min_size=4, max_size=4))
def test_the_scales_are_inverse_and_the_slope_is_the_derivative(theta):
    kinds = [pb.Parameter(), pb.Parameter(low=1), pb.Parameter(high=2), pb.Parameter(-3, 5)]
    space, theta = pb.models.parameters.Space(dict(zip("abcd", kinds, strict=True))), np.array(theta)
    np.testing.assert_allclose(space.unconstrained(space.natural(theta)), theta, atol=1e-9)
    difference = (space.natural(theta + 1e-6) - space.natural(theta - 1e-6)) / 2e-6
    np.testing.assert_allclose(space.slope(theta), difference, rtol=1e-5)


@pytest.mark.slow
def test_keras_is_not_loaded_until_it_is_asked_for():
    script = """
import sys, psybandit as pb
pb.models.QL()
assert "keras" not in sys.modules
from tensorflow.keras import layers
import tensorflow as tf
assert layers.Dense(2)(tf.ones((1, 3))).shape == (1, 2) and tf.keras.optimizers.Adam()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_second_fit_of_other_data_compiles_nothing(monkeypatch):
    pb.fit(pb.models.QL(), random_trials(0, subjects=20, blocks=1, longest=100), by="subject", starts=2)
    monkeypatch.setattr(tf, "function", None)
    assert pb.fit(pb.models.QL(), random_trials(1, subjects=23, longest=50), by="subject", starts=2).converged.all()


def test_one_very_long_block_pads_few_others():
    sizes = np.r_[50_000, np.full(1000, 100)]
    start = np.isin(np.arange(sizes.sum()), np.cumsum(sizes) - sizes)
    chunks = list(packing.Lanes(start, np.cumsum(start) - 1, len(sizes)).chunks(np.arange(len(sizes)), shared=False))
    laid = np.concatenate([chunk.trial.ravel() for chunk in chunks])
    assert np.array_equal(np.sort(laid[laid != packing.PAD]), np.arange(sizes.sum()))
    assert len(laid) < 2.5 * sizes.sum()


def test_a_parameter_with_a_shape_can_differ_by_subject():
    rates = pd.Series({"a": [0.1, 0.2], "b": [0.3, 0.4]})
    shared = dict(history_rate=[0.5, 0.6], history_weight=1, interaction=[[1, 2], [3, 4]])
    agents = pb.with_parameters(
        pb.models.GQL(2), learning_rate=rates, value_weight=pd.Series({"b": 8, "a": 7}), **shared
    )
    columns = ["learning_rate[1]", "value_weight[0]", "value_weight[1]", "history_rate[1]", "interaction[1,0]"]
    assert agents.parameters.loc[["a", "b"], columns].to_numpy().tolist() == [[0.2, 7, 7, 0.6, 3], [0.4, 8, 8, 0.6, 3]]


def test_very_many_short_blocks_are_packed_once_with_little_padding():
    sizes = np.random.default_rng(0).integers(1, 20, 20_000)
    start = np.isin(np.arange(sizes.sum()), np.cumsum(sizes) - sizes)
    chunks = packing.Lanes(start, np.zeros(len(start), int), 1).chunks(np.array([0]), shared=False)
    laid = np.concatenate([chunk.trial.T.ravel() for chunk in chunks])
    used = laid[laid != packing.PAD]
    assert np.array_equal(np.sort(used), np.arange(len(start)))
    assert (start[used[1:]] | (np.diff(used) == 1)).all()
    assert len(laid) < 1.05 * len(start)


def test_the_quick_logarithm_agrees_with_numpys_and_so_does_its_slope():
    x = tf.constant(np.r_[1, np.geomspace(logarithm.SMALLEST, 100, 2000), 1 + np.geomspace(1e-15, 1, 100)])

    @tf.function(jit_compile=True)
    def value_and_slope(x):
        value = logarithm.quick_log(x)
        return value, tf.gradients(value, x)[0]

    value, slope = value_and_slope(x)
    assert value[0] == 0
    np.testing.assert_allclose(value, np.log(x), rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(slope, 1 / x, rtol=1e-9)


@pytest.mark.parametrize("second", [[1, 0, 0, 1, 1], [1, np.nan, 0, 1]], ids=["as long", "shorter, with a miss"])
def test_lanes_that_never_restart_give_the_right_gradient(second):
    """The Kalman filter's first variance is a parameter, whose gradient then takes another route."""
    trials = pd.concat([one_block([0, 0, 1, 0, 1], [1, 0, 1, 1, 0]), one_block(second, 1, subject="b")])
    engine, values = pb.with_parameters(pb.models.Kalman(), log_ratio=-1, beta=2).engine(trials)
    (batch,) = engine.batches(np.array([0]))
    assert batch.inputs.arguments[1].start is None
    points = values + np.array([[0, 0], [1e-6, 0], [-1e-6, 0]])[:, None]
    loss, gradient = engine.gradient(points, [batch])
    assert gradient[0, 0, 0] == pytest.approx((loss[1] - loss[2]).item() / 2e-6, rel=1e-6)


def test_every_gradient_gets_its_own_seat_and_layouts_are_reused(monkeypatch):
    data = encode_for(QL(), random_trials(subjects=40))
    engine = Engine(QL(), data, np.arange(40))
    seating = Seating(engine)
    rng = np.random.default_rng(0)
    everyone = rng.integers(39, size=600)
    for units in (everyone, everyone[:590], np.repeat([3, 39], 5), np.array([39, 3]), everyone[::-1]):
        values = rng.random((len(units), 2))
        (loss,), (gradient,) = engine.gradient(values[None], engine.batches(units))
        seated_loss, seated_gradient = seating.gradient(values, units)
        np.testing.assert_array_equal(seated_loss, loss)
        np.testing.assert_array_equal(seated_gradient, gradient)
    monkeypatch.setattr(engine, "batches", None)
    seating.gradient(values[:590], everyone[:590])


def test_many_starts_of_one_very_long_block_go_in_small_chunks():
    start = np.arange(200_000) == 0
    chunks = list(packing.Lanes(start, np.zeros(len(start), int), 1).chunks(np.zeros(66, int), shared=False))
    assert sum(len(chunk.job) for chunk in chunks) == 66
    assert max(chunk.trial.size for chunk in chunks) <= packing.MOST_CELLS


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_hundred_arms_take_narrow_chunks_and_raise_no_warning():
    values = {"learning_rate": 0.4, "beta": 6.0}
    agents = pb.with_parameters(QL(), arms=100, **values)
    played = pb.simulate(agents, pb.tasks.restless(subjects=20, trials=30, arms=100))
    trials = pb.read_trials(played, arms=range(100))
    pb.simulate(agents, pb.tasks.replay(trials))
    pb.probe(agents, "01?")

    engine, _ = agents.engine(trials)
    assert [batch.chunk.trial.shape[1] for batch in engine.batches(np.array([0]))] == [16, 16]
    expected = oracles.log_likelihood(oracles.q_learning, trials, 100, **values)
    assert pb.score(agents, trials)["log_likelihood"].sum() == pytest.approx(expected, rel=1e-10)
