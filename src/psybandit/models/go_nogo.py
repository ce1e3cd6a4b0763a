"""Learning to act or to hold back, when the prospect of a gain or a loss pulls the other way."""

from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import State, Values
from .learner import Learner, Trial, weigh_by_sign
from .parameters import POSITIVE, RATE, WEIGHT, Parameter


@dataclass(frozen=True, kw_only=True)
class GoNoGo(Learner):
    """The model of Guitart-Masip et al. (2012). The two arms are to go and not to go, and each `cue` is learnt apart.

    Gains must be positive and losses negative. It has a `lapse` by default, and also takes `perseveration`,
    `choice_kernel` and `payscale`, as `DeltaRule` does.

    Args:
        go: The arm that stands for going.
        go_bias: Adds `go_bias`, a constant bonus for going.
        pavlovian: Adds `pavlovian_bias`: going gets a bonus of this times the value of the cue, whatever is done.
        sensitivity: `gain_sensitivity` and `loss_sensitivity` replace the one `sensitivity` to all outcomes.
    """

    go: int = 1
    go_bias: bool = True
    pavlovian: bool = True
    sensitivity: bool = False
    lapse: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.go not in (0, 1):
            raise ValueError(f"go must be arm 0 or arm 1, not {self.go!r}.")

    @property
    def needs_losses(self) -> bool:
        return True

    def own_parameters(self) -> dict[str, Parameter]:
        scales = ("gain_sensitivity", "loss_sensitivity") if self.sensitivity else ("sensitivity",)
        parameters = {"learning_rate": RATE} | dict.fromkeys(scales, POSITIVE)
        if self.go_bias:
            parameters["go_bias"] = WEIGHT
        if self.pavlovian:
            parameters["pavlovian_bias"] = Parameter(prior=(0.0, 1.0))
        return parameters

    def initial_beliefs(self, p: Values, arms: int) -> State:
        if arms != 2:
            raise ValueError(f"{self.name} needs two arms, go and no-go, not {arms}. Give the stimulus as the `cue`.")
        beliefs: State = {"value": np.zeros((arms, 1))}
        if self.pavlovian:
            beliefs["cue_value"] = np.zeros(1)
        return beliefs

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        urge = p.go_bias if self.go_bias else 0.0
        if self.pavlovian:
            urge += p.pavlovian_bias * state["cue_value"]
        is_go = np.eye(2)[:, [self.go]]
        return state["value"] + urge * is_go

    def learn(self, p: Values, state: State, trial: Trial) -> State:
        utility = self._utility(p, trial)
        new = {"value": state["value"] + trial.choice * p.learning_rate * (utility - state["value"])}
        if self.pavlovian:
            new["cue_value"] = state["cue_value"] + p.learning_rate * (utility - state["cue_value"])
        return new

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        utility = self._utility(p, trial)
        signals = {"prediction_error": utility - trial.chosen(state["value"])}
        if self.pavlovian:
            signals |= {"cue_value": state["cue_value"], "cue_prediction_error": utility - state["cue_value"]}
        return signals

    def _utility(self, p: Values, trial: Trial) -> tf.Tensor:
        return weigh_by_sign(p, trial.reward) if self.sensitivity else p.sensitivity * trial.reward
