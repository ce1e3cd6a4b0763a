"""For each person, a mixture of t distributions that follows their posterior, with its curves and separate modes.

It is fitted to weighted draws from itself (adaptive importance sampling). Each component learns from its own part
of the draws however little that part weighs, so it climbs to the nearest mode, and a minor mode is not forgotten.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from .population import Population, squared_length
from .quadratics import distance_polynomial, in_blocks, people_first, people_last, symmetric

DF = 8  # tails heavier than the posterior's, which are at most Gaussian
COMPONENTS = 7  # that are fitted. A further, last one is the widened population, so that no mode is out of reach
WIDENING = 2.0  # of that one's covariance
WIDE_WEIGHT = 0.08
LEAST_MASS = 1e-4  # that a component is credited with
IDLE = 0.025  # a weight below this share of the heaviest marks a component with next to no mass
MEMORY = 2.0  # in a refit, a component's old shape counts as this many draws
SURPRISE = 20.0  # a posterior density this many times the mixture's shows a place that it misses
OWN = 0.15  # a component ignores draws that it explains less of, or a heavy mode would pull it in by its tails
TINY = 1e-300


@dataclass(frozen=True)
class Mixtures:
    """Unlike elsewhere in the sampler, these arrays have people first, as NumPy's linear algebra takes them."""

    weight: np.ndarray  # (people, components)
    mean: np.ndarray  # (people, components, Q)
    scale: np.ndarray  # (people, components, Q, Q)

    @classmethod
    def at(cls, means: np.ndarray, scale: np.ndarray, population: Population) -> "Mixtures":
        """Equally weighted components at `means` (people, COMPONENTS, Q), all with one `scale` (Q, Q)."""
        scales = np.broadcast_to(scale, (*means.shape, len(scale)))
        return cls._with_wide(np.full(means.shape[:2], 1 / COMPONENTS), means, scales, population)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points, (count, Q, people)."""
        people, components, size = self.mean.shape
        component = (rng.random((people, 1, count)) > self.weight.cumsum(axis=1)[:, :-1, None]).sum(axis=1)
        component += components * np.arange(people)[:, None]
        standard = rng.standard_normal((people, count, size))
        standard *= np.sqrt(DF / rng.chisquare(DF, (people, count, 1)))
        roots = self._root.reshape(-1, size, size).take(component, axis=0)
        points = np.einsum("nsqr,nsr->nsq", roots, standard) + self.mean.reshape(-1, size).take(component, axis=0)
        return people_last(points)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """(draws, people), without the term in 2 pi, as in `Population.log_density`."""
        densities = [self._densities(block, terms).sum(axis=1) for block, terms in in_blocks(points)]
        return np.log(np.concatenate(densities)).T

    def refitted(self, points: np.ndarray, log_weights: np.ndarray, population: Population, power: float) -> "Mixtures":
        """After a step of EM on `points`, which have importance `log_weights` (draws, people).

        A component's weight goes with this `power` of its mass. Below 1, minor modes are proposed more than their due.
        """
        size = points.shape[1]
        weights = np.exp(np.maximum(log_weights - log_weights.max(axis=0), np.log(TINY) / 2)).T
        parts = [self._moments(block, terms, weights[block]) for block, terms in in_blocks(points)]
        mass, sums = (np.concatenate(part) for part in zip(*parts, strict=True))
        total = sums[..., :1] + MEMORY
        mean = (sums[..., 1 : 1 + size] + MEMORY * self.mean[:, :COMPONENTS]) / total
        old = self.scale[:, :COMPONENTS] + _outer(self.mean[:, :COMPONENTS])
        scale = (symmetric(sums[..., 1 + size :], size) + MEMORY * old) / total[..., None] - _outer(mean)
        weight = (mass / mass.sum(axis=1, keepdims=True) + LEAST_MASS) ** power
        return self._with_wide(weight / weight.sum(axis=1, keepdims=True), mean, scale, population)

    def reseeded(self, points: np.ndarray, log_excess: np.ndarray) -> "Mixtures":
        """Where a person's mixture falls far short of their posterior, its lightest component moves to that point.

        So does one that has next to no mass. `log_excess` (draws, people) is the log of the posterior's density
        over the mixture's, at `points`.
        """
        idle = self.weight[:, :COMPONENTS].min(axis=1) < IDLE * self.weight.max(axis=1)
        people = np.flatnonzero(idle | (log_excess.max(axis=0) > np.log(SURPRISE)))
        lightest = self.weight[people, :COMPONENTS].argmin(axis=1)
        heaviest = self.weight[people, :COMPONENTS].argmax(axis=1)
        weight, mean, scale = self.weight.copy(), self.mean.copy(), self.scale.copy()
        mean[people, lightest] = points[log_excess.argmax(axis=0)[people], :, people]
        scale[people, lightest] = scale[people, heaviest]
        weight[people, lightest] = 1 / COMPONENTS
        return Mixtures(weight / weight.sum(axis=1, keepdims=True), mean, scale)

    @classmethod
    def _with_wide(cls, weight: np.ndarray, mean: np.ndarray, scale: np.ndarray, population: Population) -> "Mixtures":
        wide = np.broadcast_to(WIDENING * population.covariance, scale[:, :1].shape)
        return cls(
            np.column_stack([(1 - WIDE_WEIGHT) * weight, np.full(len(weight), WIDE_WEIGHT)]),
            np.concatenate([mean, people_first(population.mean)], axis=1),
            np.concatenate([scale, wide], axis=1),
        )

    def _moments(self, block: slice, terms: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a block of people: each component's mass, and the sums of the `terms` of its own draws."""
        densities = self._densities(block, terms)[:, :COMPONENTS] + TINY
        shares = densities / densities.sum(axis=1, keepdims=True)
        shares = np.where(shares > OWN, shares * weights[:, None], 0)
        # Capping a component's largest shares keeps a few lucky draws from collapsing it.
        capped = 2 * (self.mean.shape[2] + 1)
        cap = np.partition(shares, -capped, axis=2)[..., -capped, None] + TINY
        return shares.sum(axis=2) + TINY, np.minimum(shares / cap, 1) @ terms.mT

    def _densities(self, block: slice, terms: np.ndarray) -> np.ndarray:
        """Each component's weighted density, (people, components, draws)."""
        return (self._polynomial[block] @ terms) ** (-(DF + self.mean.shape[2]) / 2)

    @cached_property
    def _root(self) -> np.ndarray:
        return np.linalg.cholesky(self.scale)

    @cached_property
    def _polynomial(self) -> np.ndarray:
        """A weighted t density is a power of a quadratic. These are its coefficients, for `quadratic_terms`."""
        size = self.mean.shape[2]
        polynomial = distance_polynomial(self.mean, np.linalg.inv(self.scale)) / DF
        polynomial[..., 0] += 1
        constant = np.exp(gammaln((DF + size) / 2) - gammaln(DF / 2)) * (2 / DF) ** (size / 2)
        height = constant * self.weight / self._root.diagonal(axis1=2, axis2=3).prod(axis=2)
        return polynomial * height[..., None] ** (-2 / (DF + size))


def crank_nicolson(standard: np.ndarray, step: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A proposal that leaves a standard t distribution unchanged, and the log Hastings ratio that goes with it.

    `standard` is (chains, size, n). A `step` of 1 is nearly a fresh draw, and a small one is a random walk.
    """
    chains, size, count = standard.shape
    before = DF + squared_length(standard)
    spread = step * np.sqrt(before / rng.chisquare(DF + size, (chains, count)))
    proposed = np.sqrt(1 - step**2) * standard + spread[:, None] * rng.standard_normal(standard.shape)
    return proposed, (DF + size) / 2 * np.log((DF + squared_length(proposed)) / before)


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]
