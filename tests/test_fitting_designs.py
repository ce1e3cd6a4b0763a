"""Cues, offers, forced trials and the rest of a design, in every way of fitting and of describing choices.

The oracles here walk through the table a row at a time, and share no code with the library.
"""

import numpy as np
import pandas as pd
import pytest
from examples import random_trials
from scipy import optimize
from scipy.special import expit, logsumexp

import psybandit as pb
from psybandit.models import LIN

ARMS = 3
OFFERED = [f"offered_{arm}" for arm in range(ARMS)]


def designed(seed=0, subjects=6):
    """Random choices between two of three arms, under two interleaved cues, with every kind of trial."""
    trials = random_trials(seed, subjects, blocks=3, longest=60, arms=ARMS, misses=0.05).drop(columns="group")
    rng, size = np.random.default_rng(seed), len(trials)
    absent = (trials["choice"].fillna(0).to_numpy() + rng.integers(1, ARMS, size)) % ARMS
    hidden = rng.random(size) < 0.15
    return trials.assign(
        cue=rng.choice(["x", "y"], size),
        **{name: absent != arm for arm, name in enumerate(OFFERED)},
        forced=rng.random(size) < 0.15,
        no_feedback=hidden,
        reward=trials["reward"].mask(hidden),
        forgone=np.where(rng.random(size) < 0.5, rng.integers(2, size=size), np.nan),
        stake=rng.uniform(0.5, 2, size),
    )


def stretches(trials):
    """The rows of each subject, block and cue, as lists of dicts."""
    return [rows.to_dict("records") for _, rows in trials.groupby(["subject", "block", "cue"])]


def log_probability(logits, row):
    if np.isnan(row["choice"]) or row["forced"]:
        return 0
    return logits[int(row["choice"])] - logsumexp(logits[[row[name] for name in OFFERED]])


def teaches(row):
    return not (np.isnan(row["choice"]) or row["no_feedback"])


class Staked(pb.Model):
    """Learns from forgone outcomes too, and chooses more sharply when more is at stake."""

    parameters = {"learning_rate": pb.Parameter(0, 1), "weight": pb.Parameter()}

    def initial_state(self, p, arms):
        return {"value": np.zeros((arms, 1))}

    def logits(self, p, state, *, stake):
        return p.weight * stake * state["value"]

    def update(self, p, state, choice, reward, *, forgone, forgone_arm):
        value = state["value"]
        return {"value": value + p.learning_rate * (choice * (reward - value) + forgone_arm * (forgone - value))}


def staked_log_likelihood(theta, all_rows, counts=lambda row: True):
    rate, total = expit(theta[0]), 0
    for rows in all_rows:
        value = np.zeros(ARMS)
        for row in rows:
            total += counts(row) * log_probability(theta[1] * row["stake"] * value, row)
            if teaches(row):
                chosen = int(row["choice"])
                value[chosen] += rate * (row["reward"] - value[chosen])
                if not np.isnan(row["forgone"]):
                    (other,) = (arm for arm in range(ARMS) if row[OFFERED[arm]] and arm != chosen)
                    value[other] += rate * (row["forgone"] - value[other])
    return total


def lin_log_likelihood(weights, all_rows, lags):
    total = 0
    for rows in all_rows:
        history = [[1 / ARMS] * (ARMS - 1) + [0] * ARMS] * lags
        for row in rows:
            total += log_probability(np.r_[0, weights.reshape(ARMS - 1, -1) @ np.r_[1, np.ravel(history)]], row)
            if teaches(row):
                chosen = np.eye(ARMS)[int(row["choice"]), 1:]
                history = [[*chosen, row["reward"], *chosen * row["reward"]], *history[:-1]]
    return total


@pytest.mark.slow
def test_lin_s_regression_finds_the_optimum_of_the_oracle():
    trials = designed()
    fit, rows = pb.fit(LIN(2), trials, by=None), stretches(trials)
    weights = fit.theta.iloc[0].to_numpy()
    assert fit.losses.shape == (1, 1), "one start"
    assert -fit.losses.iat[0, 0] == pytest.approx(lin_log_likelihood(weights, rows, 2)), "the regression's own loss"
    assert fit.log_likelihood.item() == pytest.approx(-fit.losses.iat[0, 0]), "and the engine's"
    assert np.abs(optimize.approx_fprime(weights, lin_log_likelihood, 1e-6, rows, 2)).max() < 0.01


@pytest.mark.slow
def test_a_subclass_of_lin_is_fitted_by_its_own_equations():
    class Doubled(LIN):
        def logits(self, p, state):
            return 2 * super().logits(p, state)

    plain, doubled = (pb.fit(model, random_trials(), by=None, starts=1) for model in (LIN(1), Doubled(1)))
    np.testing.assert_allclose(2 * doubled.parameters, plain.parameters, atol=1e-3)


@pytest.mark.slow
def test_cross_validation_scores_free_choices_under_a_fit_to_the_others():
    trials = designed()
    scores = pb.cross_validate(Staked(), trials, folds=2).set_index("subject")
    held_out = trials["subject"].map(scores["fold"]) == 0
    theta = pb.fit(Staked(), trials[~held_out], by=None).theta.iloc[0].to_numpy()
    for subject, rows in trials[held_out].groupby("subject"):
        free = (rows["choice"].notna() & ~rows["forced"]).sum()
        assert scores.loc[subject, "trials"] == free
        expected = -staked_log_likelihood(theta, stretches(rows)) / free
        assert scores.loc[subject, "nlp"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_hbi_finds_each_person_s_mode_under_the_group_s_prior():
    trials = designed()
    only_forced = trials[trials["subject"] == "000"].assign(subject="watcher", forced=True)
    result = pb.fit_hierarchical([Staked()], pd.concat([trials, only_forced]), iterations=3)
    assert "watcher" not in result.responsibility.index
    group, fit = result.group.loc["Staked"], result.fits["Staked"]
    variance = group["error"] ** 2 * group["df"]  # with these priors, the weight equals the degrees of freedom
    rows = stretches(trials[trials["subject"] == "002"])

    def loss(theta):
        return ((theta - group["mean"]) ** 2 / variance).sum() / 2 - staked_log_likelihood(theta, rows)

    np.testing.assert_allclose(fit.theta.loc["002"], optimize.minimize(loss, group["mean"]).x, atol=1e-3)


@pytest.mark.slow
def test_split_halves_score_half_of_the_free_choices_and_learn_from_all():
    trials = designed()
    free = trials[trials["choice"].notna() & ~trials["forced"]]
    parts = free.groupby(["subject", "cue", "no_feedback"])["choice"]
    size = parts.transform("size")
    trials["early"] = (parts.cumcount() < size // 2)[size > 1].astype(float)  # a lone trial is in neither half

    def estimate(rows, early):
        def loss(theta):
            return theta @ theta / (2 * 2.5**2) - staked_log_likelihood(theta, rows, lambda row: row["early"] == early)

        return min((optimize.minimize(loss, [0, sign]) for sign in (-1, 1)), key=lambda found: found.fun).x

    people = [stretches(rows) for _, rows in trials.groupby("subject")]

    def given_trial_counts(early):
        """These people did unequal numbers of trials, so what that number predicts is taken out."""
        estimates = pd.DataFrame([estimate(rows, early) for rows in people])
        log_count = np.log1p((trials["early"] == early).groupby(trials["subject"]).sum().to_numpy())
        return estimates.apply(lambda column: column - np.polyval(np.polyfit(log_count, column, 1), log_count))

    first, second = given_trial_counts(1), given_trial_counts(0)
    result = pb.split_half(Staked(), trials)
    np.testing.assert_allclose(result.reliability["r"], first.corrwith(second), atol=1e-3)
    assert result.latent.notna().all(axis=None)


@pytest.mark.parametrize("seed", range(3))
def test_indices_and_sequences_follow_an_arm_to_its_next_offer(seed):
    trials = designed(seed, subjects=1)

    def move(rows, t):
        """Whether the choice at t is repeated at its next offer, and when that is."""
        if not np.isnan(rows[t]["choice"]):
            later = next((u for u in range(t + 1, len(rows)) if rows[u][OFFERED[int(rows[t]["choice"])]]), None)
            if later and not np.isnan(rows[later]["choice"]) and not rows[later]["forced"]:
                return "stay" if rows[later]["choice"] == rows[t]["choice"] else "switch", later
        return None, None

    counts, stays = dict.fromkeys(pb.behaviour.SEQUENCES, 0), {"loss": [], "win": [], None: []}
    for rows in stretches(trials):
        outcomes = [["loss", "win"][int(row["reward"])] if teaches(row) else None for row in rows]
        for t in range(len(rows)):
            first, later = move(rows, t)
            if first:
                stays[outcomes[t]].append(first == "stay")
                if outcomes[later] and move(rows, later)[0]:
                    counts[f"{first}_{outcomes[later]}_{move(rows, later)[0]}"] += 1
    reward = trials.dropna(subset="choice").query("not forced")["reward"].mean()
    expected = [1 - np.mean(sum(stays.values(), [])), np.mean(stays["win"]), 1 - np.mean(stays["loss"]), reward]
    assert pb.behaviour.indices(trials).iloc[0].tolist() == pytest.approx(expected)
    assert pb.behaviour.sequence_counts(trials).iloc[0].to_dict() == counts
    steps = pb.behaviour.annotate(trials)
    assert steps["won"].isna().tolist() == steps["no_feedback"].tolist()
    assert pb.behaviour.runs(trials)["length"].sum() == (~steps["forced"]).sum()


def interleaved():
    """The same choices three ways: in separate blocks, under interleaved cues, and as pairs out of four arms."""
    blocks = random_trials(subjects=3, blocks=2, misses=0.1)
    cues = blocks.assign(cue=blocks["block"], block=1, trial=2 * blocks["trial"] + blocks["block"])
    pairs = cues.assign(
        choice=cues["choice"] + 2 * (cues["cue"] - 1),
        **{f"offered_{arm}": cues["cue"] == 1 + arm // 2 for arm in range(4)},
    )
    return blocks, cues, pairs.drop(columns="cue")


def test_interleaved_cues_and_pairs_are_described_as_separate_blocks_are():
    def described(trials):
        steps = pb.behaviour.annotate(trials)
        runs = pb.behaviour.runs(trials)[["subject", "length", "previous"]]
        return [
            pb.behaviour.indices(trials),
            pb.behaviour.sequence_counts(trials),
            pb.behaviour.stay_by_rewards(steps),
            pb.behaviour.stay_by_repeats(steps),
            runs.sort_values(list(runs), ignore_index=True),
        ]

    blocks, *others = interleaved()
    for trials in others:
        for ours, expected in zip(described(trials), described(blocks), strict=True):
            pd.testing.assert_frame_equal(ours, expected)


def test_the_hmm_has_a_chain_for_each_cue_and_refuses_offers_that_change():
    blocks, cues, pairs = interleaved()
    expected = pb.fit_hmm(blocks, restarts=2)
    for trials in (cues, pairs.assign(block=blocks["block"])):
        fit = pb.fit_hmm(trials, restarts=2)
        pd.testing.assert_frame_equal(fit.parameters, expected.parameters)
        pd.testing.assert_frame_equal(fit.states, expected.states)
    with pytest.raises(ValueError, match="same arms on offer"):
        pb.fit_hmm(pairs)


def test_the_hmm_skips_forced_trials():
    trials = random_trials().assign(forced=lambda rows: rows["trial"] % 4 == 1)
    ours, expected = (pb.fit_hmm(table, restarts=2) for table in (trials, trials[~trials["forced"]]))
    pd.testing.assert_frame_equal(ours.parameters, expected.parameters)
    assert ours.states["explore"].isna().equals(trials["forced"])


@pytest.mark.parametrize("kind", [int, "category"])
def test_whole_number_ids_come_back_as_text_from_every_summary(kind):
    trials = random_trials(subjects=11).astype({"subject": int}).astype({"subject": kind})
    people = pb.fit_hmm(trials, restarts=1).parameters.index
    assert people.tolist() == sorted(map(str, range(11)))
    for summary in (pb.behaviour.indices, pb.behaviour.sequence_counts, pb.behaviour.guessing):
        pd.testing.assert_index_equal(summary(trials).index, people)
    for table in (pb.behaviour.runs(trials), pb.behaviour.stay_by_rewards(pb.behaviour.annotate(trials))):
        assert table["subject"].isin(people).all()
