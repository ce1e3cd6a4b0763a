"""Gradients for an optimiser, whose units need a changing number of them from one step to the next.

Laying trials out in lanes costs more than a gradient on them. So a layout is kept, and used for several points and
for later steps. It is a grid (points, jobs), and each gradient that is wanted takes a *seat* in a job of its own unit.
Empty seats are computed for nothing, so a new layout is made once that is cheaper.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from .execution import Batch, Engine
from .packing import most_lanes, usual_width

LAYOUT_COST = 0.5  # in gradients. One costs at least twice this, but most serve several steps
KEPT_LAYOUTS = 2  # for Newton's method: one for its steps, and one for its Hessians


class _Layout(NamedTuple):
    points: int
    jobs: np.ndarray  # how many each unit has
    batches: list[Batch]
    cost: float  # of computing every seat


class Seating:
    """The gradients of `engine`, for any units, each at any number of parameter vectors."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._kept: deque[_Layout] = deque(maxlen=KEPT_LAYOUTS)
        lanes = engine.lanes
        unit_of_lane = np.repeat(np.arange(engine.units), lanes.count)
        self._trials = np.bincount(unit_of_lane, lanes.length, engine.units)
        self._longest = np.zeros(engine.units, int)
        np.maximum.at(self._longest, unit_of_lane, lanes.length)

    def gradient(self, values: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The negative log-likelihood of `units[i]` at `values[i]`, and its gradient."""
        wanted = np.bincount(units, minlength=self.engine.units)
        layout = self._layout_for(wanted)

        rank = np.empty(len(units), int)  # among the rows of the same unit
        rank[np.argsort(units, kind="stable")] = np.arange(len(units)) - np.repeat(_starts(wanted), wanted)
        point, own_job = np.divmod(rank, layout.jobs[units])
        job = _starts(layout.jobs)[units] + own_job

        grid = np.tile(values[0], (point.max() + 1, layout.jobs.sum(), 1))
        grid[point, job] = values
        loss, gradient = self.engine.gradient(grid, layout.batches)
        return loss[point, job], gradient[point, job]

    def _layout_for(self, wanted: np.ndarray) -> _Layout:
        """The cheapest layout, kept or new, with the `wanted` number of seats for each unit."""
        units = np.flatnonzero(wanted)
        points = np.arange(1, wanted.max() + 1)
        jobs = np.ceil(wanted[units] / points[:, None]).astype(int)  # a row for each number of points
        costs = self._cost_of_a_point(units, jobs)
        totals = costs * (points + LAYOUT_COST)
        best = totals.argmin()

        big_enough = [layout for layout in self._kept if (layout.points * layout.jobs >= wanted).all()]
        cheapest = min(big_enough, key=lambda layout: layout.cost, default=None)
        if cheapest and cheapest.cost <= totals[best]:
            return cheapest

        jobs_by_unit = np.zeros(len(wanted), int)
        jobs_by_unit[units] = jobs[best]
        batches = list(self.engine.batches(np.repeat(units, jobs[best])))
        self._kept.append(_Layout(points[best], jobs_by_unit, batches, points[best] * costs[best]))
        return self._kept[-1]

    def _cost_of_a_point(self, units: np.ndarray, jobs: np.ndarray) -> np.ndarray:
        """Roughly how many steps x lanes are computed, for each row of `jobs` (rows, units)."""
        longest = self._longest[units].max()
        width = most_lanes(longest, usual_width(self.engine.data.arms))
        lanes = np.maximum(jobs @ self.engine.lanes.count[units], 1)
        mean_length = jobs @ self._trials[units] / lanes
        chunks = np.ceil(lanes / width)
        return width * (longest + (chunks - 1) * mean_length)


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts
