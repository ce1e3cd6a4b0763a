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
    arms: int  # how many are on offer

    def lanes(self, index: np.ndarray) -> "Choices":
        """Some of the lanes. An entry of `index` may repeat."""
        arm, linked, repeat, real = (np.take(array, index, axis=1) for array in self[:4])
        return Choices(arm, linked, repeat, real, self.arms)


class Posterior(NamedTuple):
    log_likelihood: np.ndarray  # (lanes,)
    exploit: np.ndarray  # P(exploiting on this trial)
    kept: np.ndarray  # P(exploiting on this trial and on the one before)


def smooth(choices: Choices, enter: np.ndarray, leave: np.ndarray) -> Posterior:
    """Every block starts by exploring. Only the two recursions loop over trials, since each NumPy call costs."""
    # The probability of each transition together with the trial's choice, in units of 1 / arms.
    entering = choices.linked * enter
    holding = choices.repeat * (choices.arms * (1 - leave))
    leaving = np.where(choices.linked, leave, 1)

    # Forwards. A belief is P(exploiting on the trial before | choices so far), and each is a ratio of two
    # straight lines in the last one: the chance of exploiting and making this choice, over that of the choice.
    beliefs = np.zeros((len(choices.arm) + 1, len(enter)))
    belief = beliefs[0]
    lines = zip(beliefs[1:], entering, holding - entering, holding + leaving - 1, strict=True)
    for new, intercept, slope, total_slope in lines:
        belief = np.divide(intercept + slope * belief, 1 + total_slope * belief, out=new)
    before = np.clip(beliefs[:-1], 0, 1)
    held = before * holding
    left = before * leaving
    exploiting = held + (1 - before) * entering
    exploring = left + (1 - before) * (1 - entering)

    # Backwards. These are P(exploiting on the trial before | the state on this one, and the choices so far).
    if_exploit = held / (exploiting + TINY)
    if_explore = left / (exploring + TINY)
    exploit = beliefs[1:]
    for t, slope in zip(range(len(exploit) - 1, 0, -1), (if_exploit - if_explore)[::-1], strict=False):
        np.add(if_explore[t], slope * exploit[t], out=exploit[t - 1])
    evidence = np.log(exploiting + exploring).sum(axis=0) - choices.real.sum(axis=0) * np.log(choices.arms)
    return Posterior(evidence, exploit, if_exploit * exploit)


def decode(choices: Choices, enter: np.ndarray, leave: np.ndarray, free_start: bool = False) -> np.ndarray:
    """Whether each trial exploits, on the most probable path. Ties go to exploring.

    With `free_start` the chain explores one step before each block, so the first trial may exploit.
    """
    with np.errstate(divide="ignore"):
        to_enter, to_explore, to_leave, to_hold = np.log([enter, 1 - enter, leave, choices.arms * (1 - leave)])
    exploring = np.zeros(len(enter))  # the log probability of the best path into each state
    exploiting = np.full(len(enter), -np.inf)
    before = np.empty((2, *choices.arm.shape), bool)  # whether the best path into each state exploited
    open_exploring, open_exploiting = (to_explore, to_enter) if free_start else (0, -np.inf)
    for t, (linked, repeat) in enumerate(zip(choices.linked, choices.repeat, strict=True)):
        staying = exploring + to_explore
        leaving = exploiting + to_leave
        entering = exploring + to_enter
        holding = np.where(repeat, exploiting + to_hold, -np.inf)
        before[:, t] = np.where(linked, [leaving > staying, holding > entering], exploiting > exploring)
        exploring = np.where(linked, np.maximum(staying, leaving), open_exploring)
        exploiting = np.where(linked, np.maximum(entering, holding), open_exploiting)

    path = np.empty(choices.arm.shape, bool)
    state = exploiting > exploring
    for t in reversed(range(len(path))):
        path[t] = state
        state = np.where(state, before[1, t], before[0, t])
    return path
