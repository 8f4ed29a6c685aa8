"""What a launch's blocks touch of each buffer, from the few blocks that were recorded."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace.sharing import Private, Scattered, Sharing, distinct, fold, skew_of
from pipeline.trace.slots import FAR_BLOCKS, Addressing, Slots
from pipeline.trace.touches import Touches
from pipeline.workload import Dim3

_PAIR_BYTES = 2 * SECTOR_BYTES
_UNITS_BYTES = (SECTOR_BYTES, _PAIR_BYTES, LINE_BYTES)
_MOMENT_ACCESSES = 4096  # about what a block has in flight
_NOMINAL_WAVE = 512  # blocks
_SWEEP = 8  # a block that goes this many times as far as its addresses scatter is on the move
_SPARSE = 1.1  # larger units are counted apart where they cover this much more


@dataclass(frozen=True)
class Recording:
    """What is known of a launch's global accesses."""

    touches: Touches  # of the reference block
    others: Sequence[Touches]  # of blocks far from it, where it gathers
    slots: Slots
    span_bytes: Mapping[int, int]  # by region
    grid: Dim3


@dataclass(frozen=True)
class Coverage:
    """Distinct bytes, counted in whole units of one size."""

    parts: tuple[tuple[Sharing, float], ...]  # each scaled from the recorded block to the average
    total_bytes: float  # in the whole launch
    blocks: int
    _known: dict[float, float] = field(default_factory=dict, repr=False)

    def bytes_of(self, blocks: np.ndarray) -> np.ndarray:
        """Of so many consecutive blocks."""
        summed = sum(part.bytes_of(blocks) * scale for part, scale in self.parts)
        least = blocks * (self.total_bytes / self.blocks)
        return np.minimum(np.maximum(summed, least), self.total_bytes)

    def at(self, blocks: float) -> float:
        if blocks not in self._known:
            self._known[blocks] = float(self.bytes_of(np.array([blocks], float))[0])
        return self._known[blocks]


@dataclass(frozen=True)
class Stream:
    """One buffer's reads, or its writes."""

    region: int
    writes: bool
    members: np.ndarray  # which memory steps make it
    slots: np.ndarray  # each step's share of its first touches
    sectors: Coverage  # what L1 fetches
    pairs: Coverage  # what DRAM sends
    lines: Coverage  # the room that it takes in a cache
    is_gather: bool
    in_step: bool  # blocks that run together reach shared bytes at about the same time
    short_run_share: float


@dataclass(frozen=True, eq=False)
class _Extent:
    sharing: Sharing
    scale: float  # from the recorded block to the average one
    total_bytes: float  # in the launch


@dataclass(frozen=True)
class _Part:
    """The memory steps of one stream whose addresses move alike from block to block."""

    extents: Mapping[int, _Extent]  # by the unit's bytes
    sectors: np.ndarray  # by step: each block's distinct sectors, summed over the blocks
    short_run_share: float


def _short_runs(touches: Touches, rows: np.ndarray, strides: np.ndarray, grid: Dim3) -> float:
    """How much of a part comes in short contiguous runs, which waste DRAM's open pages.

    A run is what the block asks for at about one time, carried on by the blocks beside it.
    """
    moments, bursts = touches.position[rows] // _MOMENT_ACCESSES, touches.sector[rows] // 2
    keys = distinct((moments << 52) + bursts)
    lengths = np.diff(np.flatnonzero(np.diff(keys, prepend=-2, append=-2) != 1))
    runs = lengths * float(_PAIR_BYTES)
    for axis in np.argsort(abs(strides)):
        beside = np.clip(_NOMINAL_WAVE / math.prod(grid[:axis]), 1, grid[axis]) - 1
        runs += abs(strides[axis]) * beside * (abs(strides[axis]) <= runs)
    return float(np.average((_PAIR_BYTES / runs) ** 1.5, weights=lengths))


def _within(weights: np.ndarray, room: float) -> np.ndarray:
    """Passes that were jumped over have no more room than the holes that the others left."""
    if weights.sum() <= max(room, len(weights)):
        return weights
    return 1 + (weights - 1) * max(room - len(weights), 0) / (weights.sum() - len(weights))


def _reach_bytes(recording: Recording, group: list[int]) -> float:
    """How far apart a gather's addresses lie at one time: in a request, or in two blocks."""
    touches = recording.touches
    rows = touches.of_steps(group)
    sectors = touches.sector[rows]
    starts = np.flatnonzero(np.diff(touches.request[rows], prepend=-1))
    spreads = np.maximum.reduceat(sectors, starts) - np.minimum.reduceat(sectors, starts)
    apart = recording.slots.near_bytes[group].max()  # a third of a window, if they are random
    return float(max((np.quantile(spreads, 0.9) + 1) * SECTOR_BYTES, 3 * apart))


def _scattered(
    units: np.ndarray, weights: np.ndarray, unit: int, group: list[int], recording: Recording
) -> Scattered:
    """Its window is the clusters that the block's addresses form, one for each place it visits."""
    span_bytes = recording.span_bytes[recording.slots.region[group[0]]]
    gaps = np.diff(units, prepend=units[0] - 1)
    reach_bytes = _reach_bytes(recording, group)
    gaps = np.where(gaps * unit > reach_bytes, 1, gaps)
    window_bytes = unit * min(float(gaps @ weights), float(units[-1] - units[0] + 1))
    block_bytes = unit * float(weights.sum())
    drift_bytes = max(span_bytes - window_bytes, 0) / max(math.prod(recording.grid) - 1, 1)
    sweeps = _SWEEP * reach_bytes < unit * float(units[-1] - units[0])
    if 2 * window_bytes < span_bytes:
        moved_bytes = float(np.median(recording.slots.far_bytes[group])) - reach_bytes
        drift_bytes = max(drift_bytes, moved_bytes / FAR_BLOCKS)
        return Scattered(block_bytes, window_bytes, drift_bytes, span_bytes, sweeps, 0.0)
    others = [t.sector[t.of_steps(group)] * SECTOR_BYTES // unit for t in recording.others]
    skew = 0.0 if sweeps else skew_of(others, window_bytes / unit)
    return Scattered(block_bytes, window_bytes, drift_bytes, span_bytes, sweeps, skew)


def _extent(
    units: np.ndarray,
    weights: np.ndarray,
    unit: int,
    group: list[int],
    blocks: float,
    recording: Recording,
) -> _Extent:
    """The launch does the work of `blocks` like the one that touched these `units`."""
    slots, block_bytes = recording.slots, float(weights.sum()) * unit
    private, launched = block_bytes * blocks, math.prod(recording.grid)
    if slots.addressing[group[0]] == Addressing.COMPUTED:
        x, y, z = slots.strides[group[0]].tolist()
        sharing = fold(units, weights, unit, (x, y, z), recording.grid)
        folded = float(sharing.bytes_of(np.array([float(launched)]))[0])
        span_bytes = recording.span_bytes[slots.region[group[0]]]
        # A small excess over the buffer comes from ragged edges; a large one is distant reuse.
        scale = min(folded, private, span_bytes if folded < 1.5 * span_bytes else folded) / folded
        total = min(folded, private) if slots.steady[group].all() else private
        return _Extent(sharing, scale, total)
    if slots.addressing[group[0]] == Addressing.GATHERED:
        gather = _scattered(units, weights, unit, group, recording)
        if block_bytes < 0.9 * gather.window_bytes:
            private = min(float(gather.bytes_of(np.array([blocks]))[0]), private)
        return _Extent(gather, min(blocks / launched, 1), private)
    return _Extent(Private(block_bytes), blocks / launched, private)


def _part(recording: Recording, rows: np.ndarray, group: list[int], blocks: float) -> _Part:
    """`rows` are first touches, by address."""
    touches, slots = recording.touches, recording.slots
    sectors = touches.sector[rows]
    weights = _within(touches.weight[rows], sectors[-1] - sectors[0] + 1)
    by_step = np.bincount(touches.slot[rows], weights, len(slots.sectors)) * blocks
    extents = {SECTOR_BYTES: _extent(sectors, weights, SECTOR_BYTES, group, blocks, recording)}
    counted_bytes = len(sectors) * SECTOR_BYTES
    for unit in _UNITS_BYTES[1:]:
        units, firsts = np.unique(sectors * SECTOR_BYTES // unit, return_index=True)
        extents[unit] = extents[unit // 2]
        if len(units) * unit > _SPARSE * counted_bytes:
            heaviest = _within(np.maximum.reduceat(weights, firsts), units[-1] - units[0] + 1)
            extents[unit] = _extent(units, heaviest, unit, group, blocks, recording)
            counted_bytes = len(units) * unit
    addressing = slots.addressing[group[0]]
    if addressing == Addressing.APPENDED:
        return _Part(extents, by_step, 0.0)
    strides = slots.strides[group[0]] * (addressing == Addressing.COMPUTED)
    return _Part(extents, by_step, _short_runs(touches, rows, strides, recording.grid))


def _parts(recording: Recording, members: np.ndarray, writes: bool) -> Iterator[_Part]:
    touches, slots = recording.touches, recording.slots
    recorded = np.bincount(touches.slot, touches.weight, len(slots.sectors))
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for slot in np.flatnonzero(members & (recorded > 0)).tolist():
        computed = slots.addressing[slot] == Addressing.COMPUTED
        groups[slots.addressing[slot], *(slots.strides[slot] * computed).tolist()].append(slot)
    # What a block wrote first it needn't fetch, and what one part fetches another needn't.
    covered = touches.sector[(touches.distance < 0) & ~slots.reads[touches.slot] & (not writes)]
    for group in sorted(groups.values(), key=lambda group: -recorded[group].sum()):
        rows = touches.of_steps(group)
        sectors, firsts = np.unique(touches.sector[rows], return_index=True)
        if len(rows := rows[firsts[~np.isin(sectors, covered)] if len(covered) else firsts]):
            yield _part(recording, rows, group, slots.sectors[group].sum() / recorded[group].sum())
            covered = np.append(covered, sectors)
    unseen = (members & (recorded == 0)) * slots.sectors
    span_bytes = recording.span_bytes[slots.region[members][0]]
    if unseen_bytes := min(float(unseen.sum()) * SECTOR_BYTES, span_bytes):
        extent = _Extent(Private(unseen_bytes / math.prod(recording.grid)), 1, unseen_bytes)
        extents = dict.fromkeys(_UNITS_BYTES, extent)
        yield _Part(extents, unseen * unseen_bytes / SECTOR_BYTES / unseen.sum(), 0.0)


def _stream(recording: Recording, region: int, members: np.ndarray, writes: bool) -> Stream | None:
    parts = list(_parts(recording, members, writes))
    if not parts:
        return None
    # Sampled blocks all append at the start of a buffer, so its span says nothing.
    appends = (recording.slots.addressing[members] == Addressing.APPENDED).any()
    most_bytes = math.inf if appends else recording.span_bytes[region]

    @cache  # units of different sizes mostly cover the same bytes
    def coverage(*extents: _Extent) -> Coverage:
        total_bytes = min(sum(extent.total_bytes for extent in extents), most_bytes)
        scaled = tuple((extent.sharing, extent.scale) for extent in extents)
        return Coverage(scaled, total_bytes, math.prod(recording.grid))

    sectors, pairs, lines = (coverage(*(p.extents[unit] for p in parts)) for unit in _UNITS_BYTES)
    by_step = np.sum([part.sectors for part in parts], axis=0)
    sharings = (part.extents[SECTOR_BYTES].sharing for part in parts)
    gathers = [sharing for sharing in sharings if isinstance(sharing, Scattered)]
    return Stream(
        region=region,
        writes=writes,
        members=members,
        slots=by_step / by_step.sum(),
        sectors=sectors,
        pairs=pairs,
        lines=lines,
        is_gather=bool(gathers),
        in_step=all(gather.sweeps for gather in gathers),
        short_run_share=sum(p.short_run_share * p.sectors.sum() for p in parts) / by_step.sum(),
    )


def find_streams(recording: Recording, used: np.ndarray, writes: bool) -> Iterator[Stream]:
    """A stream for each buffer that the memory steps `used` touch."""
    slots = recording.slots
    for region in recording.span_bytes:
        members = used & (slots.region == region) & (slots.sectors > 0)
        if members.any() and (stream := _stream(recording, region, members, writes)):
            yield stream
