"""Which blocks of a grid to run, and how many blocks each stands for.

Along each axis the first and last blocks are strata of their own, since edges differ. A stratum's
samples come in mirrored pairs from a low-discrepancy sequence, which is exact for a linear trend.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, product

import numpy as np

from pipeline.ptx import Interpreter
from pipeline.ptx.isa import Space
from pipeline.workload import Dim3

GOLDEN = 0.6180339887

_OVERHEAD_STEPS = 2_000  # what Python adds to each block, in the interpreter's steps
_AGREEING_STEPS = 40_000
_DISAGREEING_STEPS = 2_500_000
_GLIMPSE_STEPS = 20_000
_MOST_BLOCKS = 600
_LARGE_SHARE = 0.05  # a stratum with this much of the grid gets a pair at least
_TARGET_ERROR = 0.005
_STRIDES = {  # the generalised golden ratios
    1: (GOLDEN,),
    2: (0.7548776662, 0.5698402910),
    3: (0.8191725134, 0.6710436067, 0.5497004779),
}

Stratum = tuple[range, ...]


def _is_idle(tallies: np.ndarray) -> bool:
    return not tallies["requests"][:, Space.GLOBAL].any()


@dataclass(frozen=True)
class Sample:
    """One block's counts."""

    tallies: np.ndarray  # by memory step and space
    visits: np.ndarray  # by basic block: warps' visits, lanes, and visits on the longest path
    instructions: float
    busiest_warp: float  # instructions
    steps: int  # what it cost to run

    @cached_property
    def is_idle(self) -> bool:
        return _is_idle(self.tallies)

    @property
    def sectors(self) -> float:
        return float(self.tallies["sectors"][:, Space.GLOBAL].sum())

    @cached_property
    def signature(self) -> tuple[float, float]:
        return self.instructions, self.sectors + self.tallies["wavefronts"].sum()


class Sampler:
    def __init__(self, interpreter: Interpreter, block_lengths: np.ndarray, barriers: bool) -> None:
        self._interpreter, self._lengths, self._barriers = interpreter, block_lengths, barriers
        self.samples: dict[Dim3, Sample] = {}

    def run(self, block: Dim3, recording: Space | None = None) -> Sample:
        if recording is not None or block not in self.samples:
            self._interpreter.run(block, recording)
            visits = self._interpreter.visits
            counts = visits["count"]
            work = counts @ self._lengths
            # Barriers make each phase wait for its own slowest warp.
            critical = counts.max(axis=0) if self._barriers else counts[work.argmax()]
            self.samples[block] = Sample(
                tallies=self._interpreter.tallies.copy(),
                visits=np.array([counts.sum(axis=0), visits["lanes"].sum(axis=0), critical]),
                instructions=work.sum(),
                busiest_warp=work.max(),
                steps=self._interpreter.executed_steps,
            )
        return self.samples[block]

    def is_idle(self, block: Dim3) -> bool:
        """Quick even for a heavy block, which is cut short."""
        if block in self.samples:
            return self.samples[block].is_idle
        self._interpreter.run(block, most_steps=_GLIMPSE_STEPS)
        return self._interpreter.executed_steps < _GLIMPSE_STEPS and _is_idle(
            self._interpreter.tallies
        )


def _outermost_busy(sampler: Sampler, start: Dim3, axis: int, outward: range) -> int:
    """Bisect along an axis, from a block that reaches memory, for the last one that does."""

    def is_idle(coordinate: int) -> bool:
        x, y, z = (coordinate if a == axis else at for a, at in enumerate(start))
        return sampler.is_idle((x, y, z))

    likely = next((guess for guess in outward[:-3:-1] if not is_idle(guess)), None)
    return outward[bisect_left(outward, True, key=is_idle) - 1] if likely is None else likely


def stratify(grid: Dim3, sampler: Sampler, inner: Dim3) -> list[Stratum]:
    """Where a grid is larger than its problem, the edges that matter are the problem's."""
    firsts, lasts = [0, 0, 0], [extent - 1 for extent in grid]
    corners = (0, 0, 0), (lasts[0], lasts[1], lasts[2])
    nearer = [(inner[0] >> k, inner[1] >> k, inner[2] >> k) for k in (0, 1, 2, 4)]
    if start := next((block for block in (*nearer, *corners) if not sampler.is_idle(block)), None):
        for axis in range(3 * sampler.run(corners[0]).is_idle):
            firsts[axis] = _outermost_busy(sampler, start, axis, range(start[axis], -1, -1))
        for axis in range(3 * sampler.run(corners[1]).is_idle):
            lasts[axis] = _outermost_busy(sampler, start, axis, range(start[axis], grid[axis]))
    cuts = [{0, a, a + 1, b, b + 1, n} for a, b, n in zip(firsts, lasts, grid, strict=True)]
    return list(product(*([range(a, b) for a, b in pairwise(sorted(c))] for c in cuts)))


def _size(stratum: Stratum) -> int:
    return math.prod(map(len, stratum))


def _points(stratum: Stratum, count: int) -> Iterator[Dim3]:
    if count >= _size(stratum):
        yield from ((x, y, z) for x, y, z in product(*stratum))
        return
    strides = iter(_STRIDES[sum(len(axis) > 1 for axis in stratum)])
    steps = [next(strides) if len(axis) > 1 else 0 for axis in stratum]
    for number in range(1, count // 2 + 1):
        places = [int((0.5 + number * s) % 1 * len(a)) for s, a in zip(steps, stratum, strict=True)]
        for side in (places, [~place for place in places]):
            x, y, z = (axis[place] for axis, place in zip(stratum, side, strict=True))
            yield x, y, z


def _plan(strata: list[Stratum], count: float) -> dict[Dim3, float]:
    """About `count` blocks, and one more for each edge, with their weights."""
    weights: dict[Dim3, float] = {}
    blocks = sum(map(_size, strata))
    for stratum in strata:
        share = _size(stratum) / blocks
        wanted = max(round(count * share), 1 + (share > _LARGE_SHARE))
        points = list(islice(_points(stratum, max(wanted, 2)), wanted))
        for block, times in Counter(points).items():
            weights[block] = times * _size(stratum) / len(points)
    return weights


def in_bulk(strata: list[Stratum], samples: Mapping[Dim3, Sample]) -> np.ndarray:
    """Which samples are in the largest stratum that does any work."""
    blocks = np.array(list(samples))
    ranked = sorted(strata, key=_size, reverse=True)
    ends = np.array([[(axis.start, axis.stop) for axis in stratum] for stratum in ranked])[:, None]
    members = np.all((blocks >= ends[..., 0]) & (blocks < ends[..., 1]), axis=2)
    is_busy = np.array([not sample.is_idle for sample in samples.values()])
    return members[(members & is_busy).any(axis=1).argmax()]


def disagreement(strata: list[Stratum], samples: Mapping[Dim3, Sample]) -> float:
    """The coefficient of variation in the bulk of the grid, or 1 if an edge hints at more."""
    inside = in_bulk(strata, samples)
    signatures = np.array([sample.signature for sample in samples.values()]) + 1
    ratios = signatures / signatures[inside].mean(axis=0)
    return max(float(ratios[inside].std(axis=0).max()), float(ratios.max() > 2))


def sample_grid(strata: list[Stratum], sampler: Sampler) -> dict[Dim3, float]:
    """Take more blocks where they are cheap, and many more where they disagree."""

    def cost() -> float:
        return _OVERHEAD_STEPS + float(np.mean([s.steps for s in sampler.samples.values()]))

    count = _AGREEING_STEPS / cost()
    for block in _plan(strata, count):
        sampler.run(block)
    needed = (disagreement(strata, sampler.samples) / _TARGET_ERROR) ** 2
    return _plan(strata, max(count, min(needed, _DISAGREEING_STEPS / cost(), _MOST_BLOCKS)))


def every_block(grid: Dim3) -> dict[Dim3, float]:
    return {(x, y, z): 1.0 for z, y, x in product(*map(range, reversed(grid)))}
