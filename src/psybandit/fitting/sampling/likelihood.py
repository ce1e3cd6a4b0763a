"""The sampler's one use of the engine: everyone's log-likelihood in every chain, in one call."""

import math

import numpy as np

from ...data.sequences import Sequences
from ...engine.execution import Engine
from ...models.base import Model
from ..guessing import guessing_evidence
from .covariates import some
from .population import Population

IMPOSSIBLE = -1e30  # in place of a log-likelihood that is not finite
WIDTHS = (128, 192, 256, 320, 416, 512)  # lanes in a chunk. Each costs a compilation, so there are few
WORTH_A_THREAD = 400_000  # trials in one call
PRECISION_CHECKS = 4  # points for each chain and person, at which single precision is compared with double
ABSOLUTE_ERROR = 1e-3  # that single precision may have in a log-likelihood
RELATIVE_ERROR = 1e-4


class Likelihood:
    """It works in single precision, which is three times as fast, if that agrees with double within `population`."""

    def __init__(self, model: Model, data: Sequences, population: Population, chains: int, threads: int = 1) -> None:
        self.chains = chains
        self._to_theta = population.hierarchy.to_theta
        self._people = len(data.subjects)
        threads = int(np.clip(chains * len(data.choice) // WORTH_A_THREAD, 1, threads))
        self._engine = Engine(model, data, np.arange(self._people), threads=threads)
        self._units = np.tile(np.arange(self._people), chains)
        self.of_guessing = guessing_evidence(data)

        shape = (PRECISION_CHECKS * chains, *population.mean.shape[1:])
        points = population.mean + population.root @ np.random.default_rng(0).uniform(-1, 1, shape)
        double = list(self._engine.batches(self._units))
        self._batches = double
        expected = self.log_ratio(points)
        hopeless = data.subjects[(expected == IMPOSSIBLE).all(axis=0)].tolist()
        if hopeless:
            raise ValueError(f"{model.name} gives no finite likelihood for {some(hopeless)}. Check its equations.")
        self._batches = list(self._engine.batches(self._units, np.float32, self._width()))
        if not self._gives(expected, points):
            self._batches = double

    def log_ratio(self, points: np.ndarray) -> np.ndarray:
        """The log-likelihood less that of guessing, (draws, people)."""
        draws = len(points)
        if draws % self.chains:
            points = np.resize(points, (draws + -draws % self.chains, *points.shape[1:]))
        theta = (self._to_theta @ points).mT
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._engine.space.natural(theta.reshape(-1, len(self._units), theta.shape[2]))
            losses = self._engine.losses(values, self._batches).reshape(-1, self._people)[:draws]
        return np.where(np.isfinite(losses), -losses - self.of_guessing, IMPOSSIBLE)

    def _width(self) -> int:
        """The narrowest that needs no more chunks than the widest."""
        lanes = self._engine.lanes.count[self._units].sum()
        chunks = math.ceil(lanes / WIDTHS[-1])
        return next(width for width in WIDTHS if chunks * width >= lanes)

    def _gives(self, expected: np.ndarray, points: np.ndarray) -> bool:
        try:
            error = np.abs(self.log_ratio(points) - expected)
        except (TypeError, ValueError):  # the model's own code names float64
            return False
        return bool((error <= ABSOLUTE_ERROR + RELATIVE_ERROR * np.abs(expected + self.of_guessing)).all())


def log_likelihoods(model: Model, data: Sequences, values: np.ndarray) -> np.ndarray:
    """Each person's, in double precision, at their `values` (people, D) on the natural scale."""
    people = np.arange(len(data.subjects))
    engine = Engine(model, data, people)
    return -engine.losses(values[None].astype(float), engine.batches(people))[0]
