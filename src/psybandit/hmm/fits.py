"""Fit the HMM to each subject of a trials table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.flags import flag_text
from ..data.trials import MISSED, Sequences, encode
from ..runtime.store import Record, Store, Work, check_rescored, obtain
from . import estimation
from .inference import Choices, decode, smooth

VERSION = 1
BATCH_CELLS = 2_000_000  # people x trials that are fitted together
NO_GAIN = 1e-2  # nats over random choice, below which the two states cannot be told apart


@dataclass(frozen=True, eq=False, repr=False)
class HMMFit:
    """By subject, apart from `states`, which has the rows of the trials table."""

    parameters: pd.DataFrame  # explore_to_exploit, exploit_to_explore, stationary_explore and decoded p_explore
    log_likelihood: pd.Series
    converged: pd.Series
    flags: pd.Series
    states: pd.DataFrame  # `explore` on the most probable path, and its posterior `probability`; NaN on a miss

    def __repr__(self) -> str:
        return f"<HMM fit: {self.converged.sum()} of {len(self.converged)} converged>"


def fit_hmm(
    trials: pd.DataFrame,
    *,
    as_published: bool = False,
    restarts: int = 20,
    arms: int | None = None,
    seed: int = 0,
    store: Store | None = None,
) -> HMMFit:
    """Baum-Welch from `restarts` random points, then Viterbi decoding. Blocks restart the chain; misses are skipped.

    A person whom no exploitation explains better than random choice is decoded as always exploring, and flagged.
    `as_published=True` is the authors' procedure, for three arms, which ignores `restarts` and `seed`.
    """
    data = encode(trials, arms=arms)
    if restarts < 1 or (as_published and data.arms != 3):
        raise ValueError("The HMM needs at least one restart, and as published it needs three arms.")
    batches = _batches(data)
    origins = None if as_published else np.random.default_rng(seed).uniform(0.01, 0.99, (restarts, 2))
    key = {
        "kind": "fit",
        "data": data.fingerprint(),
        "model": {"name": "HMM", "version": VERSION, "settings": {"as_published": as_published}},
        "settings": {} if as_published else {"restarts": restarts, "seed": seed},
    }
    work = Work(key, _estimate, lambda: [(people, choices, origins) for people, _, choices in batches], 1)
    record = obtain(work, store)
    record = {name: array[np.argsort(record["person"])] for name, array in record.items()}
    enter, leave, count = record["enter"], record["leave"], len(data.subjects)

    explore, probability = np.full((2, len(data.choice)), np.nan)
    rescored, switches, links = np.zeros((3, count))
    for people, at, choices in batches:
        posterior, real = smooth(choices, enter[people], leave[people]), choices.real
        explore[at[real]] = ~decode(choices, enter[people], leave[people], free_start=as_published)[real]
        probability[at[real]], rescored[people] = 1 - posterior.exploit[real], posterior.log_likelihood
        links[people], switches[people] = choices.linked.sum(axis=0), (choices.linked & ~choices.repeat).sum(axis=0)
    if store:
        check_rescored(work, record["log_likelihood"], rescored)

    index, fitted = pd.Index(data.subjects, name="subject"), links > 0
    columns = {
        "explore_to_exploit": enter,
        "exploit_to_explore": np.where(enter > 0, leave, np.nan),
        "stationary_explore": leave / (enter + leave),
        "p_explore": data.per_subject(explore) / np.maximum(data.answered, 1),
    }
    problems = {
        "too few answered trials": ~fitted,
        "never switches": fitted & (switches == 0),
        "no exploitation": fitted & (enter == 0),
        "not converged": fitted & ~record["converged"],
    }
    rows = data.place
    return HMMFit(
        parameters=pd.DataFrame(columns, index).where(pd.Series(fitted, index), axis=0),
        log_likelihood=pd.Series(rescored, index, name="log_likelihood").where(fitted),
        converged=pd.Series(record["converged"] & fitted, index, name="converged"),
        flags=flag_text(problems, index),
        states=pd.DataFrame({"explore": explore[rows], "probability": probability[rows]}, trials.index),
    )


def _batches(data: Sequences) -> list[tuple[np.ndarray, np.ndarray, Choices]]:
    """People of like length, the trial at each step of their lanes, and their choices."""
    answered = np.flatnonzero(data.choice != MISSED)
    linked = np.r_[np.diff(np.cumsum(data.start)[answered], prepend=-1) == 0, False]
    arm = np.r_[data.choice[answered], MISSED].astype(np.int8)
    repeat, trial = linked & (arm == np.roll(arm, 1)), np.r_[answered, -1]
    length = data.answered.astype(int)
    offset, order, batches = np.cumsum(length) - length, np.argsort(-length, kind="stable"), []
    while len(order):
        longest = max(length[order[0]], 1)
        size = np.clip((2 * length[order] >= longest).sum(), 1, max(1, BATCH_CELLS // longest))
        people, order = order[:size], order[size:]
        step = np.arange(longest)[:, None]
        at = np.where(step < length[people], offset[people] + step, -1)
        batches.append((people, trial[at], Choices(arm[at], linked[at], repeat[at], at >= 0, data.arms)))
    return batches


def _estimate(people: np.ndarray, choices: Choices, origins: np.ndarray | None) -> Record:
    enter, leave, converged = (
        estimation.as_published(choices) if origins is None else estimation.baum_welch(choices, origins)
    )
    if origins is not None:
        gain = smooth(choices, enter, leave).log_likelihood + choices.real.sum(axis=0) * np.log(choices.arms)
        enter, converged = np.where(gain < NO_GAIN, 0, enter), converged | (gain < NO_GAIN)
    scores = smooth(choices, enter, leave).log_likelihood
    return {"person": people, "enter": enter, "leave": leave, "converged": converged, "log_likelihood": scores}
