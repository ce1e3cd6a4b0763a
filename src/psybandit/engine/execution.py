"""A model on packed trials. NumPy arrays go in and come out; parameters are on their natural scale."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..data.trials import MISSED, Sequences
from ..models.base import Model
from ..runtime.backend import tf
from ..runtime.parallel import thread_map
from .identity import kernels_for
from .kernels import CUE, RESTART
from .packing import PAD, WIDTH, Chunk, Lanes


class Batch(NamedTuple):
    """A chunk with its trials as tensors, ready for any number of calls."""

    chunk: Chunk
    tensors: tuple[tf.Tensor, ...]


class Engine:
    """`unit` says which parameter set each subject uses, as a number from 0."""

    def __init__(
        self, model: Model, data: Sequences, unit: np.ndarray, units: int | None = None, threads: int = 1
    ) -> None:
        self.model, self.data, self.threads = model, data, threads
        model.check_rewards(data.reward[data.choice != MISSED])
        self.kernels = kernels_for(model, data.arms)
        self.space = self.kernels.space
        self.units = units or int(unit.max()) + 1
        self.unit = unit[data.subject]
        self.lanes = Lanes(data.start, self.unit, self.units)
        self._misses = bool((data.choice == MISSED).any())
        # The extra last entry is the one that PAD picks.
        self._start = np.append(data.start, True)
        if data.cue.any():
            self._start = (RESTART * self._start + CUE * np.append(data.cue, False)).astype(np.int32)
        self._choice = np.append(data.choice, np.int32(MISSED))
        self._reward = np.append(data.reward, 0.0)

    def batches(self, units: np.ndarray, dtype: type = np.float64) -> Iterator[Batch]:
        """The trials of one job per entry of `units`."""
        columns: tuple[np.ndarray, ...] = (self._start, self._choice, self._reward.astype(dtype, copy=False))
        for chunk in self.lanes.chunks(units, self.model.network):
            yield Batch(chunk, tuple(map(tf.constant, (np.int32(len(chunk.trial)), *map(chunk.lay_out, columns)))))

    def windows(self, rng: np.random.Generator, count: int, length: int) -> Iterator[Batch]:
        """Endless float32 minibatches for one unit. A window begins where a block does, or far into a long one."""
        opens, trial = self.data.start | self.data.cue, np.arange(len(self.unit))
        entries = np.flatnonzero((trial - np.maximum.accumulate(trial * opens)) % length == 0)
        while True:
            at = (rng.choice(entries, count) + np.arange(length)[:, None]) % len(trial)
            start = self._start[at]
            start[0] = RESTART
            arrays = np.int32(length), start, self._choice[at], self._reward[at].astype(np.float32)
            yield Batch(Chunk(at, np.zeros(count, int)), tuple(map(tf.constant, arrays)))

    def gradient(self, values: np.ndarray, batches: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray]:
        """Negative log-likelihoods (points, jobs) and their gradients, at `values` (points, jobs, D)."""
        loss, gradient = np.zeros(values.shape[:2]), np.zeros(values.shape)

        def run(point: int, chunk: Chunk, tensors: tuple[tf.Tensor, ...]) -> tuple[Any, ...]:
            spread = self._spread(values[point], chunk, tensors[-1].dtype)
            by_lane, slopes = self.kernels.gradient(spread, *tensors, misses=self._misses)
            return point, chunk.job, by_lane.numpy(), slopes.numpy().T

        calls = ((point, *batch) for batch in batches for point in range(len(values)))
        for point, job, by_lane, slopes in thread_map(run, calls, self.threads):
            np.add.at(loss[point], job, by_lane[: len(job)])
            if self.model.network:
                gradient[point, job[0]] += slopes[0]
            else:
                np.add.at(gradient[point], job, slopes[: len(job)])
        return loss, gradient

    def shared_losses(self, values: np.ndarray) -> np.ndarray:
        """Every unit's negative log-likelihood (points, units) under each row of `values` (points, D)."""
        to_fill = math.ceil(4 * WIDTH / self.lanes.count.sum())  # a few people would not fill the lanes
        copies = min(len(values), to_fill)
        padded = np.resize(values, (math.ceil(len(values) / copies), copies, values.shape[1]))
        loss = np.zeros((len(padded), copies * self.units))

        def run(chunk: Chunk, tensors: tuple[tf.Tensor, ...], turn: int) -> tuple[int, np.ndarray, np.ndarray]:
            spread = self._spread(padded[turn], Chunk(chunk.trial, chunk.job // self.units))
            return turn, chunk.job, self.kernels.loss(spread, *tensors).numpy()

        batches = self.batches(np.tile(np.arange(self.units), copies))
        calls = ((*batch, turn) for batch in batches for turn in range(len(padded)))
        for turn, job, by_lane in thread_map(run, calls, self.threads):
            np.add.at(loss[turn], job, by_lane[: len(job)])
        return loss.reshape(-1, self.units)[: len(values)]

    def forward(
        self, values: np.ndarray, states: bool = False, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Log probabilities (trials, arms) and, if asked, states (trials, ...), at `values` (units, D).

        They are in time order, unless `rows` gives each trial another place.
        """
        results = (
            (chunk, self.kernels.forward(self._spread(values, chunk), *tensors, states=states))
            for chunk, tensors in self.batches(np.arange(self.units))
        )
        return self._by_trial(results, rows)

    def chosen(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each chunk: its lanes' units, and the log probability of their choices (points, steps, lanes).

        `values` is (points, units, D). A miss, like padding, has 0.
        """
        for chunk, tensors in self.batches(np.arange(self.units)):
            steps, lanes = len(chunk.trial), len(chunk.job)
            choice = tensors[2].numpy()[:steps, :lanes]
            place = np.arange(steps)[:, None] * self.data.arms + np.maximum(choice, 0)
            place = place * chunk.trial.shape[1] + np.arange(lanes)
            policies = (self.kernels.forward(self._spread(point, chunk), *tensors, states=False)[0] for point in values)
            yield chunk.job, np.where(choice == MISSED, 0, [np.asarray(policy).take(place) for policy in policies])

    def simulate(self, values: np.ndarray, noise: np.ndarray, payoff: np.ndarray) -> np.ndarray:
        """A choice for every trial that lacks one. `noise` and `payoff` are (trials, arms)."""

        def run(chunk: Chunk, tensors: tuple[tf.Tensor, ...]) -> tuple[Chunk, tf.Tensor]:
            drawn = (tf.constant(chunk.lay_out(array).swapaxes(1, 2)) for array in (noise, payoff))
            return chunk, self.kernels.simulate(self._spread(values, chunk), *tensors[:-1], *drawn)

        return self._by_trial(run(*batch) for batch in self.batches(np.arange(self.units)))

    def _spread(self, values: np.ndarray, chunk: Chunk, dtype: tf.DType = tf.float64) -> tf.Tensor:
        """Each lane's parameters. Spare lanes copy the ones in use, so that they stay finite."""
        job = np.resize(chunk.job, 1 if self.model.network else chunk.trial.shape[1])
        return tf.constant(values[job].T.astype(dtype.as_numpy_dtype))

    def _by_trial(self, results: Iterable[tuple[Chunk, Any]], rows: np.ndarray | None = None) -> Any:
        """Unpack each chunk's (capacity, ..., lanes) outputs into (trials, ...) arrays."""
        arrays: list[np.ndarray] = []
        for chunk, outputs in results:
            flat = [np.asarray(tensor) for tensor in tf.nest.flatten(outputs)]
            arrays = arrays or [np.empty((len(self.unit), *x.shape[1:-1]), x.dtype) for x in flat]
            step, lane = np.nonzero(chunk.trial != PAD)
            trial = chunk.trial[step, lane]
            row = trial if rows is None else rows[trial]
            for array, x in zip(arrays, flat, strict=True):
                array[row] = x[step, ..., lane]
        return tf.nest.pack_sequence_as(outputs, arrays)


def subject_scores(data: Sequences, log_policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's log-likelihood and number of correct predictions. Arms that tie share the credit."""
    chosen = np.take_along_axis(log_policy, np.maximum(data.choice, 0)[:, None], axis=1)[:, 0]
    top = log_policy.max(axis=1) - 1e-12
    ties = np.maximum((log_policy >= top[:, None]).sum(axis=1), 1)
    return data.per_subject(chosen), data.per_subject((chosen >= top) / ties)
