"""The scale on which rewards run from 0 to 1, and the reward above which a trial is a win."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError

FEWEST_FOR_OWN_SCALE = 20  # rewards in a cue or condition that has more than two amounts
TAILS = [0.05, 0.95]
ALIKE = 0.25  # of the study's range, within which the tails of all cues and conditions must agree to share a scale
MOST_PAIRS = 4  # of amounts, for unlabelled blocks to be taken for conditions
SHORTEST_BLOCKS = 10  # trials on average, for the same


@dataclass(frozen=True)
class Scales:
    """`table` has a row for each scale: `low`, `high`, `win_above` and `binary`. `row` is each trial's."""

    table: pd.DataFrame
    row: np.ndarray
    within: str | None = None  # what has a scale of its own, in words

    def __getitem__(self, column: str) -> np.ndarray:
        values = self.table[column].to_numpy()
        return np.full(len(self.row), values[0]) if len(values) == 1 else values[self.row]

    def __call__(self, amounts: np.ndarray) -> np.ndarray:
        """Put an amount for each trial on its scale."""
        low = self["low"]
        return (amounts - low) / (self["high"] - low)

    @property
    def binary(self) -> bool:
        return bool(self.table["binary"].all())


def find_scales(
    outcomes: Sequence[np.ndarray], group: np.ndarray, stretch: np.ndarray, given: Sequence[float], column: str
) -> Scales:
    """One scale for the study, or one for each `group` (a cue and condition) if they pay different amounts.

    `outcomes` are the rewards, and the forgone ones if there are any. `stretch` numbers the stretches of learning,
    and `given` is the user's own range, if any.
    """
    whole = _scale_of(np.concatenate(outcomes))
    if whole is None:
        known = np.unique(outcomes[0][np.isfinite(outcomes[0])])
        if not len(known) or not (given or np.isin(known, (0, 1)).all()):
            raise InputError(f"The rewards in column {column!r} never differ, so there is nothing to learn from.")
        low, high = given or (0.0, 1.0)
        whole = {"low": low, "high": high, "win_above": low, "binary": True}
    scales = Scales(pd.DataFrame([whole]), np.zeros(len(group), np.int8))
    if not whole["binary"]:
        scales = _separate(outcomes, group, stretch, whole) or scales
    if given:
        low, high = given
        spans_it = (scales.table["low"] == low) & (scales.table["high"] == high)
        table = scales.table.assign(low=float(low), high=float(high), binary=scales.table["binary"] & spans_it)
        return Scales(table, scales.row)
    return scales


def _scale_of(amounts: np.ndarray) -> dict | None:
    """A win is the higher of two amounts, a positive one where there are both signs, or else one above the median."""
    known = amounts[np.isfinite(amounts)]
    values = np.sort(pd.unique(known))
    if len(values) < 2:
        return None
    low = values[0]
    high = values[-1]
    if len(values) == 2:
        win_above = low
    elif low < 0 < high:
        win_above = 0.0
    else:
        win_above = min(np.median(known), values[-2])
    return {"low": low, "high": high, "win_above": win_above, "binary": len(values) == 2}


def _separate(outcomes: Sequence[np.ndarray], group: np.ndarray, stretch: np.ndarray, whole: dict) -> Scales | None:
    amounts = pd.Series(np.concatenate(outcomes))
    groups = np.tile(group, len(outcomes))
    if group.any():
        pairs = _pairs(amounts, groups)
        if pairs is not None:
            return _from_pairs(pairs, group, "cue or condition")
    if amounts.nunique() <= 2 * MOST_PAIRS and len(stretch) >= SHORTEST_BLOCKS * (stretch.max() + 1):
        pairs = _pairs(amounts, np.tile(stretch, len(outcomes)))
        if pairs is not None and len(pairs.drop_duplicates()) <= MOST_PAIRS:
            return _from_pairs(pairs, stretch, "stretch of learning")
    if not group.any():
        return None

    by_group = amounts.groupby(groups)
    large = by_group.count() >= FEWEST_FOR_OWN_SCALE
    tails = by_group.quantile(TAILS).unstack()[large]
    if not ((tails.max() - tails.min()) > ALIKE * np.ptp(amounts.quantile(TAILS))).any():
        return None
    table = [(_scale_of(part.to_numpy()) if large[at] else None) or whole for at, part in by_group]
    return Scales(pd.DataFrame(table), group, "cue or condition")


def _pairs(amounts: pd.Series, groups: np.ndarray) -> pd.DataFrame | None:
    """Each group's `low` and `high`, if none pays more than two amounts.

    A group in which only one was seen takes the pair of another that has it, as the better outcome if it can.
    """
    ends = amounts.groupby(groups).agg(low="min", high="max")
    if ((amounts > ends["low"].to_numpy()[groups]) & (amounts < ends["high"].to_numpy()[groups])).any():
        return None
    both = ends["low"] < ends["high"]
    seen = ends[both].drop_duplicates()
    if seen.empty:
        return None
    for amount in ends["low"][~both].unique():
        holders = pd.concat([seen[seen["high"] == amount], seen[seen["low"] == amount]])
        if holders.empty and np.isfinite(amount):
            return None
        alone = ~both & (ends["low"].eq(amount) if np.isfinite(amount) else ends["low"].isna())
        ends.loc[alone] = (seen if holders.empty else holders).iloc[0].to_numpy()
        both |= alone
    return ends


def _from_pairs(pairs: pd.DataFrame, group: np.ndarray, within: str) -> Scales:
    return Scales(pairs.assign(win_above=pairs["low"], binary=True), group, within)
