"""A store that a release wrote is found again, and nothing in it is recomputed.

`released/0.2.1` holds what `FITS` wrote under that version, on random choices. Never write it again.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from examples import random_trials

import psybandit as pb

RELEASED = Path(__file__).parent / "released" / "0.2.1"
TRIALS = random_trials(seed=3, subjects=8, blocks=2, arms=3, misses=0.05)


class Forgetful(pb.Model):
    parameters = {"learning_rate": pb.Parameter(0, 1), "forgetting": pb.Parameter(0, 1), "beta": pb.Parameter(low=0)}

    def initial_state(self, p, arms):
        return {"value": np.zeros((arms, 1))}

    def logits(self, p, state):
        return p.beta * state["value"]

    def update(self, p, state, choice, reward):
        value = state["value"]
        return {"value": value + choice * p.learning_rate * (reward - value) - (1 - choice) * p.forgetting * value}


class Lasting(Forgetful):
    resets_at = "subject"

    def next_block(self, p, state):
        return {"value": state["value"] / 2}


def own_subclass(model, **settings):
    """A user's model that inherits its equations, and so has them in its key."""
    return dataclass(frozen=True)(type(f"My{model.__name__}", (model,), {"__module__": __name__}))(**settings)


def by_subject(model):
    return lambda store: pb.fit(model, TRIALS, by="subject", starts=2, store=store)


def pooled(model):
    return lambda store: pb.fit(model, TRIALS, by=None, store=store)


FITS = {
    "built-in": by_subject(pb.models.RW1(perseveration=True)),
    "by group": lambda store: pb.fit(pb.models.QLP(), TRIALS, by="group", starts=2, store=store),
    "own model": by_subject(Forgetful()),
    "own model that lasts": by_subject(Lasting()),
    "own QLP": by_subject(own_subclass(pb.models.QLP)),
    "own RW2": by_subject(own_subclass(pb.models.RW2, perseveration=True, all_arms=True, normalise=True)),
    "own published Kalman": by_subject(own_subclass(pb.models.Kalman, as_published=True)),
    "own VolatileKalman": by_subject(own_subclass(pb.models.VolatileKalman)),
    "own GQL": pooled(own_subclass(pb.models.GQL, as_published=True, iterations=2)),
    "folds": lambda store: pb.cross_validate(Forgetful(), TRIALS, folds=2, starts=2, store=store),
    "sweep": lambda store: pb.sweep(pb.models.LSTM(2, 4), TRIALS, every=2, folds=2, store=store),
    "HBI": lambda store: pb.fit_hierarchical([Forgetful(), pb.models.QL()], TRIALS, iterations=2, store=store),
    "HMM": lambda store: pb.fit_hmm(TRIALS, restarts=2, store=store),
    "halves": lambda store: pb.split_half(pb.models.QL(), TRIALS, store=store),
}


@pytest.mark.parametrize("name", FITS)
def test_a_released_fit_is_found(name, tmp_path):
    FITS[name](pb.Store(tmp_path, RELEASED))
    assert (tmp_path / ".used").read_text(), "the store was asked"
    assert not list(tmp_path.glob("*.npz"))


@pytest.mark.slow
def test_the_fit_of_a_user_s_own_network_is_found_again(tmp_path):
    """Version 0.2.1 gave such a model a new key at every call, so it could not find its own fits."""
    for _ in range(2):
        pooled(own_subclass(pb.models.LSTM, cells=2, iterations=2))(pb.Store(tmp_path))
    assert len(list(tmp_path.glob("*.npz"))) == 1
