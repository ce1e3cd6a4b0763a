"""Forward-backward and Viterbi, for many sequences at once. Arrays are (trials, lanes), and parameters (lanes,).

The explore state emits every arm equally, and each arm has an exploit state that emits only it. Given a trial's
choice, just two states are possible: exploring, or exploiting that arm. So one probability carries the recursion,
whatever the number of arms.

`enter` is P(explore -> any exploit state), and `leave` is P(exploit -> explore).
"""

from typing import NamedTuple

import numpy as np

TINY = 1e-300


class Choices(NamedTuple):
    """Padding counts as the start of a block, which makes it independent of all else."""

    arm: np.ndarray
    linked: np.ndarray  # False on the first trial of a block
    repeat: np.ndarray  # True on a linked trial that takes the same arm again
    real: np.ndarray  # False on padding
    arms: int

    def lanes(self, index: np.ndarray) -> "Choices":
        arm, linked, repeat, real = (np.take(array, index, axis=1) for array in self[:4])
        return Choices(arm, linked, repeat, real, self.arms)


class Posterior(NamedTuple):
    log_likelihood: np.ndarray  # (lanes,)
    exploit: np.ndarray  # P(exploiting on this trial)
    kept: np.ndarray  # P(exploiting on this trial and on the one before)


def smooth(choices: Choices, enter: np.ndarray, leave: np.ndarray) -> Posterior:
    """Every block starts by exploring."""
    exploit, if_exploit, if_explore = np.empty((3, *choices.arm.shape))
    belief, total, hold = np.zeros(len(enter)), np.zeros(len(enter)), choices.arms * (1 - leave)
    for t, (linked, repeat) in enumerate(zip(choices.linked, choices.repeat, strict=True)):
        # Each path's probability with this trial's choice, in units of 1 / arms.
        entering = (1 - belief) * enter * linked
        holding = belief * hold * repeat
        leaving = belief * np.where(linked, leave, 1)
        exploring, exploiting = 1 - belief - entering + leaving + TINY, entering + holding
        if_exploit[t], if_explore[t] = holding / (exploiting + TINY), leaving / exploring  # P(exploited before | now)
        evidence = exploring + exploiting
        belief = exploiting / evidence
        total += np.log(evidence)
    for t in reversed(range(len(exploit))):
        exploit[t] = belief
        if_exploit[t] *= belief
        belief = if_exploit[t] + (1 - belief) * if_explore[t]
    return Posterior(total - choices.real.sum(axis=0) * np.log(choices.arms), exploit, if_exploit)


def decode(choices: Choices, enter: np.ndarray, leave: np.ndarray, free_start: bool = False) -> np.ndarray:
    """Whether each trial exploits, on the most probable path. Ties go to exploring.

    With `free_start` the chain explores one step before each block, so the first trial may exploit.
    """
    with np.errstate(divide="ignore"):
        to_enter, to_explore, to_leave, to_hold = np.log([enter, 1 - enter, leave, choices.arms * (1 - leave)])
    exploring, exploiting = np.zeros(len(enter)), np.full(len(enter), -np.inf)
    before = np.empty((2, *choices.arm.shape), bool)  # whether the best path into each state exploited
    opening = (to_explore, to_enter) if free_start else (0, -np.inf)
    for t, (linked, repeat) in enumerate(zip(choices.linked, choices.repeat, strict=True)):
        stay, leaving = exploring + to_explore, exploiting + to_leave
        entering, holding = exploring + to_enter, np.where(repeat, exploiting + to_hold, -np.inf)
        before[:, t] = np.where(linked, [leaving > stay, holding > entering], exploiting > exploring)
        exploring = np.where(linked, np.maximum(stay, leaving), opening[0])
        exploiting = np.where(linked, np.maximum(entering, holding), opening[1])
    path, state = np.empty(choices.arm.shape, bool), exploiting > exploring
    for t in reversed(range(len(path))):
        path[t] = state
        state = np.where(state, before[1, t], before[0, t])
    return path
