"""Where each person would be under another population.

A Gaussian stands in for each person's likelihood. With the population it gives an approximate posterior, in which
a person's point has a standard position. A move of the population that keeps those positions carries people with
few trials along, and leaves those with many where they are. So it is non-centred just as far as each person needs.
The approximation decides only how often moves are accepted, not what is sampled.
"""

from dataclasses import dataclass

import numpy as np

from .particles import Particles
from .population import Population
from .quadratics import in_blocks, people_first, people_last, symmetric

RIDGE = 1e-9


@dataclass(frozen=True)
class Gaussians:
    """Each person's log-likelihood as `pull . x - x . curvature . x / 2`."""

    curvature: np.ndarray  # (Q, Q, people)
    pull: np.ndarray  # (Q, people)

    @classmethod
    def fitted(cls, particles: Particles, population: Population) -> "Gaussians":
        """By least squares, over each person's posterior under a single population."""
        size = population.hierarchy.size
        weights = particles.weights(population)
        mean = np.einsum("sn,sqn->qn", weights, particles.points)
        observed = np.where(weights > 0, particles.marginal(population), 0)
        observed -= (weights * observed).sum(axis=0)
        blocks = in_blocks(population.whitener @ (particles.points - mean))
        slopes = np.concatenate([_regression(terms, observed.T[block], weights.T[block]) for block, terms in blocks])
        values, axes = np.linalg.eigh(-symmetric(slopes[:, 1 + size :], size) * (1 + np.eye(size)))
        axes = population.whitener.mT @ axes
        curvature = people_last((axes * values.clip(0)[:, None]) @ axes.mT)
        pull = np.einsum("qrn,rn->qn", curvature, mean) + (population.precision @ (mean - population.mean))[0]
        return cls(curvature, pull)

    def reliabilities(self, population: Population) -> np.ndarray:
        """For each quantity, the share of what is its own between people that their trials reveal."""
        precision = population.precision[0]
        hidden = precision @ np.linalg.inv(people_first(self.curvature) + precision).mean(axis=0) @ precision
        return 1 - hidden.diagonal() / precision.diagonal()


def _regression(terms: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each person's weighted least-squares coefficients, (people, terms)."""
    weighted = terms * weights[:, None]
    moments = weighted @ terms.mT + RIDGE * np.eye(terms.shape[1])
    return np.linalg.solve(moments, weighted @ observed[..., None])[..., 0]


class Frames:
    """Each person's approximate posterior in each chain, as a map between points and standard positions."""

    def __init__(self, gaussians: Gaussians, population: Population) -> None:
        self._root = _cholesky(gaussians.curvature + population.precision[..., None])  # of the precision
        self._centre = _solve_lower(self._root, gaussians.pull + population.precision @ population.mean)

    def standard(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("crqn,crn->cqn", self._root, points) - self._centre

    def points(self, standard: np.ndarray) -> np.ndarray:
        return _solve_transposed(self._root, standard + self._centre)

    def log_volume(self) -> np.ndarray:
        """For each chain, the log Jacobian of `points` over all people."""
        return -np.log(np.einsum("cqqn->cqn", self._root)).sum(axis=(1, 2))


# The matrices are (chains, Q, Q, people): so many and so small that a loop over rows beats LAPACK's over matrices.


def _cholesky(matrices: np.ndarray) -> np.ndarray:
    root = np.zeros(matrices.shape)
    for j in range(matrices.shape[1]):
        column = matrices[:, j:, j]
        if j:
            column = column - np.einsum("cqrn,crn->cqn", root[:, j:, :j], root[:, j, :j])
        root[:, j:, j] = column / np.sqrt(column[:, :1])
    return root


def _solve_lower(root: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    solved = vectors.copy()
    for j in range(root.shape[1]):
        if j:
            solved[:, j] -= np.einsum("crn,crn->cn", root[:, j, :j], solved[:, :j])
        solved[:, j] /= root[:, j, j]
    return solved


def _solve_transposed(root: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Reversing the rows and columns of an upper triangle makes it a lower one."""
    return _solve_lower(root.swapaxes(1, 2)[:, ::-1, ::-1], vectors[:, ::-1])[:, ::-1]
