"""How each memory step's global addresses move from block to block."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pipeline.ptx import Sliced
from pipeline.ptx.isa import REGION_BITS, Op, Space
from pipeline.trace.sampling import Sample, Sampler, Stratum, disagreement, in_bulk
from pipeline.workload import Dim3

FAR_BLOCKS = 48

_UNEVEN = 0.05  # disagreement between blocks
_SCRAMBLED_LINES, _SCRAMBLED_TURNS = 12, 1.5  # of a request; turns each way


class Addressing(IntEnum):
    COMPUTED = 0  # from the thread's coordinates
    GATHERED = 1  # from loaded data, or hashed
    APPENDED = 2  # from an atomic counter


@dataclass(frozen=True)
class Slots:
    """Columns with an entry for each memory step, about its global accesses."""

    reads: np.ndarray
    writes: np.ndarray
    places: np.ndarray  # among the kernel's instructions
    addressing: np.ndarray
    sectors: np.ndarray  # the launch's
    region: np.ndarray  # of its first access
    strides: np.ndarray  # bytes to the next block, along each axis
    near_bytes: np.ndarray  # from a gather's addresses to the next block's
    far_bytes: np.ndarray  # and to those of the block `FAR_BLOCKS` before
    spread_bytes: np.ndarray  # of its first address, over the sampled blocks
    steady: np.ndarray  # those strides hold across the grid
    has_gathers: bool


def _first(sample: Sample) -> np.ndarray:
    """Each step's first address, or 0 where it didn't run."""
    return sample.tallies["first"][:, Space.GLOBAL]


def _reach(sample: Sample) -> np.ndarray:
    return sample.tallies["last"][:, Space.GLOBAL] - _first(sample)


def _strides(sampler: Sampler, reference: Dim3, grid: Dim3) -> np.ndarray:
    first = _first(sampler.run(reference))
    strides = np.zeros((len(first), 3), np.int64)
    for axis in range(3):
        wanted = first > 0
        for direction in (1, -1):
            x, y, z = (at + direction * (a == axis) for a, at in enumerate(reference))
            if 0 <= (x, y, z)[axis] < grid[axis] and wanted.any():
                other = _first(sampler.run((x, y, z)))
                usable = wanted & (other >> REGION_BITS == first >> REGION_BITS)
                strides[usable, axis] = (other - first)[usable] * direction
                wanted &= ~usable
    return strides


def _apart_bytes(sampler: Sampler, reference: Dim3, grid: Dim3, blocks: int) -> np.ndarray:
    """Rows for each step's first and last address: how far they move in so many blocks."""
    place = np.ravel_multi_index(reference, grid, order="F") + blocks
    x, y, z = map(int, np.unravel_index(np.clip(place, 0, math.prod(grid) - 1), grid, order="F"))
    own, other = (
        np.array([_first(sample), _first(sample) + _reach(sample)])
        for sample in (sampler.run(reference), sampler.run((x, y, z)))
    )
    return abs(own - other) * (own >> REGION_BITS == other >> REGION_BITS)


def _scrambled(recorded: np.ndarray, count: int) -> np.ndarray:
    """Which steps' lanes jump back and forth over many lines, as a hash makes them."""
    follows = recorded["request"][1:] == recorded["request"][:-1]
    slots, steps = recorded["slot"][1:][follows], np.diff(recorded["line"])[follows]
    up, down = (np.bincount(slots, way, count) for way in (steps > 0, steps < 0))
    requests = np.bincount(recorded["slot"], minlength=count) - up - down
    is_wide = up + down > _SCRAMBLED_LINES * requests
    return is_wide & (np.minimum(up, down) > _SCRAMBLED_TURNS * requests)


def find_slots(
    sliced: Sliced,
    sampler: Sampler,
    reference: Dim3,
    grid: Dim3,
    strata: list[Stratum],
    sectors: np.ndarray,
    recorded: np.ndarray,
) -> Slots:
    accesses, own = sliced.program.accesses, sampler.run(reference)
    strides = _strides(sampler, reference, grid)
    firsts = np.array([_first(sample) for sample in sampler.samples.values()])
    expected = _first(own) + (np.array(list(sampler.samples)) - reference) @ strides.T
    # Masked lanes move an edge block's first address, so only inner blocks test the strides.
    inside = in_bulk(strata, sampler.samples)
    steady = ((firsts == expected) | (firsts == 0))[inside].all(axis=0)

    # Indices that rise evenly, such as rows of one length, are as good as computed.
    same_reach = np.array([_reach(sample) == _reach(own) for sample in sampler.samples.values()])
    shifted = ((firsts == expected) & same_reach)[inside].all(axis=0) & strides.any(axis=1)
    addressing = np.full(len(accesses), Addressing.COMPUTED)
    addressing[_scrambled(recorded, len(accesses)) & ~steady] = Addressing.GATHERED
    for slot, step in enumerate(accesses):
        if step.reads[0] in sliced.slice.from_atomics:
            addressing[slot] = Addressing.APPENDED
        elif step.reads[0] in sliced.slice.from_memory and not (shifted[slot] and inside.sum() > 3):
            addressing[slot] = Addressing.GATHERED

    has_gathers = bool(sectors[addressing == Addressing.GATHERED].any())
    anywhere = np.where(_first(own) > 0, _first(own), firsts.max(axis=0))
    return Slots(
        reads=np.array([step.op != Op.STORE for step in accesses], bool),
        writes=np.array([step.op != Op.LOAD for step in accesses], bool),
        places=np.array([step.instruction for step in accesses], np.int64),
        addressing=addressing,
        sectors=sectors,
        region=anywhere >> REGION_BITS,
        strides=strides,
        near_bytes=_apart_bytes(sampler, reference, grid, int(has_gathers)).max(axis=0),
        far_bytes=_apart_bytes(sampler, reference, grid, -FAR_BLOCKS * has_gathers)[0],
        spread_bytes=np.ptp(np.where(firsts > 0, firsts, anywhere), axis=0),
        steady=steady & (disagreement(strata, sampler.samples) < _UNEVEN),
        has_gathers=has_gathers,
    )
