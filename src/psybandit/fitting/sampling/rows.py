"""Proposals for the population, one personal quantity at a time.

A quantity's *row* is its coefficients, its SD, and its correlations with the other quantities. Each row has its own
step size, so one that the trials hardly reveal can take long steps while the rest stay as they are.
"""

import numpy as np

from .population import Hierarchy
from .proposals import crank_nicolson

SHRINKAGE = 20.0  # draws' worth, for each coordinate, of independence between them


class Row:
    """The coordinates of one quantity, in which its posterior is roughly Gaussian even where its SD is near 0.

    They are its coefficients, the root of the share of guessers, its SD, and its slopes: the last row of the Cholesky
    factor that has this quantity last, over that row's diagonal entry.
    """

    def __init__(self, hierarchy: Hierarchy, quantity: int) -> None:
        self.hierarchy = hierarchy
        self.step = np.array([0.7])
        owners = (hierarchy.loadings**2).sum(axis=2).argmax(axis=1)
        self._own = np.flatnonzero(owners == quantity)
        self._order = np.r_[np.delete(np.arange(hierarchy.size), quantity), quantity]
        self._sd_at = len(self._own) + bool(hierarchy.guessers)

    def adapt(self, coefficients: np.ndarray, root: np.ndarray, share: np.ndarray) -> None:
        """Fit the t distribution that proposals follow to earlier populations."""
        history = self._coordinates(coefficients, self._reordered(root), share)
        covariance = np.cov(history.T)
        trust = len(history) / (len(history) + SHRINKAGE * len(covariance))
        self._centre = history.mean(axis=0)
        self._root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(covariance.diagonal()))
        self._whitener = np.linalg.inv(self._root)

    def propose(
        self, coefficients: np.ndarray, root: np.ndarray, share: np.ndarray, rng: np.random.Generator
    ) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        """New coefficients, root and share for each chain, and the log Hastings ratio for `Population.log_prior`."""
        factor = self._reordered(root)
        current = self._coordinates(coefficients, factor, share)
        standard, hastings = crank_nicolson(self._whitener @ (current - self._centre)[..., None], self.step, rng)
        proposed = self._centre + (self._root @ standard)[..., 0]
        possible = (proposed[:, len(self._own) : self._sd_at + 1] > 0).all(axis=1)
        possible &= (proposed[:, len(self._own) : self._sd_at] < 1).all(axis=1)
        proposed = np.where(possible[:, None], proposed, current)

        coefficients = coefficients.copy()
        coefficients[:, self._own] = proposed[:, : len(self._own)]
        if self.hierarchy.guessers:
            share = proposed[:, len(self._own)] ** 2
        factor[:, -1, :-1] = proposed[:, self._sd_at + 1 :]
        factor[:, -1, -1] = 1
        factor[:, -1] *= (proposed[:, self._sd_at] / np.linalg.norm(factor[:, -1], axis=1))[:, None]
        factor[:, self._order] = factor.copy()
        hastings = hastings[:, 0] + self._log_jacobian(proposed) - self._log_jacobian(current)
        return (coefficients, np.linalg.cholesky(factor @ factor.mT), share), np.where(possible, hastings, -np.inf)

    def _reordered(self, root: np.ndarray) -> np.ndarray:
        rows = root[:, self._order]
        return np.linalg.cholesky(rows @ rows.mT)

    def _coordinates(self, coefficients: np.ndarray, factor: np.ndarray, share: np.ndarray) -> np.ndarray:
        last = factor[:, -1]
        guessers = [np.sqrt(share)] if self.hierarchy.guessers else []
        slopes = last[:, :-1] / last[:, -1:]
        return np.column_stack([coefficients[:, self._own], *guessers, np.linalg.norm(last, axis=1), slopes])

    def _log_jacobian(self, coordinates: np.ndarray) -> np.ndarray:
        """From the coordinates to the covariance and the share, but for what the other rows fix."""
        size = self.hierarchy.size
        slopes = coordinates[:, self._sd_at + 1 :]
        total = size * np.log(coordinates[:, self._sd_at]) - (size + 1) / 2 * np.log1p((slopes**2).sum(axis=1))
        return total + np.log(coordinates[:, len(self._own) : self._sd_at]).sum(axis=1)
