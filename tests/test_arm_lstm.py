import numpy as np
import pandas as pd
import pytest
from examples import learners, named, random_agents, random_trials
from scipy.special import expit, softmax

import psybandit as pb
from psybandit.data.trials import encode
from psybandit.engine.execution import Engine

MODEL = pb.models.ArmLSTM(cells=3, iterations=60)


def by_hand(agents, rows):
    """One person, one arm at a time."""
    p, arms = named(agents), agents.arms
    cell, output, previous = np.zeros((arms, 3)), np.zeros((arms, 3)), np.zeros(arms)
    offset, variance, policies = np.zeros(3), 0.5 * np.exp(p["filter"][0]), []
    for row, opens in zip(rows.itertuples(), rows["block"].diff() > 0, strict=True):
        if opens:
            kept, shift, shown = p["new_block"][..., 0]
            cell, output, previous = (1 + kept) * cell + shift, (0.5 + shown) * output, np.zeros(arms)
        policies.append(policy := softmax(output @ (p["readout"][:, 0] + offset)))
        if np.isnan(row.choice):
            continue
        chosen, old, r = np.eye(arms)[int(row.choice)], output.copy(), row.reward
        spread = np.cov(old.T, aweights=policy, ddof=0).diagonal()
        gain = variance / (1 + variance @ spread)
        offset = expit(6 + p["filter"][2]) * offset + gain * ((chosen - policy) @ old)
        variance = variance - gain * variance * spread + 1e-3 * np.exp(p["filter"][1])
        for a, c in enumerate(chosen):
            seen = [2 * c - 1, 2 * c * r, 2 * (1 - c) * r, c - previous[a], 1 - chosen @ previous, c - policy[a]]
            inputs = np.r_[seen, 1 - previous.sum(), 1, old[a], np.delete(old, a, axis=0).mean(axis=0)]
            admit, candidate, keep, emit = np.split(p["gates"] @ inputs, 4)
            cell[a] = expit(keep + 1) * cell[a] + expit(admit) * np.tanh(candidate)
            output[a] = expit(emit) * np.tanh(cell[a])
        previous = chosen
    return policies


@pytest.fixture(scope="module")
def case():
    return random_agents(MODEL, arms=3), random_trials(arms=3, misses=0.15)


@pytest.mark.slow
def test_it_follows_its_equations_across_blocks_and_misses(case):
    agents, trials = case
    expected = np.vstack([by_hand(agents, rows) for _, rows in trials.groupby("subject")])
    np.testing.assert_allclose(pb.predict(agents, trials), expected, atol=1e-10)


def test_no_prediction_depends_on_its_own_or_a_later_trial_or_on_the_arms_labels(case):
    agents, trials = case
    before, later = pb.predict(agents, trials), trials.index >= 30
    changed = trials.assign(
        choice=(trials["choice"] + later) % 3, reward=trials["reward"].mask(later, 1 - trials["reward"])
    )
    np.testing.assert_array_equal(pb.predict(agents, changed)[:31], before[:31])
    turned = pb.predict(agents, trials.assign(choice=(trials["choice"] + 1) % 3))
    np.testing.assert_allclose(turned[[1, 2, 0]], before, atol=1e-10)


@pytest.mark.slow
def test_its_gradient_passes_through_the_starts_of_blocks(case):
    agents, trials = case
    engine, values = Engine(MODEL, encode(trials, "subject"), np.zeros(4, int)), agents.parameters.to_numpy()
    direction = np.random.default_rng(0).normal(size=values.shape)
    loss, gradient = engine.gradient(
        values + np.array([0, 1e-6, -1e-6])[:, None, None] * direction, engine.batches(np.arange(1))
    )
    assert (gradient[0] * direction).sum() == pytest.approx((loss[1] - loss[2]).item() / 2e-6, rel=1e-5)


@pytest.mark.slow
def test_it_learns_and_simulates_as_it_predicts():
    fit, unseen = pb.fit(MODEL, learners(subjects=20), by=None), learners(seed=1)
    truth = pb.log_likelihood(pb.models.QLP(), unseen, learning_rate=0.3, beta=3, perseveration=0.5).sum()
    assert pb.score(fit, unseen)["log_likelihood"].sum() > 1.15 * truth
    played = pb.simulate(fit, pb.tasks.replay(unseen), greedy=True)
    pd.testing.assert_series_equal(pb.predict(fit, played).idxmax(axis=1), played["choice"], check_names=False)


def test_a_simulation_carries_the_state_across_blocks_as_a_prediction_does():
    class Alternates(pb.models.QLP):
        resets_at = "subject"

    agents = pb.with_parameters(Alternates(), learning_rate=0.1, beta=0, perseveration=-1)
    played = pb.simulate(agents, pb.tasks.stationary([(0, 0)] * 2, trials=3), greedy=True)
    assert played["choice"].tolist() == [0, 1, 0, 1, 0, 1]


@pytest.mark.slow
def test_it_learns_a_task_with_cues_forced_trials_and_a_size_shown_before_the_choice():
    class Greedy(pb.models.QL):
        def logits(self, p, state, *, size):
            return super().logits(p, state) + 4 * size

    rng = np.random.default_rng(0)
    task = pb.tasks.cue_pairs(subjects=40, trials=20, shows_forgone=[True, False, False])
    task[["size_0", "size_1"]] = rng.random((len(task), 2))
    task["forced"] = rng.choice([0, 1, np.nan], len(task), p=[0.1, 0.1, 0.8])
    truth = pb.with_parameters(Greedy(), learning_rate=0.4, beta=4)
    fit = pb.fit(pb.models.ArmLSTM(cells=4, iterations=150, columns=("size",)), pb.simulate(truth, task), by=None)
    unseen = pb.simulate(truth, task, seed=1)
    blind = pb.with_parameters(pb.models.QL(), learning_rate=0.4, beta=3)
    best, network, without_size = (pb.score(agents, unseen)["nlp"].mean() for agents in (truth, fit, blind))
    assert best < network < best + 0.3 * (without_size - best)
    with pytest.raises(ValueError, match="look ahead"):
        pb.predict(random_agents(pb.models.ArmLSTM(columns=("forgone",))), unseen)
