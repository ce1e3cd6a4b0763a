"""Importance sampling of each person's posterior: the search for their modes, and integrals over their parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from .likelihood import Likelihood
from .population import Population, squared_length
from .proposals import COMPONENTS, Mixtures

SCATTERED = 64  # draws for each personal quantity, with which the search starts
ROUND = 32  # and the same for each later round
FINAL = 96  # and for an importance sample of its own
PROMISING = 8  # one in this many of the scattered draws may start a component
SEARCHING, SAMPLING = 0.1, 0.4  # the power of its mass by which a component is weighted
FIRST_SCALE = 0.03  # a component's first covariance, as a share of the population's


@dataclass(frozen=True)
class Particles:
    """Independent draws for every person. The other arrays are (draws, people)."""

    points: np.ndarray
    log_ratio: np.ndarray  # the log-likelihood, less that of guessing
    log_proposal: np.ndarray

    @classmethod
    def drawn(cls, mixtures: Mixtures, likelihood: Likelihood, count: int, rng: np.random.Generator) -> "Particles":
        points = mixtures.draw(count, rng)
        return cls(points, likelihood.log_ratio(points), mixtures.log_density(points))

    @classmethod
    def joined(cls, parts: list["Particles"]) -> "Particles":
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def marginal(self, population: Population) -> np.ndarray:
        return population.marginal(self.log_ratio)

    def log_weights(self, population: Population) -> np.ndarray:
        """For the posterior under a single population."""
        return self.marginal(population) + population.log_density(self.points) - self.log_proposal

    def weights(self, population: Population) -> np.ndarray:
        """They sum to 1 for each person."""
        return softmax(self.log_weights(population), axis=0)

    def resampled(self, population: Population, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """`count` points for each person, drawn by weight, and their `log_ratio`."""
        cumulative = self.weights(population).cumsum(axis=0)[:-1]
        picked = (rng.random((count, 1, cumulative.shape[1])) > cumulative).sum(axis=1)
        return np.take_along_axis(self.points, picked[:, None], 0), np.take_along_axis(self.log_ratio, picked, 0)


def scattered_mixtures(likelihood: Likelihood, population: Population, rng: np.random.Generator) -> Mixtures:
    """Components that start far apart, at the better of many draws from a single population."""
    size, people = population.mean.shape[1:]
    standard = rng.standard_normal((SCATTERED * (size + 1), size, people))
    points = population.mean + population.root @ standard
    best = np.argsort(-likelihood.log_ratio(points), axis=0)[: len(points) // PROMISING, None]
    standard, points = (np.take_along_axis(array, best, axis=0) for array in (standard, points))
    everyone = np.arange(people)
    means = []
    distance = np.full((len(points), people), np.inf)
    for _ in range(COMPONENTS):  # the best point, and then each time the farthest from those taken
        taken = distance.argmax(axis=0)
        means.append(points[taken, :, everyone])
        distance = np.minimum(distance, squared_length(standard - standard[taken, :, everyone].T))
    return Mixtures.at(np.stack(means, axis=1), FIRST_SCALE * population.covariance[0], population)


def searched(
    mixtures: Mixtures, likelihood: Likelihood, population: Population, rng: np.random.Generator
) -> tuple[Mixtures, Particles]:
    """One round of drawing from the mixtures and refitting them, under a single population."""
    particles = Particles.drawn(mixtures, likelihood, ROUND * (population.hierarchy.size + 1), rng)
    return mixtures.refitted(particles.points, particles.log_weights(population), population, SEARCHING), particles


def importance_sample(likelihood: Likelihood, population: Population, rng: np.random.Generator) -> Particles:
    """Of everyone's posterior under a single population that is known."""
    size = population.hierarchy.size
    mixtures = scattered_mixtures(likelihood, population, rng)
    for _ in range(size + 1):
        mixtures, _ = searched(mixtures, likelihood, population, rng)
    return Particles.drawn(mixtures, likelihood, FINAL * (size + 1), rng)
