"""The reader asks about a misread design whatever the columns are called, and about nothing else.

The simulated studies are those of `benchmarks/questions.py`, which measures the two error rates on many more seeds.
"""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import psybandit as pb
from psybandit.data.reading.design.learner import DECAY, RIDGE, Streams, explain, one_hot
from psybandit.errors import Question

STUDIES = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "questions.py"))


@pytest.mark.parametrize("kind", STUDIES["READ_RIGHTLY"])
def test_response_times_keys_and_accuracy_raise_no_question(kind):
    question, _ = STUDIES["question_about"](kind, 20, 120, seed=0)
    assert question is None


@pytest.mark.slow
@pytest.mark.parametrize("kind", STUDIES["MISREAD"])
def test_a_misread_design_raises_a_question_whose_answer_settles_it(kind):
    assert STUDIES["is_right"](kind, 20, 120, seed=0)
    question, _ = STUDIES["question_about"](kind, 20, 120, seed=0)
    study, _ = STUDIES["study"](kind, 20, 120, seed=0)
    for answer in (question.answers[0], question.answers[-1]):  # yes, and no
        try:
            assert len(pb.read_trials(study, **answer)) == len(study)
        except Question as another:
            if answer is question.answers[0] or str(another) == str(question):
                raise


def test_a_loss_coded_1_in_one_condition_only_is_noticed():
    log = STUDIES["play"](STUDIES["Task"](cues=2), 20, 120, np.random.default_rng(0))
    log["subject"] += 100  # IDs are sorted as text
    study = log[["subject", "trial", "choice"]].assign(frame=log["cue"].map({0: "gain", 1: "loss"}))
    study["reward"] = log["reward"].mask(log["cue"] == 1, 1 - log["reward"])
    with pytest.raises(Question, match=r"'frame' is one of \['loss'\]") as asked:
        pb.read_trials(study, cue="frame")
    assert pb.read_trials(study, cue="frame", **asked.value.answers[0])["reward"].tolist() == log["reward"].tolist()


def test_in_a_file_too_small_to_tell_names_raise_the_question():
    study = pd.DataFrame({"subject": "a", "choice": list("LRLLRR"), "reward": [1, 0, 0, 1, 1, 0]})
    for column, option in (("instructed", "forced"), ("Stimulus", "cue"), ("counterfactual", "forgone")):
        with pytest.raises(Question) as asked:
            pb.read_trials(study.assign(**{column: [1, 1, 0, 1, 0, 0]}))
        assert column in str(asked.value.answers[0][option])


def test_traces_and_the_regression_match_plain_loops_and_scipy():
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    rng = np.random.default_rng(0)
    stream = rng.integers(3, size=80)
    chosen = one_hot(rng.integers(3, size=80))
    last, earlier = Streams(stream).traces(chosen)
    for trial in range(80):
        past = chosen[:, :trial][:, stream[:trial] == stream[trial]][:, ::-1]
        older = past[:, 1:17]
        assert last[:, trial] == pytest.approx(past[:, :1].sum(axis=1))
        assert earlier[:, trial] == pytest.approx(older @ DECAY ** np.arange(older.shape[1]))
        assert Streams(stream).total_before(chosen)[:, trial] == pytest.approx(past.sum(axis=1))

    def loss(weights):
        logits = weights[0] * last + weights[1] * earlier
        return RIDGE * weights @ weights / 2 - (log_softmax(logits, axis=0) * chosen).sum()

    fitted = explain(chosen, [last, earlier], np.ones(80))
    assert fitted.log_likelihood == pytest.approx(-minimize(loss, [0.0, 0.0]).fun, abs=0.05)


@pytest.mark.published
@pytest.mark.parametrize("study", ["dezfouli2019", "yan2025_followup"])
def test_the_published_studies_raise_no_question(study):
    """In the first, people switch more after a reward than after none."""
    trials = getattr(pb.datasets, study)()
    assert len(pb.read_trials(trials)) == len(trials)
