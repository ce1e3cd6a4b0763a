"""Two models of the Iowa gambling task. Both learn from the net outcome, gain plus loss, in hundreds."""

import math
from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import State, Values
from .learner import Learner, Trial
from .parameters import RATE, WEIGHT, Parameter

LOG_3 = math.log(3)  # by convention both models have a parameter that is a power of 3


@dataclass(frozen=True, kw_only=True)
class PVLDelta(Learner):
    """Prospect valence learning with the delta rule (Ahn et al. 2008).

    An outcome is worth its size to the power `curvature`, times minus `loss_aversion` if it is a loss. The inverse
    temperature is 3 ** `consistency` - 1.

    It takes `perseveration`, `choice_kernel`, `lapse` and `payscale`, as `DeltaRule` does.
    """

    @property
    def needs_losses(self) -> bool:
        return True

    def own_parameters(self) -> dict[str, Parameter]:
        return {
            "learning_rate": RATE,
            "curvature": Parameter(0, 2, prior=(0.0, 1.5)),
            "loss_aversion": Parameter(0, 10, prior=(-2.0, 1.5)),  # a median of 1.2
            "consistency": Parameter(0, 5, prior=(-1.0, 1.5)),  # a median inverse temperature of 3.4
        }

    def initial_beliefs(self, p: Values, arms: int) -> State:
        return {"value": np.zeros((arms, 1))}

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        return (tf.exp(LOG_3 * p.consistency) - 1) * state["value"]

    def learn(self, p: Values, state: State, trial: Trial) -> State:
        error = self._utility(p, trial.reward) - state["value"]
        return {"value": state["value"] + trial.choice * p.learning_rate * error}

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        return {"prediction_error": self._utility(p, trial.reward) - trial.chosen(state["value"])}

    def _utility(self, p: Values, outcome: tf.Tensor) -> tf.Tensor:
        size = tf.where(outcome == 0, tf.ones_like(outcome), tf.abs(outcome))  # 0 has no logarithm; its sign is 0
        worth = tf.sign(outcome) * tf.exp(p.curvature * tf.math.log(size))
        return tf.where(outcome < 0, p.loss_aversion * worth, worth)


@dataclass(frozen=True, kw_only=True)
class ORL(Learner):
    """Outcome-representation learning (Haines et al. 2018), which tracks how much each deck pays and how often it wins.

    Both are learnt at `gain_rate` or `loss_rate`, by the sign of the outcome. A deck's logit is its value, plus
    `frequency_weight` times its frequency of wins, plus `persistence_weight` times a trace of having been chosen,
    which is divided by 3 ** `persistence_decay` on each trial. It takes `lapse` and `payscale`, as
    `DeltaRule` does.
    """

    @property
    def needs_losses(self) -> bool:
        return True

    def own_parameters(self) -> dict[str, Parameter]:
        return {
            "gain_rate": RATE,
            "loss_rate": RATE,
            "frequency_weight": WEIGHT,
            "persistence_weight": WEIGHT,
            "persistence_decay": Parameter(0, 5, prior=(-2.0, 1.5)),  # at the median, the trace halves
        }

    def initial_beliefs(self, p: Values, arms: int) -> State:
        return {"value": np.zeros((arms, 1)), "frequency": np.zeros((arms, 1))}

    def initial_habits(self, arms: int) -> State:
        return super().initial_habits(arms) | {"persistence": np.zeros((arms, 1))}

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        return state["value"] + p.frequency_weight * state["frequency"] + p.persistence_weight * state["persistence"]

    def learn(self, p: Values, state: State, trial: Trial) -> State:
        gained = trial.reward >= 0
        rate = tf.where(gained, p.gain_rate, p.loss_rate)
        opposite_rate = tf.where(gained, p.loss_rate, p.gain_rate)
        sign = tf.sign(trial.reward)
        frequency = state["frequency"]
        chosen_step = trial.choice * rate * (sign - frequency)
        others_step = trial.others * opposite_rate * (-sign / trial.other_count - frequency)
        return {
            "value": state["value"] + trial.choice * rate * (trial.reward - state["value"]),
            "frequency": frequency + chosen_step + others_step,
        }

    def habits(self, p: Values, state: State, trial: Trial) -> State:
        trace = trial.choice + (1 - trial.choice) * state["persistence"]
        fading = 1 - tf.exp(-LOG_3 * p.persistence_decay)
        return super().habits(p, state, trial) | {"persistence": trace * (1 - trial.offered * fading)}

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        return {
            "prediction_error": trial.reward - trial.chosen(state["value"]),
            "frequency": state["frequency"],
            "frequency_prediction_error": tf.sign(trial.reward) - trial.chosen(state["frequency"]),
        }
