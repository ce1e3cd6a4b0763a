"""Logistic regression on past choices and rewards: equation 13 of Dezfouli et al. (2019)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.trials import Sequences
from ..runtime.backend import tf
from .base import Model, State, Values
from .parameters import Parameter


@dataclass(frozen=True)
class LIN(Model):
    """The log odds of each arm against arm 0 are linear in the last `lags` choices, rewards and their products.

    `weights[k]` is for arm k + 1. It holds the intercept, then choice, reward and product for each lag in turn.
    Each cue has its own history, which leaves out trials that were missed or gave no feedback.

    Args:
        lags: How many earlier trials count.
        as_published: Whether the history runs across blocks, and restarts only where the column `half` changes.
    """

    lags: int = 18
    as_published: bool = False
    convex: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        """A subclass may change the equations, and then `design` would no longer describe them."""
        cls.convex = vars(cls).get("convex", False)

    @property
    def resets_at(self) -> str | tuple[str, ...]:
        return ("half", "block") if self.as_published else "block"

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        return {"weights": Parameter(shape=(arms - 1, 1 + self.lags * (2 * arms - 1)))}

    def initial_state(self, p: Values, arms: int) -> State:
        return {"regressors": np.r_[1, np.tile(_unknown(arms), self.lags)][:, None]}

    def logits(self, p: Values, state: State) -> tf.Tensor:
        return tf.pad(tf.reduce_sum(p.weights * state["regressors"], axis=1), [[1, 0], [0, 0]])

    def update(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> State:
        old = state["regressors"]
        shifted = tf.concat([old[:1], choice[1:], reward[None], choice[1:] * reward, old[1:]], axis=0)
        return {"regressors": shifted[: old.shape[0]]}

    def design(self, data: Sequences, trials: np.ndarray) -> np.ndarray:
        """The state before each of `trials`, (regressors, trials). They are positions in `data`, in whole stretches."""
        teaches = data.reward_seen[trials]
        taught = trials[teaches]
        choice = np.eye(data.arms)[1:, data.choice[taught]]
        reward = data.reward[taught]
        history = np.column_stack([np.vstack([choice, reward, choice * reward]), _unknown(data.arms)])

        earlier = np.cumsum(teaches) - teaches  # how many columns of `history` come before each trial
        before_stretch = np.maximum.accumulate(earlier * data.start[trials])
        design = np.ones((1 + self.lags * len(history), len(trials)))
        for lag, rows in enumerate(design[1:].reshape(self.lags, len(history), len(trials)), 1):
            column = np.where(earlier - lag >= before_stretch, earlier - lag, -1)  # the last is the unknown trial
            history.take(column, axis=1, out=rows, mode="wrap")
        return design


def _unknown(arms: int) -> np.ndarray:
    """What stands for a trial before the first: every arm equally, and no reward."""
    return np.r_[np.full(arms - 1, 1 / arms), np.zeros(arms)]
