"""Bandit tasks. A task is a table with a row per trial: `subject`, `block`, `trial`, and each arm's chance of
paying in `p_0`, `p_1` and so on. With a column `sd`, an arm instead pays points from 0 to 1, with that mean and SD."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.trials import require
from .schedules import estimate_schedule

_FIRST_HALF = [(0.25, 0.05), (0.05, 0.25), (0.05, 0.125), (0.125, 0.05), (0.08, 0.05), (0.05, 0.08)]
DEZFOULI_RATES = (*_FIRST_HALF, *reversed(_FIRST_HALF))  # (right, left) by block, as the authors simulated it


def stationary(rates: Sequence[Sequence[float]], *, subjects: int = 1, trials: int = 100) -> pd.DataFrame:
    """A block for each entry of `rates`, which gives every arm's chance of paying throughout that block."""
    levels = [subject_names(subjects), range(1, len(rates) + 1), range(1, trials + 1)]
    return replay(pd.MultiIndex.from_product(levels, names=["subject", "block", "trial"]).to_frame(False), rates)


def dezfouli2019(*, subjects: int = 34, trials: int = 110) -> pd.DataFrame:
    """Twelve two-armed blocks. The better arm pays with chance 0.25, 0.125 or 0.08, and the other with 0.05."""
    return stationary(DEZFOULI_RATES, subjects=subjects, trials=trials)


def replay(trials: pd.DataFrame, rates: Sequence[Sequence[float]] | None = None) -> pd.DataFrame:
    """The task that these subjects did, with their own numbers of trials. `better` is the best-paying arm.

    `rates` replaces their own `p_` columns with one schedule for all, an entry per block. Without either, the
    schedule is estimated from their rewards, and the task has a column `estimated`.
    """
    task = trials.filter(["subject", "group", "session", "condition", "block", "trial"])
    if rates is None:
        if "p_0" not in trials:
            trials, task = estimate_schedule(trials), task.assign(estimated=True)
        chances = reward_rates(trials)
        if "win_above" in trials:
            expected = chances[np.arange(len(trials)), trials["choice"].fillna(0).to_numpy(int)]
            task = task.assign(win_above=trials["win_above"], sd=np.sqrt(((trials["reward"] - expected) ** 2).mean()))
    else:
        block, labels = pd.factorize(trials["block"], sort=True)
        if len(labels) > len(rates):
            raise ValueError(f"There are {len(labels)} blocks and rates for only {len(rates)}.")
        chances = np.array(rates, float)[block]
    return task.assign(better=chances.argmax(axis=1), **{f"p_{arm}": p for arm, p in enumerate(chances.T)})


def reward_rates(task: pd.DataFrame) -> np.ndarray:
    """Each arm's chance of paying, (trials, arms)."""
    require(task, "p_0", "p_1")
    columns = list(itertools.takewhile(task.columns.__contains__, (f"p_{arm}" for arm in itertools.count())))
    rates = task[columns].to_numpy(float)
    if not np.all((rates >= 0) & (rates <= 1)):
        raise ValueError(f"The columns {columns} must hold probabilities.")
    return rates


def subject_names(count: int) -> list[str]:
    return [f"sim_{number:0{len(str(count))}}" for number in range(1, count + 1)]


def restless(
    *, subjects: int = 1, trials: int = 300, arms: int = 3, hazard: float = 0.67, step: float = 0.2, seed: int = 0
) -> pd.DataFrame:
    """One block in which each arm's chance of paying walks at random (Yan et al. 2025, Method S1).

    It starts anywhere from 0 to 1. On each trial, with chance `hazard`, it moves up or down by `step`, within 0 and 1.
    """
    rng, shape = np.random.default_rng(seed), (trials, subjects, arms)
    moves, rates = rng.choice([-step, step], shape) * (rng.random(shape) < hazard), rng.random(shape)
    for t in range(1, trials):
        rates[t] = np.clip(rates[t - 1] + moves[t], 0, 1)
    task = stationary([[0] * arms], subjects=subjects, trials=trials)
    return replay(task.assign(**{f"p_{arm}": rates[..., arm].T.ravel() for arm in range(arms)}))
