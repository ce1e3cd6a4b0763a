import numpy as np
import pandas as pd
import pytest
from examples import one_block, random_trials

from psybandit.data.trials import encode, subject_labels


def test_row_order_and_dtypes_do_not_change_the_fingerprint():
    trials = random_trials(misses=0.1)
    other = trials.sample(frac=1, random_state=0).astype({"choice": "Int64", "reward": int, "subject": "category"})
    assert encode(other).fingerprint() == encode(trials).fingerprint()


@pytest.mark.parametrize(("column", "value"), [("choice", np.nan), ("reward", 0.5), ("block", 9), ("subject", "x")])
def test_any_change_that_a_model_can_see_changes_the_fingerprint(column, value):
    trials = random_trials()
    changed = trials.copy()
    changed.loc[5, column] = value
    assert encode(changed).fingerprint() != encode(trials).fingerprint()


def test_ids_stay_text():
    trials = pd.concat([one_block([0, 1], subject="007"), one_block([0], subject="7")])
    assert encode(trials).subjects.tolist() == ["007", "7"]


def test_blocks_named_by_text_keep_their_order():
    trials = pd.concat([one_block([0]).assign(block="practice"), one_block([1]).assign(block="main")])
    assert encode(trials).choice.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"choice": [0, 1.5, 1]}, "'a', row 1: choice '1.5' is not an arm"),
        ({"choice": [0, -1, 1]}, "row 1: choice '-1' is not an arm"),
        ({"choice": [0, 1, "left"]}, "row 2: choice 'left' is not a number"),
        ({"reward": [0, np.nan, 1]}, "row 1: reward 'nan' is not a finite number"),
        ({"trial": [1, 2, 2]}, "row 2: trial '2' occurs twice"),
        ({"block": [1, None, 1]}, "row 1: block 'nan' is missing"),
    ],
)
def test_bad_values_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        encode(one_block([0, 1, 1]).assign(**change))


def test_missing_columns_and_empty_tables_are_refused():
    with pytest.raises(ValueError, match="no column .'reward'."):
        encode(one_block([0]).drop(columns="reward"))
    with pytest.raises(ValueError, match="no trials"):
        encode(one_block([]))


def test_a_subject_cannot_be_in_two_groups():
    with pytest.raises(ValueError, match="'a' has more than one value of 'group'"):
        subject_labels(one_block([0, 1]).assign(group=["x", "y"]), "group")
