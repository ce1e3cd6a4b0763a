import numpy as np
import pandas as pd
import pytest
from examples import one_block
from scipy import stats
from scipy.special import betainc

import psybandit as pb
from psybandit.data.trials import encode
from psybandit.engine.execution import Engine
from psybandit.fitting import hbi, selection
from psybandit.fitting.fits import tidy_fit
from psybandit.fitting.objectives import Prior
from psybandit.fitting.search import Found, laplace_evidence
from psybandit.models import QL, RW1

MODELS = {"chosen": RW1(), "all": RW1(all_arms=True)}


@pytest.fixture(scope="module")
def mixture():
    """Thirty simulated agents that update the chosen arm, and ten that update all."""
    task = pb.tasks.restless(subjects=40, trials=250)
    return pd.concat(
        pb.simulate(pb.with_parameters(model, arms=3, learning_rate=0.3, beta=6), part)
        for model, (_, part) in zip(MODELS.values(), task.groupby(task["subject"] > "sim_30"), strict=True)
    )


@pytest.mark.slow
def test_hbi_finds_who_uses_which_model_and_stores_it(mixture, tmp_path):
    trials = pd.concat([mixture, one_block([np.nan] * 3, subject="absent")])
    result, again = (pb.fit_hierarchical(MODELS, trials, store=pb.Store(tmp_path)) for _ in range(2))
    assert result.converged
    assert result.models.loc["chosen", "frequency"] == pytest.approx(0.75, abs=0.06)
    assert result.models.loc["chosen", "pxp"] > 0.9
    assert (result.responsibility.idxmax(axis=1) == ["chosen"] * 30 + ["all"] * 10).mean() > 0.9
    np.testing.assert_allclose(result.group.loc["chosen", "natural"], [0.3, 6], rtol=0.2)
    pd.testing.assert_frame_equal(result.fits["all"].parameters, again.fits["all"].parameters)
    assert pb.predict(result.fits["all"], mixture).notna().all(axis=None)


@pytest.mark.slow
def test_hbi_says_when_it_has_not_converged(mixture):
    result = pb.fit_hierarchical(MODELS, mixture, iterations=2)
    assert not result.converged
    assert "NOT converged" in repr(result)
    with pytest.raises(ValueError, match="their own names"):
        pb.fit_hierarchical(list(MODELS.values()), mixture)


@pytest.mark.slow
def test_a_saddle_has_no_evidence_and_the_prior_stands_in_only_with_a_mark(mixture):
    engine = Engine(RW1(), encode(mixture[mixture["subject"] < "sim_03"]), np.arange(2))
    hessian = np.array([np.eye(2), np.diag([1.0, -1.0])])
    assert np.isnan(laplace_evidence(np.ones(2), hessian)).tolist() == [False, True]
    found = Found(np.ones((2, 2)), np.ones(2), np.array([True, True]), hessian, np.ones((2, 1)))
    modes = hbi.or_prior(engine, found, Prior.of(engine.space))
    assert modes.converged.tolist() == [True, False]
    assert modes.theta.tolist() == [[1, 1], [0, 0]]
    record = found._asdict() | {"log_likelihood": -found.loss}
    tidy = tidy_fit(engine, pd.Index(["a", "b"], name="subject"), "map", record)
    assert tidy.flags.tolist() == ["", "Hessian not positive definite"]
    tidy = tidy_fit(engine, pd.Index(["a", "b"]), "map", record, {"no mode found": ~modes.converged})
    assert tidy.parameters.isna().all(axis=1).tolist() == [False, True]


def test_exceedance_matches_the_beta_function_and_sampling():
    assert selection.exceedance(np.array([12.6, 29.3]))[0] == pytest.approx(betainc(29.3, 12.6, 0.5), rel=1e-6)
    alpha = np.array([1.0, 300, 310, 280])
    wins = np.bincount(stats.dirichlet(alpha).rvs(200_000, random_state=0).argmax(axis=1), minlength=4) / 200_000
    np.testing.assert_allclose(selection.exceedance(alpha), wins, atol=0.005)


def test_equal_bounds_halve_the_exceedance():
    table = selection.comparison(list("abc"), np.ones(3), np.array([9.0, 2, 1]), selection.omnibus_risk(-7.0, -7.0))
    np.testing.assert_allclose(table["pxp"], table["xp"] / 2 + 1 / 6)


def test_selection_is_exact_when_each_persons_model_is_certain():
    evidence = pd.DataFrame({"a": [0] * 7 + [-500] * 3 + [np.nan], "b": [-500] * 7 + [0] * 4})
    table = pb.stats.select_models(evidence)
    risk = 1 / (1 + stats.betabinom.pmf(7, 10, 1, 1) / stats.binom.pmf(7, 10, 0.5))
    xp = stats.beta.sf(0.5, 8, 4)
    assert table.loc["a"].tolist() == pytest.approx([8 / 12, xp, (1 - risk) * xp + risk / 2, 10])


@pytest.mark.slow
def test_recovery_pairs_each_play_with_its_own_truth():
    names = pb.tasks.subject_names(12)
    truth = pb.with_parameters(QL(), learning_rate=0.3, beta=pd.Series(np.linspace(1, 8, 12), names).iloc[::-1])
    table = pb.recover(QL(), pb.tasks.restless(subjects=12, trials=250, arms=2), truth=truth, repeats=11, starts=2)
    beta = table[table["parameter"] == "beta"].groupby("subject")[["true", "fitted"]].mean()
    np.testing.assert_allclose(beta["true"], np.linspace(1, 8, 12))
    np.testing.assert_allclose(beta["fitted"], beta["true"], atol=1)
    drawn = pb.recover(QL(), pb.tasks.restless(subjects=60, trials=250, arms=2), starts=2)
    assert drawn.groupby("parameter").apply(lambda rows: rows["true_theta"].corr(rows["fitted_theta"])).min() > 0.4


@pytest.mark.slow
def test_the_joint_model_recovers_a_correlation_that_separate_fits_dilute():
    rng, names = np.random.default_rng(0), pb.tasks.subject_names(300)
    log_beta = rng.multivariate_normal([1.2, 1.2], 0.25 * np.array([[1, 0.8], [0.8, 1]]), 300)
    halves = [
        pb.simulate(
            pb.with_parameters(
                QL(), learning_rate=pd.Series(rng.uniform(0.2, 0.7, 300), names), beta=pd.Series(np.exp(values), names)
            ),
            pb.tasks.restless(subjects=300, trials=80, arms=2, seed=half).assign(block=half),
            seed=half,
        )
        for half, values in enumerate(log_beta.T)
    ]
    result = pb.split_half(QL(), pd.concat(halves))
    first, second = (pb.fit(QL(), half, by="subject", starts=2).theta["beta"] for half in halves)
    assert first.corr(second) < 0.6
    assert result.latent.loc["beta", "r"] == pytest.approx(np.corrcoef(log_beta.T)[0, 1], abs=0.12)
    assert abs(result.latent.loc["learning_rate", "r"]) < 0.4
