import numpy as np
import pandas as pd
import pytest
from examples import random_agents

import psybandit as pb
from psybandit.models import GQL, LSTM, QL, QLP


@pytest.mark.parametrize("model", [QLP(), GQL(2), LSTM(3)], ids=lambda model: model.name)
@pytest.mark.slow
def test_choices_follow_the_policy_and_rewards_the_schedule(model):
    agents, rates = random_agents(model, arms=3, seed=1), (0.1, 0.5, 0.8)
    played = pb.simulate(agents, pb.tasks.stationary([rates] * 2, subjects=200, trials=50))
    policy = pb.predict(agents, played)
    for arm, rate in enumerate(rates):
        chosen = played["choice"] == arm
        for half in (policy[arm] > policy[arm].median(), policy[arm] <= policy[arm].median()):
            assert chosen[half].mean() == pytest.approx(policy[arm][half].mean(), abs=4 * 0.5 / np.sqrt(half.sum()))
        assert played["reward"][chosen].mean() == pytest.approx(rate, abs=4 * 0.5 / np.sqrt(chosen.sum()))
    assert played["simulated"].all()


def test_a_seed_gives_one_result_whatever_the_row_order():
    agents, task = random_agents(QLP()), pb.tasks.dezfouli2019(subjects=2, trials=20)
    played = pb.simulate(agents, task, seed=3)
    pd.testing.assert_frame_equal(pb.simulate(agents, task.sample(frac=1, random_state=0), seed=3).sort_index(), played)
    assert (pb.simulate(agents, task, seed=4)["choice"] != played["choice"]).any()


def test_a_probe_forces_some_choices_and_takes_the_best_on_the_rest():
    contrary = pb.with_parameters(QLP(), learning_rate=0.5, beta=0, perseveration=-1)
    probe = pb.probe(contrary, "l, l ???")
    assert probe["choice"].tolist() == [1, 1, 0, 1, 0]
    assert probe["forced"].tolist() == [True, True, False, False, False]
    np.testing.assert_allclose(probe["policy_1"], 1 / (1 + np.exp([0, 1, 1, -1, 1])))


def test_a_tie_goes_to_the_lowest_arm_and_rewards_fall_on_the_trials_named():
    probe = pb.probe(pb.with_parameters(QL(), learning_rate=0.5, beta=1), "?L??", rewarded=[2])
    assert probe["choice"].tolist() == [0, 1, 1, 1]
    assert probe["reward"].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("choices", "rewarded", "message"),
    [("RXL", [], "not .'X'."), ("RL", [0], "from 1 to 2"), ("R2", [], "not an arm from 0 to 1"), ("", [], "no trials")],
)
def test_bad_probes_are_explained(choices, rewarded, message):
    with pytest.raises(ValueError, match=message):
        pb.probe(random_agents(QL()), choices, rewarded)


@pytest.mark.parametrize("rewarded", [[1, 1, 1, 1], [0, 1, 0, 1], [True], "1, 3", 3, [1.5]], ids=str)
def test_rewards_that_are_not_trial_numbers_are_refused(rewarded):
    with pytest.raises(ValueError, match="not a 0 or 1 for each trial"):
        pb.probe(random_agents(QL()), ["R", "l", 0, 1], rewarded)


def test_the_task_must_suit_the_model():
    with pytest.raises(ValueError, match="task has 3 arms and the model has 2"):
        pb.simulate(random_agents(QL()), pb.tasks.stationary([(0.1, 0.2, 0.3)]))
    with pytest.raises(ValueError, match="must hold probabilities"):
        pb.simulate(random_agents(QL()), pb.tasks.stationary([(10, 20)]))


def test_the_dezfouli_task_has_each_pair_of_rates_twice():
    blocks = pb.tasks.dezfouli2019(subjects=1, trials=1)
    expected = {pair: 2 for rate in (0.25, 0.125, 0.08) for pair in [(rate, 0.05), (0.05, rate)]}
    assert blocks.value_counts(["p_0", "p_1"]).to_dict() == expected
    assert (blocks["better"] == (blocks["p_1"] > blocks["p_0"])).all()
