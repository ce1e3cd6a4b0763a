"""The learners of Yan et al., against their equations written as plain loops."""

import numpy as np
import oracles
import pytest
from examples import named, one_block, random_agents, random_trials
from scipy.special import expit

import psybandit as pb
from psybandit.models import RW1, RW2, Kalman, VolatileKalman


def learner(block, arms, model, beta, perseveration=0.0, **p):
    """Arm by arm, with the volatility update in Piray and Daw's own form."""
    published, volatile = model.as_published, isinstance(model, VolatileKalman)
    binary = volatile and model.binary
    all_arms = model.all_arms or (published and not isinstance(model, RW1))
    noise = p.get("noise", p.get("stochasticity", 1.0))
    v = np.full(arms, p.get("initial_volatility", p.get("volatility", np.exp(p.get("log_ratio", 0)))))
    w = np.full(arms, noise) if volatile else v.copy()
    m, last = np.full(arms, 0.33 if published else 0.0 if binary else 0.5), None

    def logits():
        q = expit(m) if binary else m.copy()
        return beta * (q / q.sum() if published or model.normalise else q) + perseveration * (np.arange(arms) == last)

    for choice, reward in block:
        before = logits()
        if choice is not None:
            rate = p.get("learning_rate", p.get("positive_rate" if reward >= m[choice] else "negative_rate"))
            for arm in range(arms):
                y = reward if arm == choice else (1 - reward) / (arms - 1)
                if arm != choice and not all_arms:
                    w[arm] += v[arm]
                    continue
                k = (w[arm] + v[arm]) / (w[arm] + v[arm] + noise) if rate is None else rate
                delta = np.sqrt(w[arm] + v[arm]) * (y - expit(m[arm])) if binary else k * (y - m[arm])
                new_w = (1 - k) * (w[arm] + v[arm])
                if volatile:
                    v[arm] += p["volatility_rate"] * (delta**2 + w[arm] + new_w - 2 * (1 - k) * w[arm] - v[arm])
                m[arm], w[arm] = m[arm] + delta, new_w
            last = choice
        yield logits() if published and volatile else before


@pytest.mark.parametrize(
    ("model", "arms"),
    [
        (RW1(), 2),
        (RW2(all_arms=True, normalise=True, perseveration=True), 4),
        (RW2(as_published=True), 3),
        (Kalman(), 3),
        (Kalman(as_published=True), 3),
        (VolatileKalman(), 3),
        (VolatileKalman(binary=False, perseveration=True), 2),
        (VolatileKalman(as_published=True), 3),
    ],
    ids=str,
)
def test_likelihoods_match_the_equations(model, arms):
    trials, values = random_trials(arms=arms, misses=0.1), named(random_agents(model, arms))
    expected = oracles.log_likelihood(learner, trials, arms, model=model, **values)
    assert pb.log_likelihood(model, trials, **values).sum() == pytest.approx(expected)


def test_the_kalman_filter_sees_only_the_ratio():
    trials, model = random_trials(arms=3), Kalman(as_published=True)
    scaled = [pb.log_likelihood(model, trials, volatility=0.3 * c, stochasticity=0.8 * c, beta=3) for c in (1, 0.01)]
    np.testing.assert_allclose(*scaled, rtol=1e-12)


def test_a_model_that_looks_ahead_cannot_predict_simulate_or_be_cross_validated():
    model, trials = VolatileKalman(as_published=True), random_trials(arms=3)
    agents = random_agents(model, 3)
    for call in (
        lambda: pb.predict(agents, trials),
        lambda: pb.simulate(agents, pb.tasks.restless()),
        lambda: pb.cross_validate(model, trials),
    ):
        with pytest.raises(ValueError, match="cannot predict"):
            call()


def test_rewards_on_another_scale_must_be_declared():
    points = one_block([0, 1, 1, 0], [-10, 30, 10, 30])
    with pytest.raises(ValueError, match="Rewards run from -10 to 30"):
        pb.log_likelihood(RW1(), points, learning_rate=0.3, beta=1)
    declared = pb.log_likelihood(RW1(reward_range=(-10, 30)), points, learning_rate=0.3, beta=0.1)
    rescaled = pb.log_likelihood(RW1(), points.assign(reward=(points["reward"] + 10) / 40), learning_rate=0.3, beta=4)
    assert declared.item() == pytest.approx(rescaled.item())


def test_the_restless_walk():
    rates = pb.tasks.reward_rates(pb.tasks.restless(subjects=50)).reshape(50, 300, 3)
    moves = np.diff(rates, axis=1)[(rates[:, :-1] >= 0.2) & (rates[:, :-1] <= 0.8)]
    assert set(moves.round(9)) == {-0.2, 0, 0.2}
    assert (moves != 0).mean() == pytest.approx(0.67, abs=0.015)
    assert (rates.min(), rates.max()) == (0, 1)
    assert abs(np.corrcoef(np.diff(rates, axis=1).reshape(-1, 3).T)[0, 1]) < 0.04
