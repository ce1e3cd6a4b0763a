"""Reasons for caution about a person's result."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def flag_text(problems: Mapping[str, np.ndarray], index: pd.Index) -> pd.Series:
    """For each entry of `index`, the names of the `problems` whose mask is True there, joined by semicolons."""
    names = np.array(list(problems))
    found = np.column_stack(list(problems.values()))
    return pd.Series(["; ".join(names[row]) for row in found], index, name="flags")
