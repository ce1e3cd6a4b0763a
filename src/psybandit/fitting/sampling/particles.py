"""An importance sample of each person's posterior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from .likelihood import Likelihood
from .population import Population
from .proposals import Mixtures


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
