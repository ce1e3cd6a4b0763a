"""What the optimisers minimise, on the unconstrained scale: a likelihood, with or without a prior."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ..data.trials import MISSED
from ..engine.execution import Batch, Engine
from ..engine.packing import WIDTH
from ..models.lin import LIN
from ..models.parameters import Space
from .newton import Objective

NUDGE = 1e-6
KEPT_LANES = 16 * WIDTH


class Prior(NamedTuple):
    """A Gaussian."""

    mean: np.ndarray
    precision: np.ndarray  # (D, D)

    @classmethod
    def of(cls, space: Space) -> "Prior":
        return cls(space.prior_mean, np.diag(space.prior_sd**-2.0))


class Likelihood:
    """Any model's negative log-likelihood. The Hessian comes from differences of exact gradients."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._last: tuple[np.ndarray, list[Batch]] = np.empty(0, int), []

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
        space = self.engine.space
        with np.errstate(over="ignore", invalid="ignore"):  # the optimiser rejects a step that overflows
            loss, gradient = self.engine.gradient(space.natural(theta), self._batches(units))
            return loss, gradient * space.slope(theta)

    def _batches(self, units: np.ndarray) -> Iterable[Batch]:
        """Successive steps mostly have the same jobs, so a small set of them is laid out only once."""
        if self.engine.lanes.count[units].sum() > KEPT_LANES:
            return self.engine.batches(units)
        if not np.array_equal(units, self._last[0]):
            self._last = units.copy(), list(self.engine.batches(units))
        return self._last[1]


class Regression:
    """LIN's likelihood as the multinomial GLM that it is, with an exact Hessian."""

    def __init__(self, model: LIN, engine: Engine) -> None:
        data = engine.data
        answered = np.flatnonzero(data.choice != MISSED)
        order = answered[np.argsort(engine.unit[answered], kind="stable")]
        rows, episode = (
            np.split(order, np.searchsorted(engine.unit[order], range(1, engine.units))),
            np.cumsum(data.start),
        )
        self.chosen = [np.eye(data.arms)[:, data.choice[at]] for at in rows]
        self.design = [model.design(y, data.reward[at], episode[at]) for y, at in zip(self.chosen, rows, strict=True)]

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = np.zeros(len(theta)), np.zeros(theta.shape)
        for j, u in enumerate(units):
            log_policy = self._log_policy(theta[j], u)
            loss[j] = -(self.chosen[u] * log_policy).sum()
            gradient[j] = ((np.exp(log_policy[1:]) - self.chosen[u][1:]) @ self.design[u].T).ravel()
        return loss, gradient

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        hessian = np.zeros((*theta.shape, theta.shape[1]))
        for j, u in enumerate(units):
            x, policy = self.design[u], list(enumerate(np.exp(self._log_policy(theta[j], u))[1:]))
            hessian[j] = np.block([[(x * (p * ((a == b) - q))) @ x.T for b, q in policy] for a, p in policy])
        return hessian

    def _log_policy(self, theta: np.ndarray, unit: int) -> np.ndarray:
        x = self.design[unit]
        return log_softmax(np.pad(theta.reshape(-1, len(x)) @ x, [(1, 0), (0, 0)]), axis=0)


class Posterior:
    """The negative log joint: a likelihood and a prior, with its normalising constant."""

    def __init__(self, likelihood: Objective, prior: Prior) -> None:
        self.likelihood, self.prior = likelihood, prior

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.likelihood.gradient(theta, units)
        offset = theta - self.prior.mean
        pull = offset @ self.prior.precision
        constant = np.linalg.slogdet(self.prior.precision / (2 * np.pi))[1]
        return loss + ((offset * pull).sum(axis=1) - constant) / 2, gradient + pull

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        of_likelihood = gradient - (theta - self.prior.mean) @ self.prior.precision
        return self.likelihood.hessian(theta, units, of_likelihood) + self.prior.precision
