"""The real data and the committed fits, against values from an independent implementation."""

import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.compendium.claims import read_claims
from psybandit.models import GQL, LIN, LSTM, QL, QLP

pytestmark = pytest.mark.published
GROUPS = list(pb.datasets.GROUPS)


@pytest.fixture(scope="module")
def trials():
    return pb.datasets.dezfouli2019()


def by_group(values, trials):
    return values.groupby(trials.groupby("subject")["group"].first())


def test_the_data_are_all_there(trials):
    assert trials.groupby("group")["reward"].agg(["size", "sum"]).T.values.tolist() == [
        [44658, 46886, 40707],
        [5078, 5065, 4401],
    ]
    blocks = trials.groupby(["subject", "block"])[["better", "p_0", "p_1"]].nunique()
    assert len(blocks) == 1212
    assert (blocks == 1).all(axis=None)
    rate = trials["p_1"].where(trials["choice"] == 1, trials["p_0"])
    observed = trials.groupby(rate)["reward"].mean()
    np.testing.assert_allclose(observed, observed.index, atol=0.006)


def gql(*values):
    return dict(
        zip(["learning_rate", "history_rate", "value_weight", "history_weight", "interaction"], values, strict=True)
    )


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (QL(), {"learning_rate": 0.1, "beta": 2}, [29873.52, 31959.29, 27703.73]),
        (QLP(), {"learning_rate": 0.1, "beta": 2, "perseveration": 1}, [18181.01, 24341.28, 25552.35]),
        (GQL(1), gql(0.3, 0.5, 1, 2, -1), [15079.56, 20920.63, 22531.56]),
        (
            GQL(2),
            gql([0.1, 0.8], [0.2, 0.9], [3, -1], [0.5, 1.5], [[1, -0.5], [0.25, -2]]),
            [14884.64, 22488.64, 26267.64],
        ),
    ],
)
def test_likelihoods_at_fixed_parameters(trials, model, values, expected):
    np.testing.assert_allclose(
        -by_group(pb.log_likelihood(model, trials, **values), trials).sum(), expected, atol=0.006
    )


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (QL(), [27614.5, 29861.8, 26843.7]),
        (QLP(), [14557.25, 23377.96, 24858.46]),
        (GQL(2), [12613.3, 18311.0, 19298.3]),
        (LIN(18, as_published=True), [12415.70, 18129.99, 18723.79]),
        (LIN(18), [12016.21, 17852.19, 18486.86]),
    ],
    ids=repr,
)
def test_stored_group_fits_reach_the_best_known_optima(trials, store, model, expected):
    fit = pb.fit(model, trials, by="group", store=store)
    np.testing.assert_allclose(-by_group(pb.score(fit, trials)["log_likelihood"], trials).sum(), expected, atol=0.1)


def test_the_network_predicts_unseen_people_better_than_every_baseline(trials, store):
    network = pd.concat(
        pb.cross_validate(pb.papers.dezfouli_model("RNN", group), members, store=store)
        for group, members in trials.groupby("group")
    )
    ours = network.groupby("group")["nlp"].mean()
    np.testing.assert_allclose(ours, [0.231, 0.313, 0.347], atol=0.015)
    known = {LIN(18, as_published=True): [0.3022, 0.4189, 0.4770], LIN(18): [0.2929, 0.4128, 0.4712]}
    for model in [QL(), QLP(), GQL(2), GQL(2, as_published=True), *known]:
        theirs = pb.cross_validate(model, trials, store=store).groupby("group")["nlp"].mean()
        assert (ours < theirs).all()
        if model in known:
            np.testing.assert_allclose(theirs, known[model], atol=1e-4)


def test_a_retrained_fold_lands_close_to_its_stored_scores(trials, store):
    members, model = trials[trials["group"] == "Bipolar"], pb.papers.dezfouli_model("RNN", "Bipolar")
    stored = pb.cross_validate(model, members, store=store).iloc[0]
    retrained = pb.fit(model, members[members["subject"] != stored["subject"]], by=None)
    nlp = pb.score(retrained, members)["nlp"][stored["subject"]]
    assert nlp == pytest.approx(stored["nlp"], abs=0.01)
    sweep = pb.sweep(LSTM(model.cells, 3000), trials, store=store).set_index(["subject", "iteration"])
    assert nlp == pytest.approx(sweep["nlp"][stored["subject"], model.iterations], abs=0.01)


def effects(formula, table):
    """The estimate and standard error of a mixed model's last term, in each group."""
    fits = [pb.stats.mixed_model(formula, rows, "subject").iloc[-1] for _, rows in table.groupby("group")]
    return pd.DataFrame(fits)[["estimate", "se"]].to_numpy(float)


def assert_as_published(figure, ours):
    claims = read_claims()
    for group, (estimate, se) in zip(GROUPS, ours, strict=True):
        assert estimate == pytest.approx(float(claims["published"][f"{figure}.{group}.estimate"]), abs=0.001)
        assert se == pytest.approx(float(claims["published"][f"{figure}.{group}.se"]), abs=0.001)


def test_the_preference_for_the_better_key_is_that_of_fig_3(trials):
    on_better = trials.assign(share=trials["choice"] == trials["better"])
    better = on_better.groupby(["group", "subject"], as_index=False)["share"].mean()
    keys = pd.concat([better.assign(key=1), better.assign(key=0, share=1 - better["share"])])
    assert_as_published("fig3", effects("share ~ key", keys))


def test_the_effect_of_earlier_rewards_is_that_of_fig_8(trials):
    stays = pb.behaviour.stay_by_rewards(pb.behaviour.annotate(trials).fillna({"stay": 0}))
    extremes = stays[stays["earlier_rewards"].isin(["0", ">2"])]
    many = (extremes["earlier_rewards"] == ">2").astype(int)
    assert_as_published("fig8_left", effects("stay ~ many", extremes.assign(many=many)))
