"""The tasks, and simulating in the data's own units."""

import numpy as np
import pandas as pd
import pytest
from examples import learners, one_block, random_trials

import psybandit as pb
from psybandit.data.trials import encode
from psybandit.models import QL, RW1
from psybandit.tasks.schedules import Schedule

LEARNER = pb.with_parameters(QL(), learning_rate=0.5, beta=5)


def test_scheduled_reversals():
    task = pb.tasks.reversals((0.9, 0.5, 0.1), trials=7, every=2)
    assert task["better"].tolist() == [0, 0, 1, 1, 2, 2, 0]
    assert task["p_0"].tolist() == [0.9, 0.9, 0.1, 0.1, 0.5, 0.5, 0.9]


@pytest.mark.parametrize(("criterion", "correct", "window"), [(4, 4, 4), ((5, 7), 5, 7)])
def test_reversals_follow_performance(criterion, correct, window):
    played = pb.simulate(LEARNER, pb.tasks.reversals((1, 0), subjects=4, trials=120, criterion=criterion))
    for _, rows in played.groupby("subject"):
        better, recent, expected = 0, [], []
        for choice in rows["choice"]:
            expected.append(better)
            recent.append(choice == better)
            if sum(recent[-window:]) >= correct:
                better, recent = 1 - better, []
        assert rows["better"].tolist() == rows["p_1"].tolist() == expected
        assert rows["reversals"].max() > 3
    assert (played["reward"] == (played["choice"] == played["better"])).all()


def test_cue_pairs_pay_their_own_amounts_and_show_the_other_outcome():
    task = pb.tasks.cue_pairs([(1, 0), (0, 1)], subjects=5, pays=[(0, 1), (-2, 0)], shows_forgone=[False, True])
    played = pb.simulate(LEARNER, task)
    assert (task.groupby(["subject", "cue"]).size() == 40).all()
    assert task["cue"].diff().abs().mean() > 0.3
    assert played.groupby(["cue", "choice"])["reward"].mean().tolist() == [1, 0, -2, 0]
    assert played["forgone"].equals((-2 - played["reward"]).where(played["cue"] == 2))
    assert (played["choice"] == played["better"]).mean() > 0.9


def test_the_iowa_decks():
    task = pb.tasks.iowa(subjects=2, trials=20)
    assert task.filter(like="reward_if").head(10).sum().tolist() == [-2.5, -2.5, 2.5, 2.5]
    assert (task.filter(like="loss_if") < 0).mean().tolist() == [0.5, 0.1, 0.5, 0.1]
    played = pb.simulate(pb.with_parameters(QL(), arms=4, learning_rate=0.1, beta=1), task)
    assert played["reward"].equals(played["gain"] + played["loss"])
    assert played["gain"].equals(played["choice"].map({0: 1, 1: 1, 2: 0.5, 3: 0.5}))


@pytest.mark.slow
def test_forced_trials_are_not_scored_in_recovery():
    task = pb.tasks.restless(subjects=30, arms=2)
    forced = np.random.default_rng(0).choice([0, 1, np.nan, np.nan], len(task))
    recovery = pb.recover(QL(), task.assign(forced=forced), truth=LEARNER, starts=2)
    assert recovery.groupby("parameter")["fitted"].median().tolist() == pytest.approx([5, 0.5], rel=0.1)


@pytest.mark.parametrize("forced", [[True, False, True], [1, 0, 1], [0, None, 1]], ids=["flags", "0 and 1", "arms"])
def test_both_ways_of_marking_a_forced_trial(forced):
    assert encode(one_block([0, 1, 1]).assign(forced=forced)).scored.tolist() == [False, True, False]


def resetting_at(column):
    return pb.with_parameters(
        type("Mine", (QL,), {"resets_at": column, "__module__": __name__})(), learning_rate=1, beta=9
    )


def test_a_simulation_restarts_where_the_model_says():
    task = pb.tasks.stationary([(0, 1)] * 4, trials=1).assign(session=[1, 1, 2, 2], forced=[1, None, None, None])
    assert pb.simulate(resetting_at("session"), task, greedy=True)["choice"].tolist() == [1, 1, 0, 0]


def test_a_misspelt_reset_is_an_error():
    with pytest.raises(ValueError, match="resets_at='sesion'"):
        pb.score(resetting_at("sesion"), random_trials().assign(session=1))


def points():
    task = pb.tasks.stationary([(0.6, 0.4)], subjects=20).assign(sd=0.1, reward_low=0, reward_high=100)
    return pb.simulate(pb.with_parameters(RW1(reward_range=(0, 100)), learning_rate=0.3, beta=0.05), task)


@pytest.mark.parametrize("kept", [[], ["p_0", "p_1", "reward_low", "reward_high"]], ids=["estimated", "given"])
def test_points_are_replayed_as_points(kept):
    trials = points().filter(["subject", "block", "trial", "choice", "reward", *kept])
    agents = pb.with_parameters(RW1(reward_range=(0, 100)), learning_rate=0.3, beta=0.05)
    paid = pb.simulate(agents, pb.tasks.replay(trials)).groupby("choice")["reward"].agg(["mean", "std"])
    assert paid.to_numpy() == pytest.approx(np.array([[60, 10], [40, 10]]), abs=1.2)


def test_a_schedule_in_points_is_replayed_as_points():
    trials = points().drop(columns=["reward_low", "reward_high", "sd"]).assign(p_0=60, p_1=40)
    paid = pb.simulate(pb.with_parameters(QL(), learning_rate=0.1, beta=0), pb.tasks.replay(trials))
    assert paid.groupby("choice")["reward"].mean().tolist() == pytest.approx([60, 40], abs=1.2)


@pytest.mark.parametrize("values", [[-1, 0, 1], [-1, 1], [10, 50]], ids=str)
def test_a_few_values_are_replayed_as_those_values(values):
    trials = random_trials(subjects=20)
    trials["reward"] = np.random.default_rng(0).choice(values, len(trials))
    shares = pb.simulate(LEARNER, pb.tasks.replay(trials))["reward"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(dict.fromkeys(values, 1 / len(values)), abs=0.06)


def test_resampled_outcomes_average_to_the_estimate():
    data = encode(random_trials(subjects=2, arms=3, longest=10, misses=0.1))
    schedule = Schedule(data, data.reward, np.tile(np.arange(3), (len(data.row), 1)))
    schedule.memory = 0.6
    rng = np.random.default_rng(0)
    drawn = np.mean([data.reward[schedule.resample(rng)] for _ in range(1500)], axis=0)
    np.testing.assert_allclose(drawn, schedule.expected(), atol=4 * 0.5 / np.sqrt(1500))


@pytest.mark.slow
def test_a_plain_task_pays_what_the_fitted_data_did():
    fit = pb.fit(QL(), learners().eval("reward = 20 * reward - 10"), by=None, starts=2)
    assert set(pb.simulate(fit, pb.tasks.stationary([(0.5, 0.5)]))["reward"]) == {-10, 10}


def test_a_probe_can_pay_any_amounts():
    agents = pb.with_parameters(RW1(reward_range=(-1, 1)), learning_rate=0.5, beta=1)
    probe = pb.probe(agents, "0??", rewarded=[2], pays=(-1, 1))
    assert probe[["choice", "reward"]].to_numpy().tolist() == [[0, -1], [1, 1], [1, -1]]


def test_ids_of_any_type_are_replayed():
    trials = random_trials().assign(subject=lambda rows: rows["subject"].astype(int))
    pd.testing.assert_series_equal(pb.simulate(LEARNER, pb.tasks.replay(trials))["subject"], trials["subject"])
