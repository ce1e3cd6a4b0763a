"""The Iowa gambling task (Bechara et al. 1994)."""

import math

import numpy as np
import pandas as pd

from .standard import empty_task

# Decks A to D, in hundreds. Every card has its deck's gain, and each run of ten cards has these losses.
GAINS = (1.0, 1.0, 0.5, 0.5)
LOSSES = (
    (1.5, 2.0, 2.5, 3.0, 3.5, 0, 0, 0, 0, 0),
    (12.5, 0, 0, 0, 0, 0, 0, 0, 0, 0),
    (0.25, 0.5, 0.5, 0.5, 0.75, 0, 0, 0, 0, 0),
    (2.5, 0, 0, 0, 0, 0, 0, 0, 0, 0),
)


def iowa(*, subjects: int = 1, trials: int = 100, seed: int = 0) -> pd.DataFrame:
    """Four decks, A to D as arms 0 to 3. Over ten cards A and B lose 2.5, and C and D win 2.5.

    A simulation gets the columns `gain` and `loss` (0 or negative), and their sum as the `reward`, all in hundreds.
    Each deck's losses are shuffled within every ten trials. In the original, they follow the draws from that deck.

    Args:
        subjects: The number of people.
        trials: The number for each person.
        seed: Of the shuffle.
    """
    rng = np.random.default_rng(seed)
    columns: dict[str, np.ndarray | float] = {}
    for arm, (gain, losses) in enumerate(zip(GAINS, LOSSES, strict=True)):
        runs = np.tile(losses, (subjects, math.ceil(trials / len(losses)), 1))
        loss = 0.0 - rng.permuted(runs, axis=2).reshape(subjects, -1)[:, :trials].ravel()
        columns |= {f"gain_if_{arm}": gain, f"loss_if_{arm}": loss, f"reward_if_{arm}": gain + loss}
    return empty_task(subjects, 1, trials).assign(**dict(sorted(columns.items())))
