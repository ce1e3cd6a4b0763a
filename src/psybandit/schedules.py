"""What each arm would have paid, estimated from what the chosen ones did."""

import itertools

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from .trials import MISSED, encode

MEMORIES = (0.5, 0.75, 0.9, 0.97, 1.0)  # the weight of a trial, for each step of distance
SHRINKAGES = (0.1, 0.5, 2.0)  # the study's mean reward counts as this many trials


def estimate_schedule(trials: pd.DataFrame) -> pd.DataFrame:
    """`trials` with each arm's expected reward in `p_0`, `p_1` and so on. Rewards must run from 0 to 1.

    That is the mean of the arm's rewards in the person's block, weighted towards nearby trials and shrunk towards the
    study's mean. Both amounts are those that best predict each reward from the others.
    """
    data = encode(trials)
    answered = np.flatnonzero(data.choice != MISSED)
    if not len(answered) or data.reward.min() < 0 or data.reward.max() > 1:
        raise ValueError("A schedule needs answered trials with rewards from 0 to 1, as read_trials gives.")
    reward, mean, arm = data.reward[answered], data.reward[answered].mean(), data.choice[answered]

    def nearby(memory: float, k: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = (data.choice == k).astype(float)
        return _around(chosen * data.reward, data.start, memory), _around(chosen, data.start, memory)

    errors = dict.fromkeys(itertools.product(MEMORIES, SHRINKAGES), 0.0)
    for memory, k in itertools.product(MEMORIES, range(data.arms)):
        (total, weight), own = (x[answered[arm == k]] for x in nearby(memory, k)), reward[arm == k]
        for prior in SHRINKAGES:
            errors[memory, prior] += ((own - (total - own + prior * mean) / (weight - 1 + prior)) ** 2).sum()
    memory, prior = min(errors, key=errors.__getitem__)
    back, columns = np.argsort(data.row), {}
    for k in range(data.arms):
        total, weight = nearby(memory, k)
        columns[f"p_{k}"] = ((total + prior * mean) / (weight + prior)).clip(0, 1)[back]
    return trials.assign(**columns)


def _around(values: np.ndarray, start: np.ndarray, memory: float) -> np.ndarray:
    """Each trial's sum over its block of `values` times `memory` to the power of the distance."""

    def so_far(values: np.ndarray, start: np.ndarray) -> np.ndarray:
        running, trial = lfilter([1], [1, -memory], values), np.arange(len(values))
        first = np.maximum.accumulate(trial * start)
        return running - memory ** (trial - first + 1) * np.r_[0, running][first]

    return so_far(values, start) + so_far(values[::-1], np.r_[True, start[:0:-1]])[::-1] - values
