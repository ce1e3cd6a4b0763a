"""Lay blocks end to end in lanes, so that almost nothing that the engine computes is padding.

A *unit* is a set of trials that share parameters: a subject, a group, or a fold's training set. A *job* is a
unit with one parameter vector; a unit that is fitted from many starts has many jobs.
"""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

WIDTH = 192  # lanes per compiled call: enough to hide each step's overhead, few enough to stay in cache
NARROW = 32  # for a network with only a few blocks
LENGTH = 256  # the length that lanes aim for, unless a block is longer or the data would not fill a chunk
LONG, FEW = 2048, 4  # a few lanes that are longer than this get a narrow chunk, not a wide one full of padding
PAD = -1


@dataclass(frozen=True)
class Chunk:
    """The lanes of one compiled call."""

    trial: np.ndarray  # (steps, width): the trial at each step of each lane, or PAD
    job: np.ndarray  # the job of each lane in use; these are the first lanes

    def lay_out(self, values: np.ndarray) -> np.ndarray:
        """`values` (trials, ...) as (capacity, width, ...). Padding takes the last entry."""
        steps, width = self.trial.shape
        laid = np.zeros((_capacity(steps), width, *values.shape[1:]), values.dtype)
        values.take(self.trial, axis=0, out=laid[:steps], mode="wrap")
        return laid


class Lanes:
    """The blocks of every unit, packed. No lane holds more than one unit."""

    def __init__(self, start: np.ndarray, unit: np.ndarray, units: int) -> None:
        """`start` marks each block's first trial, and `unit` gives each trial's unit."""
        first = np.flatnonzero(start)
        size = np.diff(first, append=len(start))
        by_unit = np.argsort(unit[first], kind="stable")
        lane, self.count = np.zeros(len(first), int), np.bincount(unit[first], minlength=units)
        ends = np.cumsum(self.count)
        for u in np.flatnonzero(self.count > 1):
            blocks = by_unit[ends[u] - self.count[u] : ends[u]]
            lane[blocks] = _pack(size[blocks], min(LENGTH, math.ceil(len(start) / WIDTH)))
            self.count[u] = lane[blocks].max() + 1
        self.first = np.cumsum(self.count) - self.count  # each unit's first lane
        lane += self.first[unit[first]]
        self.length = np.bincount(lane, size).astype(int)
        ends = np.cumsum(self.length)
        self.end = ends + np.arange(len(ends))  # where in `trial` each lane's closing PAD is
        order = np.argsort(lane, kind="stable")
        self.trial = np.insert(_ranges(first[order], size[order]), ends, PAD)

    def chunks(self, units: np.ndarray, shared: bool) -> Iterator[Chunk]:
        """Chunks for one job per entry of `units`. With `shared`, no chunk holds more than one job."""
        if shared:
            for j, u in enumerate(units):
                width = NARROW if self.count[u] <= 2 * NARROW else WIDTH
                yield from self._cut(self.first[u] + np.arange(self.count[u]), np.full(self.count[u], j), width)
        else:
            job = np.repeat(np.arange(len(units)), self.count[units])
            yield from self._cut(_ranges(self.first[units], self.count[units]), job, WIDTH)

    def _cut(self, lane: np.ndarray, job: np.ndarray, widest: int) -> Iterator[Chunk]:
        order = np.argsort(-self.length[lane], kind="stable")  # so that a long lane pads only its own chunk
        while len(order):
            lengths, width = self.length[lane[order[:widest]]], widest
            if lengths[0] > LONG:
                alike = (2 * lengths >= lengths[0]).sum()
                width = next(size for size in (FEW, NARROW, widest) if size >= alike)
            taken, order = order[:width], order[width:]
            end, length = np.full(width, self.end[0]), np.zeros(width, int)
            end[: len(taken)], length[: len(taken)] = self.end[lane[taken]], self.length[lane[taken]]
            place = end - length + np.arange(length[0])[:, None]
            yield Chunk(self.trial.take(np.minimum(place, end, out=place)), job[taken])


def _capacity(steps: int) -> int:
    """256, 384, 512, 768, 1024, ...: each shape costs a compilation, so there are few."""
    power = 2 ** math.ceil(math.log2(max(steps, LENGTH)))
    return power * 3 // 4 if LENGTH < steps <= power * 3 // 4 else power


def _pack(sizes: np.ndarray, aim: int) -> np.ndarray:
    """A lane for each block of one unit."""
    longest, total = int(sizes.max()), int(sizes.sum())
    length = max(longest, aim)
    lanes = math.ceil(total / length)
    if lanes <= WIDTH // 2:
        return _best_fit(sizes, length)
    lanes = WIDTH * math.ceil(lanes / WIDTH)  # a large unit fills whole chunks, with lanes as short as will do
    length = max(longest, math.ceil(total / lanes))
    while (lane := _best_fit(sizes, length)).max() >= lanes:
        length = math.ceil(length * 1.02)
    return lane


def _best_fit(sizes: np.ndarray, length: int) -> np.ndarray:
    """Put each block, longest first, in the fullest lane that has room for it."""
    lane = np.zeros(len(sizes), int)
    room: list[tuple[int, int]] = []  # (free steps, lane), sorted
    for block in np.argsort(-sizes, kind="stable").tolist():
        size = int(sizes[block])
        at = bisect.bisect_left(room, (size, 0))
        free, chosen = room.pop(at) if at < len(room) else (length, len(room))
        lane[block] = chosen
        bisect.insort(room, (free - size, chosen))
    return lane


def _ranges(first: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`range(first[i], first[i] + size[i])` for every i, joined."""
    return np.repeat(first - (np.cumsum(size) - size), size) + np.arange(size.sum())
