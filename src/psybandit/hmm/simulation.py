"""Choices drawn from the HMM."""

import numpy as np
import pandas as pd


def simulate(parameters: pd.DataFrame, *, trials: int = 300, arms: int = 3, seed: int = 0) -> pd.DataFrame:
    """A trials table with one block for each person, and the true state in `explore`. Every reward is 0.

    Args:
        parameters: A row per person, with `explore_to_exploit` and `exploit_to_explore`.
        trials: The length of the block.
        arms: The number of arms.
        seed: Seeds the states and the choices.
    """
    enter = parameters["explore_to_exploit"].to_numpy(float)
    leave = parameters["exploit_to_explore"].to_numpy(float)
    rng = np.random.default_rng(seed)
    choice = rng.integers(arms, size=(trials, len(enter)))
    draw = rng.random(choice.shape)
    exploit = np.zeros(choice.shape, bool)
    for t in range(1, trials):
        exploit[t] = np.where(exploit[t - 1], draw[t] >= leave, draw[t] < enter)
        choice[t] = np.where(exploit[t - 1] & exploit[t], choice[t - 1], choice[t])
    columns = {
        "subject": np.repeat(parameters.index.astype(str), trials),
        "block": 1,
        "trial": np.tile(np.arange(1, trials + 1), len(enter)),
        "choice": choice.T.ravel(),
        "reward": 0.0,
        "explore": ~exploit.T.ravel(),
        "simulated": True,
    }
    return pd.DataFrame(columns)
