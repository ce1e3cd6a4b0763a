"""The population that people are drawn from: its prior, its density, and its exact conditional draws.

Throughout the sampler, people are the last axis. A person has Q personal quantities, and the population has
P coefficients. `points` is (chains or draws, Q, people).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from .quadratics import triangle

NEGLIGIBLE = -50.0  # a log; the exponential of a far lower one is slow to compute


@dataclass(frozen=True)
class Hierarchy:
    """The model above the people, with coefficients rescaled so that their prior is a standard normal."""

    offset: np.ndarray  # (Q, people): each person's mean where the coefficients are 0
    loadings: np.ndarray  # (P, Q, people): what each coefficient adds to it
    to_theta: np.ndarray  # (D, Q): from personal quantities to the model's parameters on the fitted scale
    sd_scale: np.ndarray  # (Q,): the scale of each SD's half-t prior
    sd_df: float
    guessers: tuple[float, float] | None  # the beta prior of their share, or None if nobody guesses

    @property
    def size(self) -> int:
        return self.offset.shape[0]

    @property
    def people(self) -> int:
        return self.offset.shape[1]

    @cached_property
    def cross_products(self) -> np.ndarray:
        """(Q * Q, P * P): a flattened precision times this is what the people tell about the coefficients."""
        return np.einsum("pqn,srn->qrps", self.loadings, self.loadings, optimize=True).reshape(self.size**2, -1)

    def means(self, coefficients: np.ndarray) -> np.ndarray:
        """Each person's expected quantities, (draws, Q, people), given `coefficients` (draws, P)."""
        added = coefficients @ self.loadings.reshape(len(self.loadings), -1)
        return self.offset + added.reshape(-1, *self.offset.shape)

    def unpack(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients, root and share of each row of `Population.packed`."""
        count = len(self.loadings)
        rows, columns = triangle(self.size)
        root = np.zeros((len(vectors), self.size, self.size))
        root[:, rows, columns] = vectors[:, count : count + len(rows)]
        share = vectors[:, -1] ** 2 if self.guessers else np.zeros(len(vectors))
        return vectors[:, :count], root, share

    def average(self, vectors: np.ndarray) -> "Population":
        """One population, with the mean coefficients, covariance and share of these packed ones."""
        coefficients, root, share = self.unpack(vectors)
        root = np.linalg.cholesky((root @ root.mT).mean(axis=0, keepdims=True))
        return Population(self, coefficients.mean(axis=0, keepdims=True), root, share.mean(keepdims=True))


class Population:
    """A value of the population's parameters for each chain, or for each draw.

    `root` is the lower Cholesky factor of the covariance between people, and `share` is the share of guessers.
    """

    def __init__(self, hierarchy: Hierarchy, coefficients: np.ndarray, root: np.ndarray, share: np.ndarray) -> None:
        self.hierarchy = hierarchy
        self.coefficients = coefficients
        self.root = root
        self.share = share
        self.mean = hierarchy.means(coefficients)
        self.whitener = np.linalg.inv(root)
        self.precision = self.whitener.mT @ self.whitener
        self.log_diagonal = np.log(root.diagonal(axis1=1, axis2=2))

    @classmethod
    def unpacked(cls, hierarchy: Hierarchy, vectors: np.ndarray) -> "Population":
        """The inverse of `packed`."""
        return cls(hierarchy, *hierarchy.unpack(vectors))

    def packed(self) -> np.ndarray:
        """A vector for each chain, as it is stored."""
        rows, columns = triangle(self.hierarchy.size)
        parts = [self.coefficients, self.root[:, rows, columns]]
        if self.hierarchy.guessers:
            parts.append(np.sqrt(self.share)[:, None])
        return np.concatenate(parts, axis=1)

    @property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.mT

    def where(self, chains: np.ndarray, other: "Population") -> "Population":
        """This population in some `chains`, and the `other` in the rest."""
        coefficients = np.where(chains[:, None], self.coefficients, other.coefficients)
        root = np.where(chains[:, None, None], self.root, other.root)
        return Population(self.hierarchy, coefficients, root, np.where(chains, self.share, other.share))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Of each person's point, without the term in 2 pi. `points` may have a further axis in front."""
        standard = self.whitener @ (points - self.mean)
        return -0.5 * squared_length(standard) - self.log_diagonal.sum(axis=1)[:, None]

    def marginal(self, log_ratio: np.ndarray) -> np.ndarray:
        """Log-likelihoods less that of guessing (chains, people), once the person may be a guesser."""
        if not self.hierarchy.guessers:
            return log_ratio
        learning = log_ratio + np.log1p(-self.share)[:, None]
        guessing = np.log(self.share)[:, None]
        return np.maximum(learning, guessing) + np.log1p(np.exp(np.maximum(-np.abs(learning - guessing), NEGLIGIBLE)))

    def guessing(self, log_ratio: np.ndarray) -> np.ndarray:
        """Each person's probability of being a guesser."""
        if not self.hierarchy.guessers:
            return np.zeros(log_ratio.shape)
        return expit(logit(self.share)[:, None] - log_ratio)

    def log_prior(self) -> np.ndarray:
        """Of the coefficients, covariance and share, up to a constant. The covariance's is Huang and Wand's."""
        hierarchy = self.hierarchy
        size, df = hierarchy.size, hierarchy.sd_df
        total = -(df + 2 * size) * self.log_diagonal.sum(axis=1)
        total -= (df + size) / 2 * np.log(self._auxiliary_rate()).sum(axis=1)
        total -= 0.5 * (self.coefficients**2).sum(axis=1)
        if hierarchy.guessers:
            guessers, learners = hierarchy.guessers
            total += (guessers - 1) * np.log(self.share) + (learners - 1) * np.log1p(-self.share)
        return total

    def redrawn(self, points: np.ndarray, log_ratio: np.ndarray, rng: np.random.Generator) -> "Population":
        """One Gibbs sweep, given people's `points` and their log-likelihoods less that of guessing."""
        root = self._draw_root(points, rng)
        coefficients = self._draw_coefficients(points, root, rng)
        share = self.share
        if self.hierarchy.guessers:
            guessers, learners = self.hierarchy.guessers
            count = (rng.random(log_ratio.shape) < self.guessing(log_ratio)).sum(axis=1)
            share = rng.beta(guessers + count, learners + self.hierarchy.people - count)
        return Population(self.hierarchy, coefficients, root, share)

    def _auxiliary_rate(self) -> np.ndarray:
        """Given one gamma variable for each SD, the covariance is inverse Wishart. These are their rates."""
        return self.hierarchy.sd_df * self.precision.diagonal(axis1=1, axis2=2) + self.hierarchy.sd_scale**-2.0

    def _draw_root(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chains, size, people = points.shape
        df = self.hierarchy.sd_df
        diagonal = np.arange(size)
        auxiliary = rng.standard_gamma((df + size) / 2, (chains, size)) / self._auxiliary_rate()
        deviations = points - self.mean
        scatter = deviations @ deviations.mT
        scatter[:, diagonal, diagonal] += 2 * df * auxiliary
        # Bartlett's decomposition, in the order that leaves the result lower triangular.
        bartlett = rng.standard_normal(scatter.shape) * (diagonal[:, None] > diagonal)
        bartlett[:, diagonal, diagonal] = np.sqrt(rng.chisquare(df + people + diagonal, (chains, size)))
        return np.linalg.cholesky(scatter) @ np.linalg.inv(bartlett)

    def _draw_coefficients(self, points: np.ndarray, root: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        hierarchy = self.hierarchy
        chains, count = self.coefficients.shape
        precision = np.linalg.inv(root @ root.mT)
        information = (precision.reshape(chains, -1) @ hierarchy.cross_products).reshape(chains, count, count)
        information += np.eye(count)
        pull = (precision @ (points - hierarchy.offset)).reshape(chains, -1) @ hierarchy.loadings.reshape(count, -1).T
        noise = np.linalg.cholesky(information) @ rng.standard_normal((chains, count, 1))
        return np.linalg.solve(information, pull[..., None] + noise)[..., 0]


def squared_length(vectors: np.ndarray) -> np.ndarray:
    """Of each person's vector: (..., Q, people) gives (..., people)."""
    return np.einsum("...qn,...qn->...n", vectors, vectors)
