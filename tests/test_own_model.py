import math

import numpy as np
import oracles
import pandas as pd
import pytest
import tensorflow as tf
from examples import learners, one_block, random_trials

import psybandit as pb


def define(gain):
    """As in a notebook cell: the same name and the same source, but for a value that it closes over."""

    class Mine(pb.Model):
        parameters = {"learning_rate": pb.Parameter(0, 1), "beta": pb.Parameter(low=0)}

        def initial_state(self, p, arms):
            return {"q": np.zeros((arms, 1))}

        def logits(self, p, state):
            return gain * p.beta * state["q"]

        def update(self, p, state, choice, reward):
            return {"q": state["q"] + choice * p.learning_rate * (reward - state["q"])}

    return Mine


@pytest.mark.parametrize("wrap", [float, lambda gain: tf.constant(gain, tf.float64)], ids=["number", "tensor"])
def test_an_edited_model_gets_new_compiled_code(wrap):
    trials = random_trials(arms=3)
    for gain in (1, 2):
        expected = oracles.log_likelihood(oracles.q_learning, trials, 3, learning_rate=0.2, beta=gain)
        assert pb.log_likelihood(define(wrap(gain))(), trials, learning_rate=0.2, beta=1).sum() == pytest.approx(
            expected
        )


@pytest.mark.slow
def test_an_edited_model_gets_a_new_stored_fit_and_an_unchanged_one_does_not(tmp_path):
    trials, store = learners(), pb.Store(tmp_path)
    betas = [
        pb.fit(define(gain)(), trials, by=None, starts=2, store=store).parameters["beta"].item() for gain in (1, 2, 1)
    ]
    assert betas == pytest.approx([betas[0], betas[0] / 2, betas[0]], rel=1e-3)
    assert len(list(tmp_path.glob("*.npz"))) == 2


def test_it_cross_validates_in_worker_processes():
    trials = learners(subjects=3)
    mine = pb.cross_validate(define(1)(), trials, starts=2, workers=2)
    pd.testing.assert_frame_equal(mine, pb.cross_validate(pb.models.QL(), trials, starts=2), atol=1e-5)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"initial_state": lambda self, p, arms: {"q": np.zeros(arms)}}, "last axis is the lane"),
        ({"update": lambda self, p, state, choice, reward: {"value": state["q"]}}, "update must return .'q'."),
        ({"logits": lambda self, p, state: state["q"][0]}, "a row for each of the 2 arms"),
    ],
)
def test_common_mistakes_are_explained(methods, message):
    with pytest.raises(ValueError, match=message):
        pb.fit(type("Broken", (define(1),), {"__module__": __name__, **methods})(), learners(), by=None)


def broken(**methods):
    return type("Broken", (define(1),), {"__module__": __name__, **methods})()


@pytest.mark.parametrize(
    "methods",
    [
        {"logits": lambda self, p, state: p.beta * tf.nn.softmax(state["q"])},
        {"logits": lambda self, p, state: state["q"] / (1 + tf.reduce_max(state["q"]))},
        {"update": lambda self, p, state, choice, reward: {"q": choice * (reward - tf.reduce_sum(state["q"]))}},
        {"initial_state": lambda self, p, arms: {"q": np.ones((arms, 1)) * tf.reduce_mean(p.beta)}},
    ],
    ids=["softmax", "maximum", "sum", "mean"],
)
def test_a_model_that_mixes_people_is_refused(methods):
    with pytest.raises(ValueError, match=rf"Broken\.{next(iter(methods))} mixes people.*axis=0"):
        pb.fit(broken(**methods), learners(), by="subject")


def with_an_if(self, p, state, choice, reward):
    if reward > 0:
        return {"q": choice}
    return state


def with_numpy(self, p, state, choice, reward):
    return {"q": np.exp(state["q"])}


def with_math(self, p, state, choice, reward):
    return {"q": math.exp(p.beta) * choice}


@pytest.mark.parametrize(
    ("update", "message"),
    [(with_an_if, "`if reward > 0:`.*tf.where"), (with_numpy, "np.exp.*tf.exp"), (with_math, "math.exp.*tf.exp")],
)
def test_python_and_numpy_in_a_model_are_explained(update, message):
    with pytest.raises(ValueError, match=f"(?s)Broken.*{message}"):
        pb.fit(broken(update=update), learners(), by="subject")


class Scaled(pb.models.QL):
    def update(self, p, state, choice, reward):
        return super().update(p, state, choice, 3 * reward)


class ScaledWithItsError(Scaled):
    def regressors(self, p, state, choice, reward):
        return {"prediction_error": 3 * reward - tf.reduce_sum(choice * state["value"], axis=0)}


def test_only_a_model_s_true_prediction_error_is_exported():
    def found(model):
        return pb.regressors(pb.with_parameters(model, learning_rate=0.5, beta=1), one_block([0, 0], [1, 1]))

    assert found(pb.models.QL())["prediction_error"].tolist() == [1, 0.5]
    assert list(found(Scaled())) == ["value_0", "value_1", "chosen_value", "choice_probability"]
    assert found(ScaledWithItsError())["prediction_error"].tolist() == [3, 1.5]


def test_a_filter_exports_its_uncertainty():
    found = pb.regressors(pb.with_parameters(pb.models.Kalman(), log_ratio=0, beta=1), one_block([0, 0], [1, 1]))
    assert (found["chosen_uncertainty"] ** 2).tolist() == pytest.approx([2, 2 / 3 + 1])
    assert (found["uncertainty_1"] ** 2).tolist() == pytest.approx([2, 3])
    assert found["prediction_error"].tolist() == pytest.approx([0.5, 0.5 / 3])
