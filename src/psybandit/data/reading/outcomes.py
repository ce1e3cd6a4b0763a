"""Choices as arms from 0, and rewards on a scale from 0 to 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ..trials import MAX_ARMS
from .cells import EMPTY, Cells

NO_ANSWER = EMPTY | {"miss", "missed", "missing", "timeout", "time out", "too slow", "no response", "noresponse", "nr"}
CODES = (-9999, -999, -99, -9, 99, 999, 9999)  # usual stand-ins for a missing number


class Scale(NamedTuple):
    """The file's lowest and highest rewards, the one above which a trial is a win, and whether there are just two."""

    low: float
    high: float
    win_above: float
    binary: bool

    def __call__(self, reward: np.ndarray | float) -> np.ndarray:
        return (np.asarray(reward) - self.low) / (self.high - self.low)


def read_choices(
    cells: Cells, roles: dict[str, str], missed: Sequence[object], arms: Sequence[object]
) -> pd.Categorical:
    """Each trial's label, with the arms as its categories. A missed trial has none."""
    column = roles["choice"]
    choice = cells.labels(column, empty=NO_ANSWER - {str(label).casefold() for label in arms})
    choice = choice.remove_categories(list({_match(label, choice) for label in missed} & set(choice.categories)))
    if arms:
        listed = [_match(label, choice) for label in arms]
        if len(set(listed)) < len(listed):
            raise InputError(f"The arms {listed} are not all different.")
        cells.refuse(~choice.isna() & ~choice.isin(listed), column, f"is not among the arms {listed}")
        choice = choice.set_categories(listed)
    if not 2 <= len(choice.categories) <= MAX_ARMS:
        raise InputError(
            f"A bandit has from 2 to {MAX_ARMS} arms, and column {column!r} has {len(choice.categories):,} "
            f"choices: {list(choice.categories[:8])}. Name its column with --choice, or list the arms with --arms."
        )
    if not arms and len(choice.categories) > 2:
        for label, reason in _doubts(choice, cells.parsed(roles["reward"])[0]):
            advice = (
                f"{reason}, so it may be a typing error or stand for a missed trial. If it is a miss, say "
                f"--missed={label} (missed= in Python). If it is an arm, list them all with --arms (arms=)"
            )
            cells.refuse(np.asarray(choice == label), column, advice)
    return choice


def read_rewards(cells: Cells, column: str, answered: np.ndarray) -> tuple[np.ndarray, Scale]:
    """The file's rewards, missing on a missed trial whatever was logged there."""
    reward = cells.numbers(column, answered)
    refuse_codes(cells, column, reward)
    values = np.unique(reward[answered])
    if len(values) < 2:
        if not np.isin(values, (0, 1)).all() or not len(values):
            raise InputError(f"The rewards in column {column!r} never differ, so there is nothing to learn from.")
        values = np.array([0.0, 1.0])
    low, high = values[[0, -1]].tolist()
    if len(values) == 2:
        return reward, Scale(low, high, low, True)
    return reward, Scale(low, high, 0.0 if low < 0 < high else min(float(np.nanmedian(reward)), values[-2]), False)


def refuse_codes(cells: Cells, column: str, values: np.ndarray) -> None:
    """Refuse a value such as -99 that lies far outside the range of all the others."""
    coded = np.isin(values, CODES)
    rest = values[~coded & np.isfinite(values)]
    if len(rest) and (spread := np.ptp(rest)):
        far = coded & (np.abs(values - rest.mean()) > 3 * spread)
        cells.refuse(far, column, "looks like a code for a missing value. Leave such cells empty")


def _match(label: object, choice: pd.Categorical) -> str:
    """The category that a user means by `label`, or else the label itself."""
    text = str(label).strip()
    number = pd.to_numeric(text, errors="coerce")
    text = text if pd.isna(number) else f"{number:.15g}"
    return next((category for category in choice.categories if category.casefold() == text.casefold()), text)


def _doubts(choice: pd.Categorical, reward: np.ndarray) -> list[tuple[str, str]]:
    """The labels that do not behave like arms, each with the reason."""
    labels, doubts = choice.categories, []
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)
    table = pd.Series(reward).groupby(choice.codes).agg(["size", "nunique", "max"]).loc[0:]
    share, others_vary = table["size"] / table["size"].sum(), (table["nunique"] > 1).sum() == len(labels) - 1
    for arm, (label, number) in enumerate(zip(labels, numbers, strict=True)):
        rest = np.delete(numbers, arm)
        if table["nunique"][arm] == 0:
            doubts.append((label, "never has a reward"))
        elif (number < 0 <= rest.min()) or (number in (9, *CODES) and number > rest.max() + 3):
            doubts.append((label, "lies apart from the other choices"))
        elif np.isnan(number) and not np.isnan(rest).any():
            doubts.append((label, "is text, unlike the other choices"))
        elif len(labels) <= 6 and share[arm] < 0.1 / len(labels):
            doubts.append((label, "is hardly ever chosen"))
        elif others_vary and table["nunique"][arm] == 1 and table["size"][arm] >= 5 and table["max"][arm] <= 0:
            doubts.append((label, "never pays"))
    return doubts
