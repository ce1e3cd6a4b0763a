"""The learners of Yan et al. (2025): Rescorla-Wagner rules and Kalman filters.

By default each updates the chosen arm only, starts at the middle of `reward_range`, predicts before it updates and
chooses by a plain softmax. `as_published=True` gives the authors' variant, which `docs/models.md` spells out.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.backend import tf
from .base import Model, State, Values
from .inputs import last_choice, on_offer
from .parameters import POSITIVE, RATE, Parameter
from .reward_range import check_reward_range, check_within_range

PUBLISHED_START = 0.33


@dataclass(frozen=True, kw_only=True)
class _Learner(Model):
    """The choice rule that the four share, and the options, which `RW1` explains. A subclass says how it learns."""

    all_arms: bool = False
    normalise: bool = False
    perseveration: bool = False
    reward_range: tuple[float, float] = (0.0, 1.0)
    as_published: bool = False

    def __post_init__(self) -> None:
        check_reward_range(self.reward_range)
        low, high = self.reward_range
        if (self.as_published and (low, high) != (0, 1)) or (self.normalise and low < 0):
            raise ValueError("as_published needs rewards from 0 to 1, and normalise needs rewards of 0 or more.")

    @abstractmethod
    def learning_parameters(self) -> dict[str, Parameter]: ...

    @abstractmethod
    def initial_beliefs(self, p: Values, arms: int) -> State: ...

    @abstractmethod
    def learn(self, p: Values, state: State, choice: tf.Tensor, outcome: tf.Tensor, seen: tf.Tensor) -> State:
        """New beliefs. `seen` is 1 for the arms that learn from their `outcome`, and 0 for the rest."""

    def values(self, state: State) -> tf.Tensor:
        return state["value"]

    @property
    def updates_all(self) -> bool:
        return self.all_arms

    @property
    def first_value(self) -> float:
        return PUBLISHED_START if self.as_published else sum(self.reward_range) / 2

    @property
    def floor(self) -> float:
        return float(np.finfo(float).eps) if self.as_published else 0.0

    def check_rewards(self, rewards: np.ndarray) -> None:
        check_within_range(rewards, self.reward_range, self.name)

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        sticky = {"perseveration": Parameter()} if self.perseveration else {}
        return self.learning_parameters() | {"beta": POSITIVE} | sticky

    def initial_state(self, p: Values, arms: int, *, offered: tf.Tensor | None = None) -> State:
        state = self.initial_beliefs(p, arms)
        if offered is not None:  # arms that learn on different trials cannot share a belief
            state = {name: belief * np.ones((arms, 1)) for name, belief in state.items()}
        if self.perseveration:
            return state | {"previous": np.zeros((arms, 1))}
        return state

    def logits(self, p: Values, state: State, *, offered: tf.Tensor | None = None) -> tf.Tensor:
        values = self.values(state)
        beta = p.beta
        if self.normalise or self.as_published:
            beta = beta / tf.reduce_sum(on_offer(values, 0.0, offered), axis=0)
        if self.perseveration:
            return beta * values + p.perseveration * state["previous"]
        return beta * values

    def update(
        self,
        p: Values,
        state: State,
        choice: tf.Tensor,
        reward: tf.Tensor,
        *,
        offered: tf.Tensor | None = None,
        feedback: tf.Tensor | None = None,
    ) -> State:
        outcome = self._outcome_for_every_arm(choice, reward, offered) if self.updates_all else reward
        seen = 1.0 if self.updates_all else choice
        if feedback is not None:
            seen = seen * feedback
        beliefs = self.learn(p, state, choice, outcome, seen)
        new = {name: on_offer(belief, state[name], offered) for name, belief in beliefs.items()}
        if self.perseveration:
            new["previous"] = last_choice(choice, state["previous"], offered)
        return new

    def _outcome_for_every_arm(self, choice: tf.Tensor, reward: tf.Tensor, offered: tf.Tensor | None) -> tf.Tensor:
        """The other arms on offer share equally what the chosen one failed to pay."""
        low, high = self.reward_range
        others = choice.shape[0] - 1 if offered is None else tf.maximum(tf.reduce_sum(offered, axis=0) - 1, 1)
        share = low + (high - reward) / others
        return share + choice * (reward - share)


@dataclass(frozen=True)
class RW1(_Learner):
    """The Rescorla-Wagner rule: the chosen arm's value moves towards the reward, and choice is a softmax.

    Values start in the middle of `reward_range`. The parameters are `learning_rate` and `beta`.

    Args:
        all_arms: The other arms learn too. They share equally what the chosen one failed to pay.
        normalise: Values are divided by their sum before the softmax.
        perseveration: Adds `perseveration`, a bonus for the arm chosen last.
        reward_range: The lowest and highest rewards. One outside it is an error.
        as_published: Compute what the code of Yan et al. (2025) does. Values then start at 0.33, and are normalised.
    """

    def learning_parameters(self) -> dict[str, Parameter]:
        return {"learning_rate": RATE}

    def initial_beliefs(self, p: Values, arms: int) -> State:
        return {"value": np.full((arms, 1), self.first_value)}

    def rate(self, p: Values, choice: tf.Tensor, error: tf.Tensor) -> tf.Tensor:
        return p.learning_rate

    def learn(self, p: Values, state: State, choice: tf.Tensor, outcome: tf.Tensor, seen: tf.Tensor) -> State:
        error = outcome - state["value"]
        return {"value": state["value"] + seen * self.rate(p, choice, error) * error}


@dataclass(frozen=True)
class RW2(RW1):
    """One learning rate for outcomes at least as good as the chosen arm's value, and one for worse ones.

    The parameters are `positive_rate`, `negative_rate` and `beta`. It takes the options of `RW1`.
    """

    def learning_parameters(self) -> dict[str, Parameter]:
        return {"positive_rate": RATE, "negative_rate": RATE}

    def rate(self, p: Values, choice: tf.Tensor, error: tf.Tensor) -> tf.Tensor:
        return tf.where(tf.reduce_sum(choice * error, axis=0) >= 0, p.positive_rate, p.negative_rate)


@dataclass(frozen=True)
class _Filter(_Learner):
    @property
    def updates_all(self) -> bool:
        return self.all_arms or self.as_published


@dataclass(frozen=True)
class Kalman(_Filter):
    """A Kalman filter for each arm. Its choices depend only on `log_ratio`, ln(volatility / stochasticity).

    So that is its one learning parameter, and `variance` is in units of the stochasticity. As published it has
    both parameters, and only the prior tells them apart. It takes the options of `RW1`.
    """

    def learning_parameters(self) -> dict[str, Parameter]:
        return {"volatility": RATE, "stochasticity": RATE} if self.as_published else {"log_ratio": Parameter()}

    def noises(self, p: Values) -> tuple[tf.Tensor, tf.Tensor]:
        return (p.volatility, p.stochasticity) if self.as_published else (tf.exp(p.log_ratio), 1.0)

    def initial_beliefs(self, p: Values, arms: int) -> State:
        variance = self.noises(p)[0] * np.ones((1 if self.updates_all else arms, 1))  # arms that all learn share one
        return {"value": np.full((arms, 1), self.first_value), "variance": variance}

    def learn(self, p: Values, state: State, choice: tf.Tensor, outcome: tf.Tensor, seen: tf.Tensor) -> State:
        volatility, stochasticity = self.noises(p)
        predicted = state["variance"] + volatility
        gain = seen * predicted / (predicted + stochasticity)
        return {"value": state["value"] + gain * (outcome - state["value"]), "variance": (1 - gain) * predicted}

    def regressors(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> Mapping[str, tf.Tensor]:
        uncertainty = _uncertainty(state["variance"] + self.noises(p)[0], choice)
        return {**super().regressors(p, state, choice, reward), **uncertainty}


@dataclass(frozen=True)
class VolatileKalman(_Filter):
    """The volatile Kalman filter of Piray and Daw (2020), which also learns each arm's volatility.

    The parameters are `volatility_rate`, `initial_volatility`, `noise` and `beta`. It takes the options of `RW1`.
    As published, a trial is scored after the update on it, so that variant can be fitted but cannot predict.

    Args:
        binary: Track the log odds of a reward, which suits wins and losses. Otherwise it tracks the mean reward.
    """

    binary: bool = True

    @property
    def looks_ahead(self) -> bool:
        return self.as_published

    def learning_parameters(self) -> dict[str, Parameter]:
        return {"volatility_rate": RATE, "initial_volatility": Parameter(0, 10), "noise": POSITIVE}

    def initial_beliefs(self, p: Values, arms: int) -> State:
        each_arm = np.ones((arms, 1))
        mean = 0.0 if self.binary and not self.as_published else self.first_value
        return {"mean": mean * each_arm, "variance": p.noise * each_arm, "volatility": p.initial_volatility * each_arm}

    def values(self, state: State) -> tf.Tensor:
        low, high = self.reward_range
        return low + (high - low) * tf.sigmoid(state["mean"]) if self.binary else state["mean"]

    def learn(self, p: Values, state: State, choice: tf.Tensor, outcome: tf.Tensor, seen: tf.Tensor) -> State:
        variance = state["variance"]
        volatility = state["volatility"]
        error = outcome - self.values(state)
        predicted = variance + volatility
        gain = seen * predicted / (predicted + p.noise)
        change = seen * tf.sqrt(predicted) * error / float(np.ptp(self.reward_range)) if self.binary else gain * error
        return {
            "mean": state["mean"] + change,
            "variance": (1 - gain) * predicted,
            "volatility": volatility + p.volatility_rate * (change * change + gain * (variance - volatility)),
        }

    def regressors(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> Mapping[str, tf.Tensor]:
        values = self.values(state)
        chosen_value = tf.reduce_sum(choice * values, axis=0)
        return {
            "value": values,
            "chosen_value": chosen_value,
            "prediction_error": reward - chosen_value,
            **_uncertainty(state["variance"] + state["volatility"], choice),
            "chosen_volatility": tf.reduce_sum(choice * state["volatility"], axis=0),
        }


def _uncertainty(variance: tf.Tensor, choice: tf.Tensor) -> dict[str, tf.Tensor]:
    """The standard deviation of the belief about each arm, and about the chosen one."""
    by_arm = tf.broadcast_to(tf.sqrt(variance), choice.shape)
    return {"uncertainty": by_arm, "chosen_uncertainty": tf.reduce_sum(choice * by_arm, axis=0)}
