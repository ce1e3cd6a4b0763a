"""Rewards, forgone outcomes and the schedule, each on its trial's scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError
from . import names, totals
from .cells import Cells
from .choices import Choices
from .episodes import Timeline
from .expressions import as_column
from .options import Options
from .rewards import ask_about_odd_rewards, read_amounts
from .scales import Scales, find_scales


@dataclass(frozen=True)
class Outcomes:
    """Each array has an entry per row of the file. Amounts are in the file's units, and NaN where none was seen."""

    amount: np.ndarray
    forgone: np.ndarray | None
    no_feedback: np.ndarray
    scales: Scales
    meanings: dict[str, float]  # what words or codes were taken for
    schedule: np.ndarray  # (rows, arms), on the scale of the rewards; or no columns
    schedule_columns: list[str]

    def columns(self) -> dict[str, np.ndarray]:
        """Those columns of the trials table that these outcomes call for."""
        columns = {}
        if self.no_feedback.any():
            columns["no_feedback"] = self.no_feedback
        if self.forgone is not None:
            columns["forgone"] = self.scales(self.forgone)
        if not self.scales.binary:
            columns["win_above"] = self.scales(self.scales["win_above"])
        return columns | {f"p_{arm}": expected for arm, expected in enumerate(self.schedule.T)}


def read_outcomes(
    cells: Cells,
    column: str,
    spare: list[str],
    choices: Choices,
    timeline: Timeline,
    shown: np.ndarray,
    options: Options,
) -> Outcomes:
    """A trial that was missed, or whose outcome was not `shown`, has no reward whatever was logged there."""
    seen = choices.answered & shown
    amount, meanings = read_amounts(cells, column, seen, spare, options)
    if options.running_total:
        amount = totals.steps(amount, timeline.keys)
    amount = np.where(seen, amount, np.nan)
    no_feedback = ~shown | (seen & np.isnan(amount))

    condition = timeline.labels["condition"].codes if "condition" in timeline.labels else 0
    group = _combined(choices.cue_codes, condition)
    ask_about_odd_rewards(cells, column, amount, group, options)
    forgone = _read_forgone(cells, choices, choices.answered & ~no_feedback, group, options)
    stretch = _combined(timeline.keys["person"].to_numpy(), timeline.block, choices.cue_codes)
    paid = [amount] if forgone is None else [amount, forgone]
    scales = find_scales(paid, group, stretch, options.reward_range, column)

    schedule_columns = _schedule_columns(cells, choices, options)
    schedule = _read_schedule(cells, schedule_columns, choices, scales, options)
    return Outcomes(amount, forgone, no_feedback, scales, meanings, schedule, schedule_columns)


def _combined(first: np.ndarray, *others: np.ndarray | int) -> np.ndarray:
    """A number from 0 for each combination of codes."""
    codes = first.astype(np.int64)
    for other in others:
        if np.any(other):
            codes = pd.factorize(codes * (int(np.max(other)) + 1) + other)[0]
    return codes


def _read_forgone(
    cells: Cells, choices: Choices, seen: np.ndarray, group: np.ndarray, options: Options
) -> np.ndarray | None:
    if not options.forgone:
        return None
    column = as_column(cells, options.forgone, "forgone")
    forgone = np.where(seen, read_amounts(cells, column, seen, [], options, optional=True)[0], np.nan)
    on_offer = len(choices.arms) if choices.offered is None else choices.offered.sum(axis=1)
    problem = "is the outcome of the one unchosen option, so the trial must have two on offer"
    cells.refuse(np.isfinite(forgone) & (on_offer != 2), column, problem)
    ask_about_odd_rewards(cells, column, forgone, group, options)
    return forgone


def _schedule_columns(cells: Cells, choices: Choices, options: Options) -> list[str]:
    """The columns that were named, or else those of a table that psybandit simulated."""
    if options.schedule:
        return [names.one(name, cells.table, "the schedule") for name in options.schedule]
    own = [f"p_{arm}" for arm in range(len(choices.arms))]
    return own if set(own) <= set(cells.table) and not options.positions else []


def _read_schedule(cells: Cells, columns: list[str], choices: Choices, scales: Scales, options: Options) -> np.ndarray:
    """With `positions`, the columns are for the places. Otherwise they are for the arms."""
    if not columns:
        return np.empty((len(choices.arm), 0))
    by_place = choices.places if options.positions else None
    if len(columns) != (len(choices.arms) if by_place is None else by_place.shape[1]):
        each = f"the arms {choices.arms}" if by_place is None else f"the positions {list(options.positions)}"
        raise InputError(f"The schedule needs a column for each of {each}, not {columns}.")
    values = np.column_stack([cells.numbers(column) for column in columns])
    if scales.binary:
        values = values / 100 if values.max() > 1 else values
        for column, chances in zip(columns, values.T, strict=True):
            cells.refuse((chances < 0) | (chances > 1), column, "is no probability or percentage of the higher reward")
    else:
        values = np.column_stack([scales(points) for points in values.T]).clip(0, 1)
    if by_place is None:
        return values
    by_arm = np.zeros((len(values), len(choices.arms) + 1))  # the last column takes the empty places
    np.put_along_axis(by_arm, by_place, values, axis=1)
    return by_arm[:, :-1]
