"""Kalman filters whose uncertainty guides their choices: Daw et al. (2006), and Gershman (2018)."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..runtime.backend import tf
from .base import State, Values
from .learner import RangedLearner, Trial, total
from .parameters import POSITIVE, WEIGHT, Parameter

TYPICAL_DRIFT = 0.05  # of the reward range; the median of its prior
TYPICAL_START_SD = 0.15  # likewise
NEVER_ZERO = 1e-9  # keeps the long-run variance finite when there is no decay


class Walk(NamedTuple):
    """How an arm's mean is thought to move on each trial: towards `centre`, and then by a step with SD `drift`."""

    drift: tf.Tensor | float
    decay: tf.Tensor | float  # the share of the distance from `centre` that remains
    centre: tf.Tensor | float


@dataclass(frozen=True, kw_only=True)
class _Explorer(RangedLearner):
    """A Kalman filter for each arm. Its `value` is the mean of the belief, and `variance` its spread."""

    noise: float = 0.04

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.noise < np.inf:
            raise ValueError(f"noise must be a positive share of the reward range, not {self.noise}.")

    @abstractmethod
    def walk(self, p: Values) -> Walk:
        """What the learner believes about how the arms change."""

    def learn(self, p: Values, state: State, trial: Trial) -> State:
        seen, outcome = self.observed(trial)
        gain = seen * self._gain(state)
        mean = state["value"] + gain * (outcome - state["value"])
        variance = (1 - gain) * state["variance"]
        walk = self.walk(p)
        return {
            "value": mean + trial.offered * (1 - walk.decay) * (walk.centre - mean),
            "variance": variance + trial.offered * (walk.drift**2 - (1 - walk.decay**2) * variance),
        }

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        _, outcome = self.observed(trial)
        uncertainty = tf.sqrt(state["variance"])
        return self.prediction_errors(trial, outcome - state["value"]) | {
            "uncertainty": uncertainty,
            "chosen_uncertainty": trial.chosen(uncertainty),
            "kalman_gain": trial.chosen(self._gain(state)),
        }

    def _gain(self, state: State) -> tf.Tensor:
        return state["variance"] / (state["variance"] + (self.noise * self.width) ** 2)

    def _spread(self, typical: float) -> Parameter:
        """An SD in the units of the reward, whose prior is centred on a `typical` share of their range."""
        return Parameter(low=0, prior=(math.log(typical * self.width), 1.5))


@dataclass(frozen=True, kw_only=True)
class DecayingKalman(_Explorer):
    """The learner of Daw et al. (2006). Its beliefs `decay` towards a `centre`, and grow less certain by `drift`.

    It also takes `counterfactual`, `reward_range`, `perseveration`, `choice_kernel` and `lapse`, as `DeltaRule` does.

    Args:
        bonus: Adds `exploration_bonus`: an arm is worth its mean plus this many times its SD.
        fitted_start: Adds `start_value` and `start_sd`. Otherwise an arm starts as one that has long been left alone.
        noise: The SD of a reward around its arm's mean, as a share of the reward range.
    """

    bonus: bool = True
    fitted_start: bool = False

    def own_parameters(self) -> dict[str, Parameter]:
        within_range = Parameter(*self.reward_range, prior=(0.0, 1.5))
        parameters = {
            "decay": Parameter(0, 1, prior=(2.0, 1.5)),
            "centre": within_range,
            "drift": self._spread(TYPICAL_DRIFT),
            "beta": POSITIVE,
        }
        if self.bonus:
            parameters["exploration_bonus"] = WEIGHT
        if self.fitted_start:
            parameters |= {"start_value": within_range, "start_sd": self._spread(TYPICAL_START_SD)}
        return parameters

    def walk(self, p: Values) -> Walk:
        return Walk(p.drift, p.decay, p.centre)

    def initial_beliefs(self, p: Values, arms: int) -> State:
        each_arm = np.ones((arms, 1))
        if self.fitted_start:
            return {"value": p.start_value * each_arm, "variance": p.start_sd**2 * each_arm}
        long_run_variance = p.drift**2 / (1 - p.decay**2 + NEVER_ZERO)
        return {"value": p.centre * each_arm, "variance": long_run_variance * each_arm}

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        if self.bonus:
            return p.beta * (state["value"] + p.exploration_bonus * tf.sqrt(state["variance"]))
        return p.beta * state["value"]


@dataclass(frozen=True, kw_only=True)
class HybridExplorer(_Explorer):
    """The hybrid of Gershman (2018), which explores in two ways, with a softmax in place of his probit.

    An arm's logit is `value_weight` times its mean, plus `directed` times its SD, plus `random` times its mean
    divided by the total uncertainty. So a positive `directed` favours uncertain arms, and a positive `random` makes
    all choices noisier when more is unknown. Means and SDs are measured in units of `start_sd`.

    It also takes `counterfactual`, `reward_range`, `perseveration`, `choice_kernel` and `lapse`, as `DeltaRule` does.
    Its own settings describe the task, each as a share of the reward range.

    Args:
        noise: The SD of a reward around its arm's mean.
        start_sd: The SD of the arms' means.
        drift: The SD of a mean's step from one trial to the next: 0 for fixed arms, or None to fit it.
    """

    start_sd: float = TYPICAL_START_SD
    drift: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.start_sd < np.inf:
            raise ValueError(f"start_sd must be a positive share of the reward range, not {self.start_sd}.")

    def own_parameters(self) -> dict[str, Parameter]:
        parameters = dict.fromkeys(("value_weight", "directed", "random"), WEIGHT)
        if self.drift is None:
            parameters["drift"] = self._spread(TYPICAL_DRIFT)
        return parameters

    def walk(self, p: Values) -> Walk:
        return Walk(p.drift if self.drift is None else self.drift * self.width, decay=1.0, centre=self.neutral)

    def initial_beliefs(self, p: Values, arms: int) -> State:
        return {"value": np.full((arms, 1), self.neutral), "variance": np.full((arms, 1), self._unit**2)}

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        mean = state["value"] - self.neutral
        weighted = p.value_weight * mean + p.directed * tf.sqrt(state["variance"])
        return weighted / self._unit + p.random * mean / _total_uncertainty(state, offered)

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        return super().signals(p, state, trial) | {"total_uncertainty": _total_uncertainty(state, trial.offered)}

    @property
    def _unit(self) -> float:
        return self.start_sd * self.width


def _total_uncertainty(state: State, offered: tf.Tensor | float) -> tf.Tensor:
    """The root of the summed variances of the arms on offer."""
    return tf.sqrt(total(offered * state["variance"]) + NEVER_ZERO**2)
