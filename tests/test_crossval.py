import numpy as np
import pandas as pd
import pytest
from examples import learners, random_trials

import psybandit as pb
from psybandit.models import GQL, LIN, LSTM, QLP


@pytest.mark.parametrize("model", [QLP(), LIN(1), LSTM(3, 20)], ids=lambda model: model.name)
@pytest.mark.slow
def test_a_fold_is_a_fit_to_the_rest_of_the_group(model):
    trials = learners().assign(group=lambda rows: np.where(rows["subject"].isin(["sim_1", "sim_4", "sim_5"]), "z", "a"))
    scores = pb.cross_validate(model, trials).set_index("subject")
    for subject, group in [("sim_4", "z"), ("sim_2", "a")]:
        fit = pb.fit(model, trials[(trials["group"] == group) & (trials["subject"] != subject)], by=None)
        expected = pb.score(fit, trials).loc[subject]
        assert scores.loc[subject, "group"] == group
        assert scores.loc[subject, "nlp"] == pytest.approx(expected["nlp"], abs=1e-4)
        assert scores.loc[subject, "accuracy"] == pytest.approx(expected["accuracy"])


@pytest.mark.parametrize("model", [QLP(), GQL(1, as_published=True, iterations=10), LSTM(3, 20)], ids=repr)
@pytest.mark.slow
def test_no_fold_has_seen_its_held_out_subject(model, tmp_path):
    trials = learners(subjects=4)
    changed = trials.assign(choice=trials["choice"].mask(trials["subject"] == "sim_3", trials["trial"] % 2))
    weights = []
    for number, table in enumerate([trials, changed]):
        pb.cross_validate(model, table, starts=None if model.adam else 4, store=pb.Store(tmp_path / str(number)))
        with np.load(next((tmp_path / str(number)).glob("*-folds-*.npz"))) as stored:
            weights.append(stored["theta"])
    assert (weights[0] == weights[1]).all(axis=1).tolist() == [False, False, True, False]


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    trials, model = random_trials(), LSTM(3, 20)
    serial, parallel = (pb.cross_validate(model, trials, workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel, check_exact=True)


@pytest.mark.slow
def test_a_sweep_passes_through_the_cross_validation_of_each_length():
    trials = random_trials()
    sweep = pb.sweep(LSTM(3, 20), trials, every=10)
    assert sweep["iteration"].unique().tolist() == [0, 10, 20]
    np.testing.assert_allclose(sweep.query("iteration == 10")["nlp"], pb.cross_validate(LSTM(3, 10), trials)["nlp"])
    assert sweep.groupby("iteration")["training_nlp"].mean().is_monotonic_decreasing


def test_k_folds_are_even_and_stay_within_groups():
    trials = random_trials(subjects=12)
    scores = pb.cross_validate(LIN(1), trials, folds=3)
    assert scores.groupby(["group", "fold"]).size().tolist() == [2] * 6
    held = scores.loc[scores["fold"] == 4, "subject"]
    fit = pb.fit(LIN(1), trials[(trials["group"] == "b") & ~trials["subject"].isin(held)], by=None)
    np.testing.assert_allclose(scores["nlp"][held.index], pb.score(fit, trials)["nlp"][held], atol=1e-4)
    assert pb.cross_validate(LIN(1), trials, folds=3, by=None)["fold"].nunique() == 3


def test_impossible_folds_are_refused():
    with pytest.raises(ValueError, match="group 'b' has one"):
        pb.cross_validate(QLP(), random_trials(subjects=3))
    with pytest.raises(ValueError, match="at least 2"):
        pb.cross_validate(QLP(), random_trials(), folds=1)
    with pytest.raises(ValueError, match="trains in steps"):
        pb.sweep(QLP(), random_trials())
