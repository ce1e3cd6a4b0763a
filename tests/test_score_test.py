"""The error rates of the score test, and the power that is simulated with it."""

import numpy as np
import pytest
from scipy import stats

import psybandit as pb
from psybandit.fitting.sampling.scores import PersonScores, effects_of

COVARIANCE = np.array([[1.0, -0.5], [-0.5, 1.0]])
NOISE = np.array([[2.0, -1.0], [-1.0, 1.0]])  # of an estimate from one unit of trials
NOTHING = np.empty((40, 0))
GROUP = (np.arange(40) % 2)[:, None].astype(float)


def gaussian_people(means, trials, rng):
    """People whose likelihoods are Gaussian, so that their scores are known exactly."""
    total = COVARIANCE + NOISE / trials[:, None, None]
    estimates = means + (np.linalg.cholesky(total) @ rng.standard_normal((len(trials), 2, 1)))[..., 0]
    information = np.linalg.inv(total)
    score = (information @ (estimates - estimates.mean(axis=0))[..., None])[..., 0]
    return PersonScores(score, information, np.tile(np.eye(2), (len(trials), 1, 1)))


CASES = {
    "unequal trials": lambda rng: (np.zeros(2), 0.2 + 5 * GROUP[:, 0], GROUP, NOTHING),
    "an effect on the other parameter": lambda rng: (GROUP * [0, 2], np.ones(40), GROUP, NOTHING),
    "a skewed score": lambda rng: (np.zeros(2), np.ones(40), rng.exponential(size=(40, 1)), NOTHING),
    "a confounder": lambda rng: (GROUP * [2, 0], np.ones(40), GROUP + rng.normal(0, 0.5, (40, 1)), GROUP),
    "three groups": lambda rng: (np.zeros(2), np.ones(40), np.eye(3)[np.arange(40) % 3, 1:], NOTHING),
}


@pytest.mark.parametrize("case", CASES)
def test_false_positives_are_about_five_in_a_hundred(case):
    rng = np.random.default_rng(0)
    p = []
    for _ in range(800):
        means, trials, tested, control = CASES[case](rng)
        p.append(effects_of(gaussian_people(means, trials, rng), tested, control)["p"][0])
    assert 0.025 < np.mean(np.array(p) < 0.05) < 0.075


def test_with_equal_groups_and_trials_it_is_the_t_test():
    people = gaussian_people(GROUP * [0.5, 0], np.ones(40), np.random.default_rng(0))
    estimates = people.score @ (COVARIANCE + NOISE)
    expected = stats.ttest_ind(estimates[1::2], estimates[::2])
    result = effects_of(people, GROUP, NOTHING)
    np.testing.assert_allclose(result["p"], expected.pvalue)
    np.testing.assert_allclose([result["low"], result["high"]], expected.confidence_interval())


class Bias(pb.Model):
    parameters = {"bias": pb.Parameter()}

    def initial_state(self, p, arms):
        return {"arm": np.arange(arms, dtype=float)[:, None]}

    def logits(self, p, state):
        return state["arm"] * p.bias

    def update(self, p, state, choice, reward):
        return state


def power(**options):
    options = {"population": {"bias": (0, 0.3)}, "parameter": "bias", "effect": 0.6, "people": [60]} | options
    return pb.power(Bias(), pb.tasks.stationary([[0.5, 0.5]], trials=200), **options)


@pytest.mark.slow
@pytest.mark.parametrize(("design", "effect"), [("groups", 0.7), ("score", 0.35), ("groups", 0)])
def test_power_matches_the_formula_for_a_noisy_measure(design, effect):
    """Near a bias of 0, the log odds from n trials have a variance of 4 / n."""
    result = power(design=design, effect=effect, trials=[25, 200], studies=800)
    explained = effect**2 / 4 if design == "groups" else effect**2 / (1 - effect**2)
    shift = np.sqrt(60 * explained * 0.09 / (0.09 + 4 / result.table["trials"]))
    expected = stats.ncf.sf(stats.f.isf(0.05, 1, 58), 1, 58, shift**2 + 1e-9)
    assert (abs(result.table["power"] - expected) < result.table["high"] - result.table["low"]).all()
    assert (result.table["high"] - result.table["low"] < 0.15).all()
    (axes,) = result.plot().axes
    assert [line.get_ydata()[0] for line in axes.lines[:2]] == list(result.table["power"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameter": "rate"}, "no parameter 'rate'"),
        ({"trials": [300]}, "from 1 to the task's 200"),
        ({"design": "score", "effect": 1}, "between -1 and 1"),
        ({"population": {"bias": 0.3}}, "a typical value and an SD"),
        ({"population": {"bias": (0, 0)}}, "a positive SD"),
        ({"people": [4]}, "at least 10 people"),
    ],
)
def test_power_refuses_a_question_that_has_no_answer(options, message):
    with pytest.raises(ValueError, match=message):
        power(**options)
