"""The model that docs/two-step.md writes, against the textbook's equations."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import psybandit as pb
from psybandit.running import paths


def textbook_log_likelihood(raw, learning_rate, beta, planning, perseveration):
    """SARSA(1) with both prediction errors, and a trial in each row."""
    first_values = np.zeros(2)
    second_values = np.zeros((2, 2))
    last = np.zeros(2)
    total = 0.0
    for row in raw.itertuples():
        first = row.level1_choice - 1
        state, second = divmod(row.level2_choice - 1, 2)
        planned = np.array([[0.7, 0.3], [0.3, 0.7]]) @ second_values.max(axis=1)
        total += log_softmax(beta * (planning * planned + (1 - planning) * first_values) + perseveration * last)[first]
        total += log_softmax(beta * second_values[state])[second]
        first_error = second_values[state, second] - first_values[first]
        second_error = row.reward - second_values[state, second]
        first_values[first] += learning_rate * (first_error + second_error)
        second_values[state, second] += learning_rate * second_error
        last = np.eye(2)[first]
    return total


def documented():
    namespace = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", (paths.ROOT / "docs" / "two-step.md").read_text(), re.DOTALL):
        exec(example, namespace)
    return namespace["TwoStep"](), namespace["a_row_per_choice"]


@pytest.mark.slow
def test_the_documented_two_step_model_is_the_textbook_one():
    model, a_row_per_choice = documented()
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(
        {
            "subjID": 1,
            "trial": np.arange(80),
            "level1_choice": rng.integers(1, 3, 80),
            "level2_choice": rng.integers(1, 5, 80),
            "reward": rng.integers(0, 2, 80),
        }
    )
    parameters = dict(learning_rate=0.4, beta=3.0, planning=0.3, perseveration=0.5)
    ours = pb.log_likelihood(model, a_row_per_choice(raw), **parameters)
    assert ours.item() == pytest.approx(textbook_log_likelihood(raw, **parameters), rel=1e-10)
