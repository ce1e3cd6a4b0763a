"""The standard models against slow oracles, on designs with every feature at once."""

import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import standard_oracles as oracles

import psybandit as pb
from psybandit.models import ORL, RW1, DecayingKalman, DeltaRule, GoNoGo, HybridExplorer, PVLDelta
from psybandit.running import paths

SIGNED = (-1.0, 1.0)
HABITS = dict(perseveration=True, choice_kernel=True, lapse=True)


def study(arms, low, *, rich, length=60, seed=0):
    """Random choices and rewards, with misses. A rich one has cues, offers, forgone outcomes and blank trials."""
    rng = np.random.default_rng(seed)
    size = 2 * length
    rewards = np.linspace(low, 1, 9)
    trials = pd.DataFrame({"subject": np.repeat(["a", "b"], length), "block": 1, "trial": np.arange(size)})
    ranks = rng.random((size, arms)).argsort(axis=1)
    trials["choice"] = np.where(rng.random(size) < 0.05, np.nan, ranks.argmin(axis=1))
    trials["reward"] = rng.choice(rewards, size)
    if rich:
        count = rng.choice([2, 2, min(3, arms)], size)
        for arm in range(arms):
            trials[f"offered_{arm}"] = ranks[:, arm] < count
        trials["cue"] = rng.choice(["x", "y"], size)
        trials["no_feedback"] = rng.random(size) < 0.15
        shown = (count == 2) & (rng.random(size) < 0.6) & ~trials["no_feedback"] & trials["choice"].notna()
        trials["forgone"] = np.where(shown, rng.choice(rewards, size), np.nan)
        trials["reward"] = trials["reward"].mask(trials["no_feedback"])
    return trials


def some_parameters(model, arms):
    space = model.space(arms)
    theta = space.prior_mean + np.random.default_rng(1).uniform(-1, 1, space.size)
    return dict(zip(space.names, space.natural(theta), strict=True))


def case(name, model, oracle, arms=4, low=0.0, **settings):
    return pytest.param(model, oracle, arms, low, settings, id=name)


QUICK = [
    case(
        "confirmation, forgetting, start, context and habits",
        DeltaRule(
            rates="confirmation", counterfactual=True, forgetting=True, fitted_start=True, relative=True, **HABITS
        ),
        oracles.Delta,
        counterfactual=True,
    ),
    case("Daw", DecayingKalman(counterfactual=True), oracles.Daw, counterfactual=True),
    case("ORL", ORL(), oracles.ORL, low=-1.0),
]
OTHERS = [
    case(
        "fictitious, sensitivity and Pearce-Hall",
        DeltaRule(rates="valence", fictitious=True, sensitivity=True, pearce_hall=True, reward_range=SIGNED),
        oracles.Delta,
        low=-1.0,
        fictitious=True,
    ),
    case(
        "counterfactual and fictitious",
        DeltaRule(rates="choice", counterfactual=True, fictitious=True),
        oracles.Delta,
        counterfactual=True,
        fictitious=True,
    ),
    case("Daw with a start", DecayingKalman(bonus=False, fitted_start=True, noise=0.2), oracles.Daw, noise=0.2),
    case("Gershman", HybridExplorer(), oracles.Gershman),
    case(
        "Gershman with fixed arms",
        HybridExplorer(drift=0, reward_range=SIGNED, noise=0.1, start_sd=0.3),
        oracles.Gershman,
        low=-1.0,
        noise=0.2,
        start_sd=0.6,
        centre=0.0,
    ),
    case("go/no-go", GoNoGo(), oracles.GoNoGo, arms=2, low=-1.0),
    case("go/no-go with two sensitivities", GoNoGo(go=0, sensitivity=True), oracles.GoNoGo, arms=2, low=-1.0, go=0),
    case("PVL-delta", PVLDelta(), oracles.PVL, low=-1.0),
]


def check_against_oracle(model, oracle, arms, low, settings, rich):
    trials = study(arms, low, rich=rich)
    parameters = some_parameters(model, arms)
    settings = settings | ({"low": low} if oracle is oracles.Delta else {})
    policy, signals = oracles.run(oracle, trials, arms, parameters, **settings)
    answered = trials["choice"].dropna().astype(int)
    signals["choice_probability"] = pd.Series(policy[answered.index, answered], answered.index)
    ours = pb.regressors(pb.with_parameters(model, arms=arms, **parameters), trials)
    for name, expected in signals.items():
        known = slice(None) if name.endswith("prediction_error") else expected.notna()
        np.testing.assert_allclose(ours[name][known], expected[known], atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("model", "oracle", "arms", "low", "settings"),
    QUICK + [pytest.param(*other.values, id=other.id, marks=pytest.mark.slow) for other in OTHERS],
)
def test_a_model_matches_its_oracle_on_a_rich_design(model, oracle, arms, low, settings):
    check_against_oracle(model, oracle, arms, low, settings, rich=True)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "oracle", "arms", "low", "settings"), QUICK + OTHERS[:1])
def test_a_model_matches_its_oracle_on_a_plain_design(model, oracle, arms, low, settings):
    check_against_oracle(model, oracle, arms, low, settings, rich=False)


@pytest.mark.slow
@pytest.mark.parametrize("model", [QUICK[0].values[0], ORL()], ids=["DeltaRule", "ORL"])
def test_interleaved_pairs_on_offer_give_what_separate_blocks_would(model):
    trials = study(2, getattr(model, "reward_range", SIGNED)[0], rich=False).dropna()
    pair = np.random.default_rng(2).integers(2, size=len(trials))
    offers = {f"offered_{arm}": pair == arm // 2 for arm in range(4)}
    parameters = some_parameters(model, 2)
    together = pb.log_likelihood(model, trials.assign(choice=trials["choice"] + 2 * pair, **offers), **parameters)
    apart = pb.log_likelihood(model, trials.assign(block=pair), **parameters)
    np.testing.assert_allclose(together, apart, rtol=1e-9)


def test_fictitious_updating_is_the_rule_of_rw1_with_all_arms():
    trials = study(3, 0.0, rich=False)
    ours = pb.log_likelihood(DeltaRule(fictitious=True), trials, learning_rate=0.3, beta=4)
    np.testing.assert_allclose(ours, pb.log_likelihood(RW1(all_arms=True), trials, learning_rate=0.3, beta=4))


def test_a_signed_model_refuses_rescaled_rewards_and_takes_a_payscale():
    signed = study(4, -1.0, rich=False)
    rescaled = signed.assign(reward=(signed["reward"] + 1) / 2, file_reward=100 * signed["reward"])
    parameters = some_parameters(PVLDelta(), 4)
    with pytest.raises(ValueError, match="give the model a payscale"):
        pb.log_likelihood(PVLDelta(), rescaled, **parameters)
    np.testing.assert_allclose(
        pb.log_likelihood(PVLDelta(payscale=100), rescaled, **parameters),
        pb.log_likelihood(PVLDelta(), signed, **parameters),
    )
    with pytest.raises(ValueError, match="file_reward"):
        pb.log_likelihood(PVLDelta(payscale=100), signed, **parameters)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (DeltaRule(), {"rates": "two"}, "rates must be one of"),
        (DeltaRule(), {"rates": "choice"}, "no other arm learns"),
        (DeltaRule(), {"sensitivity": True}, "both losses and gains"),
        (DeltaRule(), {"reward_range": (1, 0)}, "lowest, highest"),
        (DeltaRule(), {"counterfactual": True, "payscale": 1}, "cannot go with"),
        (DecayingKalman(), {"noise": 0}, "noise must be"),
        (GoNoGo(), {"go": 2}, "arm 0 or arm 1"),
        (ORL(), {"payscale": 0}, "positive number"),
    ],
)
def test_settings_that_make_no_sense_are_refused(model, settings, message):
    with pytest.raises(ValueError, match=message):
        replace(model, **settings)


def test_rewards_outside_the_range_are_refused():
    with pytest.raises(ValueError, match="reward_range"):
        pb.log_likelihood(DeltaRule(), study(2, -1.0, rich=False), learning_rate=0.5, beta=1)


@pytest.mark.slow
@pytest.mark.parametrize("model", [QUICK[0].values[0], PVLDelta()], ids=["DeltaRule", "PVLDelta"])
def test_a_fit_converges_through_misses_zeros_and_blank_trials(model):
    trials = study(4, getattr(model, "reward_range", SIGNED)[0], rich=True)
    assert pb.fit(model, trials, by="subject", starts=2).converged.all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Confirmation", "GoNoGo"])
def test_a_sample_of_the_recovery_benchmark(name):
    """With 40 people, a rank correlation of 0.4 has a one-sided p of 0.005."""
    benchmark = runpy.run_path(str(paths.ROOT / "benchmarks" / "recovery.py"))
    assert benchmark["recovery"](name, people=40)["rho"].drop("lapse", errors="ignore").min() > 0.4
