"""The Markov chains and their four moves. All chains and people move at once, with one call of the engine a move."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from scipy.special import logsumexp

from .likelihood import Likelihood
from .pace import Pace
from .particles import Particles
from .population import Hierarchy, Population
from .proposals import crank_nicolson
from .rows import Row
from .search import Search, widened
from .transport import Frames, Gaussians

ROUGH_SCHEDULE = (0.1, 0.3, 1.0)  # the powers of the posterior in the first search
REDRAWS = 2  # of the population, in each round of the search
SAMPLING = 0.5  # the power of its mass by which a component of a mixture is weighted
JUMPS_AT_ONCE = 16
KEPT_JUMPS = 256  # for each personal quantity
LOW = 0.1  # a quantile
KEPT_VISITS = 48  # states of the chains, in which to look for modes that the mixtures miss
VISITS_APART = 4  # iterations
MOST_HISTORY = 1000  # iterations, beyond which the history that proposals are refitted to is thinned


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
        # The first search finds where the population lies. The second looks far around that, for people's remote modes.
        average = self._follow(Search(likelihood, start, rng), ROUGH_SCHEDULE, start)
        search = Search(likelihood, widened(average), rng)
        average = self._follow(search, search.schedule, average)
        self.points, self.log_ratio = search.particles.resampled(average, self.count, rng)
        self.gaussians = Gaussians.fitted(search.particles, average)
        self.mixtures = search.mixtures
        self.person_step = np.full(hierarchy.people, 0.7)
        self.rows = [Row(hierarchy, quantity) for quantity in range(hierarchy.size)]
        self.pace = Pace(hierarchy.size)
        kept = math.ceil(KEPT_JUMPS * (hierarchy.size + 1) / (JUMPS_AT_ONCE * self.count))
        self.particles: deque[Particles] = deque(maxlen=kept)  # the recent jumps, accepted or not
        self._jumps_left = 0
        self._history: list[np.ndarray] = []  # of packed populations
        self._visited: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=KEPT_VISITS)

    def advance(self) -> None:
        """One iteration."""
        pace = self.pace
        pace.iteration += 1
        if pace.is_due(pace.steps):
            self.step()
        else:
            self.jump()
        self.redraw_population()
        for row, share in zip(self.rows, pace.transports, strict=True):
            if pace.is_due(share):
                self.transport(row)
        if pace.iteration % VISITS_APART == 0:
            self._visited.append((self.points, self.log_ratio))
        self._history.append(self.population.packed())
        if pace.iteration == pace.next_refit:
            spacing = 1 + pace.iteration // MOST_HISTORY
            self.adapt(np.concatenate(self._history[pace.iteration // 4 :: spacing]))

    def jump(self) -> None:
        """Each person proposes a fresh draw from their mixture, which may lie in another mode."""
        if not self._jumps_left:
            self.particles.append(Particles.drawn(self.mixtures, self.likelihood, JUMPS_AT_ONCE * self.count, self.rng))
            self._jumps_left = JUMPS_AT_ONCE
        self._jumps_left -= 1
        jumps = self.particles[-1]
        rows = slice(self._jumps_left * self.count, (self._jumps_left + 1) * self.count)
        hastings = self.mixtures.log_density(self.points) - jumps.log_proposal[rows]
        accepted = self._decide_people(jumps.points[rows], jumps.log_ratio[rows], hastings)
        self.pace.note_jump(accepted)

    def step(self) -> None:
        """Each person proposes a move within their approximate posterior under the present population."""
        frames = Frames(self.gaussians, self.population)
        standard, hastings = crank_nicolson(frames.standard(self.points), self.person_step, self.rng)
        points = frames.points(standard)
        accepted = self._decide_people(points, self.likelihood.log_ratio(points), hastings)
        self.pace.note_step(accepted, self.person_step)
        self.person_step = self.pace.tuned(self.person_step, accepted.mean(axis=0))

    def redraw_population(self) -> None:
        """The centred move: an exact draw of the population, given the people."""
        self.population = self.population.redrawn(self.points, self.log_ratio, self.rng)

    def transport(self, row: Row) -> None:
        """The non-centred move: one row of the population proposes a step, and carries the people with it."""
        current = self.population
        parts, hastings = row.propose(current.coefficients, current.root, current.share, self.rng)
        proposed = Population(self.hierarchy, *parts)
        before = Frames(self.gaussians, current)
        after = Frames(self.gaussians, proposed)
        points = after.points(before.standard(self.points))
        log_ratio = self.likelihood.log_ratio(points)

        gain = (_log_joint(proposed, points, log_ratio) - _log_joint(current, self.points, self.log_ratio)).sum(axis=1)
        gain += proposed.log_prior() - current.log_prior()
        accepted = self._accepts(gain + hastings + after.log_volume() - before.log_volume())
        self._move(accepted[:, None], points, log_ratio)
        self.population = proposed.where(accepted, current)
        row.step = self.pace.tuned(row.step, accepted.mean())

    def adapt(self, history: np.ndarray) -> None:
        """Refit the proposals to the recent jumps, and to a `history` (draws, size) of packed populations."""
        average = self.hierarchy.average(history)
        particles = Particles.joined(list(self.particles)[-(len(self.particles) + 1) // 2 :])
        self.gaussians = Gaussians.fitted(particles, average)
        log_weights = particles.log_weights(average)
        mixtures = self.mixtures.refitted(particles.points, log_weights, average, SAMPLING)
        # A chain that has been in a mode that the mixture misses is the best evidence of that mode.
        points, log_ratio = (np.concatenate(each) for each in zip(*self._visited, strict=True))
        visited = Particles(points, log_ratio, mixtures.log_density(points))
        evidence = logsumexp(log_weights, axis=0) - np.log(len(log_weights))
        self.mixtures = mixtures.reseeded(points, visited.log_weights(average) - evidence)
        self._jumps_left = 0

        parts = self.hierarchy.unpack(history)
        for row in self.rows:
            row.adapt(*parts)
        row_steps = np.concatenate([row.step for row in self.rows])
        self.pace.begin_window(self._reliabilities(average, parts[1]), row_steps)

    def _follow(self, search: Search, schedule: Iterable[float], average: Population) -> Population:
        """Take a `search` through a `schedule` of powers, while the chains' `average` population follows it."""
        for power in schedule:
            self.points, self.log_ratio = search.particles.resampled(average, self.count, self.rng)
            for _ in range(REDRAWS):
                self.redraw_population()
            average = self.hierarchy.average(self.population.packed())
            search.advance(average, power)
        return average

    def _reliabilities(self, average: Population, roots: np.ndarray) -> np.ndarray:
        """Each quantity's, where its own variance is low among these `roots`, since that is where chains get stuck."""
        own_variance = 1 / np.linalg.inv(roots @ roots.mT).diagonal(axis1=1, axis2=2)
        narrowing = np.quantile(own_variance, LOW, axis=0) * average.precision[0].diagonal()
        typical = self.gaussians.reliabilities(average)
        return typical * narrowing / (typical * narrowing + 1 - typical)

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
