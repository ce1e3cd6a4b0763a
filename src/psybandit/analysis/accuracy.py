"""How often people choose the best arm."""

import numpy as np
import pandas as pd

from ..data.columns import arm_columns
from ..data.trials import scored, time_order

STRETCH = ("subject", "block", "cue")  # the columns that mark out one stretch of learning
TIE_DIGITS = 9  # means that agree to this many decimals are equal


def best_arm_share(trials: pd.DataFrame, *, by_schedule: bool) -> pd.Series:
    """For each subject, the share of free choices that took the best arm on offer, where one arm was better.

    Args:
        trials: A trials table.
        by_schedule: Whether the columns `p_0`, `p_1` and so on say which arm is best. If not, it is the arm that has
            paid the person most so far, on average.
    """
    answered = trials.iloc[time_order(trials)].dropna(subset="choice")
    is_best = np.where(scored(answered), chose_best(answered, by_schedule), np.nan)
    subjects = pd.Index(answered["subject"].astype(str), name="subject")
    return pd.Series(is_best, subjects, name="best_arm").groupby("subject").mean()


def chose_best(trials: pd.DataFrame, by_schedule: bool) -> np.ndarray:
    """1 where the best arm on offer was chosen, and 0 where another was. NaN where no arm is better than another.

    Args:
        trials: Answered trials, in time order.
        by_schedule: As in `best_arm_share`.
    """
    choice = trials["choice"].to_numpy(int)
    worth = trials[arm_columns(trials, "p")].to_numpy(float) if by_schedule else _mean_rewards_so_far(trials)
    if "offered_0" in trials:
        offered = trials[[f"offered_{arm}" for arm in range(worth.shape[1])]].to_numpy(bool)
        worth = np.where(offered, worth, np.nan)
    highest = np.fmax.reduce(worth, axis=1)
    lowest = np.fmin.reduce(worth, axis=1)
    return np.where(highest > lowest, worth[np.arange(len(choice)), choice] == highest, np.nan)


def stretch_columns(trials: pd.DataFrame) -> list[str]:
    """The columns of `trials` that mark out one stretch of learning."""
    return [column for column in STRETCH if column in trials]


def _mean_rewards_so_far(trials: pd.DataFrame) -> np.ndarray:
    """(trials, arms), before each trial. NaN for an arm that has not been tried."""
    choice = trials["choice"].to_numpy(int)
    reward = trials["reward"].mask(trials["no_feedback"]) if "no_feedback" in trials else trials["reward"]
    stretch = trials.groupby(stretch_columns(trials)).ngroup().to_numpy()

    def sum_before(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).groupby(stretch).cumsum().to_numpy() - values

    seen = (choice[:, None] == np.arange(choice.max() + 1)) * reward.notna().to_numpy(float)[:, None]
    count = sum_before(seen)
    total = sum_before(seen * reward.fillna(0).to_numpy(float)[:, None])
    return (total / np.where(count > 0, count, np.nan)).round(TIE_DIGITS)
