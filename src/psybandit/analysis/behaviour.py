"""Model-free descriptions of choices. Nothing here looks across the end of a block."""

import itertools

import numpy as np
import pandas as pd

from ..data.trials import MISSED, encode

REWARD_BINS = ("0", "1", "2", ">2")
SEQUENCES = tuple(map("_".join, itertools.product(("stay", "switch"), ("loss", "win"), ("stay", "switch"))))


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The answered trials in time order, with five more columns. A *run* is a stretch of one arm in a block.

    `won`: whether the reward is above 0, or above the column `win_above` if there is one.
    `stay`: 1 if the next trial takes the same arm, 0 if another, NaN if it is missed or the block has ended.
    `run`: the run's number. `repeats` and `earlier_rewards`: the trials and wins so far in the run.
    """
    data = encode(trials)
    following = np.where(np.r_[data.start[1:], True], MISSED, np.roll(data.choice, -1))
    stay = np.where(following == MISSED, np.nan, following == data.choice)
    answered = data.choice != MISSED
    steps = trials.iloc[data.row[answered]]
    block, choice = np.cumsum(data.start)[answered], data.choice[answered]
    won = data.reward[answered] > np.asarray(steps.get("win_above", 0))
    opens = (np.diff(block, prepend=-1) != 0) | (np.diff(choice, prepend=-1) != 0)
    run = np.cumsum(opens) - 1
    first, rewards = np.flatnonzero(opens)[run], np.cumsum(won) - won
    return steps.assign(
        won=won,
        stay=stay[answered],
        run=run,
        repeats=np.arange(len(run)) - first,
        earlier_rewards=rewards - rewards[first],
    )


def runs(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per run, with its `length` and that of the `previous` run in its block. A block's last run counts."""
    steps = annotate(trials)
    table = steps.loc[steps["repeats"] == 0, [*_person(steps), "block", "choice"]].reset_index(drop=True)
    table["length"] = np.bincount(steps["run"])
    return table.assign(previous=table.groupby(["subject", "block"])["length"].shift())


def indices(trials: pd.DataFrame) -> pd.DataFrame:
    """By subject: `switch`, `win_stay` and `lose_shift` rates, and the mean `reward`."""
    steps = annotate(trials)
    stay, won = steps["stay"], steps["won"]
    columns = {"switch": 1 - stay, "win_stay": stay.where(won), "lose_shift": 1 - stay.mask(won)}
    return steps.assign(**columns).groupby("subject")[[*columns, "reward"]].mean()


def sequence_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """By subject: how often each move (stay or switch) was followed by each outcome and then by each next move."""
    steps = annotate(trials)
    switch = 1 - steps["stay"].to_numpy()  # NaN at the end of a block, so no triple spans two
    code = 4 * np.r_[np.nan, switch[:-1]] + 2 * steps["won"].to_numpy() + switch
    triples = pd.DataFrame(code[:, None] == np.arange(len(SEQUENCES)), columns=SEQUENCES)
    return triples.groupby(steps["subject"].to_numpy()).sum().rename_axis("subject")


def stay_by_rewards(steps: pd.DataFrame) -> pd.DataFrame:
    """From `annotate`: each subject's chance of staying after a reward, by the run's `earlier_rewards`."""
    rewarded = steps[steps["won"]]
    bins = pd.Categorical.from_codes(rewarded["earlier_rewards"].clip(upper=3), REWARD_BINS)
    return _mean_stay(rewarded.assign(earlier_rewards=bins), "earlier_rewards")


def stay_by_repeats(steps: pd.DataFrame, longest: int = 14) -> pd.DataFrame:
    """From `annotate`: each subject's chance of staying in a run that has not paid yet, by its `repeats`."""
    dry = ~steps["won"] & (steps["earlier_rewards"] == 0) & (steps["repeats"] <= longest)
    return _mean_stay(steps[dry], "repeats")


def _mean_stay(steps: pd.DataFrame, column: str) -> pd.DataFrame:
    return steps.groupby([*_person(steps), column])["stay"].mean().dropna().reset_index()


def _person(table: pd.DataFrame) -> list[str]:
    return [column for column in ("group", "subject") if column in table]
