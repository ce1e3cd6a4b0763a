"""What the studies that paid points have in common."""

from typing import Any

import numpy as np
import pandas as pd

POINTS = 100  # of the files' points or dollars make one unit of `reward`


def schedule_columns(payoffs: np.ndarray, reward: pd.Series) -> dict[str, Any]:
    """The columns that describe a known schedule, given what each arm would have paid, (trials, arms).

    A trial counts as a win if its `reward` is above the median.
    """
    by_arm = {f"reward_if_{arm}": payoff for arm, payoff in enumerate(payoffs.T)}
    return {"win_above": reward.median(), "better": payoffs.argmax(axis=1), **by_arm}
