import numpy as np
import pandas as pd
import pytest
from examples import learners, random_trials
from scipy.special import expit

import psybandit as pb

pytestmark = pytest.mark.slow


def different_people(count, seed=0):
    rng = np.random.default_rng(seed)
    z = pd.DataFrame(rng.normal(size=(count, 3)), pb.tasks.subject_names(count))
    values = {"learning_rate": expit(z[0] - 0.5), "beta": np.exp(1 + 0.5 * z[1]), "perseveration": 0.5 + 0.7 * z[2]}
    task = pb.tasks.restless(subjects=count, arms=2, trials=100, hazard=0.2, seed=seed)
    return pb.simulate(pb.with_parameters(pb.models.QLP(), **values), task, seed=seed)


def test_pooled_errors_match_refitting_without_each_person():
    trials = different_people(25)
    fit = pb.fit(pb.models.QLP(), trials, by=None, starts=2)
    without = pd.concat(
        trials[trials["subject"] != left_out].assign(group=left_out, subject=left_out + trials["subject"])
        for left_out in trials["subject"].unique()
    ).dropna(subset="choice")
    refits = pb.fit(pb.models.QLP(), without, by="group", starts=2).parameters
    np.testing.assert_allclose(fit.standard_errors.iloc[0], np.sqrt(24) * refits.std(ddof=0), rtol=0.05)


def test_groups_from_one_population_differ_at_the_stated_rate():
    """With errors from the Hessian alone, about 40% of these tests reject."""
    studies, size = 200, 20
    trials = different_people(2 * studies * size)
    fit = pb.fit(pb.models.QLP(), trials.assign(group=pd.factorize(trials["subject"])[0] // size), by="group", starts=1)
    estimates, errors = (table.to_numpy().reshape(2, studies, -1) for table in (fit.parameters, fit.standard_errors))
    rejected = np.abs(estimates[0] - estimates[1]) / np.hypot(*errors) > 1.96
    assert 0.025 < rejected.mean() < 0.08


def test_a_group_of_one_has_that_person_s_errors():
    trials = learners(subjects=3, trials=200)
    trials["group"] = trials["subject"] == "sim_1"
    pooled = pb.fit(pb.models.QLP(), trials, by="group", starts=2).standard_errors.loc[True]
    alone = pb.fit(pb.models.QLP(), trials, by="subject", method="ml", starts=2).standard_errors.loc["sim_1"]
    np.testing.assert_allclose(pooled, alone, rtol=1e-3)


def test_choices_coded_from_one_are_refused_unless_the_arms_are_stated():
    trials = random_trials().eval("choice = choice + 1")
    with pytest.raises(ValueError, match=r"coded \[1, 2\].*arms=3"):
        pb.fit(pb.models.QL(), trials, by=None)
    with pytest.raises(ValueError, match="Arms count from 0"):
        pb.log_likelihood(pb.models.QL(), trials, learning_rate=0.5, beta=1)
    assert pb.fit(pb.models.QL(), trials, by=None, arms=3, starts=1).arms == 3


def test_groups_keep_the_order_of_their_categories():
    trials = random_trials().astype({"group": pd.CategoricalDtype(["b", "a"])})
    fit = pb.fit(pb.models.QL(), trials, by="group", starts=1)
    assert fit.parameters.index.tolist() == ["b", "a"]
    assert pb.score(fit, trials)["log_likelihood"].iloc[::2].sum() == pytest.approx(fit.log_likelihood["a"])
