"""How many distinct bytes a run of consecutive blocks touches, from one block's sectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline.workload import Dim3

_MOST_GRANULES = 200_000
_CROWDED = 0.7  # of a window: where blocks fill more, their overlap says little


class Sharing(Protocol):
    def bytes_of(self, blocks: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Shifted:
    """Each block's addresses are its neighbour's plus a constant.

    A byte is then touched again a fixed number of blocks later: its gap. A run of `k` blocks
    touches `min(gap, k)` bytes for each byte of one block.
    """

    grid: Dim3
    moving: tuple[bool, ...]  # the axes along which addresses move
    gaps: np.ndarray  # in blocks along those axes
    weights: np.ndarray  # the bytes with each gap

    def bytes_of(self, blocks: np.ndarray) -> np.ndarray:
        apart, inner = np.ones_like(blocks), 1
        for extent, moving in zip(self.grid, self.moving, strict=True):
            if moving:
                apart = apart * np.minimum(np.maximum(blocks / inner, 1), extent)
            inner *= extent
        return np.minimum(self.gaps, apart[:, None]) @ self.weights * np.minimum(blocks, 1)


@dataclass(frozen=True)
class Scattered:
    """Each block touches a random part of a window, which drifts across the buffer."""

    block_bytes: float
    window_bytes: float
    drift_bytes: float  # from one block to the next
    span_bytes: float  # beyond which the window comes round again
    sweeps: bool  # the window also moves while a block runs, as in a grid-stride loop
    skew: float  # some places are favourites, so n blocks reach as far as n ** (1 - skew) would

    def bytes_of(self, blocks: np.ndarray) -> np.ndarray:
        drift = min(self.drift_bytes, self.window_bytes)
        covered = self.window_bytes + drift * np.maximum(blocks - 1, 0)
        covered = np.minimum(covered, max(self.span_bytes, self.window_bytes))
        missed = max(1 - self.block_bytes / self.window_bytes, 1e-3)
        draws = blocks * self.window_bytes / covered
        return covered * (1 - missed ** np.minimum(draws, draws ** (1 - self.skew)))


@dataclass(frozen=True)
class Private:
    block_bytes: float

    def bytes_of(self, blocks: np.ndarray) -> np.ndarray:
        return blocks * self.block_bytes


def distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique` hashes, which takes several times as long."""
    values = np.sort(values)
    return values[np.diff(values, prepend=values[:1] - 1) > 0]


def skew_of(blocks: Sequence[np.ndarray], window: float) -> float:
    """How much more some blocks' places overlap than they would if spread evenly in `window`."""
    if len(blocks) < 3:
        return 0.0
    places = [distinct(block) for block in blocks]
    pools = np.concatenate(places[: len(places) // 3]), np.concatenate(places)
    few, many = (len(distinct(pool)) / window for pool in pools)
    if not 0 < few < many < _CROWDED:
        return 0.0
    growth = math.log(math.log1p(-many) / math.log1p(-few)) / math.log(
        len(pools[1]) / len(pools[0])
    )
    return min(max(1 - growth, 0.0), 1.0)


def fold(units: np.ndarray, weights: np.ndarray, unit: int, strides: Dim3, grid: Dim3) -> Shifted:
    """Find the gaps, by writing each address as whole strides and a remainder.

    Addresses with one remainder are the same bytes, as different blocks see them.
    """
    moving = tuple(stride != 0 and extent > 1 for stride, extent in zip(strides, grid, strict=True))
    axes = [axis for axis in range(3) if moving[axis]]
    granule = math.gcd(unit, *(strides[axis] for axis in axes))
    while granule < unit and len(units) * unit // granule > _MOST_GRANULES:
        granule *= 2
    parts = np.arange(0, unit, granule)
    rest = (((units - units[0]) * unit)[:, None] + parts).ravel()
    weights = np.repeat(weights, len(parts)) * granule
    place, beyond = np.zeros_like(rest), []
    by_stride = sorted(axes, key=lambda axis: -abs(strides[axis]))
    for axis in by_stride:
        stride, extent = strides[axis], grid[axis]
        # A halo lies on both sides of a block, so its offset from the larger strides is signed.
        steps = (rest + abs(stride) // 2 * (axis != by_stride[-1])) // abs(stride)
        rest = rest - steps * abs(stride)
        laps = (steps + extent // 2) // extent  # further than the grid reaches: never shared
        beyond.append(laps)
        inner = math.prod(grid[lower] for lower in axes if lower < axis)
        place += (steps - laps * extent) * inner * (1 if stride > 0 else -1)
    order = np.lexsort((place, rest, *beyond))
    alike = np.all([np.diff(key[order]) == 0 for key in (rest, *beyond)], axis=0)
    gaps = np.append(np.where(alike, np.diff(place[order]), np.inf), np.inf)
    gaps, which = np.unique(gaps, return_inverse=True)
    return Shifted(grid, moving, gaps, np.bincount(which, weights[order]))
