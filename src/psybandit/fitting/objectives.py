"""What the optimisers minimise, on the fitted scale: a likelihood, with or without a prior."""

from typing import NamedTuple

import numpy as np

from ..engine.execution import Engine
from ..engine.seating import Seating
from ..models.parameters import Space
from .newton import Objective

NUDGE = 1e-6  # the step in each parameter, for the Hessian


class Prior(NamedTuple):
    """A Gaussian."""

    mean: np.ndarray
    precision: np.ndarray  # (D, D)

    @classmethod
    def of(cls, space: Space) -> "Prior":
        """The fixed prior that a model's parameters declare."""
        return cls(space.prior_mean, np.diag(space.prior_sd**-2.0))


class Likelihood:
    """Any model's negative log-likelihood. The Hessian comes from differences of exact gradients."""

    def __init__(self, engine: Engine) -> None:
        self._space = engine.space
        self._seating = Seating(engine)

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):  # the optimiser rejects a step that overflows
            loss, gradient = self._seating.gradient(self._space.natural(theta), units)
            return loss, gradient * self._space.slope(theta)

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        size = theta.shape[1]
        points = theta[:, None] + NUDGE * np.eye(size)
        _, nudged = self.gradient(points.reshape(-1, size), np.repeat(units, size))
        hessian = (nudged.reshape(points.shape) - gradient[:, None]) / NUDGE
        return (hessian + hessian.swapaxes(1, 2)) / 2


class Posterior:
    """The negative log joint: a likelihood and a prior, with its normalising constant."""

    def __init__(self, likelihood: Objective, prior: Prior) -> None:
        self.likelihood = likelihood
        self.prior = prior
        self._constant = np.linalg.slogdet(prior.precision / (2 * np.pi))[1]

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.likelihood.gradient(theta, units)
        offset = theta - self.prior.mean
        pull = offset @ self.prior.precision
        return loss + ((offset * pull).sum(axis=1) - self._constant) / 2, gradient + pull

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        of_likelihood = gradient - (theta - self.prior.mean) @ self.prior.precision
        return self.likelihood.hessian(theta, units, of_likelihood) + self.prior.precision
