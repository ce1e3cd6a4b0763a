"""The Markov chains and their four moves. All chains and people move at once, with one call of the engine a move."""

import math
from collections import deque

import numpy as np

from .likelihood import Likelihood
from .particles import SAMPLING, Particles, scattered_mixtures, searched
from .population import Hierarchy, Population, is_possible
from .proposals import crank_nicolson
from .transport import Frames, Gaussians

WIDE_ROUNDS = 3  # of the search, under the model's own prior, before the population narrows it
JUMPS_AT_ONCE = 16
KEPT_JUMPS = 256  # for each personal quantity
# The less that people's trials reveal, the more often the moves that follow the population are needed.
RELIABILITIES = (0.2, 0.4, 0.6)
STEPS = (0.5, 0.3, 0.2)
TRANSPORTS = (1.0, 0.3, 0.1)
ACCEPTANCE = 0.3  # that step sizes are tuned to
TUNING_RATE = 0.2
SHRINKAGE = 20.0  # draws' worth, for each dimension, of independence in the population's proposal


class Chains:
    """The state of every chain, and the proposals that they share."""

    def __init__(
        self, hierarchy: Hierarchy, likelihood: Likelihood, start: Population, rng: np.random.Generator
    ) -> None:
        """Search for each person's modes, from a single wide population `start`, and put the chains among them."""
        self.hierarchy = hierarchy
        self.likelihood = likelihood
        self.rng = rng
        self.count = likelihood.chains
        self.population = Population.unpacked(hierarchy, start.packed().repeat(self.count, axis=0))
        self.mixtures = scattered_mixtures(likelihood, start, rng)
        for _ in range(WIDE_ROUNDS):
            self.mixtures, _ = searched(self.mixtures, likelihood, start, rng)
        for _ in range(hierarchy.size + 1):
            average = hierarchy.average(self.population.packed())
            self.mixtures, particles = searched(self.mixtures, likelihood, average, rng)
            self.points, self.log_ratio = particles.resampled(average, self.count, rng)
            self.redraw_population()
            self.redraw_population()
        self.gaussians = Gaussians.fitted(particles, average)
        self.mixtures = self.mixtures.refitted(particles.points, particles.log_weights(average), average, SAMPLING)
        self.person_step = np.full(hierarchy.people, 0.7)
        self.population_step = np.array([0.5])
        self.steps = 0.5  # the share of iterations in which people step, and do not jump
        self.transports = 0.0  # and that in which the population makes its non-centred move
        self.tuning = True
        kept = math.ceil(KEPT_JUMPS * (hierarchy.size + 1) / (JUMPS_AT_ONCE * self.count))
        self.particles: deque[Particles] = deque(maxlen=kept)  # the recent jumps, accepted or not
        self._jumps_left = 0
        self._iteration = 0

    def advance(self) -> None:
        """One iteration."""
        self._iteration += 1
        if self._is_due(self.steps):
            self.step()
        else:
            self.jump()
        self.redraw_population()
        if self._is_due(self.transports):
            self.transport()

    def jump(self) -> None:
        """Each person proposes a fresh draw from their mixture, which may lie in another mode."""
        if not self._jumps_left:
            self.particles.append(Particles.drawn(self.mixtures, self.likelihood, JUMPS_AT_ONCE * self.count, self.rng))
            self._jumps_left = JUMPS_AT_ONCE
        self._jumps_left -= 1
        jumps = self.particles[-1]
        rows = slice(self._jumps_left * self.count, (self._jumps_left + 1) * self.count)
        hastings = self.mixtures.log_density(self.points) - jumps.log_proposal[rows]
        self._decide_people(jumps.points[rows], jumps.log_ratio[rows], hastings)

    def step(self) -> None:
        """Each person proposes a move within their approximate posterior under the present population."""
        frames = Frames(self.gaussians, self.population)
        standard, hastings = crank_nicolson(frames.standard(self.points), self.person_step, self.rng)
        points = frames.points(standard)
        accepted = self._decide_people(points, self.likelihood.log_ratio(points), hastings)
        if self.tuning:
            self.person_step = _tuned(self.person_step, accepted.mean(axis=0))

    def redraw_population(self) -> None:
        """The centred move: an exact draw of the population, given the people."""
        self.population = self.population.redrawn(self.points, self.log_ratio, self.rng)

    def transport(self) -> None:
        """The non-centred move: the population proposes a step, and carries the people with it."""
        current = self.population.packed()
        standard = self._whitener @ (current - self._centre)[..., None]
        standard, hastings = crank_nicolson(standard, self.population_step, self.rng)
        proposed = self._centre + (self._root @ standard)[..., 0]
        possible = is_possible(self.hierarchy, proposed)
        population = Population.unpacked(self.hierarchy, np.where(possible[:, None], proposed, current))
        before = Frames(self.gaussians, self.population)
        after = Frames(self.gaussians, population)
        points = after.points(before.standard(self.points))
        log_ratio = self.likelihood.log_ratio(points)

        gain = _log_joint(population, points, log_ratio) - _log_joint(self.population, self.points, self.log_ratio)
        gain = gain.sum(axis=1) + population.log_prior() - self.population.log_prior()
        accepted = possible & self._accepts(gain + hastings[:, 0] + after.log_volume() - before.log_volume())
        self._move(accepted[:, None], points, log_ratio)
        self.population = Population.unpacked(self.hierarchy, np.where(accepted[:, None], proposed, current))
        if self.tuning:
            self.population_step = _tuned(self.population_step, accepted.mean())

    def adapt(self, history: np.ndarray) -> None:
        """Refit the proposals to the recent jumps, and to a `history` (draws, size) of packed populations."""
        average = self.hierarchy.average(history)
        particles = Particles.joined(list(self.particles)[-(len(self.particles) + 1) // 2 :])
        self.gaussians = Gaussians.fitted(particles, average)
        # A chain that is stuck in a mode that the mixture misses is the best evidence of that mode.
        present = Particles(self.points, self.log_ratio, self.mixtures.log_density(self.points))
        particles = Particles.joined([particles, present])
        log_weights = particles.log_weights(average)
        mixtures = self.mixtures.reseeded(particles.points, log_weights)
        self.mixtures = mixtures.refitted(particles.points, log_weights, average, SAMPLING)
        self._jumps_left = 0

        covariance = np.cov(history.T)
        trust = len(history) / (len(history) + SHRINKAGE * len(covariance))
        self._centre = history.mean(axis=0)
        self._root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(covariance.diagonal()))
        self._whitener = np.linalg.inv(self._root)
        reliability = self.gaussians.least_reliability(average)
        self.steps = float(np.interp(reliability, RELIABILITIES, STEPS))
        self.transports = float(np.interp(reliability, RELIABILITIES, TRANSPORTS))

    def _is_due(self, share: float) -> bool:
        return int(self._iteration * share) > int((self._iteration - 1) * share)

    def _decide_people(self, points: np.ndarray, log_ratio: np.ndarray, hastings: np.ndarray) -> np.ndarray:
        current = _log_joint(self.population, self.points, self.log_ratio)
        accepted = self._accepts(_log_joint(self.population, points, log_ratio) - current + hastings)
        self._move(accepted, points, log_ratio)
        return accepted

    def _accepts(self, log_odds: np.ndarray) -> np.ndarray:
        return log_odds > -self.rng.standard_exponential(log_odds.shape)

    def _move(self, accepted: np.ndarray, points: np.ndarray, log_ratio: np.ndarray) -> None:
        self.points = np.where(accepted[:, None], points, self.points)
        self.log_ratio = np.where(accepted, log_ratio, self.log_ratio)


def _log_joint(population: Population, points: np.ndarray, log_ratio: np.ndarray) -> np.ndarray:
    return population.marginal(log_ratio) + population.log_density(points)


def _tuned(step: np.ndarray, acceptance: np.ndarray) -> np.ndarray:
    return np.minimum(1, step * np.exp(TUNING_RATE * (acceptance - ACCEPTANCE)))
