"""The columns of a table. An error in reading one names the subject, the row and the value."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def require(table: pd.DataFrame, *columns: str) -> None:
    """Refuse a table that lacks any of `columns`."""
    missing = [column for column in columns if column not in table]
    if missing:
        raise ValueError(f"The table has no column {missing}. It has {list(table.columns)}.")


def refuse(trials: pd.DataFrame, bad: np.ndarray, column: str, problem: str) -> None:
    """Raise an error about the first row that is `bad`, if there is one."""
    if bad.any():
        first = int(bad.argmax())
        raise ValueError(
            f"Subject {str(trials['subject'].iloc[first])!r}, row {trials.index[first]}: "
            f"{column} {str(trials[column].iloc[first])!r} {problem}."
        )


def numbers(trials: pd.DataFrame, column: str) -> np.ndarray:
    """The column as floats. Empty cells are NaN, and any other text is an error."""
    values = pd.to_numeric(trials[column], errors="coerce").to_numpy(float, na_value=np.nan)
    refuse(trials, np.isnan(values) & trials[column].notna().to_numpy(), column, "is not a number")
    return values


def booleans(trials: pd.DataFrame, column: str) -> np.ndarray:
    """The column as booleans. An empty cell, like a column that is not there, is False."""
    if column not in trials:
        return np.zeros(len(trials), bool)
    values = np.nan_to_num(numbers(trials, column))
    refuse(trials, (values != 0) & (values != 1), column, "is not True or False")
    return values == 1


def arm_columns(table: pd.DataFrame, stem: str) -> list[str]:
    """The names `stem_0`, `stem_1` and so on, as far as the table has them."""
    names = (f"{stem}_{arm}" for arm in itertools.count())
    return list(itertools.takewhile(lambda name: name in table, names))


def numbers_by_arm(trials: pd.DataFrame, stem: str, arms: int) -> np.ndarray:
    """The columns `stem_0`, `stem_1` and so on, as floats (trials, arms)."""
    names = [f"{stem}_{arm}" for arm in range(arms)]
    require(trials, *names)
    return np.column_stack([numbers(trials, name) for name in names])


def with_columns(table: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`table.assign(**columns)` in one step. Adding a column for each of 100 arms in turn makes pandas warn."""
    names = list(dict.fromkeys([*table, *columns]))
    values = {name: columns[name] if name in columns else table[name] for name in names}
    joined = pd.DataFrame(values, table.index)
    joined.attrs = table.attrs
    return joined
