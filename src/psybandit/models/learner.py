"""What the standard models share: habits of choice, lapses, and the handling of offers and feedback.

A subclass of `Learner` says only what is believed, how beliefs change, and how much each arm is preferred.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..runtime.backend import tf
from .base import Model, State, Values
from .inputs import Columns, mask_logits
from .parameters import RATE, WEIGHT, Parameter
from .reward_range import check_reward_range, check_within_range

LAPSE = Parameter(0, 1, prior=(-3.0, 1.5))  # a median of 5%
TINY = 1e-300  # keeps a logarithm finite
FEW_TRIALS = 50  # so few may well have no loss among them


class Trial(NamedTuple):
    """What happened on one trial. `reward` and `forgone` are (lanes,), and the others (arms, lanes)."""

    choice: tf.Tensor
    reward: tf.Tensor
    offered: tf.Tensor | float  # 1.0 if every arm is always on offer
    forgone: tf.Tensor  # this and the next are None if the data have no forgone outcomes
    forgone_arm: tf.Tensor

    @property
    def others(self) -> tf.Tensor:
        """1 for each arm that was on offer and not chosen."""
        return self.offered * (1 - self.choice)

    @property
    def other_count(self) -> tf.Tensor | float:
        """How many other arms were on offer, and at least 1, so that it can be divided by."""
        if isinstance(self.offered, float):
            return float(self.choice.shape[0] - 1)
        return tf.maximum(total(self.others), 1.0)

    def chosen(self, by_arm: tf.Tensor) -> tf.Tensor:
        """The chosen arm's entry of `by_arm`."""
        return total(self.choice * by_arm)


@dataclass(frozen=True, kw_only=True)
class Learner(Model):
    """The options that every standard model has.

    Args:
        perseveration: Adds `perseveration`, a bonus for the arm chosen last.
        choice_kernel: Adds a bonus for the arms chosen often of late: `kernel_weight` times a running mean of the
            choices, which moves at `kernel_rate`.
        lapse: Adds `lapse`, the chance of choosing at random among the arms on offer.
        payscale: Learn from the column `file_reward` divided by this, in place of `reward`. `read_trials` puts
            `reward` on a scale from 0 to 1, so a model that tells gains from losses needs this on its tables.
    """

    perseveration: bool = False
    choice_kernel: bool = False
    lapse: bool = False
    payscale: float | None = None

    def __post_init__(self) -> None:
        if self.payscale is not None and not 0 < self.payscale < np.inf:
            raise ValueError(f"payscale must be a positive number, not {self.payscale}.")

    @abstractmethod
    def own_parameters(self) -> dict[str, Parameter]:
        """The parameters besides those that the shared options add."""

    @abstractmethod
    def initial_beliefs(self, p: Values, arms: int) -> State:
        """The beliefs before the first trial. They include a `value` for each arm."""

    @abstractmethod
    def preferences(self, p: Values, state: State, offered: tf.Tensor | float) -> tf.Tensor:
        """The logits, before habits and lapses."""

    @abstractmethod
    def learn(self, p: Values, state: State, trial: Trial) -> State:
        """The beliefs after a trial with feedback. Arms that were not on offer must keep theirs."""

    @abstractmethod
    def signals(self, p: Values, state: State, trial: Trial) -> State:
        """The regressors besides `value` and `chosen_value`."""

    @property
    def needs_losses(self) -> bool:
        """Whether the model tells losses from gains by the sign of the reward."""
        return False

    @property
    def named_columns(self) -> Columns:
        return Columns(shown=(), outcomes=("file_reward",) if self.payscale else (), optional=frozenset(), levels={})

    def check_rewards(self, rewards: np.ndarray) -> None:
        if self.needs_losses and not self.payscale and len(rewards) > FEW_TRIALS and rewards.min() >= 0:
            raise ValueError(
                f"{self.name} tells losses from gains by their sign, but no reward is negative. If the table came "
                "from read_trials, which rescales rewards, give the model a payscale, such as payscale=100 for the "
                "Iowa task or payscale=1 for outcomes of -1, 0 and 1."
            )

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        parameters = self.own_parameters()
        if self.perseveration:
            parameters["perseveration"] = WEIGHT
        if self.choice_kernel:
            parameters |= {"kernel_rate": RATE, "kernel_weight": WEIGHT}
        if self.lapse:
            parameters["lapse"] = LAPSE
        return parameters

    def initial_state(self, p: Values, arms: int) -> State:
        return self.initial_beliefs(p, arms) | self.initial_habits(arms)

    def initial_habits(self, arms: int) -> State:
        """The memory of past choices, before any is made."""
        habits = {}
        if self.perseveration:
            habits["previous"] = np.zeros((arms, 1))
        if self.choice_kernel:
            habits["kernel"] = np.zeros((arms, 1))
        return habits

    def habits(self, p: Values, state: State, trial: Trial) -> State:
        """The memory of past choices, after this one. Arms that were not on offer keep theirs."""
        habits = {}
        if self.perseveration:
            habits["previous"] = trial.choice + (1 - trial.offered) * state["previous"]
        if self.choice_kernel:
            habits["kernel"] = state["kernel"] + trial.offered * p.kernel_rate * (trial.choice - state["kernel"])
        return habits

    def logits(self, p: Values, state: State, *, offered: tf.Tensor | None = None) -> tf.Tensor:
        logits = self.preferences(p, state, 1.0 if offered is None else offered)
        if self.perseveration:
            logits += p.perseveration * state["previous"]
        if self.choice_kernel:
            logits += p.kernel_weight * state["kernel"]
        return _with_lapses(logits, p.lapse, offered) if self.lapse else logits

    def update(
        self,
        p: Values,
        state: State,
        choice: tf.Tensor,
        reward: tf.Tensor,
        *,
        offered: tf.Tensor | None = None,
        feedback: tf.Tensor | None = None,
        forgone: tf.Tensor | None = None,
        forgone_arm: tf.Tensor | None = None,
        file_reward: tf.Tensor | None = None,
    ) -> State:
        """Beliefs change only with feedback. Habits follow every choice."""
        trial = self._trial(choice, reward, offered, forgone, forgone_arm, file_reward)
        beliefs = self.learn(p, state, trial)
        if feedback is not None:
            beliefs = {name: tf.where(feedback > 0, belief, state[name]) for name, belief in beliefs.items()}
        return beliefs | self.habits(p, state, trial)

    def regressors(
        self,
        p: Values,
        state: State,
        choice: tf.Tensor,
        reward: tf.Tensor,
        *,
        offered: tf.Tensor | None = None,
        forgone: tf.Tensor | None = None,
        forgone_arm: tf.Tensor | None = None,
        file_reward: tf.Tensor | None = None,
    ) -> State:
        """Values, and the model's own signals."""
        trial = self._trial(choice, reward, offered, forgone, forgone_arm, file_reward)
        signals = self.signals(p, state, trial)
        return {"value": state["value"], "chosen_value": trial.chosen(state["value"]), **signals}

    def _trial(
        self,
        choice: tf.Tensor,
        reward: tf.Tensor,
        offered: tf.Tensor | None,
        forgone: tf.Tensor | None,
        forgone_arm: tf.Tensor | None,
        file_reward: tf.Tensor | None,
    ) -> Trial:
        if self.payscale and file_reward is not None:  # the engine refuses a table that lacks the column
            reward = file_reward / self.payscale
        return Trial(choice, reward, 1.0 if offered is None else offered, forgone, forgone_arm)


@dataclass(frozen=True, kw_only=True)
class RangedLearner(Learner):
    """A learner that knows the range of the rewards, and can learn from an arm that it did not choose.

    Args:
        reward_range: The lowest and highest rewards. One outside it is an error.
        counterfactual: Also learn from the `forgone` outcome, where that was shown.
    """

    reward_range: tuple[float, float] = (0.0, 1.0)
    counterfactual: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_reward_range(self.reward_range)
        if self.counterfactual and self.payscale:
            raise ValueError("counterfactual cannot go with a payscale, since `forgone` is on the scale of `reward`.")

    @property
    def width(self) -> float:
        """The distance from the lowest reward to the highest."""
        low, high = self.reward_range
        return float(high - low)

    @property
    def neutral(self) -> float:
        """What is expected of an unknown arm: 0 if there are gains and losses, or else the middle of the range."""
        low, high = self.reward_range
        return 0.0 if low < 0 < high else (low + high) / 2

    def check_rewards(self, rewards: np.ndarray) -> None:
        super().check_rewards(rewards)
        if not self.payscale:
            check_within_range(rewards, self.reward_range, self.name)

    def sees_forgone(self, trial: Trial) -> bool:
        """Whether the model learns from forgone outcomes, and the data have some."""
        return self.counterfactual and trial.forgone_arm is not None

    def observed(self, trial: Trial) -> tuple[tf.Tensor, tf.Tensor]:
        """1 for each arm whose outcome was seen, and those outcomes. An unseen arm's outcome means nothing."""
        if not self.sees_forgone(trial):
            return trial.choice, trial.reward
        return trial.choice + trial.forgone_arm, trial.choice * trial.reward + trial.forgone_arm * trial.forgone

    def prediction_errors(self, trial: Trial, error: tf.Tensor) -> State:
        """Each arm's `error` as regressors: that of the chosen arm, and that of a forgone outcome."""
        errors = {"prediction_error": trial.chosen(error)}
        if self.sees_forgone(trial):
            shown = total(trial.forgone_arm)
            errors["forgone_prediction_error"] = missing_unless(shown, total(trial.forgone_arm * error))
        return errors


def total(by_arm: tf.Tensor) -> tf.Tensor:
    """The sum over the arms."""
    return tf.reduce_sum(by_arm, axis=0)


def missing_unless(present: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`values` where `present` is 1, and NaN where it is 0."""
    return tf.where(present > 0, values, tf.constant(np.nan, values.dtype))


def weigh_by_sign(p: Values, outcome: tf.Tensor) -> tf.Tensor:
    """`outcome` times `gain_sensitivity` if it is positive, and times `loss_sensitivity` if it is negative."""
    return tf.where(outcome > 0, p.gain_sensitivity, p.loss_sensitivity) * outcome


def _with_lapses(logits: tf.Tensor, lapse: tf.Tensor, offered: tf.Tensor | None) -> tf.Tensor:
    """The log of a mixture of the softmax and a random choice, both among the arms on offer."""
    count = float(logits.shape[0]) if offered is None else tf.maximum(total(offered), 1.0)
    logits = mask_logits(logits, offered)
    odds = tf.exp(logits - tf.stop_gradient(tf.reduce_max(logits, axis=0)))
    return tf.math.log((1 - lapse) * odds / total(odds) + lapse / count + TINY)
