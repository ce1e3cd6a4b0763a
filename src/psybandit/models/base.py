"""What a model is: parameters and three pure functions. The engine derives everything else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from ..data.sequences import Sequences
from ..runtime.backend import tf
from .inputs import Columns, named_columns
from .parameters import Parameter, Space

Values = SimpleNamespace  # an attribute per parameter, of shape (*shape, lanes)
State = dict[str, Any]  # a tensor per name, of shape (*features, lanes)


def optional_setting(default: Any) -> Any:
    """A dataclass field that enters the key of a built-in model's stored fits only if it is not at its default."""
    return field(default=default, metadata={"optional": True})


@dataclass(frozen=True)
class Adam:
    """A fixed number of full-batch Adam steps on the summed loss, with the gradient's norm clipped."""

    steps: int
    step_size: float
    clip: float


@dataclass(frozen=True)
class Minibatches(Adam):
    """Each step sees `windows` stretches of `length` trials. The step size warms up, then falls as a cosine."""

    windows: int
    length: int
    decay: float  # of the weights, for each unit of step size
    noise: float  # the SD that is added to every weight while a gradient is taken


class Model(ABC):
    """A learner. Subclass this, list `parameters`, and write the three abstract methods in TensorFlow.

    The last axis of every tensor is the lane: one of many sequences that run side by side. `p` has an attribute
    for each parameter. A function also gets any further input that it names as a keyword-only argument, such as
    `offered`, `feedback` or a column of the trials table; `docs/writing-a-model.md` lists them.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    version: ClassVar[int] = 1  # raise it when a built-in model's numbers change, to retire its stored fits
    network: ClassVar[bool] = False  # all lanes share one set of weights
    convex: ClassVar[bool] = False  # the likelihood has a single optimum, so one start is enough
    training_settings: ClassVar[tuple[str, ...]] = ()  # fields that only `adam` reads, so that they need no compiling
    shared_by_cues: ClassVar[tuple[str, ...]] = ()  # entries of the state; each cue has its own copy of the others

    def parameters_for(self, arms: int) -> Mapping[str, Parameter]:
        """Override this where the parameters depend on the settings or the number of arms."""
        return self.parameters

    @abstractmethod
    def initial_state(self, p: Values, arms: int) -> State:
        """The state before a block's first trial. A last axis of length 1 stands for every lane."""

    @abstractmethod
    def logits(self, p: Values, state: State) -> tf.Tensor:
        """Unnormalised log probabilities of the next choice, (arms, lanes)."""

    @abstractmethod
    def update(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> State:
        """The state after a one-hot `choice`, (arms, lanes), and its `reward`, (lanes,)."""

    def regressors(self, p: Values, state: State, choice: tf.Tensor, reward: tf.Tensor) -> Mapping[str, tf.Tensor]:
        """What `pb.regressors` gives for a trial, from the state before it. Each is (lanes,) or (arms, lanes)."""
        if "value" not in state or state["value"].shape != choice.shape:
            return {}
        return {"value": state["value"], "chosen_value": tf.reduce_sum(choice * state["value"], axis=0)}

    @property
    def named_columns(self) -> Columns:
        """The columns of the trials table that the model's functions name."""
        return named_columns(before=[self.initial_state, self.logits], after=[self.update, self.regressors])

    def parameters_at(self, p: Mapping[str, tf.Tensor], levels: Mapping[str, tf.Tensor]) -> Mapping[str, tf.Tensor]:
        """The parameters that hold on one trial, given its one-hot `levels`. `pb.vary` overrides this."""
        return p

    @property
    def resets_at(self) -> str | tuple[str, ...]:
        """The column at whose changes learning restarts. Of several, the first that the table has is used."""
        return "block"

    def next_block(self, p: Values, state: State) -> State:
        """The state at the start of a person's later blocks, if `resets_at` is "subject"."""
        return state

    @property
    def looks_ahead(self) -> bool:
        """Whether a trial is scored after the update on it. That is no prediction, and exists only to match a paper."""
        return False

    @property
    def floor(self) -> float:
        """An amount added to every probability before its logarithm is taken."""
        return 0.0

    @property
    def copies(self) -> int:
        """How many equal copies of a network's weights `products.product` should get while a gradient is taken."""
        return 1

    def check_rewards(self, rewards: np.ndarray) -> None:  # noqa: B027
        """Raise a ValueError if the model would misread these rewards."""

    def check_trials(self, data: Sequences) -> None:  # noqa: B027
        """Raise a ValueError if the model must not be used on these trials."""

    def require_predictive(self) -> None:
        """Refuse a model that scores each trial after learning from it."""
        if self.looks_ahead:
            raise ValueError(
                f"{self.name} as published scores each trial after learning from it, so it cannot predict, "
                "simulate or be cross-validated. Leave out as_published=True."
            )

    @property
    def adam(self) -> Adam | None:
        """The recipe for a maximum-likelihood fit, if it is not to be run to an optimum."""
        return None

    def start(self, rng: np.random.Generator, arms: int) -> np.ndarray:
        """A random starting point on the fitted scale: uniform within two prior SDs of the mean."""
        space = self.space(arms)
        return space.prior_mean + space.prior_sd * rng.uniform(-2, 2, space.size)

    def space(self, arms: int) -> Space:
        """All the parameters, as one flat vector."""
        return Space(self.parameters_for(arms))

    @property
    def name(self) -> str:
        """What tables and messages call the model."""
        return type(self).__name__
