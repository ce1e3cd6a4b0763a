import numpy as np
import pandas as pd
import pytest
from examples import one_block
from scipy.special import expit

import psybandit as pb
from psybandit.fitting.reliability import spearman_brown
from psybandit.models import RW1


def play(learning_rate, beta, seed):
    """Simulated people do 100 trials of a restless bandit."""
    names = pb.tasks.subject_names(len(beta))
    agents = pb.with_parameters(RW1(), learning_rate=pd.Series(learning_rate, names), beta=pd.Series(beta, names))
    return pb.simulate(agents, pb.tasks.restless(subjects=len(beta), trials=100, arms=2, seed=seed), seed=seed)


@pytest.mark.slow
def test_the_reliability_is_that_of_a_simulated_retest_and_the_latent_correlation_is_not():
    rng = np.random.default_rng(0)
    people = expit(rng.normal(-0.5, 0.7, 500)), np.exp(rng.normal(1.3, 0.4, 500))
    test, retest = (play(*people, seed) for seed in (1, 2))
    first, second = (pb.fit(RW1(), trials, by="subject", starts=2).theta for trials in (test, retest))
    result = pb.split_half(RW1(), test)
    # Each side has a standard error of about 0.05.
    np.testing.assert_allclose(result.reliability["spearman_brown"], first.corrwith(second), atol=0.15)
    assert (result.latent["spearman_brown"] > first.corrwith(second) + 0.15).all()
    assert result.reliability["latent_r"].equals(result.latent["r"])


@pytest.mark.slow
def test_a_negative_reliability_stays_negative():
    log_beta = np.random.default_rng(0).normal(0, 1, 60)
    early, late = (play(np.full(60, 0.4), 3 * np.exp(sign * log_beta), seed) for seed, sign in enumerate((1, -1)))
    beta = pb.split_half(RW1(), pd.concat([early, late.assign(block=2)]), joint=False).reliability.loc["beta"]
    assert -1 < beta["low"] < beta["spearman_brown"] < beta["high"] < -0.3


def test_spearman_and_brown_s_formula_stays_a_correlation():
    assert spearman_brown(np.array([0.5, -0.5, -1])).tolist() == pytest.approx([2 / 3, -2 / 3, -1])


def test_both_halves_hold_every_cue():
    first, second = pb.halves(one_block([0] * 6).assign(cue=list("aaaabb")))
    assert first["trial"].tolist() == [1, 2, 5]
    assert second["trial"].tolist() == [3, 4, 6]


@pytest.mark.slow
def test_unequal_numbers_of_trials_do_not_pass_for_reliability():
    """Everybody is the same, so no estimate is reliable. Those with few trials lie nearer the prior in both halves."""
    agents = pb.with_parameters(pb.models.RW1(), learning_rate=0.3, beta=6)
    task = pb.tasks.restless(subjects=400, trials=150, arms=2, hazard=0.2)
    trials = pb.simulate(agents, task[(task["subject"] > "sim_200") | (task["trial"] <= 16)])
    reliability = pb.split_half(agents.model, trials, joint=False).reliability
    assert (reliability["r"].abs() < 3 / np.sqrt(400)).all()
