"""The candidate that every model has to beat: choosing any arm on offer with equal chance."""

import numpy as np
import pandas as pd

from ..data.trials import Sequences, encode, refuse_unused_first_arm
from .selection import GUESSING


def guessing(trials: pd.DataFrame, *, arms: int | None = None) -> pd.Series:
    """Each subject's log-likelihood under guessing. With no parameters, that is its log evidence too.

    Args:
        trials: A trials table. Missed and forced trials do not count.
        arms: The number of arms, if nobody chose some of them.
    """
    data = encode(trials, arms=arms)
    if arms is None:
        refuse_unused_first_arm(data, trials)
    return pd.Series(guessing_evidence(data), pd.Index(data.subjects, name="subject"), name=GUESSING)


def guessing_evidence(data: Sequences) -> np.ndarray:
    """`guessing`, for trials that are already encoded."""
    on_offer = data.arms if data.offered is None else data.offered.sum(axis=1).clip(1)
    return data.per_subject(-np.log(on_offer))
