"""Match tables that have a row per person."""

from typing import TypeVar

import pandas as pd

Table = TypeVar("Table", pd.DataFrame, pd.Series)


def aligned(table: Table, people: pd.Index) -> Table:
    """The rows of `table` for `people`, missing for anyone it lacks. IDs are compared as text, so 7 matches "7"."""
    if table.index.dtype == people.dtype or table.index.nlevels > 1:
        return table.reindex(people)
    return table.set_axis(table.index.astype(str)).reindex(people.astype(str)).set_axis(people)
