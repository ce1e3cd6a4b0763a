"""The search for every mode of each person's posterior, by annealed importance sampling.

A low power of the posterior joins its modes into one broad ridge, which the components of a mixture spread along.
As the power rises to 1, each contracts onto the mode that is nearest.
"""

import numpy as np

from .likelihood import Likelihood
from .particles import Particles
from .population import Population, squared_length
from .proposals import COMPONENTS, Mixtures

ROUND = 48  # draws in a round, for each personal quantity and one more
FINAL = 96  # and the same for an importance sample of its own
PROMISING = 8  # one in this many of the first draws may start a component
FIRST_SCALE = 0.1  # a component's first covariance, as a share of the wide population's
FIRST_POWER = 0.1
EVEN = 0.1  # the power of its mass by which a component is weighted, so that all get draws to learn from
WIDENING = 3.0  # of a known population's SDs, for the first draws


class Search:
    """`particles` are the last round's draws. They start as draws from a single `wide` population."""

    def __init__(self, likelihood: Likelihood, wide: Population, rng: np.random.Generator) -> None:
        self._likelihood = likelihood
        self._rng = rng
        size, people = wide.mean.shape[1:]
        self._count = ROUND * (size + 1)
        self.schedule = np.r_[FIRST_POWER, FIRST_POWER, np.geomspace(FIRST_POWER, 1, size + 2), 1]
        standard = rng.standard_normal((self._count, size, people))
        points = wide.mean + wide.root @ standard
        self.particles = Particles(points, likelihood.log_ratio(points), wide.log_density(points))
        best = np.argsort(-self.particles.log_ratio, axis=0)[: self._count // PROMISING, None]
        starts = _far_apart(np.take_along_axis(standard, best, axis=0))
        means = np.moveaxis(wide.mean + wide.root @ starts, -1, 0)
        self.mixtures = Mixtures.at(means, FIRST_SCALE * wide.covariance[0], wide)

    def advance(self, population: Population, power: float) -> None:
        """Draw from the mixtures, and refit them to a `power` of the posterior under a single population."""
        self.particles = drawn = Particles.drawn(self.mixtures, self._likelihood, self._count, self._rng)
        # Guessing is left out, since it flattens the likelihood everywhere but near a mode.
        log_weights = power * (drawn.log_ratio + population.log_density(drawn.points)) - drawn.log_proposal
        if power == 1:
            log_weights = drawn.log_weights(population)
        self.mixtures = self.mixtures.refitted(drawn.points, log_weights, population, EVEN)


def importance_sample(likelihood: Likelihood, population: Population, rng: np.random.Generator) -> Particles:
    """Of everyone's posterior under a single population that is known."""
    search = Search(likelihood, widened(population), rng)
    for power in search.schedule:
        search.advance(population, power)
    return Particles.drawn(search.mixtures, likelihood, FINAL * (population.hierarchy.size + 1), rng)


def widened(population: Population) -> Population:
    """The same population with larger SDs, from which a search reaches people who lie far out in its tails."""
    return Population(population.hierarchy, population.coefficients, WIDENING * population.root, population.share)


def _far_apart(points: np.ndarray) -> np.ndarray:
    """A point for each component: each person's first, and then each time the farthest from those taken."""
    everyone = np.arange(points.shape[2])
    distance = np.full((len(points), len(everyone)), np.inf)
    taken = []
    for _ in range(COMPONENTS):
        taken.append(points[distance.argmax(axis=0), :, everyone].T)
        distance = np.minimum(distance, squared_length(points - taken[-1]))
    return np.array(taken)
