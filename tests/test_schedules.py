"""Replaying a user's study: its estimated schedule, its points, and its trial-by-trial regressors."""

import numpy as np
import pandas as pd
import pytest
from examples import one_block, random_trials

import psybandit as pb
from psybandit.tasks import schedules

LEARNER = pb.with_parameters(pb.models.RW1(), learning_rate=0.5, beta=2)


@pytest.mark.parametrize("memory", [0.6, 1.0])
def test_the_estimate_is_a_weighted_mean_within_the_block(monkeypatch, memory):
    monkeypatch.setattr(schedules, "MEMORIES", [memory])
    monkeypatch.setattr(schedules, "SHRINKAGES", [0.5])
    trials = random_trials(arms=3, misses=0.2, longest=12).sample(frac=1, random_state=0)
    estimate, mean = pb.tasks.replay(trials), trials.dropna()["reward"].mean()
    for at, row in trials.iterrows():
        same = trials[
            (trials["subject"] == row["subject"]) & (trials["block"] == row["block"]) & (trials["choice"] == 2)
        ]
        weight = memory ** (same["trial"] - row["trial"]).abs()
        assert estimate["p_2"][at] == pytest.approx((weight @ same["reward"] + 0.5 * mean) / (weight.sum() + 0.5))


@pytest.mark.parametrize(
    "task",
    [pb.tasks.stationary([(0.8, 0.3), (0.2, 0.6)], subjects=20), pb.tasks.restless(subjects=20, arms=2, hazard=0.2)],
)
def test_it_follows_the_true_schedule(task):
    replayed = pb.tasks.replay(pb.simulate(LEARNER, task).drop(columns=["p_0", "p_1"]))
    assert replayed["estimated"].all()
    assert replayed["p_0"].corr(task["p_0"]) > 0.7


def test_a_study_in_points_is_simulated_in_points():
    task = pb.tasks.stationary([(0.6, 0.4)], subjects=20).assign(sd=0.1, win_above=0.5)
    played = pb.simulate(LEARNER, task)
    assert played.groupby("choice")["reward"].agg(["mean", "std"]).to_numpy() == pytest.approx(
        np.array([[0.6, 0.1], [0.4, 0.1]]), abs=0.01
    )
    assert pb.tasks.replay(played)["sd"].iloc[0] == pytest.approx(0.1, abs=0.01)


def test_regressors_by_hand():
    trials = one_block([np.nan, 1, 1, 0], [1, 1, 0, 1]).iloc[::-1]
    expected = {
        "value_0": [0.5, 0.5, 0.5, 0.5],
        "value_1": [0.5, 0.5, 0.75, 0.375],
        "chosen_value": [np.nan, 0.5, 0.75, 0.5],
        "prediction_error": [np.nan, 0.5, -0.75, 0.5],
        "choice_probability": [np.nan, 0.5, 1 / (1 + np.exp(-0.5)), 1 / (1 + np.exp(-0.25))],
    }
    pd.testing.assert_frame_equal(pb.regressors(LEARNER, trials).sort_index(), pd.DataFrame(expected))
