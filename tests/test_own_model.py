import numpy as np
import oracles
import pandas as pd
import pytest
import tensorflow as tf
from examples import learners, random_trials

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
