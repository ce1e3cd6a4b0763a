"""A model on packed trials. NumPy arrays go in and come out; parameters are on their natural scale.

D is the number of parameters. Units, jobs, lanes and chunks are defined in `packing`. A *point* is one of several
parameter vectors at which every job is evaluated.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..data.sequences import MISSED, Sequences
from ..models.base import Model
from ..runtime.backend import Inputs, tf
from ..runtime.parallel import thread_map
from .environment import Environment, Played
from .identity import kernels_for
from .packing import PAD, Chunk, Lanes, lanes_last, usual_width
from .record import RESTART, Trial, records

CHUNKS_TO_FILL = 4  # in `shared_losses`
TIE = 1e-12  # log probabilities that are this close count as equal


class Batch(NamedTuple):
    """A chunk with its trials as tensors, ready for any number of calls."""

    chunk: Chunk
    dtype: type  # of its real numbers
    inputs: Inputs  # a kernel's arguments after the parameters


class Engine:
    """Runs `model` on `data`.

    Args:
        model: Any model.
        data: From `encode_for`.
        unit: Which parameter set each subject uses, as a number from 0.
        units: How many parameter sets there are, if the last ones are unused.
        threads: How many chunks run at once.
    """

    def __init__(
        self, model: Model, data: Sequences, unit: np.ndarray, units: int | None = None, threads: int = 1
    ) -> None:
        model.check_rewards(data.reward[data.reward_seen])
        self.model = model
        self.data = data
        self.threads = threads
        self.kernels = kernels_for(model, data)
        self.space = self.kernels.space
        self.units = units or int(unit.max()) + 1
        self.unit = unit[data.subject]  # of each trial
        self.lanes = Lanes(data.start, self.unit, self.units)
        self.records = records(data)
        self._misses = bool((data.choice == MISSED).any())
        self._restarts = self._must_restart()

    def batches(self, units: np.ndarray, dtype: type = np.float64, width: int | None = None) -> Iterator[Batch]:
        """The trials of one job per entry of `units`, in chunks of `width` lanes if that is given."""
        return self._batches(self._chunks(units, width), dtype)

    def windows(self, rng: np.random.Generator, count: int, length: int, capacity: int) -> Iterator[Batch]:
        """Endless float32 minibatches for one unit. A window begins where a block does, or far into a long one.

        Each has `count` windows of `length` trials. Any length up to one `capacity` uses the same compiled code.
        """
        table = self._records_as(np.float32)
        trial = np.arange(len(self.unit))
        block_start = np.maximum.accumulate(trial * (self.data.start | self.data.new_block))
        entries = np.flatnonzero((trial - block_start) % length == 0)
        while True:
            taken = (rng.choice(entries, count) + np.arange(capacity)[:, None]) % len(trial)
            window = table.at(taken).map(lanes_last)
            window.start[0] = RESTART
            yield _batch(Chunk(taken[:length], np.zeros(count, int)), np.float32, window)

    def gradient(self, values: np.ndarray, batches: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray]:
        """Negative log-likelihoods (points, jobs) and their gradients, at `values` (points, jobs, D)."""
        loss = np.zeros(values.shape[:2])
        gradient = np.zeros(values.shape)
        for point, job, (lane_loss, lane_gradient) in self._at_every_point(self.kernels.gradient, values, batches):
            _add_lanes(loss[point], job, lane_loss)
            if self.model.network:  # its gradient is already summed over the lanes
                gradient[point, job[0]] += lane_gradient[:, 0]
            else:
                for total, by_lane in zip(gradient[point].T, lane_gradient, strict=True):
                    _add_lanes(total, job, by_lane)
        return loss, gradient

    def losses(self, values: np.ndarray, batches: Iterable[Batch]) -> np.ndarray:
        """Negative log-likelihoods (points, jobs) at `values` (points, jobs, D), which is quicker with no gradient."""
        loss = np.zeros(values.shape[:2])
        for point, job, lane_loss in self._at_every_point(self.kernels.loss, values, batches):
            _add_lanes(loss[point], job, lane_loss)
        return loss

    def shared_losses(self, values: np.ndarray) -> np.ndarray:
        """Every unit's negative log-likelihood (points, units) under each row of `values` (points, D)."""
        # A few people would not fill the lanes, so several points go side by side, each on a copy of everyone.
        copies = min(len(values), math.ceil(CHUNKS_TO_FILL * usual_width(self.data.arms) / self.lanes.count.sum()))
        turns = math.ceil(len(values) / copies)
        by_turn = np.resize(values, (turns, copies, values.shape[1]))
        batches = self.batches(np.tile(np.arange(self.units), copies))
        loss = self.losses(np.repeat(by_turn, self.units, axis=1), batches)
        return loss.reshape(-1, self.units)[: len(values)]

    def forward(
        self, values: np.ndarray, states: bool = False, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Log probabilities (trials, arms) and, if asked, states (trials, ...), at `values` (units, D).

        They are in the order of the data, unless `rows` gives each trial another place.
        """
        results = (
            (batch.chunk, self._call(self.kernels.forward, values, batch, states=states))
            for batch in self.batches(np.arange(self.units))
        )
        return self._by_trial(results, rows)

    def chosen(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each chunk: its lanes' units, and the log probability of their choices (points, steps, lanes).

        `values` is (points, units, D). A trial that is not scored, like padding, has 0.
        """
        scored = np.append(self.data.scored, False)
        for batch in self.batches(np.arange(self.units)):
            steps, width = batch.chunk.trial.shape
            trial = batch.chunk.trial[:, : len(batch.chunk.job)]
            arm = np.maximum(self.records.choice[trial], 0)
            place = (np.arange(steps)[:, None] * self.data.arms + arm) * width + np.arange(trial.shape[1])
            policies = (self._call(self.kernels.forward, point, batch, states=False)[0] for point in values)
            yield batch.chunk.job, np.where(scored[trial], [policy.take(place) for policy in policies], 0)

    def simulate(self, values: np.ndarray, environment: Environment) -> Played:
        """Play every trial at `values` (units, D), with a choice for each that lacks one."""
        batches = self._batches(self._chunks(np.arange(self.units)), np.float64, environment)
        return self._by_trial((batch.chunk, self._call(self.kernels.simulate, values, batch)) for batch in batches)

    def _chunks(self, units: np.ndarray, width: int | None = None) -> Iterator[Chunk]:
        if self.model.network:
            return self.lanes.chunks(units, shared=True, width=width)
        return self.lanes.chunks(units, shared=False, width=width or usual_width(self.data.arms))

    def _batches(self, chunks: Iterable[Chunk], dtype: type, *more: Environment) -> Iterator[Batch]:
        """Lay out the trials, and any `more` tables with a row per trial, for each chunk."""
        trials = self._records_as(dtype)
        if not self._restarts:
            trials = trials._replace(start=None)
        tables: list[Trial | Environment] = [trials, *more]
        for chunk in chunks:
            yield _batch(chunk, dtype, *(table.map(chunk.lay_out) for table in tables))

    def _must_restart(self) -> bool:
        """Whether the loop has to look for restarts, which takes a quarter of its time.

        It need not if each lane is one stretch of learning. But padding restarts too, which keeps its state finite. So
        either there must be none after a lane's trials, or it must count as missed. A network adds up all its lanes'
        gradients, even those of the spare ones.
        """
        one_stretch_each = self.records.start.dtype == bool and self.data.start.sum() == len(self.lanes.length)
        padding_is_harmless = self._misses or np.ptp(self.lanes.length) == 0
        return self.model.network or not (one_stretch_each and padding_is_harmless)

    def _records_as(self, dtype: type) -> Trial:
        return self.records.map(lambda array: array.astype(dtype, copy=False) if array.dtype == float else array)

    def _at_every_point(
        self, kernel: Callable[..., Any], values: np.ndarray, batches: Iterable[Batch]
    ) -> Iterator[tuple[int, np.ndarray, Any]]:
        """For each batch and point: the point, the job of each lane, and the kernel's result."""

        def run(point: int, batch: Batch) -> tuple[int, np.ndarray, Any]:
            return point, batch.chunk.job, self._call(kernel, values[point], batch, misses=self._misses)

        calls = ((point, batch) for batch in batches for point in range(len(values)))
        return thread_map(run, calls, self.threads)

    def _call(self, kernel: Callable[..., Any], values: np.ndarray, batch: Batch, **options: bool) -> Any:
        """Run a kernel at `values` (jobs, D). Spare lanes copy the parameters of others, so that they stay finite."""
        jobs = batch.chunk.job[:1] if self.model.network else batch.chunk.job_of_every_lane
        return kernel(np.ascontiguousarray(values.take(jobs, axis=0).T, batch.dtype), batch.inputs, **options)

    def _by_trial(self, results: Iterable[tuple[Chunk, Any]], rows: np.ndarray | None = None) -> Any:
        """Unpack each chunk's (capacity, ..., lanes) outputs into (trials, ...) arrays."""
        arrays: list[np.ndarray] = []
        for chunk, outputs in results:
            parts = tf.nest.flatten(outputs)
            arrays = arrays or [np.empty((len(self.unit), *part.shape[1:-1]), part.dtype) for part in parts]
            step, lane = np.nonzero(chunk.trial != PAD)
            trial = chunk.trial[step, lane]
            row = trial if rows is None else rows[trial]
            for array, part in zip(arrays, parts, strict=True):
                array[row] = part[step, ..., lane]
        return tf.nest.pack_sequence_as(outputs, arrays)


def _batch(chunk: Chunk, dtype: type, *tables: Trial | Environment) -> Batch:
    steps = tf.constant(np.int32(len(chunk.trial)))
    return Batch(chunk, dtype, Inputs(steps, *(table.map(tf.constant) for table in tables)))


def _add_lanes(totals: np.ndarray, job: np.ndarray, by_lane: np.ndarray) -> None:
    """Add each lane in use to the total of its `job`. NumPy is quick at that only with one axis and one type."""
    np.add.at(totals, job, by_lane[: len(job)].astype(totals.dtype, copy=False))


def subject_scores(data: Sequences, log_policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's log-likelihood and number of correct predictions. Arms that tie share the credit."""
    chosen = np.take_along_axis(log_policy, np.maximum(data.choice, 0)[:, None], axis=1)[:, 0]
    top = log_policy.max(axis=1) - TIE
    ties = np.maximum((log_policy >= top[:, None]).sum(axis=1), 1)
    return data.per_subject(chosen), data.per_subject((chosen >= top) / ties)
