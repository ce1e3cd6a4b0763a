"""Model comparison where people guess, or where a model breaks."""

import numpy as np
import pandas as pd
import pytest
from examples import learners, one_block

import psybandit as pb
from psybandit.models import RW1, Kalman
from psybandit.runtime.backend import tf


def coin_flips(people, trials=100, seed=0):
    rng = np.random.default_rng(seed)
    flips = (one_block(*rng.integers(2, size=(2, trials)), subject=f"coin {n:03}") for n in range(people))
    return pd.concat(flips, ignore_index=True)


class Undefined(RW1):
    def logits(self, p, state):
        return super().logits(p, state) * np.nan


class UndefinedAfterABigWin(RW1):
    def update(self, p, state, choice, reward):
        return super().update(p, state, choice, reward + 0 * tf.sqrt(1.05 - reward))

    def check_rewards(self, rewards):
        pass


class AnyRewards(RW1):
    check_rewards = UndefinedAfterABigWin.check_rewards


def test_guessing_counts_the_arms_on_offer_in_free_choices():
    trials = one_block([0, 1, np.nan, 2, 2], subject=7).assign(
        offered_0=True, offered_1=[False, True, True, True, True], offered_2=True, forced=[False] * 4 + [True]
    )
    assert pb.behaviour.guessing(trials).to_dict() == {"7": pytest.approx(-np.log(2 * 3 * 3))}


@pytest.mark.slow
def test_on_coin_flips_guessing_wins(tmp_path):
    trials, models, store = coin_flips(40), [RW1(), Kalman()], pb.Store(tmp_path)
    result = pb.fit_hierarchical(models, trials, store=store)
    assert result.models.loc["guessing", "frequency"] > 0.9
    assert result.models["pxp"].drop("guessing").max() < 0.2
    np.testing.assert_allclose(result.models.sum(), 1)
    np.testing.assert_allclose(result.responsibility.sum(axis=1), 1)

    evidence = pd.DataFrame({m.name: pb.fit(m, trials, by="subject", store=store).log_evidence for m in models})
    assert pb.stats.select_models(evidence, guessing=pb.behaviour.guessing(trials)).loc["guessing", "pxp"] > 0.99


@pytest.mark.slow
def test_guessers_are_told_from_learners():
    task = pb.tasks.restless(subjects=28, trials=200, arms=2)
    learning = pb.simulate(pb.with_parameters(RW1(), learning_rate=0.4, beta=6), task)
    trials = pd.concat([learning, coin_flips(12, 200)])
    responsibility = pb.fit_hierarchical([RW1(), Kalman()], trials).responsibility
    guesses = responsibility["guessing"] > 0.5
    assert (guesses == guesses.index.str.startswith("coin")).mean() > 0.9


def test_where_nobody_guesses_the_models_keep_their_protected_exceedance():
    certain = pd.DataFrame({"a": [0] * 18 + [-50] * 12, "b": [-50] * 18 + [0] * 12})
    alone = pb.stats.select_models(certain)
    together = pb.stats.select_models(certain, guessing=pd.Series(-100, certain.index))
    assert alone.loc["a", "pxp"] < 0.7 < alone.loc["a", "xp"]
    np.testing.assert_allclose(together["pxp"], [*alone["pxp"], 0], atol=1e-5)
    np.testing.assert_allclose(together["frequency"], np.array([19, 13, 1]) / 33)
    with pytest.raises(ValueError, match="no value for subject '29'"):
        pb.stats.select_models(certain, guessing=pd.Series(-100, range(29)))


@pytest.mark.slow
def test_a_model_that_is_nan_for_everybody_is_left_out_and_changes_nothing():
    trials = learners(subjects=8)
    with pytest.warns(UserWarning, match="leaves out Undefined"):
        result = pb.fit_hierarchical([Undefined(), RW1(), Kalman()], trials, iterations=3)
    assert result.left_out == ("Undefined",)
    assert result.models.loc["Undefined"].isna().all()
    expected = pb.fit_hierarchical([RW1(), Kalman()], trials, iterations=3)
    pd.testing.assert_frame_equal(result.models.drop("Undefined"), expected.models)
    with pytest.raises(ValueError, match="Undefined: the likelihood is not finite for anybody"):
        pb.fit_hierarchical([Undefined()], trials)


@pytest.mark.slow
def test_a_model_that_is_nan_for_one_person_loses_only_them():
    trials = learners(subjects=8)
    trials.loc[(trials["subject"] == "sim_3") & (trials["trial"] == 5), "reward"] = 1.1
    result = pb.fit_hierarchical([UndefinedAfterABigWin(), AnyRewards()], trials, iterations=3)
    assert result.models.notna().all(axis=None)
    assert result.runs["bound"].notna().all()
    share = result.responsibility["UndefinedAfterABigWin"]
    assert share["sim_3"] == 0 < share.drop("sim_3").min()
    assert "no mode found" in result.fits["UndefinedAfterABigWin"].flags["sim_3"]
    with pytest.raises(ValueError, match="finite likelihood for subject 'sim_3'"):
        pb.fit_hierarchical([UndefinedAfterABigWin()], trials, iterations=1)


@pytest.mark.parametrize(
    "call",
    [
        pb.fit_hmm,
        pb.behaviour.guessing,
        lambda trials, **options: pb.cross_validate(pb.models.LIN(1), trials, **options),
        lambda trials, **options: pb.sweep(pb.models.LSTM(2, 2), trials, every=2, folds=2, **options),
        lambda trials, **options: pb.fit_hierarchical([RW1()], trials, iterations=1, **options),
        lambda trials, **options: pb.split_half(RW1(), trials, joint=False, **options).reliability,
    ],
    ids=["fit_hmm", "guessing", "cross_validate", "sweep", "fit_hierarchical", "split_half"],
)
@pytest.mark.slow
def test_choices_coded_1_and_2_are_refused_unless_there_are_three_arms(call):
    trials = coin_flips(4, 30).eval("choice = choice + 1")
    with pytest.raises(ValueError, match=r"coded \[1, 2\]"):
        call(trials)
    call(trials, arms=3)
