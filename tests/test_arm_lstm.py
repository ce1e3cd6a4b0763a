import itertools

import numpy as np
import pandas as pd
import pytest
from examples import learners, named, random_agents, random_trials
from scipy.special import expit, softmax

import psybandit as pb

MODEL = pb.models.ArmLSTM(cells=3, iterations=60)
FURTHER = {"relative": True, "lags": 2, "neighbours": True, "positions": True, "habits": True, "outcomes": ("loss",)}
WITH_EVERYTHING = pb.models.ArmLSTM(cells=3, **FURTHER)


def features_by_hand(block, past, arms):
    """(arms, features) in this `block`, from the block and choice of each of a person's `past` answered trials."""
    choices = [choice for number, choice in past if number == block]
    leads_to = np.zeros(arms)
    for (first_block, left), (second_block, reached) in itertools.pairwise(past):
        if first_block == second_block and [left] == choices[-1:] and left != reached:
            leads_to += 0.15 * (np.eye(arms)[reached] - leads_to)
    rows = []
    for arm in range(arms):
        count = choices.count(arm)
        away = [*choices[::-1], arm].index(arm)
        lags = [choices[-1:] == [arm], choices[-2:-1] == [arm]]
        neighbours = [choices[-1:] == [(arm + side) % arms] for side in (-1, 1)]
        position = [2 * arm / (arms - 1) - 1, arm == 0, arm == arms - 1]
        rows.append([*lags, *neighbours, *position, 2 * leads_to[arm], 3 * count / (count + 50), away / (away + 8)])
    return np.array(rows, float)


def last_reward_by_hand(rewards):
    """The last of `rewards`, rescaled and standardised, from explicit weights on them all."""
    rates = np.maximum(1 / np.arange(1, len(rewards) + 1), 0.05)
    weights = [rate * np.prod(1 - rates[k + 1 :]) for k, rate in enumerate(rates)]
    last = rewards[-1]
    rescaled = 2 * last / (np.mean([abs(r) for r in rewards if r]) + abs(last)) if last else 0
    if np.ptp(rewards) == 0:
        return rescaled, 0
    return rescaled, (last - np.average(rewards, weights=weights)) / np.sqrt(np.cov(rewards, aweights=weights, ddof=0))


def by_hand(agents, rows):
    """One person, one arm at a time, for `MODEL` or `WITH_EVERYTHING`."""
    p = named(agents)
    arms = agents.arms
    extended = agents.model == WITH_EVERYTHING
    cell, output = np.zeros((2, arms, 3))
    previous = np.zeros(arms)
    offset = np.zeros(len(p["readout"]))
    variance = np.where(np.arange(len(offset)) < 3, 0.5, 0.1) * np.exp(p["filter"][0])
    past, rewards, policies = [], [], []
    for row, opens in zip(rows.itertuples(), rows["block"].diff() > 0, strict=True):
        if opens:
            kept, shift, shown = p["new_block"][..., 0]
            cell = (1 + kept) * cell + shift
            output = (0.5 + shown) * output
            previous = np.zeros(arms)
        old = output.copy()
        read = np.c_[old, features_by_hand(row.block, past, arms)] if extended else old
        policy = softmax(read @ (p["readout"][:, 0] + offset))
        policies.append(policy)
        if np.isnan(row.choice):
            continue
        past.append((row.block, int(row.choice)))
        rewards.append(row.reward)
        chosen = np.eye(arms)[int(row.choice)]
        r, z = last_reward_by_hand(rewards) if extended else (row.reward, 0)
        spread = np.cov(read.T, aweights=policy, ddof=0).diagonal()
        gain = variance / (1 + variance @ spread)
        offset = expit(6 + p["filter"][2]) * offset + gain * ((chosen - policy) @ read)
        variance = variance - gain * variance * spread + 1e-3 * np.exp(p["filter"][1])
        for a, c in enumerate(chosen):
            seen = [2 * c - 1, 2 * c * r, 2 * (1 - c) * r, c - previous[a], 1 - chosen @ previous, c - policy[a]]
            inputs = np.r_[seen, 1 - previous.sum(), 1, old[a], np.delete(old, a, axis=0).mean(axis=0)]
            if extended:
                features = features_by_hand(row.block, past, arms)[a]
                inputs = np.r_[inputs, c * z, (1 - c) * z, features, 2 * c * row.loss / (1 + abs(row.loss))]
            admit, candidate, keep, emit = np.split(p["gates"] @ inputs, 4)
            cell[a] = expit(keep + 1) * cell[a] + expit(admit) * np.tanh(candidate)
            output[a] = expit(emit) * np.tanh(cell[a])
        previous = chosen
    return policies


@pytest.fixture(scope="module", params=[MODEL, WITH_EVERYTHING], ids=["plain", "with everything"])
def case(request):
    trials = random_trials(arms=3, misses=0.15)
    loss = -np.random.default_rng(0).poisson(0.4, len(trials))
    return random_agents(request.param, arms=3), trials.assign(reward=trials["reward"] + loss, loss=loss)


@pytest.mark.slow
def test_it_follows_its_equations_across_blocks_and_misses(case):
    agents, trials = case
    expected = np.vstack([by_hand(agents, rows) for _, rows in trials.groupby("subject")])
    np.testing.assert_allclose(pb.predict(agents, trials), expected, atol=1e-10)


@pytest.mark.slow
def test_no_prediction_depends_on_its_own_or_a_later_trial(case):
    agents, trials = case
    later = trials.index >= 30
    changed = trials.assign(
        choice=(trials["choice"] + later) % 3, reward=trials["reward"] + 5 * later, loss=trials["loss"] - later
    )
    np.testing.assert_array_equal(pb.predict(agents, changed)[:31], pb.predict(agents, trials)[:31])


def test_by_default_the_arms_labels_do_not_matter():
    agents = random_agents(MODEL, arms=3)
    trials = random_trials(arms=3, misses=0.15)
    turned = pb.predict(agents, trials.assign(choice=(trials["choice"] + 1) % 3))
    np.testing.assert_allclose(turned[[1, 2, 0]], pb.predict(agents, trials), atol=1e-10)


@pytest.mark.slow
def test_the_gradient_of_a_minibatch_is_the_slope_of_its_predictions(case):
    agents, trials = case
    person = trials[trials["subject"] == "000"]
    engine, values = agents.engine(person)
    batch = next(engine.windows(np.random.default_rng(0), 16, 512, capacity=600))
    windows = person.iloc[batch.chunk.trial.T.ravel()].reset_index(drop=True)
    restarts = (windows.index % 512 == 0) | (batch.chunk.trial.T.ravel() == 0)
    windows["subject"] = np.cumsum(restarts)

    def loss_at(point):
        moved = pb.Agents(agents.model, pd.DataFrame(point, columns=agents.parameters.columns), None, 3)
        return -pb.score(moved, windows)["log_likelihood"].sum()

    direction = np.random.default_rng(0).normal(size=values.shape)
    slope = (loss_at(values + 1e-6 * direction) - loss_at(values - 1e-6 * direction)) / 2e-6
    loss, gradient = engine.gradient(values[None], [batch])
    assert loss.item() == pytest.approx(loss_at(values), rel=1e-5)
    assert (gradient[0] * direction).sum() == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize("settings", [{"cells": 0}, {"lags": -1}, {"outcomes": "gain"}, {"outcomes": ("reward",)}])
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValueError, match=r"at least one cell|tuple of names|always sees"):
        pb.models.ArmLSTM(**settings)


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
