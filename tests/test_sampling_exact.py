"""The sampler against answers that are known without it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit, logsumexp, softmax

import psybandit as pb
from psybandit.fitting.sampling.chains import Chains
from psybandit.fitting.sampling.diagnostics import had_not_settled, of_population
from psybandit.fitting.sampling.population import Hierarchy, Population
from psybandit.fitting.sampling.proposals import COMPONENTS, DF, Mixtures
from psybandit.runtime.backend import tf


@dataclass(frozen=True)
class Folded(pb.Model):
    """The log odds of arm 1 are x, or on `folded` trials x^2 / 2 - 2, which gives a person a mode of each sign."""

    parameters = {"x": pb.Parameter(prior=(0.5, 1.5))}

    def initial_state(self, p, arms):
        return {"arm": np.arange(arms, dtype=float)[:, None]}

    def logits(self, p, state, *, folded):
        return state["arm"] * (folded * (tf.square(p.x) / 2 - 2) + (1 - folded) * p.x)

    def update(self, p, state, choice, reward):
        return state


# Among them are somebody who never switches, two who look like guessers, and somebody with three trials.
ONES = np.array([20, 17, 15, 10, 30, 2, 2, 19, 4, 16])
TRIALS = np.array([20, 20, 20, 20, 60, 20, 3, 20, 20, 20])
FOLDED = np.array([1, 1, 1, 0, 1, 0, 1, 0, 0, 0])
X = np.arange(-25, 25, 0.08)


@pytest.fixture(scope="module")
def exact():
    """By quadrature over the mean, the SD, the share of guessers and each person's x."""
    odds = np.where(FOLDED[:, None], X**2 / 2 - 2, X)
    likelihood = np.exp(ONES[:, None] * odds - TRIALS[:, None] * np.logaddexp(0, odds))
    mean, sd, share = np.arange(-4, 5, 0.15), np.arange(0.075, 8, 0.15), np.arange(0.005, 1, 0.01)
    weights = np.stack([stats.norm.pdf(X, mean[:, None], each) for each in sd], axis=1) * (X[1] - X[0])
    learning = (weights @ likelihood.T)[:, :, None] * (1 - share[:, None])
    guessing = share[:, None] * 0.5**TRIALS
    person = learning + guessing
    prior = stats.norm.pdf(mean, 0.5, 1.5)[:, None, None] * stats.t.pdf(sd, 4, scale=0.6)[:, None]
    joint = prior * stats.beta.pdf(share, 1, 9) * person.prod(axis=3)
    joint /= joint.sum()
    without = joint[..., None] / person
    x = (weights @ (X * likelihood).T)[:, :, None] * (1 - share[:, None]) + guessing * mean[:, None, None, None]
    return {
        "mean": stats.rv_discrete(values=(mean, joint.sum(axis=(1, 2)))),
        "sd": stats.rv_discrete(values=(sd, joint.sum(axis=(0, 2)))),
        "share": stats.rv_discrete(values=(share, joint.sum(axis=(0, 1)))),
        "x": (without * x).sum(axis=(0, 1, 2)),
        "guessing": (without * guessing).sum(axis=(0, 1, 2)),
        "elpd": -np.log(without.sum(axis=(0, 1, 2))),
        "efficiency": without.sum(axis=(0, 1, 2)) ** 2 / (without / person).sum(axis=(0, 1, 2)),
    }


@pytest.fixture(scope="module")
def sampled():
    choices = [np.arange(count) < ones for ones, count in zip(ONES, TRIALS, strict=True)]
    trials = pd.DataFrame({"subject": np.repeat(range(len(ONES)), TRIALS), "choice": np.concatenate(choices) * 1})
    trials = trials.assign(block=1, trial=trials.index, reward=0.0, folded=np.repeat(FOLDED, TRIALS))
    return pb.sample(Folded(), trials, ess=1000, chains=16)


@pytest.mark.slow
def test_the_population_matches_quadrature(exact, sampled):
    assert not sampled.failure
    for name, row in {"mean": sampled.effects.iloc[0], "sd": sampled.spread.iloc[0], "share": sampled.guessers}.items():
        error = exact[name].std() / np.sqrt(row["ess"])
        assert row["mean"] == pytest.approx(exact[name].mean(), abs=4 * error)
        assert row["sd"] == pytest.approx(exact[name].std(), rel=0.1)


@pytest.mark.slow
def test_people_with_two_modes_match_quadrature(exact, sampled):
    errors = sampled.theta_sd["x"] / np.sqrt(sampled.diagnostics["ess"])
    assert (np.abs(sampled.theta["x"] - exact["x"]) < 4 * errors).all()
    largest_sd = 0.5  # of a probability
    assert (np.abs(sampled.guessing - exact["guessing"]) < 4 * largest_sd / np.sqrt(sampled.diagnostics["ess"])).all()
    assert sampled.flags.iloc[0] == "never switches"


@pytest.mark.slow
def test_leaving_a_person_out_matches_quadrature(exact, sampled):
    """Importance sampling cannot leave out somebody who sways the population, and its Pareto k may not show that."""
    reliable = exact["efficiency"] > 0.3
    assert reliable.sum() >= 4
    np.testing.assert_allclose(sampled.predictive["elpd"][reliable], exact["elpd"][reliable], atol=0.25)


class NoTrials:
    """With a flat likelihood the posterior is the prior, whose margins are known."""

    chains = 200

    def log_ratio(self, points):
        return np.zeros((len(points), points.shape[2]))


def hierarchy_of(size, people):
    loadings = np.repeat(np.eye(size)[..., None], people, axis=2)
    return Hierarchy(np.zeros((size, people)), loadings, np.eye(size), np.array([1.0, 2.0, 0.5]), 4.0, (2.0, 5.0))


def single(hierarchy):
    return Population(hierarchy, np.zeros((1, hierarchy.size)), np.eye(hierarchy.size)[None], np.array([0.2]))


@pytest.mark.slow
@pytest.mark.parametrize("move", ["redraw_population", "transport"])
def test_each_move_of_the_population_leaves_the_prior_as_it_is(move):
    hierarchy = hierarchy_of(3, 2)
    chains = Chains(hierarchy, NoTrials(), single(hierarchy), np.random.default_rng(0))
    for _ in range(20):
        chains.advance()
    chains.adapt(chains.population.packed())
    chains.pace.iteration = 10**9  # by which the tuning has faded
    kept = []
    for iteration in range(400):
        chains.step()
        chains.jump()
        if move == "transport":
            chains.transport(chains.rows[iteration % 3])
        else:
            chains.redraw_population()
        if iteration % 100 == 99:
            kept.append(chains.population.packed())
    draws = Population.unpacked(hierarchy, np.concatenate(kept))
    sd = np.sqrt(draws.covariance.diagonal(axis1=1, axis2=2))
    uniform = [
        *stats.norm.cdf(draws.coefficients).T,
        *(2 * stats.t.cdf(sd / hierarchy.sd_scale, 4) - 1).T,
        stats.beta.cdf((1 + draws.covariance[:, 0, 2] / sd[:, 0] / sd[:, 2]) / 2, 2, 2),
        stats.beta.cdf(draws.share, 2, 5),
    ]
    assert min(stats.kstest(each, "uniform").pvalue for each in uniform) > 1e-4


def test_a_mixture_draws_from_the_density_that_it_states():
    rng = np.random.default_rng(0)
    population = single(hierarchy_of(3, 2))
    scale = np.array([[1.0, 0.5, 0], [0.5, 1, 0], [0, 0, 0.3]])
    mixtures = Mixtures.at(rng.normal(size=(2, COMPONENTS, 3)), scale, population)
    points = mixtures.draw(20_000, rng)
    parts = [stats.multivariate_t(*each, df=DF) for each in zip(mixtures.mean[1], mixtures.scale[1], strict=True)]
    expected = logsumexp([part.logpdf(points[:5, :, 1]) for part in parts], axis=0, b=mixtures.weight[1, :, None])
    np.testing.assert_allclose(mixtures.log_density(points)[:5, 1] - 1.5 * np.log(2 * np.pi), expected)
    weights = np.exp(population.log_density(points) - mixtures.log_density(points))
    np.testing.assert_allclose(weights.mean(axis=0), 1, atol=0.05)


@pytest.mark.slow
@pytest.mark.published
def test_both_modes_of_a_real_person_get_their_due():
    """The eighth person is a fast learner, or a slow and sharp one. A grid gives the odds under each population."""
    model = pb.models.RW1(perseveration=True)
    trials = pb.datasets.yan2025_followup()
    subjects = sorted(trials["subject"].unique())[:96]
    posterior = pb.sample(model, trials[trials["subject"].isin(subjects)], guessers=False, keep_people=True)
    theta = np.concatenate(posterior.to_arviz().posterior["theta"].to_numpy())

    axes = np.arange(-6.9, 6, 0.2), np.arange(-1, 6, 0.15), np.arange(1, 4.2, 0.2)
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    rate, beta, bonus = expit(grid[:, 0]), np.exp(grid[:, 1]), grid[:, 2]
    value, previous, log_likelihood = np.full((3, len(grid)), 0.5), np.zeros((3, 1)), 0
    own = trials[trials["subject"] == subjects[7]].dropna(subset="choice")
    for choice, reward in zip(own["choice"].astype(int), own["reward"], strict=True):
        logits = beta * value + bonus * previous
        log_likelihood += logits[choice] - np.log(np.exp(logits).sum(axis=0))
        value[choice] += rate * (reward - value[choice])
        previous = np.eye(3)[:, [choice]]
    slow = []
    for others in np.delete(theta[:: len(theta) // 100], 7, axis=1):
        logs = log_likelihood + stats.multivariate_t(others.mean(axis=0), np.cov(others.T), df=95).logpdf(grid)
        slow.append(np.exp(logsumexp(logs[grid[:, 0] < -1.5]) - logsumexp(logs)))
    assert 0.3 < np.mean(slow) < 0.95
    assert (theta[:, 7, 0] < -1.5).mean() == pytest.approx(np.mean(slow), abs=0.1)


@pytest.mark.slow
@pytest.mark.published
def test_a_narrow_mode_far_out_in_the_population_is_found_before_the_first_draw():
    """Person 008 lies four SDs from the average beta. The chains share one search, so R-hat would not show a miss."""
    trials = pb.datasets.yan2025_followup()
    with pytest.warns(pb.ConvergenceWarning):
        posterior = pb.sample(pb.models.Kalman(), trials, guessers=False, keep_people=True, limit=100)
    theta = np.concatenate(posterior.to_arviz().posterior["theta"].to_numpy())

    grid = np.stack(np.meshgrid(np.arange(-16, 16, 0.1), np.arange(-3, 8, 0.1)), axis=-1).reshape(-1, 2)
    volatility, beta = np.exp(grid.T)
    value, variance, log_likelihood = np.full((3, len(grid)), 0.5), np.tile(volatility, (3, 1)), 0
    for own in trials[trials["subject"] == "008"].itertuples():
        log_likelihood += beta * value[own.choice] - logsumexp(beta * value, axis=0)
        variance += volatility
        gain = variance[own.choice] / (variance[own.choice] + 1)
        value[own.choice] += gain * (own.reward - value[own.choice])
        variance[own.choice] *= 1 - gain
    others = np.concatenate(theta)
    exact = softmax(log_likelihood + stats.multivariate_normal(others.mean(axis=0), np.cov(others.T)).logpdf(grid))
    assert exact[grid[:, 0] < -6].sum() > 0.99
    np.testing.assert_allclose(theta[:, 7].mean(axis=0), exact @ grid, atol=0.15)


def test_early_draws_are_dropped_only_if_the_chains_were_still_drifting():
    rng = np.random.default_rng(0)
    settled = lfilter([1], [1, -0.8], rng.normal(size=(40, 4, 1000)))
    drifting = settled + 6 * np.exp(-np.arange(1000) / 150)

    def dropped(runs):
        ess, _ = of_population(np.moveaxis(runs, 0, -1))
        return np.mean(list(map(had_not_settled, runs, ess)))

    assert dropped(settled) == 0
    assert dropped(drifting) == 1
