"""One model of both halves of a task (Waltmann et al. 2022).

Each person has parameters for each half, drawn together from one Gaussian with a full covariance. That Gaussian is
fitted by expectation-maximisation with Laplace's approximation.
"""

import numpy as np

from ..data.trials import Sequences
from ..engine.execution import Engine
from ..models.base import Model
from ..runtime.progress import progress
from ..runtime.store import Record
from .fits import log_likelihoods
from .newton import minimise
from .objectives import Likelihood, Posterior, Prior

ITERATIONS = 300
TOLERANCE = 1e-3  # on the change in any correlation, or in any mean in SDs
MODE_TOLERANCE = 1e-4  # nats


def estimate(model: Model, data: Sequences, threads: int) -> Record:
    """Fit the joint model. In `data` each half counts as a subject, with everyone's first halves first."""
    engine = Engine(model, data, np.arange(len(data.subjects)), threads=threads)
    both = _BothHalves(engine)
    mean = np.tile(engine.space.prior_mean, 2)
    covariance = np.diag(np.tile(engine.space.prior_sd, 2) ** 2)
    theta = np.tile(mean, (both.people, 1))
    for _ in progress(range(ITERATIONS), "Split-half"):
        # Each person's mode under the present Gaussian.
        optima = minimise(Posterior(both, Prior(mean, np.linalg.inv(covariance))), theta[:, None], MODE_TOLERANCE)
        theta = optima.theta[:, 0]
        hessian = optima.hessian[:, 0]
        proper = optima.converged[:, 0] & (np.linalg.eigvalsh(hessian)[:, 0] > 0)

        # The Gaussian that fits those modes and their uncertainty.
        old_mean = mean
        old_correlation = correlation(covariance)
        mean = theta[proper].mean(axis=0)
        covariance = np.cov(theta[proper].T, bias=True) + np.linalg.inv(hessian[proper]).mean(axis=0)

        moved = np.abs(mean - old_mean) / np.sqrt(covariance.diagonal())
        change = max(moved.max(), np.abs(correlation(covariance) - old_correlation).max())
        if change < TOLERANCE:
            break
    return {
        "theta": _stacked(theta),
        "log_likelihood": log_likelihoods(engine, _stacked(theta)),
        "covariance": covariance,
        "converged": np.array([change < TOLERANCE]),
    }


def correlation(covariance: np.ndarray) -> np.ndarray:
    sd = np.sqrt(covariance.diagonal())
    return covariance / np.outer(sd, sd)


class _BothHalves:
    """A person's likelihood as a function of both halves' parameters, side by side."""

    def __init__(self, engine: Engine) -> None:
        self.likelihood = Likelihood(engine)
        self.people = engine.units // 2

    def gradient(self, theta: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.likelihood.gradient(_stacked(theta), np.r_[units, units + self.people])
        return loss.reshape(2, -1).sum(axis=0), np.hstack(np.split(gradient, 2))

    def hessian(self, theta: np.ndarray, units: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        blocks = self.likelihood.hessian(_stacked(theta), np.r_[units, units + self.people], _stacked(gradient))
        first, second = np.split(blocks, 2)
        return np.block([[first, np.zeros(first.shape)], [np.zeros(first.shape), second]])


def _stacked(side_by_side: np.ndarray) -> np.ndarray:
    """From (people, 2 D) to (2 people, D)."""
    return np.vstack(np.hsplit(side_by_side, 2))
