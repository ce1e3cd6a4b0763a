"""Models by name, and the choice of models for a design."""

import json

import numpy as np
import pandas as pd
import pytest

from psybandit.models import CATALOGUE, ORL, RW1, GoNoGo, by_name, suited_to


def table(outcomes, labels=("left", "right"), **columns):
    """A table as read_trials gives it, with `reward` from 0 to 1."""
    outcomes = np.resize(np.array(outcomes, float), 60)
    choice = np.arange(60) % len(labels)
    reward = (outcomes - outcomes.min()) / np.ptp(outcomes)
    file_choice = pd.Categorical.from_codes(choice, labels)
    return pd.DataFrame(dict(choice=choice, reward=reward, file_choice=file_choice, file_reward=outcomes, **columns))


IOWA = table([100, 50, 50, -1150, 100, 0, -150], labels=list("ABCD"))


@pytest.mark.parametrize(
    ("trials", "expected"),
    [
        (table([0, 1]), "RW1 RW2 KF RWP Forgetful QLP"),
        (table([-1, 1]), "RW1 RW2 KF RWP Forgetful"),
        (table([0, 1], forgone=np.nan), "RW1 RW2 KF RWP Forgetful QLP"),
        (table([0, 1], forgone=1.0), "RW1 RWP Counterfactual Confirmation Relative"),
        (table([-1, 0, 1], cue=1), "RW1 RW2 KF RWP Forgetful Sensitivity"),
        (table([-1, 0, 1], labels=("0", "1"), cue=1), "RW1 RW2 RWP Sensitivity GoNoGo"),
        (IOWA, "RW1 RWP Sensitivity PVLDelta ORL"),
        (table(range(1, 60), labels=list("ABCD")), "RW1 RW2 KF RWP Forgetful Daw"),
    ],
)
def test_the_design_decides_the_models(trials, expected):
    assert list(suited_to(trials)) == expected.split()


@pytest.mark.parametrize(("labels", "go"), [(("0", "1"), 1), (("Go", "No-go"), 0), (("no_go", "go"), 1)])
def test_the_go_arm_is_read_from_its_label(labels, go):
    assert suited_to(table([-1, 0, 1], labels, cue=1))["GoNoGo"] == GoNoGo(go=go, payscale=1)


def test_a_model_is_set_up_for_the_tables_rewards():
    assert by_name("orl", IOWA) == ORL(payscale=100)
    own_units = IOWA[["choice"]].assign(reward=IOWA["file_reward"] / 100)
    assert by_name("ORL", own_units) == ORL()
    assert by_name("RW1", own_units) == RW1(reward_range=(-11.5, 1))
    assert by_name("RW1", IOWA) == RW1()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="no model 'RW3'. Choose from: RW1, RW2, .*ORL"):
        by_name("RW3")


@pytest.mark.parametrize("name", CATALOGUE)
def test_an_entry_can_be_stored_and_its_text_names_its_parameters(name):
    model = by_name(name, IOWA)
    assert json.loads(json.dumps(vars(model))).keys() == vars(model).keys()
    unnamed = {parameter for parameter in model.parameters_for(2) if parameter not in CATALOGUE[name].equations}
    assert unnamed <= {"initial_volatility"}
