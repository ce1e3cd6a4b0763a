"""Choices drawn from the HMM."""

import numpy as np
import pandas as pd


def simulate(parameters: pd.DataFrame, *, trials: int = 300, arms: int = 3, seed: int = 0) -> pd.DataFrame:
    """One block for each row of `parameters`, with the true state in `explore`. Every reward is 0."""
    enter, leave = (parameters[name].to_numpy(float) for name in ("explore_to_exploit", "exploit_to_explore"))
    rng = np.random.default_rng(seed)
    choice, draw = rng.integers(arms, size=(trials, len(enter))), rng.random((trials, len(enter)))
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
