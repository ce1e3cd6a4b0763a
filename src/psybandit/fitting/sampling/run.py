"""One run of the sampler: warm up, draw until converged, and boil the draws down to a small record."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...data.sequences import Sequences
from ...runtime.progress import progress
from ...runtime.store import Record, Store
from . import diagnostics
from .chains import Chains
from .design import Design
from .integrals import predictive_fit, scores
from .likelihood import Likelihood, log_likelihoods
from .particles import Particles
from .population import Population

WARM_UP = 170  # iterations
FIRST_CHECK = 400  # iterations
GROWTH = (1.25, 2.0)  # the least and the most by which the run grows from one check to the next
MARGIN = 1.1  # over the length that seems to be needed
KEPT = 4000  # draws over all chains, or 4 times the wanted ESS if that is more
PREDICTIVE_DRAWS = 400


@dataclass(frozen=True)
class Settings:
    chains: int
    ess: int
    limit: int
    until: str
    keep_people: bool


@dataclass(frozen=True)
class Request:
    """All that is needed to find a posterior in the store, or else to sample it."""

    design: Design
    data: Sequences
    settings: Settings
    seed: int
    store: Store | None
    workers: int | None


class _Draw(NamedTuple):
    population: np.ndarray
    points: np.ndarray
    guessing: np.ndarray


class Draws:
    """Evenly spaced draws. When there are too many, every other one is dropped and the spacing doubles."""

    def __init__(self, most: int) -> None:
        self.iterations = 0  # since the warm-up
        self._most = most
        self._spacing = 1
        self._kept: list[_Draw] = []

    def add(self, chains: Chains) -> None:
        self.iterations += 1
        if self.iterations % self._spacing:
            return
        guessing = chains.population.guessing(chains.log_ratio).mean(axis=0)
        arrays = chains.population.packed(), chains.points, guessing
        self._kept.append(_Draw(*(array.astype(np.float32) for array in arrays)))
        if len(self._kept) > self._most:
            self._kept = self._kept[1::2]
            self._spacing *= 2

    def drop_first_half(self) -> None:
        self._kept = self._kept[len(self._kept) // 2 :]

    @property
    def span(self) -> int:
        """The number of iterations that the draws cover."""
        return len(self._kept) * self._spacing

    @property
    def population(self) -> np.ndarray:
        """(chains, draws, size), packed."""
        return np.stack([draw.population for draw in self._kept], axis=1)

    @property
    def points(self) -> np.ndarray:
        """(chains, draws, Q, people)."""
        return np.stack([draw.points for draw in self._kept], axis=1)

    @property
    def guessing(self) -> np.ndarray:
        """Each person's probability of being a guesser."""
        return np.mean([draw.guessing for draw in self._kept], axis=0, dtype=float)


class Convergence:
    """The rule for stopping. `record` holds the diagnostics of the last check."""

    def __init__(self, design: Design, settings: Settings) -> None:
        self.design = design
        self.settings = settings
        self.record: Record = {}

    def check(self, draws: Draws) -> float:
        """How many times as long the run must be. People are slower to check, so they wait for the population."""
        reported = np.concatenate(list(self.design.reported(draws.population).values()), axis=2)
        ess, rhat = diagnostics.of_population(reported)
        slowest = np.nan_to_num(ess).argmin()
        if diagnostics.had_not_settled(reported[..., slowest], ess[slowest]):
            draws.drop_first_half()
            ess, rhat = diagnostics.of_population(reported[:, reported.shape[1] // 2 :])
        self.record = {"ess": ess, "rhat": rhat}
        needed = diagnostics.shortfall(ess, rhat, self.settings.ess).max()
        if needed < 1 or draws.iterations == self.settings.limit:
            ess, rhat = diagnostics.of_people(draws.points)
            self.record |= {"person_ess": ess, "person_rhat": rhat}
            if self.settings.until == "everyone":
                needed = diagnostics.shortfall(ess, rhat, min(self.settings.ess, diagnostics.PERSON_ESS)).max()
        return float(needed)


def run(design: Design, data: Sequences, settings: Settings, seed: int, threads: int) -> Record:
    rng = np.random.default_rng(seed)
    likelihood = Likelihood(design.model, data, design.start(), settings.chains, threads)
    chains = Chains(design.hierarchy, likelihood, design.start(), rng)
    draws = Draws(math.ceil(max(KEPT, 4 * settings.ess) / settings.chains))
    convergence = Convergence(design, settings)
    for _ in progress(_iterations(chains, draws, convergence), f"{design.model.name} sample"):
        pass

    packed = draws.population.reshape(-1, draws.population.shape[2]).astype(float)
    particles = Particles.joined(list(chains.particles))
    few = Population.unpacked(design.hierarchy, packed[:: math.ceil(len(packed) / PREDICTIVE_DRAWS)])
    record = convergence.record | _summaries(design, data.arms, draws.points)
    record |= scores(particles, design.hierarchy.average(packed))
    record |= {"population": draws.population, "guessing": draws.guessing}
    if settings.keep_people:
        record["people"] = design.hierarchy.to_theta @ draws.points
    record = {name: array.astype(np.float32) for name, array in record.items()}
    record |= predictive_fit(particles, few, likelihood.of_guessing)
    record["log_likelihood"] = log_likelihoods(design.model, data, record["natural_mean"])
    return record | {"iterations": np.array([draws.iterations])}


def _iterations(chains: Chains, draws: Draws, convergence: Convergence) -> Iterator[None]:
    """Yield after every iteration, for the progress bar."""
    for _ in range(WARM_UP):
        chains.advance()
        yield
    limit = convergence.settings.limit
    goal = min(FIRST_CHECK, limit)
    while True:
        while draws.iterations < goal:
            chains.advance()
            draws.add(chains)
            yield
        needed = convergence.check(draws)
        if needed < 1 or goal == limit:
            return
        goal = min(goal + math.ceil(draws.span * (np.clip(MARGIN * needed, *GROWTH) - 1)), limit)


def _summaries(design: Design, arms: int, points: np.ndarray) -> Record:
    """Each person's posterior mean and SD, (people, D), on both scales."""
    space = design.model.space(arms)
    rows = []
    for person in range(points.shape[3]):
        theta = np.concatenate(points[..., person]) @ design.hierarchy.to_theta.T
        natural = space.natural(theta)
        rows.append([theta.mean(axis=0), theta.std(axis=0), natural.mean(axis=0), natural.std(axis=0)])
    return dict(zip(("theta_mean", "theta_sd", "natural_mean", "natural_sd"), np.swapaxes(rows, 0, 1), strict=True))
