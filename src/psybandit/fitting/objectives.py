"""What the optimisers minimise, on the unconstrained scale: a likelihood, with or without a prior."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..engine.execution import Batch, Engine
from ..engine.packing import WIDTH
from ..models.parameters import Space
from .newton import Objective

NUDGE = 1e-6  # the step in each parameter, for the Hessian
KEPT_LANES = 16 * WIDTH  # the most that stay laid out between calls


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
        self.engine = engine
        self._kept_units = np.empty(0, int)
        self._kept_batches: list[Batch] = []

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self._at(theta[None], units)
        return loss[0], gradient[0]

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        size = theta.shape[1]
        points = theta + NUDGE * np.eye(size)[:, None]
        if self.engine.lanes.count[units].sum() < WIDTH:  # too few lanes to fill a call: put the points side by side
            nudged = self._at(points.reshape(1, -1, size), np.tile(units, size))[1].reshape(points.shape)
        else:
            nudged = self._at(points, units)[1]
        hessian = (nudged - gradient).swapaxes(0, 1) / NUDGE
        return (hessian + hessian.swapaxes(1, 2)) / 2

    def _at(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The losses and gradients at `theta` (points, jobs, D)."""
        space = self.engine.space
        with np.errstate(over="ignore", invalid="ignore"):  # the optimiser rejects a step that overflows
            loss, gradient = self.engine.gradient(space.natural(theta), self._batches(units))
            return loss, gradient * space.slope(theta)

    def _batches(self, units: np.ndarray) -> Iterable[Batch]:
        """Successive steps mostly have the same jobs, so a small set of them is laid out only once."""
        if self.engine.lanes.count[units].sum() > KEPT_LANES:
            return self.engine.batches(units)
        if not np.array_equal(units, self._kept_units):
            self._kept_units = units.copy()
            self._kept_batches = list(self.engine.batches(units))
        return self._kept_batches


class Posterior:
    """The negative log joint: a likelihood and a prior, with its normalising constant."""

    def __init__(self, likelihood: Objective, prior: Prior) -> None:
        self.likelihood = likelihood
        self.prior = prior

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.likelihood.gradient(theta, units)
        offset = theta - self.prior.mean
        pull = offset @ self.prior.precision
        constant = np.linalg.slogdet(self.prior.precision / (2 * np.pi))[1]
        return loss + ((offset * pull).sum(axis=1) - constant) / 2, gradient + pull

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        of_likelihood = gradient - (theta - self.prior.mean) @ self.prior.precision
        return self.likelihood.hessian(theta, units, of_likelihood) + self.prior.precision
