"""Model-free descriptions of choices. Nothing here looks across the end of a block, or from one cue to another.

To *stay* is to choose an arm again the next time that it is on offer. A *run* is an unbroken series of choices of one
arm, over the trials that offer it. A forced trial is part of what a person has seen, but is never their stay or switch.
Subjects' IDs come back as text, as from every fit.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.trials import MISSED, Sequences, encode
from ..fitting.guessing import guessing

__all__ = [
    "SEQUENCES",
    "annotate",
    "guessing",
    "indices",
    "runs",
    "sequence_counts",
    "stay_by_repeats",
    "stay_by_rewards",
]

REWARD_BINS = ("0", "1", "2", ">2")
SEQUENCES = tuple(map("_".join, itertools.product(("stay", "switch"), ("loss", "win"), ("stay", "switch"))))
NONE = -1  # in place of a trial's position


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The answered `trials` in time order, with each cue's together, and five more columns.

    `won`: whether the reward is above 0, or above the column `win_above` if there is one; missing with no feedback.
    `stay`: 1 or 0 for the next trial that offers this arm. NaN if there is none, or it is missed or forced.
    `run`: the run's number. `repeats` and `earlier_rewards`: the trials and wins so far in the run.
    """
    moves = _moves(trials)
    answered = moves.data.choice != MISSED
    run = _runs(moves.data).run[answered]
    won = moves.won[answered]
    steps = trials.iloc[moves.data.row[answered]]
    return steps.assign(
        subject=steps["subject"].astype(str),
        won=pd.array(won, "boolean") if np.isnan(won).any() else won == 1,
        stay=moves.stay[answered],
        run=run,
        repeats=_earlier_in_run(np.ones(len(run), int), run),
        earlier_rewards=_earlier_in_run((won == 1).astype(int), run),
    )


def runs(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each run in `trials`: its `length` in free choices, and that of the `previous` run, which it ended.

    A block's last run counts.
    """
    data = encode(trials)
    run, first, previous = _runs(data)
    length = np.bincount(run[data.scored], minlength=len(first))
    table = trials.iloc[data.row[first]].filter(["group", "subject", "block", "cue", "choice"]).astype({"subject": str})
    follows_free_run = (previous != NONE) & (length[previous] > 0)
    table = table.assign(length=length, previous=np.where(follows_free_run, length[previous], np.nan))
    return table[length > 0].reset_index(drop=True)


def indices(trials: pd.DataFrame) -> pd.DataFrame:
    """For each subject of `trials`: `switch`, `win_stay` and `lose_shift` rates, and free choices' mean `reward`."""
    data, won, stay, _ = _moves(trials)
    columns = {
        "switch": 1 - stay,
        "win_stay": np.where(won == 1, stay, np.nan),
        "lose_shift": np.where(won == 0, 1 - stay, np.nan),
        "reward": np.where(data.scored & data.reward_seen, data.reward, np.nan),
    }
    return _by_subject(pd.DataFrame(columns), data, "mean")


def sequence_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """For each subject of `trials`: how often each move (stay or switch) led to each outcome and each next move."""
    data, won, stay, following = _moves(trials)
    switch = 1 - stay
    code = 4 * switch + 2 * won[following] + switch[following]  # its place in SEQUENCES, or NaN if a part is missing
    return _by_subject(pd.DataFrame(code[:, None] == np.arange(len(SEQUENCES)), columns=SEQUENCES), data, "sum")


def stay_by_rewards(steps: pd.DataFrame) -> pd.DataFrame:
    """Each subject's chance of staying after a reward, by the run's `earlier_rewards`. `steps` is from `annotate`."""
    rewarded = steps[steps["won"]]
    bins = pd.Categorical.from_codes(rewarded["earlier_rewards"].clip(upper=len(REWARD_BINS) - 1), REWARD_BINS)
    return _mean_stay(rewarded.assign(earlier_rewards=bins), "earlier_rewards")


def stay_by_repeats(steps: pd.DataFrame, longest: int = 14) -> pd.DataFrame:
    """Each subject's chance of staying in a run that has not paid yet, by its `repeats`, up to `longest`.

    `steps` is from `annotate`.
    """
    unpaid = ~steps["won"] & (steps["earlier_rewards"] == 0) & (steps["repeats"] <= longest)
    return _mean_stay(steps[unpaid], "repeats")


class _Moves(NamedTuple):
    """An entry for each trial of `data`."""

    data: Sequences
    won: np.ndarray  # 1, 0 or NaN
    stay: np.ndarray  # 1, 0 or NaN
    following: np.ndarray  # the next trial that offers the chosen arm, or NONE


class _Runs(NamedTuple):
    run: np.ndarray  # of each trial; meaningless on a miss
    first: np.ndarray  # each run's first trial
    previous: np.ndarray  # the run that each one ended, or NONE


def _moves(trials: pd.DataFrame) -> _Moves:
    data = encode(trials)
    threshold = trials["win_above"].to_numpy(float)[data.row] if "win_above" in trials else 0
    won = np.where(data.reward_seen, data.reward > threshold, np.nan)
    following = _next_offer(data, np.arange(len(data.choice)))
    counts = (following != NONE) & data.scored[following]
    stay = np.where(counts, data.choice[following] == data.choice, np.nan)
    return _Moves(data, won, stay, following)


def _runs(data: Sequences) -> _Runs:
    """Runs are numbered in the order in which they begin. A miss does not end one."""
    answered = np.flatnonzero(data.choice != MISSED)
    preceding = _next_offer(data, answered[::-1])
    continues = (preceding != NONE) & (data.choice[preceding] == data.choice)
    first = answered[~continues[answered]]
    run = np.full(len(data.choice), NONE)
    run[first] = np.arange(len(first))
    for arm in np.unique(data.choice[first]):
        of_arm = data.choice == arm
        run[of_arm] = np.maximum.accumulate(run[of_arm])
    return _Runs(run, first, np.where(preceding[first] == NONE, NONE, run[preceding[first]]))


def _next_offer(data: Sequences, order: np.ndarray) -> np.ndarray:
    """For each answered trial, the next one in `order` that is of the same stretch and offers its arm, or NONE."""
    found = np.full(len(data.choice), NONE)
    if data.offered is None:
        found[order[:-1]] = order[1:]
    else:
        for arm, offered in enumerate(data.offered.T):
            offers = order[offered[order]]
            chosen = data.choice[offers[:-1]] == arm
            found[offers[:-1][chosen]] = offers[1:][chosen]
    stretch = np.cumsum(data.start)
    return np.where((data.choice != MISSED) & (stretch[found] == stretch), found, NONE)


def _earlier_in_run(values: np.ndarray, run: np.ndarray) -> np.ndarray:
    """The sum of `values` over the earlier trials of each trial's run."""
    by_run = np.argsort(run, kind="stable")
    earlier = np.cumsum(values[by_run]) - values[by_run]
    lengths = np.bincount(run)
    sums = np.empty_like(earlier)
    sums[by_run] = earlier - earlier[np.cumsum(lengths) - lengths].repeat(lengths)
    return sums


def _by_subject(by_trial: pd.DataFrame, data: Sequences, statistic: str) -> pd.DataFrame:
    """A row for each subject who answered at all."""
    answered = data.choice != MISSED
    table = by_trial[answered].groupby(data.subject[answered]).agg(statistic)
    return table.set_axis(pd.Index(data.subjects[table.index], name="subject"))


def _mean_stay(steps: pd.DataFrame, column: str) -> pd.DataFrame:
    keys = [*steps.filter(["group", "subject"]), column]
    return steps.groupby(keys)["stay"].mean().dropna().reset_index()
