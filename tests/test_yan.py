"""The N = 747 sample against the authors' results, and HBI against the reference toolbox's example.

The other tools' fits are looked for in a folder `oracles` beside `PSYBANDIT_DATA` (see data/README.md).
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from statsmodels.tools.numdiff import approx_hess3

import psybandit as pb
from psybandit.models import RW1, RW2

ORACLES = Path(os.environ.get("PSYBANDIT_DATA", "."), "..", "oracles")
needs_oracles = pytest.mark.skipif(not ORACLES.is_dir(), reason="needs the other tools' fits: see data/README.md")
pytestmark = pytest.mark.published


def oracle(name, variable="cbm"):
    return scipy.io.loadmat(ORACLES / name, simplify_cells=True)[variable]


@pytest.fixture(scope="module")
def trials():
    return pb.datasets.yan2025_followup()


@pytest.mark.parametrize(
    ("name", "theta", "expected", "summed_evidence"),
    [
        ("RW1", [0.5, 1], -255.776961, -136331),
        ("RW2", [0.5, -0.5, 1], -251.322592, -135534),
        ("KF", [0.5, -0.5, 1], -204.046082, -103683),
        ("VKF", [0.5, -0.5, 0, 1], -236.526713, -120299),
    ],
)
def test_likelihoods_and_stored_evidence_match_an_independent_implementation(
    trials, store, name, theta, expected, summed_evidence
):
    model = pb.papers.yan_models()[name]
    values = dict(zip(model.space(3).names, model.space(3).natural(np.array(theta)), strict=True))
    assert pb.log_likelihood(model, trials, **values)["001"] == pytest.approx(expected, abs=1e-6)
    ours = pb.fit(model, trials, by="subject", store=store).log_evidence.sum()
    assert summed_evidence - 10 < ours < 0.997 * summed_evidence  # more starts find better optima for a few people


@needs_oracles
@pytest.mark.parametrize(("name", "at_least"), [("KF", 746), ("VKF", 740)])
def test_evidence_matches_the_authors_or_the_optimum_is_better(trials, store, name, at_least):
    theirs = oracle(f"yan/lap_{name.lower()}_v6p25.mat")
    fit = pb.fit(pb.papers.yan_models()[name], trials, by="subject", store=store)
    same = np.abs(fit.log_evidence - theirs["output"]["log_evidence"]) < 0.01
    better = -fit.losses.min(axis=1) > theirs["math"]["loglik"] + 1e-6
    assert (same | better).sum() >= at_least


@needs_oracles
def test_the_one_kalman_evidence_that_differs_does_so_by_the_authors_hessian(trials, store):
    """Person 630 never switches. We find the authors' mode, and a Hessian from plain differences agrees with ours."""
    model, theirs = pb.papers.yan_models()["KF"], oracle("yan/lap_kf_v6p25.mat")
    fit, rows, space = (
        pb.fit(model, trials, by="subject", store=store),
        trials[trials["subject"] == "630"],
        model.space(3),
    )
    assert fit.theta.index[np.abs(fit.log_evidence - theirs["output"]["log_evidence"]) >= 0.01].tolist() == ["630"]
    np.testing.assert_allclose(fit.theta.loc["630"], theirs["output"]["parameters"][629], atol=1e-4)

    def loss(theta):
        values = dict(zip(space.names, space.natural(theta), strict=True))
        return (theta**2).sum() / 12.5 - pb.log_likelihood(model, rows, arms=3, **values).item()

    plain = approx_hess3(fit.theta.loc["630"].to_numpy(), loss, 1e-3)
    np.testing.assert_allclose(fit.hessian[629], plain, rtol=1e-3)
    assert not np.allclose(theirs["math"]["A"][629], plain, rtol=1e-2)


def test_refitting_some_people_gives_their_stored_fits(trials, store):
    model = pb.papers.yan_models()["KF"]
    fresh = pb.fit(model, trials[trials["subject"].between("500", "520")], by="subject")
    stored = pb.fit(model, trials, by="subject", store=store)
    np.testing.assert_allclose(fresh.log_evidence, stored.log_evidence[fresh.log_evidence.index], atol=0.01)
    unusual = stored.flags[stored.flags != "flat in volatility, stochasticity"]
    assert unusual.to_dict() == dict.fromkeys(["517", "630"], "never switches; flat in volatility, stochasticity")


def test_our_measures_are_the_authors(trials, store):
    theirs = pb.datasets.yan2025_followup_people().set_index("subject")
    exact = pb.fit_hmm(trials, as_published=True).parameters.drop(columns="stationary_explore")
    for name, values in exact.join(pb.behaviour.indices(trials).drop(columns="reward")).items():
        np.testing.assert_allclose(values, theirs[f"authors_{name}"], atol=1e-9, err_msg=name)
    fitted = pb.papers.yan_measures(trials, store=store)
    for name in ("volatility", "stochasticity", "learning_rate"):
        assert (np.abs(fitted[name] - theirs[f"authors_{name}"]) < 0.005).sum() >= 745


def test_the_two_files_of_the_paper_describe_the_same_people():
    people = pb.datasets.yan2025_people()
    counts = people[list(pb.behaviour.SEQUENCES)]
    assert (counts.sum(axis=1) == 298).all()
    assert set((299 * people["switch"] - counts.filter(regex="_switch$").sum(axis=1)).round(6)) == {0, 1}


@needs_oracles
def test_hbi_matches_the_reference_toolbox():
    trials = pd.concat(
        pd.DataFrame(
            {
                "subject": f"{n:02}",
                "block": 1,
                "trial": range(100),
                "choice": p["actions"] - 1.0,
                "reward": p["outcome"],
            }
        )
        for n, p in enumerate(oracle("cbm/all_data.mat", "data"))
    )
    models = [RW1(reward_range=(-1, 1)), RW2(reward_range=(-1, 1))]
    ours, theirs = pb.fit_hierarchical(models, trials, guessing=False), oracle("cbm/hbi_RL_dualRL.mat")
    output = theirs["output"]
    np.testing.assert_allclose(ours.runs["iterations"], [19, 6], atol=1)
    np.testing.assert_allclose(ours.runs["bound"], [theirs["exceedance"]["L"], theirs["exceedance"]["L0"]], atol=0.05)
    np.testing.assert_allclose(ours.models["frequency"], output["model_frequency"], atol=0.001)
    np.testing.assert_allclose(ours.models["pxp"], output["protected_exceedance_prob"], atol=0.0005)
    np.testing.assert_allclose(ours.group["mean"], np.concatenate(output["group_mean"]), atol=0.01)
    np.testing.assert_allclose(ours.group["error"], np.concatenate(output["group_hierarchical_errorbar"]), atol=0.002)
    np.testing.assert_allclose(ours.responsibility, output["responsibility"], atol=0.005)
