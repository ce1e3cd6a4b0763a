import itertools

import numpy as np
import pandas as pd
import pytest
from examples import one_block, random_trials

from psybandit.analysis import behaviour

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


@pytest.mark.parametrize("seed", range(3))
def test_indices_and_sequence_counts_match_a_loop(seed):
    trials = random_trials(seed, subjects=1, blocks=6, arms=3, misses=0.1)
    counts, stays = dict.fromkeys(behaviour.SEQUENCES, 0), {0: [], 1: []}
    for _, block in trials.groupby("block"):
        c, r = block["choice"].to_numpy(), block["reward"].to_numpy(int)
        move = [None] + [None if np.isnan(a + b) else "stay" if a == b else "switch" for a, b in itertools.pairwise(c)]
        for t in range(1, len(c)):
            if move[t]:
                stays[r[t - 1]].append(move[t] == "stay")
            if move[t] and move[t - 1]:
                counts[f"{move[t - 1]}_{['loss', 'win'][r[t - 1]]}_{move[t]}"] += 1
    assert behaviour.sequence_counts(trials).iloc[0].to_dict() == counts
    expected = [1 - np.mean(stays[0] + stays[1]), np.mean(stays[1]), 1 - np.mean(stays[0])]
    assert behaviour.indices(trials).iloc[0, :3].tolist() == pytest.approx(expected)
