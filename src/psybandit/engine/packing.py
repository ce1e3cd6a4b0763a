"""Lay blocks end to end in lanes, so that almost nothing that the engine computes is padding.

A *lane* is one of the sequences that a compiled loop runs side by side, and a *chunk* is the lanes of one call.
A *unit* is a set of trials that share parameters: a subject, a group, or a fold's training set. A *job* is a
unit with one parameter vector; a unit that is fitted from many starts has many jobs.
"""

import bisect
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

WIDTH = 192  # lanes in a chunk: enough to hide each step's overhead, few enough to stay in cache
ARMS_AT_FULL_WIDTH = 8  # with more, chunks are narrower, to stay in cache and to have fewer spare lanes
VECTOR = 8  # lanes that the processor computes at once
NARROW = 32  # the width for a network with only a few blocks
LENGTH = 256  # the length that lanes aim for, unless a block is longer or the data would not fill a chunk
LONG = 2048  # a few lanes that are longer than this get a narrow chunk, not a wide one full of padding
LONG_WIDTHS = (4, 16, 48)  # the widths of those narrow chunks
MOST_CELLS = 3_500_000  # steps x lanes in a chunk. The gradient keeps a state for each, so this bounds its memory
GROWTH = 1.02  # by which lanes are lengthened until a unit's blocks fit in them
MANY_BLOCKS = 5000  # in one unit, which then packs well without a search
SHORT = 0.25  # if no block is longer than this share of a lane
PAD = -1


@dataclass(frozen=True)
class Chunk:
    """The lanes of one compiled call."""

    trial: np.ndarray  # (steps, width): the trial at each step of each lane, or PAD
    job: np.ndarray  # the job of each lane in use; these are the first lanes

    @functools.cached_property
    def job_of_every_lane(self) -> np.ndarray:
        """`job`, repeated so that the spare lanes have one too."""
        return np.resize(self.job, self.trial.shape[1])

    def lay_out(self, values: np.ndarray) -> np.ndarray:
        """`values` (trials, ...) as (capacity, ..., width). Padding takes the last entry."""
        steps, width = self.trial.shape
        laid = np.zeros((_capacity(steps), width, *values.shape[1:]), values.dtype)
        values.take(self.trial, axis=0, out=laid[:steps], mode="wrap")
        return lanes_last(laid)


def lanes_last(array: np.ndarray) -> np.ndarray:
    """(steps, lanes, ...) as (steps, ..., lanes)."""
    return array if array.ndim == 2 else np.moveaxis(array, 1, -1)


class Lanes:
    """The blocks of every unit, packed. No lane holds more than one unit.

    Attributes:
        count: Each unit's number of lanes.
        first: Each unit's first lane; its others follow.
        length: Each lane's number of trials.
        trial: The trials of every lane in turn, with a PAD after each lane.
        end: Where in `trial` each lane's PAD is.
    """

    def __init__(self, start: np.ndarray, unit: np.ndarray, units: int) -> None:
        """`start` marks each block's first trial, and `unit` gives each trial's unit."""
        block_start = np.flatnonzero(start)
        block_size = np.diff(block_start, append=len(start))
        block_unit = unit[block_start]

        aim = min(LENGTH, math.ceil(len(start) / WIDTH))
        lane_in_unit, self.count = _pack_units(block_size, block_unit, units, aim)
        self.first = np.cumsum(self.count) - self.count
        block_lane = self.first[block_unit] + lane_in_unit

        self.length = np.bincount(block_lane, block_size).astype(int)
        by_lane = np.argsort(block_lane, kind="stable")
        ends = np.cumsum(self.length)
        self.trial = np.insert(_ranges(block_start[by_lane], block_size[by_lane]), ends, PAD)
        self.end = ends + np.arange(len(ends))

    def chunks(self, units: np.ndarray, shared: bool, width: int | None = None) -> Iterator[Chunk]:
        """Chunks for one job per entry of `units`. With `shared` parameters, no chunk holds more than one job."""
        if not shared:
            jobs = np.repeat(np.arange(len(units)), self.count[units])
            yield from self._cut(_ranges(self.first[units], self.count[units]), jobs, width or WIDTH)
            return
        for job, unit in enumerate(units):
            count = self.count[unit]
            usual = NARROW if count <= 2 * NARROW else WIDTH
            yield from self._cut(self.first[unit] + np.arange(count), np.full(count, job), width or usual)

    def _cut(self, lanes: np.ndarray, jobs: np.ndarray, widest: int) -> Iterator[Chunk]:
        """Deal `lanes` into chunks, longest first, so that a long lane pads only its own chunk."""
        waiting = np.argsort(-self.length[lanes], kind="stable")
        while len(waiting):
            width = _width(self.length[lanes[waiting[:widest]]], widest)
            taken = waiting[:width]
            waiting = waiting[width:]
            yield Chunk(self._side_by_side(lanes[taken], width), jobs[taken])

    def _side_by_side(self, lanes: np.ndarray, width: int) -> np.ndarray:
        """The trials (steps, width) of `lanes`, the first of which is the longest. The spare lanes are all PAD."""
        end = np.full(width, self.end[0])
        end[: len(lanes)] = self.end[lanes]
        length = np.zeros(width, int)
        length[: len(lanes)] = self.length[lanes]
        place = end - length + np.arange(length[0])[:, None]
        np.minimum(place, end, out=place)  # a lane that has ended stays on its PAD
        return self.trial.take(place)


def _width(lengths: np.ndarray, widest: int) -> int:
    """The width of a chunk whose candidate lanes have these `lengths`, longest first."""
    if lengths[0] <= LONG:
        return widest
    most = most_lanes(lengths[0], widest)
    nearly_as_long = (2 * lengths >= lengths[0]).sum()
    return next((width for width in LONG_WIDTHS if nearly_as_long <= width < most), most)


def usual_width(arms: int) -> int:
    """The number of lanes in a chunk, for a model whose lanes each have their own parameters."""
    return min(WIDTH, VECTOR * math.ceil(WIDTH * ARMS_AT_FULL_WIDTH / arms / VECTOR))


def most_lanes(steps: int, widest: int) -> int:
    """The greatest width that a chunk of this many `steps` may have."""
    widths = sorted({*LONG_WIDTHS, widest})
    return max((width for width in widths if width <= widest and width * steps <= MOST_CELLS), default=widths[0])


def _capacity(steps: int) -> int:
    """256, 384, 512, 768, 1024, ...: each shape costs a compilation, so there are few."""
    power = 2 ** math.ceil(math.log2(max(steps, LENGTH)))
    between = power * 3 // 4
    return between if LENGTH < steps <= between else power


def _pack_units(sizes: np.ndarray, unit: np.ndarray, units: int, aim: int) -> tuple[np.ndarray, np.ndarray]:
    """Each block's lane within its `unit`, and each unit's number of lanes."""
    blocks_in_unit = np.bincount(unit, minlength=units)
    ends = np.cumsum(blocks_in_unit)
    by_unit = np.argsort(unit, kind="stable")
    lane = np.zeros(len(sizes), int)
    lanes_in_unit = blocks_in_unit.copy()
    packed: dict[bytes, np.ndarray] = {}  # in most studies, many people have blocks of the same sizes
    for each in np.flatnonzero(blocks_in_unit > 1):
        blocks = by_unit[ends[each] - blocks_in_unit[each] : ends[each]]
        pattern = sizes[blocks].tobytes()
        if pattern not in packed:
            packed[pattern] = _pack(sizes[blocks], aim)
        lane[blocks] = packed[pattern]
        lanes_in_unit[each] = packed[pattern].max() + 1
    return lane, lanes_in_unit


def _pack(sizes: np.ndarray, aim: int) -> np.ndarray:
    """A lane for each block of one unit, in lanes about `aim` trials long."""
    longest = int(sizes.max())
    total = int(sizes.sum())
    length = max(longest, aim)
    lanes = math.ceil(total / length)
    if lanes <= WIDTH // 2:
        return _best_fit(sizes, length)
    lanes = WIDTH * math.ceil(lanes / WIDTH)  # a large unit fills whole chunks, with lanes as short as will do
    length = max(longest, math.ceil(total / lanes))
    if len(sizes) >= MANY_BLOCKS and longest <= SHORT * length:
        return (np.cumsum(sizes) - sizes) // length
    while True:
        lane = _best_fit(sizes, length)
        if lane.max() < lanes:
            return lane
        length = math.ceil(length * GROWTH)


def _best_fit(sizes: np.ndarray, length: int) -> np.ndarray:
    """Put each block, longest first, in the fullest lane that has room for it."""
    lane = np.zeros(len(sizes), int)
    room: list[tuple[int, int]] = []  # (free steps, lane), sorted
    for block in np.argsort(-sizes, kind="stable").tolist():
        size = int(sizes[block])
        fullest = bisect.bisect_left(room, (size, 0))
        free, chosen = room.pop(fullest) if fullest < len(room) else (length, len(room))
        lane[block] = chosen
        bisect.insort(room, (free - size, chosen))
    return lane


def _ranges(first: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`range(first[i], first[i] + size[i])` for every i, joined."""
    return np.repeat(first - (np.cumsum(size) - size), size) + np.arange(size.sum())
