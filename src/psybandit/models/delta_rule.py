"""The delta rule, with the usual extensions as options that combine. `docs/standard-models.md` has the equations."""

from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import State, Values
from .learner import RangedLearner, Trial, total, weigh_by_sign
from .parameters import POSITIVE, RATE, Parameter

RATES = {
    "one": ("learning_rate",),
    "valence": ("positive_rate", "negative_rate"),
    "choice": ("chosen_rate", "unchosen_rate"),
    "confirmation": ("confirming_rate", "disconfirming_rate"),
}


@dataclass(frozen=True, kw_only=True)
class DeltaRule(RangedLearner):
    """Each value moves towards its arm's outcome by a share of the error, and choice is a softmax of the values.

    Args:
        rates: Which learning rates there are. "one" has a single rate. "valence" has one for positive errors and one
            for negative. "choice" has one for the chosen arm and one for the others. "confirmation" has one for news
            that favours the choice (the chosen arm did well, or another did badly) and one for news against it.
        fictitious: The other arms on offer, if their outcome is not seen, share what the chosen one failed to pay.
        forgetting: Adds `forgetting`, the rate at which arms on offer that learn nothing return to their start.
        fitted_start: Adds `start_value`, the reward that is expected of an arm before it is tried.
        sensitivity: Outcomes are multiplied by `gain_sensitivity` or `loss_sensitivity`, which replace `beta`.
        relative: Outcomes are measured from the value of their context, the arms on offer. That learns the mean
            outcome seen there, at `context_rate`.
        pearce_hall: Each arm's rate is multiplied by its associability, a running mean of the size of its errors,
            which starts at 1 and moves at `associability_rate`.
        counterfactual: Also learn from the `forgone` outcome, where that was shown.
        reward_range: The lowest and highest rewards. One outside it is an error.
        perseveration: Adds `perseveration`, a bonus for the arm chosen last.
        choice_kernel: Adds `kernel_weight` and `kernel_rate`: a bonus for the arms that were often chosen of late.
        lapse: Adds `lapse`, the chance of choosing at random.
        payscale: Learn from the column `file_reward` divided by this, which keeps the signs of gains and losses.
    """

    rates: str = "one"
    fictitious: bool = False
    forgetting: bool = False
    fitted_start: bool = False
    sensitivity: bool = False
    relative: bool = False
    pearce_hall: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rates not in RATES:
            raise ValueError(f"rates must be one of {list(RATES)}, not {self.rates!r}.")
        if self.rates == "choice" and not (self.counterfactual or self.fictitious):
            raise ValueError('rates="choice" needs counterfactual=True or fictitious=True, or no other arm learns.')
        if self.sensitivity and not self.reward_range[0] < 0 < self.reward_range[1]:
            raise ValueError("sensitivity needs a reward_range with both losses and gains, such as (-1, 1).")

    @property
    def needs_losses(self) -> bool:
        return self.sensitivity

    def own_parameters(self) -> dict[str, Parameter]:
        parameters = dict.fromkeys(RATES[self.rates], RATE)
        if self.forgetting:
            parameters["forgetting"] = RATE
        if self.fitted_start:
            parameters["start_value"] = Parameter(*self.reward_range, prior=(0.0, 1.5))
        if self.relative:
            parameters["context_rate"] = RATE
        if self.pearce_hall:
            parameters["associability_rate"] = RATE
        scales = ("gain_sensitivity", "loss_sensitivity") if self.sensitivity else ("beta",)
        return parameters | dict.fromkeys(scales, POSITIVE)

    def initial_beliefs(self, p: Values, arms: int) -> State:
        each_arm = np.ones((arms, 1))
        beliefs = {"value": self._first_value(p) * each_arm}
        if self.relative:
            beliefs["context"] = self._utility(p, self.neutral) * each_arm
        if self.pearce_hall:
            beliefs["associability"] = each_arm
        return beliefs

    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        return state["value"] if self.sensitivity else p.beta * state["value"]

    def learn(self, p: Values, state: State, trial: Trial) -> State:
        learns, error = self._errors(p, state, trial)
        step = learns * self._rate(p, trial, error) * error
        new = {}
        if self.pearce_hall:
            associability = state["associability"]
            step *= associability
            surprise = tf.minimum(tf.abs(error) / self.width, 1.0)
            new["associability"] = associability + learns * p.associability_rate * (surprise - associability)
        if self.forgetting:
            step += (trial.offered - learns) * p.forgetting * (self._first_value(p) - state["value"])
        if self.relative:
            seen, outcome = self.observed(trial)
            mean_outcome = total(seen * self._utility(p, outcome)) / tf.maximum(total(seen), 1.0)
            new["context"] = state["context"] + trial.offered * p.context_rate * (mean_outcome - state["context"])
        return new | {"value": state["value"] + step}

    def signals(self, p: Values, state: State, trial: Trial) -> State:
        _, error = self._errors(p, state, trial)
        signals = self.prediction_errors(trial, error)
        if self.relative:
            signals["context_value"] = self._context(state, trial)
        if self.pearce_hall:
            signals["associability"] = trial.chosen(state["associability"])
        return signals

    def _utility(self, p: Values, outcome: tf.Tensor | float) -> tf.Tensor | float:
        return weigh_by_sign(p, outcome) if self.sensitivity else outcome

    def _first_value(self, p: Values) -> tf.Tensor | float:
        first = self._utility(p, p.start_value if self.fitted_start else self.neutral)
        return first - self._utility(p, self.neutral) if self.relative else first

    def _context(self, state: State, trial: Trial) -> tf.Tensor:
        """Each arm remembers the value of the contexts that it was in. This trial's is their mean."""
        return total(trial.offered * state["context"]) / (trial.other_count + 1)

    def _errors(self, p: Values, state: State, trial: Trial) -> tuple[tf.Tensor, tf.Tensor]:
        """1 for each arm that learns on this trial, and every arm's prediction error."""
        learns, outcome = self.observed(trial)
        if self.fictitious:
            low, high = self.reward_range
            imagined = low + (high - trial.reward) / trial.other_count
            outcome = learns * outcome + (1 - learns) * imagined
            learns = trial.choice + trial.others
        target = self._utility(p, outcome)
        if self.relative:
            target -= self._context(state, trial)
        return learns, target - state["value"]

    def _rate(self, p: Values, trial: Trial, error: tf.Tensor) -> tf.Tensor:
        match self.rates:
            case "valence":
                return tf.where(error >= 0, p.positive_rate, p.negative_rate)
            case "choice":
                return tf.where(trial.choice > 0, p.chosen_rate, p.unchosen_rate)
            case "confirmation":
                favours_choice = (2 * trial.choice - 1) * error >= 0
                return tf.where(favours_choice, p.confirming_rate, p.disconfirming_rate)
        return p.learning_rate
