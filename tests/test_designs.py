"""Offers, cues, forced trials, missing feedback, forgone outcomes and further columns, against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from examples import random_agents, random_trials
from scipy.optimize import approx_fprime
from scipy.special import softmax

import psybandit as pb
from psybandit.models import GQL, QLP, RW1, ArmLSTM, Kalman
from psybandit.models.inputs import last_choice

ARMS = 4
VALUES = {"rate": 0.4, "forgone_rate": 0.2, "beta": 2.0, "stay": 0.7, "greed": 0.5, "hurt": 0.3}


class Everything(pb.Model):
    """It names every kind of input, and its `mood` can be shared by all cues."""

    parameters = {name: pb.Parameter() for name in VALUES}

    def __init__(self, shared=()):
        self.shared_by_cues = shared

    def initial_state(self, p, arms):
        return {"value": p.greed * np.ones((arms, 1)), "previous": np.zeros((arms, 1)), "mood": np.zeros(1)}

    def logits(self, p, state, *, size):
        return (p.beta + state["mood"]) * state["value"] + p.stay * state["previous"] + p.greed * size

    def update(self, p, state, choice, reward, *, offered, feedback, forgone, forgone_arm, pain):
        value = state["value"]
        value += feedback * choice * p.rate * (reward - p.hurt * pain - value)
        value += forgone_arm * p.forgone_rate * (forgone - value)
        mood = state["mood"] + feedback * p.rate * (reward - state["mood"])
        return {"value": value, "previous": last_choice(choice, state["previous"], offered), "mood": mood}


def by_hand(trials, shared=False, **p):
    """The policy on every row. `rate` may be a dict by condition."""
    policy = pd.DataFrame(np.nan, trials.index, range(ARMS))
    for _, block in trials.sort_values("trial").groupby(["subject", "block"]):
        values, previous, moods = {}, {}, {}
        for at, row in zip(block.index, block.to_dict("records"), strict=True):
            value = values.setdefault(row["cue"], np.full(ARMS, p["greed"]))
            last = previous.setdefault(row["cue"], np.zeros(ARMS))
            whose = "all" if shared else row["cue"]
            mood = moods.get(whose, 0)
            arms = [arm for arm in range(ARMS) if row[f"offered_{arm}"]]
            logits = [(p["beta"] + mood) * value[a] + p["stay"] * last[a] + p["greed"] * row[f"size_{a}"] for a in arms]
            policy.loc[at] = 0.0
            policy.loc[at, arms] = softmax(logits)
            if np.isnan(row["choice"]):
                continue
            chosen = int(row["choice"])
            last[arms] = 0
            last[chosen] = 1
            if row["no_feedback"]:
                continue
            rate = p["rate"][row["condition"]] if isinstance(p["rate"], dict) else p["rate"]
            value[chosen] += rate * (row["reward"] - p["hurt"] * row["pain"] - value[chosen])
            moods[whose] = mood + rate * (row["reward"] - mood)
            if not np.isnan(row["forgone"]):
                (other,) = set(arms) - {chosen}
                value[other] += p["forgone_rate"] * (row["forgone"] - value[other])
    return policy


def log_likelihood_by_hand(trials, **settings):
    free = trials["choice"].notna() & ~trials["forced"]
    policy = by_hand(trials, **settings)[free].to_numpy()
    return np.log(policy[np.arange(free.sum()), trials["choice"][free].astype(int)]).sum()


def designed(seed=0, subjects=3):
    rng = np.random.default_rng(seed)
    trials = random_trials(seed, subjects=subjects, blocks=2)
    size = len(trials)
    shuffled = rng.permuted(np.tile(np.arange(ARMS), (size, 1)), axis=1)
    count = rng.choice([2, 2, 3], size)
    for arm in range(ARMS):
        trials[f"offered_{arm}"] = (shuffled == arm).argmax(axis=1) < count
        trials[f"size_{arm}"] = np.where(trials[f"offered_{arm}"], rng.random(size), np.nan)
    no_feedback = rng.random(size) < 0.2
    return trials.assign(
        choice=np.where(rng.random(size) < 0.1, np.nan, shuffled[:, 0]),
        cue=rng.choice(["x", "y", "z"], size),
        condition=rng.choice(["gain", "loss"], size),
        forced=rng.random(size) < 0.2,
        no_feedback=no_feedback,
        reward=np.where(no_feedback, np.nan, rng.random(size)),
        pain=np.where(no_feedback, np.nan, rng.random(size)),
        forgone=np.where((count == 2) & (rng.random(size) < 0.5), rng.random(size), np.nan),
    )


def agents_of(model, **changes):
    return pb.with_parameters(model, arms=ARMS, **VALUES | changes)


@pytest.mark.parametrize("shared", [(), ("mood",)])
def test_predictions_and_likelihoods_match_a_plain_loop(shared):
    trials = designed().sample(frac=1, random_state=0)
    agents = agents_of(Everything(shared))
    np.testing.assert_allclose(pb.predict(agents, trials), by_hand(trials, bool(shared), **VALUES), atol=1e-12)
    scores = pb.score(agents, trials)
    assert scores["log_likelihood"].sum() == pytest.approx(log_likelihood_by_hand(trials, shared=shared, **VALUES))
    assert scores["trials"].sum() == (trials["choice"].notna() & ~trials["forced"]).sum()


@pytest.mark.slow
@pytest.mark.parametrize("shared", [(), ("mood",)])
def test_a_varying_parameter_and_every_gradient_match_a_plain_loop(shared):
    trials = designed(subjects=1)
    model = pb.vary(Everything(shared), trials, rate="condition")
    names = model.space(ARMS).names
    assert names[:3] == ["rate[gain]", "rate[loss]", "forgone_rate"]
    point = np.array([0.1, *VALUES.values()])
    engine, values = pb.with_parameters(model, arms=ARMS, **dict(zip(names, point, strict=True))).engine(trials)

    def loss(x):
        settings = dict(zip(VALUES, [{"gain": x[0], "loss": x[1]}, *x[2:]], strict=True))
        return -log_likelihood_by_hand(trials, shared=shared, **settings)

    batches = list(engine.batches(np.array([0])))
    value, gradient = engine.gradient(values[None], batches)
    assert value.item() == pytest.approx(loss(point)) == engine.losses(values[None], batches).item()
    np.testing.assert_allclose(gradient[0, 0], approx_fprime(point, loss, 1e-7), atol=1e-4, rtol=1e-4)


def test_a_starting_value_can_vary_by_condition():
    trials = designed().assign(condition=lambda rows: rows["cue"])
    model = pb.vary(Everything(), trials, greed="condition")
    greed = {"x": 0.1, "y": 0.5, "z": -1.0}
    rest = {name: value for name, value in VALUES.items() if name != "greed"}
    agents = pb.with_parameters(model, arms=ARMS, **rest, **{f"greed[{cue}]": value for cue, value in greed.items()})
    expected = pd.concat(by_hand(rows, **rest, greed=greed[cue]) for cue, rows in trials.groupby("cue"))
    np.testing.assert_allclose(pb.predict(agents, trials), expected.sort_index(), atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [Everything(), Everything(("mood",)), QLP(), pytest.param(ArmLSTM(cells=3), marks=pytest.mark.slow)],
    ids=["apart", "shared", "QLP", "ArmLSTM"],
)
def test_no_input_lets_a_model_look_ahead(model):
    trials = designed(subjects=1)
    other = designed(seed=1, subjects=9).iloc[: len(trials)]
    agents = random_agents(model, ARMS)
    before = pb.predict(agents, trials)
    everything = trials.columns.difference(["subject", "group", "block", "trial"])
    for cut in np.flatnonzero(trials["choice"].notna())[3:-8:4]:
        changed = trials.copy()
        changed.loc[cut + 1 :, everything] = other.loc[cut + 1 :, everything]
        rivals = [arm for arm in range(ARMS) if trials.loc[cut, f"offered_{arm}"] and arm != trials.loc[cut, "choice"]]
        changed.loc[cut, ["choice", "reward", "pain", "forgone"]] = rivals[0], 0.9, 0.9, np.nan
        changed.loc[cut, "no_feedback"] = not trials.loc[cut, "no_feedback"]
        after = pb.predict(agents, changed)
        np.testing.assert_allclose(after.loc[:cut], before.loc[:cut], rtol=0, atol=1e-13)
        assert not np.allclose(after.loc[cut + 1 :], before.loc[cut + 1 :])


@pytest.mark.parametrize("name", ["feedback", "forgone", "forgone_arm", "reward", "file_choice", "p_0", "copy"])
def test_logits_cannot_name_an_outcome(name):
    namespace = {}
    exec(f"def logits(self, p, state, *, {name}): return state['value'] * {name}", namespace)
    cheat = type("Cheat", (pb.models.QL,), {"logits": namespace["logits"], "__module__": __name__})
    with pytest.raises(ValueError, match=f"'{name}'.*look ahead"):
        pb.fit(cheat(), random_trials().eval("copy = 10 * reward - 5"), by=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [QLP(), GQL(), RW1(perseveration=True, all_arms=True, normalise=True), Kalman(all_arms=True), Kalman()],
    ids=lambda model: model.name,
)
def test_interleaved_pairs_give_what_separate_blocks_would(model):
    trials = random_trials(blocks=1, longest=60, misses=0.1)
    pair = np.random.default_rng(0).integers(2, size=len(trials))
    as_offers = trials.assign(choice=trials["choice"] + 2 * pair, **{f"offered_{a}": pair == a // 2 for a in range(4)})
    expected = pb.score(random_agents(model), trials.assign(block=pair))
    pd.testing.assert_frame_equal(pb.score(random_agents(model), trials.assign(cue=pair)), expected)
    pd.testing.assert_frame_equal(pb.score(random_agents(model, 4), as_offers), expected)


@pytest.mark.parametrize("model", [pb.models.QL(), QLP(), RW1(perseveration=True)], ids=lambda model: model.name)
def test_without_feedback_values_stand_still_and_the_last_choice_moves_on(model):
    trials = pd.DataFrame({"subject": "a", "block": 1, "trial": [1, 2, 3], "choice": [0, 1, 0]})
    states = pb.trace(random_agents(model), trials.assign(reward=[1, None, 0], no_feedback=[False, True, False]))
    values = states.filter(like="value")
    assert values.loc[1].tolist() == values.loc[2].tolist() != values.loc[0].tolist()
    assert states.filter(like="previous").loc[2].tolist() in ([], [0, 1])


def test_cues_that_follow_each_other_share_one_slot():
    trials = random_trials(blocks=1).assign(cue=lambda rows: rows["trial"] // 3)
    assert random_agents(ArmLSTM()).engine(trials)[0].data.cue_slot.max() == 0


def test_a_design_changes_the_key_of_a_stored_fit():
    trials = designed()
    changes = [{}, {"forced": False}, {"cue": "x"}, {"forgone": np.nan}, {"pain": 0}, {"size_0": 1}]
    changes.append({"no_feedback": trials["no_feedback"] | (trials["trial"] == 2)})
    agents = agents_of(Everything())
    assert len({agents.engine(trials.assign(**change))[0].data.fingerprint() for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offered_0": False, "offered_1": False}, "was not on offer"),
        ({"forgone": 1.0}, "just two arms on offer"),
        ({"forced": "yes"}, "forced 'yes' is not a number"),
        ({"no_feedback": False}, "reward 'nan' is not a finite number"),
        ({"size_1": np.nan}, "size_1 'nan' is not a finite number"),
        ({"cue": None}, "cue .* is missing"),
    ],
)
def test_an_impossible_design_is_explained(change, message):
    with pytest.raises(ValueError, match=message):
        pb.score(agents_of(Everything()), designed().assign(**change))


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="Everything needs a column 'pain'"):
        pb.score(agents_of(Everything()), designed().drop(columns="pain"))


@pytest.mark.slow
@pytest.mark.parametrize("shared", [(), ("mood",)])
def test_a_simulation_takes_the_same_step_as_a_prediction(shared):
    """A greedy player always takes the arm that is predicted from the table that it leaves."""
    trials, model = designed(), Everything(shared)
    agents = agents_of(model)
    played = pb.simulate(agents, pb.tasks.replay(trials, models=[model]), greedy=True)
    free = ~played["forced"]
    expected = by_hand(played, bool(shared), **VALUES).idxmax(axis=1)
    assert played["choice"][free].tolist() == expected[free].tolist()
    assert played["choice"][~free].tolist() == trials["choice"][trials["forced"]].dropna().tolist()
    assert played["reward"].isna().equals(trials["no_feedback"])
    assert played["forgone"].notna().equals(trials["forgone"].notna() & ~trials["no_feedback"])
    shown = played.dropna(subset="reward")[["reward", "pain"]]
    assert len(shown.merge(trials[["reward", "pain"]])) == len(shown), "outcomes are drawn together from real trials"


def test_an_outcome_is_never_replayed_for_another_choice():
    with pytest.raises(ValueError, match="needs 'pain_if_0'"):
        pb.simulate(agents_of(Everything()), designed().assign(**{f"p_{arm}": 0.5 for arm in range(ARMS)}))


@pytest.mark.slow
def test_people_can_be_fitted_by_condition():
    trials = random_trials(blocks=4).assign(condition=lambda rows: np.where(rows["block"] % 2, "odd", "even"))
    fit = pb.fit(pb.models.QL(), trials, by=["subject", "condition"])
    assert fit.method == "map"
    for condition, rows in trials.groupby("condition"):
        apart = pb.fit(pb.models.QL(), rows, by="subject")
        pd.testing.assert_frame_equal(fit.parameters.xs(condition, level="condition"), apart.parameters, rtol=1e-3)
        np.testing.assert_allclose(pb.predict(fit, trials).loc[rows.index], pb.predict(apart, rows), atol=1e-4)
    np.testing.assert_allclose(pb.score(fit, trials)["log_likelihood"], fit.log_likelihood.groupby("subject").sum())
    assert len(pb.simulate(fit, pb.tasks.replay(trials))) == len(trials)
    with pytest.raises(ValueError, match=r"middle of learning.*pb\.vary"):
        pb.fit(pb.models.QL(), trials.assign(condition=trials["trial"] % 2), by=["subject", "condition"])


def test_a_parameter_can_vary_by_two_columns():
    model = pb.vary(pb.models.QL(), designed(), beta=["block", "condition"])
    assert model.space(2).names[1:] == ["beta[1][gain]", "beta[1][loss]", "beta[2][gain]", "beta[2][loss]"]
    values = dict(zip(model.space(2).names, [0.5, 1, 2, 3, 4], strict=True))
    trials = random_trials(blocks=2).assign(condition="loss")
    expected = sum(
        pb.log_likelihood(pb.models.QL(), rows, learning_rate=0.5, beta=2 * block)
        for block, rows in trials.groupby("block")
    )
    np.testing.assert_allclose(pb.log_likelihood(model, trials, **values), expected)
