"""Fair comparisons with a network: cognitive models that adapt, and networks that stop on an inner split."""

import numpy as np
import pandas as pd
import pytest
from examples import learners

import psybandit as pb

MODEL = pb.models.QL()


@pytest.fixture(scope="module")
def study():
    trials = learners(subjects=6, trials=20)
    trials["choice"] = trials["choice"].mask(trials.index % 9 == 0)
    fit = pb.fit(MODEL, trials, by="subject", starts=2)
    return trials, fit, pd.Series([0, 1] * 3, fit.theta.index)


def test_the_score_is_that_of_predicting_each_trial_from_the_earlier_ones(study):
    trials, fit, folds = study
    draws, rows = pb.population(fit, folds.index[folds != 0], draws=8), trials.query("subject == 'sim_1'")
    policies, weight, losses = np.array([pb.predict(draws.only(k), rows) for k in range(8)]), np.ones(8), []
    for t, choice in rows["choice"].dropna().astype(int).items():
        losses.append(-np.log(weight @ policies[:, t, choice] / weight.sum()))
        weight *= policies[:, t, choice]
    assert pb.score_adaptive(fit, trials, folds, draws=8)["nlp"]["sim_1"] == pytest.approx(np.mean(losses))


def test_the_fits_of_a_fold_do_not_reach_its_own_scores(study):
    trials, fit, folds = study
    flipped = trials.assign(reward=trials["reward"].mask(trials["subject"].map(folds) == 0, 1 - trials["reward"]))
    before, after = (
        pb.score_adaptive(f, trials, folds, draws=20)["nlp"]
        for f in (fit, pb.fit(MODEL, flipped, by="subject", starts=2))
    )
    assert np.isclose(before, after, atol=1e-7, rtol=0).tolist() == (folds == 0).tolist()


@pytest.mark.slow
def test_a_network_stops_before_it_overfits_and_its_held_out_people_have_no_say():
    trials, model = learners(subjects=8, trials=15), pb.models.LSTM(10, 400)
    stopped = pb.cross_validate(model, trials, folds=2, stop_early=True).set_index("subject")
    assert stopped["nlp"].mean() < pb.cross_validate(model, trials, folds=2)["nlp"].mean()
    first = stopped["fold"] == 0
    noise = trials["choice"].mask(trials["subject"].map(first), np.random.default_rng(0).integers(2, size=len(trials)))
    again = pb.cross_validate(model, trials.assign(choice=noise), folds=2, stop_early=True).set_index("subject")
    assert 0 < again["iteration"][first].min() == stopped["iteration"][first].max() < 400


def test_an_adaptive_probe_by_hand():
    """One agent ignores rewards. The other, after a win, stays with chance 0.9."""
    agents = pb.with_parameters(MODEL, learning_rate=1, beta=pd.Series([0, np.log(9)], ["a", "b"]))
    expected = [0.5, 0.7, (0.5**2 + 0.9**2) / (0.5 + 0.9)]
    assert pb.probe_adaptive(agents, "RRR", rewarded=[1, 2]).tolist() == pytest.approx(expected)
