"""Tasks whose chances of paying are fixed in advance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .payoffs import with_rates

_FIRST_HALF = [(0.25, 0.05), (0.05, 0.25), (0.05, 0.125), (0.125, 0.05), (0.08, 0.05), (0.05, 0.08)]
DEZFOULI_RATES = (*_FIRST_HALF, *reversed(_FIRST_HALF))  # (right, left) by block, as the authors simulated it


def subject_names(count: int) -> list[str]:
    """IDs for `count` simulated people, which sort in their order."""
    return [f"sim_{number:0{len(str(count))}}" for number in range(1, count + 1)]


def empty_task(subjects: int, blocks: int, trials: int) -> pd.DataFrame:
    """The columns `subject`, `block` and `trial`, in that order."""
    levels = [subject_names(subjects), range(1, blocks + 1), range(1, trials + 1)]
    return pd.MultiIndex.from_product(levels, names=["subject", "block", "trial"]).to_frame(index=False)


def stationary(rates: Sequence[Sequence[float]], *, subjects: int = 1, trials: int = 100) -> pd.DataFrame:
    """Blocks in which every arm has a constant chance of paying.

    Args:
        rates: For each block, every arm's chance.
        subjects: The number of people.
        trials: The number in each block.
    """
    task = empty_task(subjects, len(rates), trials)
    return with_rates(task, np.array(rates, float)[task["block"] - 1])


def dezfouli2019(*, subjects: int = 34, trials: int = 110) -> pd.DataFrame:
    """Twelve two-armed blocks. The better arm pays with chance 0.25, 0.125 or 0.08, and the other with 0.05.

    Args:
        subjects: The number of people.
        trials: The number in each block.
    """
    return stationary(DEZFOULI_RATES, subjects=subjects, trials=trials)


def restless(
    *, subjects: int = 1, trials: int = 300, arms: int = 3, hazard: float = 0.67, step: float = 0.2, seed: int = 0
) -> pd.DataFrame:
    """One block in which each arm's chance of paying walks at random from 0 to 1 (Yan et al. 2025, Method S1).

    Args:
        subjects: The number of people, who each get their own walks.
        trials: The number for each person.
        arms: The number of arms.
        hazard: The chance that an arm's rate moves on a trial.
        step: How far it moves, up or down.
        seed: Of the walks.
    """
    rng = np.random.default_rng(seed)
    shape = (trials, subjects, arms)
    moves = rng.choice([-step, step], shape) * (rng.random(shape) < hazard)
    rates = rng.random(shape)  # only the first trial's are kept
    for t in range(1, trials):
        rates[t] = np.clip(rates[t - 1] + moves[t], 0, 1)
    return with_rates(empty_task(subjects, 1, trials), rates.swapaxes(0, 1).reshape(-1, arms))


def cue_pairs(
    rates: Sequence[Sequence[float]] = ((0.8, 0.2), (0.7, 0.3), (0.6, 0.4)),
    *,
    subjects: int = 1,
    trials: int = 40,
    pays: Sequence[tuple[float, float]] | None = None,
    shows_forgone: bool | Sequence[bool] = False,
    interleaved: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """One block with several pairs of options. The column `cue` numbers the pairs from 1, and each is learnt apart.

    Args:
        rates: For each pair, both options' chances of the higher amount.
        subjects: The number of people.
        trials: The number for each pair.
        pays: For each pair, the lower and the higher amount, such as (0, 1) for gains and (-1, 0) for losses.
        shows_forgone: Whether the unchosen option's outcome is shown, for all pairs or for each.
        interleaved: Shuffle the pairs for each person, and do not give one after the other.
        seed: Of the shuffle.
    """
    pairs = len(rates)
    shown = np.array(shows_forgone, bool)
    if (pays is not None and len(pays) != pairs) or shown.shape not in ((), (pairs,)):
        raise ValueError(f"`pays` and `shows_forgone` need an entry for each of the {pairs} pairs.")
    order = np.tile(np.repeat(np.arange(pairs), trials), (subjects, 1))
    if interleaved:
        order = np.random.default_rng(seed).permuted(order, axis=1)
    pair = order.ravel()
    task = empty_task(subjects, 1, pairs * trials).assign(cue=pair + 1)
    if pays is not None:
        task[["reward_low", "reward_high"]] = np.array(pays, float)[pair]
    if shown.any():
        task["shows_forgone"] = np.broadcast_to(shown, pairs)[pair]
    return with_rates(task, np.array(rates, float)[pair])
