"""What a task's arms pay.

Either `reward_if_0`, `reward_if_1` and so on give the amounts, or `p_0`, `p_1` and so on give each arm's chance of
paying `reward_high` and not `reward_low`. With a column `sd`, the reward is instead Gaussian between those two:
`p_k` and `sd` are then its mean and SD, as shares of that range.
"""

import numpy as np
import pandas as pd

from ..data.columns import arm_columns, booleans, numbers, refuse, require, with_columns

UNIT_RANGE = (0.0, 1.0)


def reward_rates(task: pd.DataFrame) -> np.ndarray:
    """The columns `p_0`, `p_1` and so on of a `task`, as an array (trials, arms)."""
    require(task, "p_0", "p_1")
    columns = arm_columns(task, "p")
    rates = task[columns].to_numpy(float)
    if not np.all((rates >= 0) & (rates <= 1)):
        raise ValueError(f"The columns {columns} must hold probabilities.")
    return rates


def with_rates(task: pd.DataFrame, rates: np.ndarray) -> pd.DataFrame:
    """`task` with `rates` (trials, arms) as its `p_` columns, and with the `better` arm of those on offer."""
    by_arm = {f"p_{arm}": rate for arm, rate in enumerate(rates.T)}
    return with_columns(task, {"better": best_on_offer(task, rates), **by_arm})


def best_on_offer(task: pd.DataFrame, worth: np.ndarray) -> np.ndarray:
    """The arm that is `worth` most on each trial, or the lowest that ties."""
    offered = arm_columns(task, "offered")
    if offered:
        worth = np.where(task[offered].fillna(False).to_numpy(bool), worth, -np.inf)
    return worth.argmax(axis=1)


def count_arms(task: pd.DataFrame) -> int:
    """The number of arms that a task pays."""
    return len(arm_columns(task, "reward_if")) or reward_rates(task).shape[1]


def outcome_names(task: pd.DataFrame) -> list[str]:
    """The columns besides `reward` that depend on the choice, which the task gives as `NAME_if_0` and so on."""
    names = [str(column).removesuffix("_if_0") for column in task if str(column).endswith("_if_0")]
    return [name for name in names if name != "reward"]


def shows_forgone(table: pd.DataFrame) -> np.ndarray:
    """Which trials of a task, or of a trials table, show what the other arm paid."""
    if "forgone" in table and "shows_forgone" not in table:
        return table["forgone"].notna().to_numpy()
    return booleans(table, "shows_forgone")


def draw_rewards(
    task: pd.DataFrame, rows: np.ndarray, rng: np.random.Generator, default_range: tuple[float, float]
) -> np.ndarray:
    """What every arm would pay on each of the task's `rows`, (rows, arms)."""
    if "reward_if_0" in task:
        return _given_rewards(task)[rows]
    rates = reward_rates(task)[rows]
    if "sd" in task:
        share = rng.normal(rates, numbers(task, "sd")[rows, None]).clip(0, 1)
    else:
        share = (rng.random(rates.shape) < rates).astype(float)
    low, high = np.array(default_range)
    if "reward_low" in task or "reward_high" in task:
        require(task, "reward_low", "reward_high")
        low, high = (_amounts(task, column)[rows, None] for column in ("reward_low", "reward_high"))
    return (1 - share) * low + share * high


def _given_rewards(task: pd.DataFrame) -> np.ndarray:
    return np.column_stack([_amounts(task, column) for column in arm_columns(task, "reward_if")])


def _amounts(task: pd.DataFrame, column: str) -> np.ndarray:
    amounts = numbers(task, column)
    refuse(task, ~np.isfinite(amounts), column, "is not a finite number")
    return amounts
