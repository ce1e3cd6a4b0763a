"""Which trials share a set of parameters."""

import dataclasses

import numpy as np
import pandas as pd

from ..data.columns import refuse, require
from ..data.stretches import changes
from ..data.trials import Sequences, subject_labels

By = str | tuple[str, ...] | None


def label_units(data: Sequences, trials: pd.DataFrame, by: By) -> tuple[Sequences, pd.Index]:
    """The data, and the value of `by` for each entry of their `subjects`.

    Several columns may change within a person. The person is then listed in `subjects` once for each combination.
    """
    if not isinstance(by, tuple):
        return data, pd.Index(subject_labels(trials, by), name=by)
    require(trials, *by)
    for column in by:
        refuse(trials, trials[column].isna().to_numpy(), column, "is missing")
    labels = trials[list(by)].iloc[data.row].reset_index(drop=True)
    labels["subject"] = data.subjects[data.subject]
    part = labels.groupby(list(dict.fromkeys(["subject", *by])), observed=True).ngroup().to_numpy()
    if (changes(part) & ~data.start).any():
        raise ValueError(
            f"The columns {list(by)} change in the middle of learning, so their trials cannot be fitted apart. Give "
            "each its own block or cue, or let the parameters differ with pb.vary(model, trials, parameter=column)."
        )
    first = np.unique(part, return_index=True)[1]
    split = dataclasses.replace(data, subjects=data.subjects[data.subject[first]], subject=part)
    return split, pd.MultiIndex.from_frame(labels.iloc[first][list(by)])
