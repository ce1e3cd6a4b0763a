"""Reversal learning: the arms swap their chances of paying, on a schedule or once the better one has been found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.columns import arm_columns, numbers, refuse, require
from .payoffs import outcome_names, with_rates
from .standard import empty_task

RULE_COLUMNS = ("reversal_criterion", "reversal_window")
LONGEST_WINDOW = 30  # a simulation keeps the recent choices as the bits of one integer
USUAL_INTERVAL = 25


def reversals(
    rates: Sequence[float] = (0.8, 0.2),
    *,
    subjects: int = 1,
    trials: int = 150,
    every: int | None = None,
    criterion: int | tuple[int, int] | None = None,
) -> pd.DataFrame:
    """One block with reversals. At each, every arm's chance of paying moves to the next arm.

    The column `reversals` counts those before each trial. With a `criterion` it is filled in by the simulation, as
    are the true `p_` columns and the `better` arm.

    Args:
        rates: Every arm's chance at the start.
        subjects: The number of people.
        trials: The number for each person.
        every: Reverse after this many trials. The default is 25, unless there is a `criterion`.
        criterion: Reverse after this many choices of the better arm in a row, or, given as (8, 10), after 8 among
            the last 10. The count starts again after each reversal.
    """
    task = with_rates(empty_task(subjects, 1, trials), np.tile(np.array(rates, float), (subjects * trials, 1)))
    if criterion is None:
        interval = USUAL_INTERVAL if every is None else every
        if interval < 1:
            raise ValueError(f"`every` must be at least 1, not {every}.")
        return after_reversals(task, (task["trial"].to_numpy() - 1) // interval)
    if every is not None:
        raise ValueError("Give `every` or `criterion`, not both.")
    correct, window = np.broadcast_to(criterion, 2)
    task = task.assign(reversal_criterion=correct, reversal_window=window)
    _criterion_and_window(task)
    return task


def after_reversals(task: pd.DataFrame, count: np.ndarray) -> pd.DataFrame:
    """`task` once each trial's arms have been moved on `count` times."""
    moved: dict[str, np.ndarray] = {}
    for stem in ("p", "reward_if", *(f"{name}_if" for name in outcome_names(task))):
        names = arm_columns(task, stem)
        if names:
            source = (np.arange(len(names)) - count[:, None]) % len(names)
            moved |= dict(zip(names, np.take_along_axis(task[names].to_numpy(float), source, axis=1).T, strict=True))
            moved["better"] = (task["better"].to_numpy() + count) % len(names)
    return task.assign(**moved, reversals=count.astype(int))


def reversal_rule(task: pd.DataFrame, rows: np.ndarray, block_starts: np.ndarray) -> dict[str, np.ndarray]:
    """What a simulation needs on each of `rows` to trigger reversals, or nothing if the task has no such rule."""
    if not any(column in task for column in RULE_COLUMNS):
        return {}
    require(task, "better", *RULE_COLUMNS)
    if "cue" in task or "offered_0" in task:
        raise ValueError("Reversals that depend on performance need a task with no cues and every arm on offer.")
    criterion, window = _criterion_and_window(task)
    rule = {"better": numbers(task, "better")[rows], "criterion": criterion[rows], "window": window[rows]}
    return {name: array.astype(np.int32) for name, array in (rule | {"new_block": block_starts}).items()}


def _criterion_and_window(task: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    criterion, window = (numbers(task, column) for column in RULE_COLUMNS)
    possible = (criterion >= 1) & (criterion <= window) & (window <= LONGEST_WINDOW)
    refuse(task, ~possible, RULE_COLUMNS[0], f"must be from 1 to its window, which is at most {LONGEST_WINDOW} trials")
    return criterion, window
