"""What each arm would have paid, estimated from what the chosen ones did."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from ..data.trials import MISSED, encode

MEMORIES = (0.5, 0.75, 0.9, 0.97, 1.0)  # the weight of a trial, for each step of distance
SHRINKAGES = (0.1, 0.5, 2.0)  # the study's mean reward counts as this many trials
PIECE = 30_000  # trials at a time, in whole blocks, which stay in the cache


def estimate_schedule(trials: pd.DataFrame) -> pd.DataFrame:
    """`trials` with each arm's expected reward in `p_0`, `p_1` and so on. Rewards must run from 0 to 1.

    That is the mean of the arm's rewards in the person's block, weighted towards nearby trials and shrunk towards the
    study's mean. Both amounts are those that best predict each reward from the others.
    """
    data = encode(trials)
    answered = data.choice != MISSED
    if not answered.any() or data.reward.min() < 0 or data.reward.max() > 1:
        raise ValueError("A schedule needs answered trials with rewards from 0 to 1, as read_trials gives.")
    mean, firsts = data.reward[answered].mean(), np.flatnonzero(data.start)
    cuts = [*firsts[np.unique(firsts // PIECE, return_index=True)[1]], len(answered)]

    def nearby(memory: float) -> Iterator[tuple[slice, int, np.ndarray, np.ndarray]]:
        """For each piece and arm, the weighted sum of its rewards around each trial, and the sum of the weights."""
        for piece in itertools.starmap(slice, itertools.pairwise(cuts)):
            around = _around(data.start[piece], memory)
            for arm in range(data.arms):
                chosen = 1.0 * (data.choice[piece] == arm)
                yield piece, arm, around(chosen * data.reward[piece]), around(chosen)

    errors = dict.fromkeys(itertools.product(MEMORIES, SHRINKAGES), 0.0)
    for memory in MEMORIES:
        for piece, arm, *sums in nearby(memory):
            at = np.flatnonzero(data.choice[piece] == arm)
            total, weight, own = (values[at] for values in (*sums, data.reward[piece]))
            for prior in SHRINKAGES:
                errors[memory, prior] += ((own - (total - own + prior * mean) / (weight - 1 + prior)) ** 2).sum()
    memory, prior = min(errors, key=errors.__getitem__)
    rates = np.empty((data.arms, len(answered)))
    for piece, arm, total, weight in nearby(memory):
        rates[arm, data.row[piece]] = ((total + prior * mean) / (weight + prior)).clip(0, 1)
    return trials.assign(**{f"p_{arm}": column for arm, column in enumerate(rates)})


def _around(start: np.ndarray, memory: float) -> Callable[[np.ndarray], np.ndarray]:
    """A function for each trial's sum, over its block, of values times `memory` to the power of the distance."""

    def so_far(start: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        trial = np.arange(len(start))
        first = np.maximum.accumulate(trial * start)
        powers = memory ** np.arange(1, (trial - first).max() + 2)
        left = np.where(powers > 1e-17, powers, 0)[trial - first]  # of the sum that the last block ended with

        def sums(values: np.ndarray) -> np.ndarray:
            running = lfilter([1], [1, -memory], values + 1e-30)  # which keeps it from slow, denormal numbers
            return running - left * np.r_[0, running][first]

        return sums

    forward, backward = so_far(start), so_far(np.r_[True, start[:0:-1]])
    return lambda values: forward(values) + backward(values[::-1])[::-1] - values
