"""What each arm would have paid, estimated from what the chosen ones did.

An arm's expected reward on a trial is the mean of its rewards in that stretch of learning, weighted towards nearby
trials and shrunk towards the mean of a pool of everybody's trials. Both amounts are those that best predict each
reward from the others.
"""

import itertools

import numpy as np

from ..data.sequences import Sequences

MEMORIES = (0.5, 0.75, 0.9, 0.97, 1.0)  # the weight of a trial, for each step of distance
SHRINKAGES = (0.1, 0.5, 2.0)  # the pool counts as this many trials
BETWEEN_STRETCHES = 60.0  # a distance in log weight, across which nothing is left


class Schedule:
    """The estimate for one study.

    Args:
        data: The trials.
        share: Each trial's reward, on a scale from 0 to 1.
        pool: (trials, arms): for each arm on each trial, the number of its pool. A pool holds the rewards of the
            trials whose chosen arm has that number.
    """

    def __init__(self, data: Sequences, share: np.ndarray, pool: np.ndarray) -> None:
        self.share = share
        self.stretch = np.cumsum(data.start)
        self.seen = np.flatnonzero(data.reward_seen)
        if not len(self.seen):
            raise ValueError("A schedule needs trials whose rewards were shown.")
        self.trials_of = [self.seen[data.choice[self.seen] == arm] for arm in range(data.arms)]
        self.pool = pool
        self.seen_pool = pool[self.seen, data.choice[self.seen]]
        self.pool_size = np.bincount(self.seen_pool, minlength=pool.max() + 1)
        totals = np.bincount(self.seen_pool, share[self.seen], len(self.pool_size))
        self.pool_mean = np.where(self.pool_size > 0, totals / np.maximum(self.pool_size, 1), share[self.seen].mean())
        self.memory, self.shrinkage = self._best_settings()

    def expected(self) -> np.ndarray:
        """Each arm's expected share of the reward range, (trials, arms)."""
        everywhere = np.arange(len(self.share))
        position = self._position(self.memory)
        means = []
        for arm, own in enumerate(self.trials_of):
            nearby = _Nearby(position, own, everywhere)
            prior = self.shrinkage * self.pool_mean[self.pool[:, arm]]
            means.append((nearby.total(self.share[own]) + prior) / (nearby.total(1.0) + self.shrinkage))
        return np.column_stack(means).clip(0, 1)

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        """For each trial and arm, a real trial whose outcome can stand in, drawn with the weights of `expected`."""
        everywhere = np.arange(len(self.share))
        position = self._position(self.memory)
        drawn = []
        for arm, own in enumerate(self.trials_of):
            from_pool = self._draw_from_pools(self.pool[:, arm], rng)
            drawn.append(_Nearby(position, own, everywhere).draw(rng, from_pool, self.shrinkage))
        return np.column_stack(drawn)

    def _draw_from_pools(self, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A trial from each entry's pool or, if that is empty, any trial."""
        by_pool = self.seen[np.argsort(self.seen_pool, kind="stable")]
        is_empty = self.pool_size[pool] == 0
        first = np.where(is_empty, 0, (np.cumsum(self.pool_size) - self.pool_size)[pool])
        return by_pool[first + rng.integers(np.where(is_empty, len(by_pool), self.pool_size[pool]))]

    def _best_settings(self) -> tuple[float, float]:
        errors = dict.fromkeys(itertools.product(MEMORIES, SHRINKAGES), 0.0)
        for memory in MEMORIES:
            position = self._position(memory)
            for arm, own in enumerate(self.trials_of):
                nearby = _Nearby(position, own, own)
                reward = self.share[own]
                others_total = nearby.total(reward) - reward
                others_weight = nearby.total(1.0) - 1
                pool_mean = self.pool_mean[self.pool[own, arm]]
                for shrinkage in SHRINKAGES:
                    predicted = (others_total + shrinkage * pool_mean) / (others_weight + shrinkage)
                    errors[memory, shrinkage] += ((reward - predicted) ** 2).sum()
        return min(errors, key=errors.__getitem__)

    def _position(self, memory: float) -> np.ndarray:
        """Trials on a line, so that the weight of one for another is exp(-distance)."""
        return -np.log(memory) * np.arange(len(self.stretch)) + BETWEEN_STRETCHES * self.stretch


class _Nearby:
    """The `sources`, as seen from each of the `targets`: a source has the weight exp(-distance).

    For the sources up to a target, that weight is exp(source) / exp(target). So one running total of exp(source)
    serves every target, and likewise from the other end. The totals are kept as logarithms, or they would overflow.
    """

    def __init__(self, position: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
        self.sources = sources
        self.source_position = position[sources]
        self.target_position = position[targets]
        self.earlier = np.searchsorted(sources, targets, side="right")  # how many are at or before each target
        self.later = len(sources) - self.earlier

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """For each target, the weighted sum of the sources' `values`, which must not be negative."""
        return np.add(*self._sums(*self._running_totals(values)))

    def draw(self, rng: np.random.Generator, fallback: np.ndarray, fallback_weight: float) -> np.ndarray:
        """For each target, a source in proportion to its weight, or else the target's `fallback`."""
        if not len(self.sources):
            return fallback
        forward, backward = self._running_totals(1.0)
        before, after = self._sums(forward, backward)
        log_fraction = np.log1p(-rng.random(len(fallback)))
        from_before = self.sources[np.searchsorted(forward, forward[self.earlier] + log_fraction) - 1]
        from_after = self.sources[::-1][np.searchsorted(backward, backward[self.later] + log_fraction) - 1]
        side = rng.random(len(fallback)) * (before + after + fallback_weight)
        return np.select([side < before, side < before + after], [from_before, from_after], fallback)

    def _running_totals(self, values: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Entry k covers the first k sources, and the last k."""
        with np.errstate(divide="ignore"):
            log_values = np.log(values)
        forward = np.logaddexp.accumulate(np.r_[-np.inf, log_values + self.source_position])
        backward = np.logaddexp.accumulate(np.r_[-np.inf, (log_values - self.source_position)[::-1]])
        return forward, backward

    def _sums(self, forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before = np.exp(forward[self.earlier] - self.target_position)
        after = np.exp(backward[self.later] + self.target_position)
        return before, after
