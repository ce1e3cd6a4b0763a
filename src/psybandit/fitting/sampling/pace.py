"""How often the chains make each move, and when they refit their proposals.

All tuning fades as a run goes on, which is what lets chains that adapt settle on the posterior.
"""

import numpy as np

ACCEPTANCE = 0.3  # that step sizes are tuned to
TUNING_RATE = 0.2
BRISK_TUNING = 160  # iterations, after which that rate fades
FIRST_WINDOW = 32  # iterations until the proposals are first refitted
WINDOW_GROWTH = 24  # each window is this much longer than the last

STEPS = (0.25, 0.7)  # the least and the greatest share of iterations in which people step
JUMP_WORTH = 2.0  # in steps of full size: a jump is cheaper, and can cross between modes

# The less that people's trials reveal about a quantity, the more often its non-centred move is needed.
RELIABILITIES = (0.05, 0.12, 0.25, 0.5)
TRANSPORTS = (0.8, 0.4, 0.08, 0.02)
WORTHWHILE_STEP = 0.5  # a row whose steps must be shorter than this to be accepted gains little, and moves less often
MOST_TRANSPORTS = 2.0  # in an iteration


class Pace:
    """The timetable of one run, for people with `size` quantities.

    Attributes:
        iteration: The number of the present one, from 1.
        steps: The share of iterations in which people step, and do not jump.
        transports: The share in which each quantity's row makes its non-centred move.
        next_refit: The iteration that ends the present window.
    """

    def __init__(self, size: int) -> None:
        self.iteration = 0
        self.steps = 0.5
        self.transports = np.zeros(size)
        self.next_refit = FIRST_WINDOW
        self._window = FIRST_WINDOW
        self._step_gains: list[float] = []  # how far each move of this window took people
        self._jump_gains: list[float] = []

    def is_due(self, share: float) -> bool:
        """Whether a move that is made in this `share` of the iterations is made in this one."""
        return int(self.iteration * share) > int((self.iteration - 1) * share)

    def tuned(self, step: np.ndarray, acceptance: np.ndarray) -> np.ndarray:
        """A `step` size, made a little longer if its `acceptance` was high and shorter if it was low."""
        rate = TUNING_RATE * BRISK_TUNING / max(self.iteration, BRISK_TUNING)
        return np.minimum(1, step * np.exp(rate * (acceptance - ACCEPTANCE)))

    def note_step(self, accepted: np.ndarray, step: np.ndarray) -> None:
        self._step_gains.append((accepted * step**2).mean())

    def note_jump(self, accepted: np.ndarray) -> None:
        self._jump_gains.append(JUMP_WORTH * accepted.mean())

    def begin_window(self, reliabilities: np.ndarray, row_steps: np.ndarray) -> None:
        """Share out the next window's moves, given each quantity's reliability and the size of its row's steps."""
        by_steps = np.mean(self._step_gains) ** 2
        by_jumps = np.mean(self._jump_gains) ** 2
        self.steps = float(np.clip(by_steps / (by_steps + by_jumps), *STEPS))
        self._step_gains.clear()
        self._jump_gains.clear()

        worth = np.minimum(1, row_steps / WORTHWHILE_STEP) ** 2
        transports = np.maximum(worth * np.interp(reliabilities, RELIABILITIES, TRANSPORTS), min(TRANSPORTS))
        self.transports = transports * min(1, MOST_TRANSPORTS / transports.sum())

        self._window += WINDOW_GROWTH
        self.next_refit = self.iteration + self._window
