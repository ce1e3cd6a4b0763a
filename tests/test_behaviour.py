import itertools

import numpy as np
import pandas as pd
import pytest
from examples import one_block, random_trials

from psybandit import behaviour

NAN = np.nan


def test_a_small_case_by_hand():
    first = one_block([0, 0, 0, 1, NAN, 1, 0], [1, 1, 0, 1, 1, 0, 0])
    steps = behaviour.annotate(pd.concat([first, one_block([0, 0]).assign(block=2)]))
    np.testing.assert_array_equal(steps["stay"], [1, 1, 0, NAN, 0, NAN, 1, NAN])
    assert steps["repeats"].tolist() == [0, 1, 2, 0, 1, 0, 0, 1]
    assert steps["earlier_rewards"].tolist() == [0, 1, 2, 0, 1, 0, 0, 0]
    assert behaviour.stay_by_rewards(steps)[["earlier_rewards", "stay"]].values.tolist() == [["0", 1], ["1", 1]]
    assert behaviour.stay_by_repeats(steps)[["repeats", "stay"]].values.tolist() == [[0, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_runs_match_itertools(seed):
    trials = random_trials(seed, arms=3, misses=0.1)
    lengths, previous = [], []
    for _, block in trials.dropna().groupby(["subject", "block"]):
        sizes = [len(list(run)) for _, run in itertools.groupby(block["choice"])]
        lengths, previous = lengths + sizes, previous + [NAN, *sizes[:-1]]
    runs = behaviour.runs(trials.sample(frac=1, random_state=0))
    assert runs["length"].tolist() == lengths
    np.testing.assert_array_equal(runs["previous"], previous)
