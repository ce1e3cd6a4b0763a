"""What a model is: parameters and three pure functions. The engine derives everything else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from ..runtime.backend import tf
from .parameters import Parameter, Space

Values = SimpleNamespace  # an attribute per parameter, of shape (*shape, lanes)
State = dict[str, Any]  # a tensor per name, of shape (*features, lanes)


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

    The last axis of every tensor is the lane: one of many sequences that run side by side.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    version: ClassVar[int] = 1  # raise it when a built-in model's numbers change, to retire its stored fits
    network: ClassVar[bool] = False  # all lanes share one set of weights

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

    @property
    def resets_at(self) -> str:
        """The column at whose changes learning restarts."""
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

    def require_predictive(self) -> None:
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
        """A random starting point on the unconstrained scale: uniform within two prior SDs of the mean."""
        space = self.space(arms)
        return space.prior_mean + space.prior_sd * rng.uniform(-2, 2, space.size)

    def space(self, arms: int) -> Space:
        return Space(self.parameters_for(arms))

    @property
    def name(self) -> str:
        return type(self).__name__
