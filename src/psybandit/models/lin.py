"""Logistic regression on past choices and rewards: equation 13 of Dezfouli et al. (2019)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import Model, State, Values
from .parameters import Parameter


@dataclass(frozen=True)
class LIN(Model):
    """The log odds of each arm against arm 0 are linear in the last `lags` choices, rewards and their products.

    `weights[k]` is for arm k + 1. It holds the intercept, then choice, reward and product for each lag in turn.
    With `as_published=True` the history runs across blocks, and restarts only where `half` changes.
    """

    lags: int = 18
    as_published: bool = False

    @property
    def resets_at(self) -> str:
        return "half" if self.as_published else "block"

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

    def design(self, choice: np.ndarray, reward: np.ndarray, episode: np.ndarray) -> np.ndarray:
        """The regressors of all trials at once, (regressors, trials), for a one-hot `choice` (arms, trials)."""
        features = np.vstack([choice[1:], reward, choice[1:] * reward])
        seen = np.arange(len(episode)) - np.searchsorted(episode, episode)  # earlier trials of the same episode
        design = np.ones((1 + self.lags * len(features), len(episode)))
        for lag, rows in enumerate(design[1:].reshape(self.lags, *features.shape), 1):
            rows[:, lag:] = features[:, :-lag]
            rows[:, seen < lag] = _unknown(len(choice))[:, None]
        return design


def _unknown(arms: int) -> np.ndarray:
    """What stands for a trial before the first: every arm equally, and no reward."""
    return np.r_[np.full(arms - 1, 1 / arms), np.zeros(arms)]
