import numpy as np
import oracles
import pandas as pd
import pytest
import statsmodels.api as sm
from examples import learners, one_block, random_trials
from scipy import optimize, stats
from scipy.special import expit
from statsmodels.tools.numdiff import approx_hess3

import psybandit as pb
from psybandit.fitting.newton import minimise
from psybandit.models import LIN, LSTM, QL, QLP


def qlp_loss(theta, trials):
    values = {"learning_rate": expit(theta[0]), "beta": np.exp(theta[1]), "perseveration": theta[2]}
    return -oracles.log_likelihood(oracles.q_learning, trials, 2, **values)


def test_maximum_likelihood_matches_scipy():
    trials = learners(subjects=3)
    fit, expected = pb.fit(QLP(), trials, by=None), optimize.minimize(qlp_loss, np.zeros(3), (trials,))
    assert fit.method == "ml"
    assert fit.converged.item()
    assert fit.log_likelihood.item() == pytest.approx(-expected.fun, abs=1e-6)
    np.testing.assert_allclose(fit.theta.iloc[0], expected.x, atol=1e-3)
    assert fit.log_evidence.isna().all()


def test_map_and_laplace_evidence_match_scipy():
    trials = learners(subjects=2)
    fit = pb.fit(QLP(), trials, by="subject")
    for subject, rows in trials.groupby("subject"):

        def loss(theta, rows=rows):
            return qlp_loss(theta, rows) - stats.norm.logpdf(theta, 0, 2.5).sum()

        mode = optimize.minimize(loss, np.zeros(3))
        evidence = -mode.fun + 1.5 * np.log(2 * np.pi) - np.linalg.slogdet(approx_hess3(mode.x, loss))[1] / 2
        np.testing.assert_allclose(fit.theta.loc[subject], mode.x, atol=1e-3)
        assert fit.log_evidence[subject] == pytest.approx(evidence, abs=1e-3)
        assert fit.log_likelihood[subject] == pytest.approx(-qlp_loss(mode.x, rows), abs=1e-3)


@pytest.mark.parametrize("arms", [2, 3])
def test_lin_matches_statsmodels(arms):
    trials = random_trials(subjects=8, blocks=4, arms=arms, misses=0.05)
    answered = trials["choice"].notna().to_numpy()
    design = oracles.by_block(oracles.lin_regressors, trials, arms, lags=3)[answered]
    expected = sm.MNLogit(trials["choice"][answered].to_numpy(), design).fit(disp=0)
    fit = pb.fit(LIN(3), trials, by=None)
    assert fit.log_likelihood.item() == pytest.approx(expected.llf, abs=1e-6)
    np.testing.assert_allclose(fit.parameters.iloc[0], expected.params.T.ravel(), atol=1e-3)


def test_a_fit_does_not_depend_on_who_else_is_fitted_or_on_the_workers():
    trials = learners(subjects=20)
    together = pb.fit(QLP(), trials, by="subject", workers=1)
    threaded = pb.fit(QLP(), trials, by="subject", workers=3)
    pd.testing.assert_frame_equal(threaded.parameters, together.parameters, check_exact=True)
    alone = pb.fit(QLP(), trials[trials["subject"] == "sim_07"], by="subject")
    assert alone.log_evidence.item() == pytest.approx(together.log_evidence["sim_07"], abs=1e-3)


@pytest.mark.slow
def test_group_fits_are_separate_fits():
    trials = random_trials(subjects=6)
    for model in (QLP(), LSTM(3, 10)):
        both, one = pb.fit(model, trials, by="group"), pb.fit(model, trials[trials["group"] == "b"], by=None)
        assert both.log_likelihood["b"] == pytest.approx(one.log_likelihood.item(), abs=1e-3)
        scores = pb.score(both, trials)["log_likelihood"].groupby(trials.groupby("subject")["group"].first()).sum()
        np.testing.assert_allclose(scores, both.log_likelihood)


def test_known_parameters_are_recovered():
    fit = pb.fit(QLP(), learners(subjects=100), by=None, starts=3)
    assert fit.parameters.iloc[0].tolist() == pytest.approx([0.3, 3, 0.5], rel=0.15)


def test_odd_people_are_flagged_and_stop_nobody():
    odd = [one_block([np.nan] * 5, subject="absent"), one_block([1] * 30, 1, subject="stuck")]
    fit = pb.fit(QLP(), pd.concat([learners(subjects=1), *odd]), by="subject")
    assert fit.flags.to_dict() == {"absent": "no answered trials", "sim_1": "", "stuck": "never switches"}
    assert fit.parameters.loc["absent"].isna().all(), "the prior is not a fit"
    assert fit.converged.to_dict() == {"absent": False, "sim_1": True, "stuck": True}
    assert fit.log_evidence.isna().tolist() == [True, False, False]


def test_a_fit_that_is_stopped_early_says_so():
    fit = pb.fit(QL(as_published=True, iterations=5), learners(), by=None)
    assert fit.flags.item() == "not converged"
    assert fit.losses.iloc[0].is_monotonic_decreasing


def test_seeds_give_different_networks_and_repeat_exactly():
    trials, model = random_trials(), LSTM(3, 10)
    first, second = pb.fit_seeds(model, trials, by=None, seeds=[0, 1])
    assert not np.allclose(first.parameters, second.parameters, atol=0.1)
    np.testing.assert_array_equal(second.parameters, pb.fit(model, trials, by=None, seed=1).parameters)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LSTM(3, 1), {"by": "subject"}, 'Use method="ml"'),
        (LSTM(3, 1), {"by": None, "starts": 2}, "just 1 for a model that Adam trains"),
        (QL(), {"by": None, "method": "mcmc"}, "method must be"),
        (QL(), {"by": "site"}, "no column .'site'."),
        (QL(), {"by": None, "workers": 0}, "at least 1"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        pb.fit(model, random_trials(), **options)


class Rosenbrock:
    def gradient(self, theta, units):
        return optimize.rosen(theta.T), np.array([optimize.rosen_der(point) for point in theta])

    def hessian(self, theta, units, gradient):
        return np.array([optimize.rosen_hess(point) for point in theta])


def test_the_optimiser_follows_a_curved_valley_from_anywhere():
    optima = minimise(Rosenbrock(), np.random.default_rng(0).uniform(-5, 5, (50, 1, 2)), 1e-12)
    assert optima.converged.all()
    np.testing.assert_allclose(optima.theta, 1, atol=1e-4)
    np.testing.assert_allclose(optima.hessian[0, 0], optimize.rosen_hess(optima.theta[0, 0]))


def test_many_people_are_shared_out_over_processes_with_the_same_result(monkeypatch):
    trials = learners(subjects=10)
    alone = pb.fit(QLP(), trials, by="subject", starts=2, workers=1)
    monkeypatch.setattr("psybandit.fitting.fits.UNITS_PER_TASK", 2)
    monkeypatch.setattr("psybandit.fitting.fits.search", None)  # only this process lacks it
    shared = pb.fit(QLP(), trials, by="subject", starts=2, workers=2)
    pd.testing.assert_frame_equal(shared.parameters, alone.parameters, check_exact=True)
