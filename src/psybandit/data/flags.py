"""Reasons for caution about a person's result."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def flag_text(problems: Mapping[str, np.ndarray], index: pd.Index) -> pd.Series:
    """For each row, the names of the problems that it has, joined by semicolons."""
    names, found = np.array(list(problems)), np.column_stack(list(problems.values()))
    return pd.Series(["; ".join(names[row]) for row in found], index, name="flags")
