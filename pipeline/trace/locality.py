"""A launch's reuse, within a block and between blocks, in terms that hold on any GPU."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.ptx import reuse_distances
from pipeline.ptx.layout import LANES, SECTOR_BYTES
from pipeline.trace.sharing import Private, Scattered, Sharing, fold
from pipeline.trace.slots import Addressing, Slots
from pipeline.workload import Dim3

_BUCKETS_PER_OCTAVE = 4
_BUCKETS = 256
_MOMENT_ACCESSES = 4096  # about what a block has in flight
_WAITING_LINES = 8  # of stores on their way out of L1, which later ones can join
_SLICE_RUN_SECTORS = 8  # neighbours that one L2 slice holds
_NOMINAL_WAVE = 512  # blocks


@dataclass(frozen=True)
class Stream:
    """One buffer's reads, or its writes."""

    region: int
    writes: bool
    slots: np.ndarray  # each memory step's share of it
    parts: tuple[tuple[Sharing, float], ...]  # each scaled from the recorded block to the average
    total_bytes: float  # distinct, in the whole launch
    blocks: int
    in_step: bool  # blocks that run together reach shared bytes at about the same time
    scattered_share: float
    short_run_share: float

    def bytes_of(self, blocks: np.ndarray) -> np.ndarray:
        """Distinct bytes of so many consecutive blocks."""
        summed = sum(part.bytes_of(blocks) * scale for part, scale in self.parts)
        return np.clip(
            summed, self.total_bytes * np.minimum(blocks / self.blocks, 1), self.total_bytes
        )


@dataclass(frozen=True)
class Locality:
    streams: tuple[Stream, ...]
    first_touches: np.ndarray  # the share of each step's sectors that are new to the block
    fresh_lines: np.ndarray  # the share of its lines with a sector that is new to their warp
    merged_stores: np.ndarray  # the share of its sectors that join a store still waiting in L1
    reuse_slot: np.ndarray  # with the next two: a step's share of sectors at each distance
    reuse_bytes: np.ndarray
    reuse_share: np.ndarray
    hottest_atomic_requests: float
    atomic_crowding: float  # the requests that reach that sector's L2 slice, for each of its own


@dataclass(frozen=True)
class _Touches:
    """The recorded block's accesses, a sector a row, in order."""

    sector: np.ndarray
    slot: np.ndarray
    weight: np.ndarray
    distance: np.ndarray
    position: np.ndarray  # of its access


def _touches(recorded: np.ndarray) -> _Touches:
    distances = reuse_distances(recorded)
    row, part = np.nonzero(distances)
    sector = recorded["line"][row] * 4 + part
    return _Touches(
        sector, recorded["slot"][row], recorded["weight"][row], distances[row, part], row
    )


@dataclass(frozen=True)
class _Part:
    """The memory steps of one stream whose addresses move alike from block to block."""

    sharing: Sharing
    scale: float  # from the recorded block to the average one
    total_bytes: float  # distinct, in the launch
    sectors: np.ndarray  # by step: each block's distinct sectors, summed over the blocks
    scattered_share: float
    short_run_share: float


def _short_runs(touches: _Touches, rows: np.ndarray, strides: np.ndarray, grid: Dim3) -> float:
    """How much of a part comes in short contiguous runs, which waste DRAM's open pages.

    A run is what the block asks for at about one time, carried on by the blocks beside it.
    """
    moments, bursts = touches.position[rows] // _MOMENT_ACCESSES, touches.sector[rows] // 2
    keys = np.unique((moments << 52) + bursts)
    lengths = np.diff(np.flatnonzero(np.diff(keys, prepend=-2, append=-2) != 1))
    runs = lengths * 2.0 * SECTOR_BYTES
    for axis in np.argsort(abs(strides)):
        beside = np.clip(_NOMINAL_WAVE / math.prod(grid[:axis]), 1, grid[axis]) - 1
        runs += abs(strides[axis]) * beside * (abs(strides[axis]) <= runs)
    return float(np.average((2 * SECTOR_BYTES / runs) ** 1.5, weights=lengths))


def _part(
    touches: _Touches, rows: np.ndarray, slots: Slots, blocks: float, span_bytes: int, grid: Dim3
) -> _Part:
    """`rows` are first touches, by address. The launch does the work of `blocks` like this one."""
    sectors, weights, steps = touches.sector[rows], touches.weight[rows], touches.slot[rows]
    window = float(sectors[-1] - sectors[0] + 1)
    if weights.sum() > window:  # passes jumped over have no more room than the holes left
        weights = 1 + (weights - 1) * (window - len(rows)) / (weights.sum() - len(rows))
    block_bytes, launched = float(weights.sum()) * SECTOR_BYTES, math.prod(grid)
    private = block_bytes * blocks
    alike = (slots.reads == slots.reads[steps[0]]) & (slots.region == slots.region[steps[0]])
    wanted = touches.sector[alike[touches.slot]]  # by any part of the stream
    scattered = float(weights[~np.isin(sectors ^ 1, wanted)].sum() / weights.sum())
    sharing: Sharing = Private(block_bytes)
    scale, total = blocks / launched, private
    if slots.addressing[steps[0]] == Addressing.COMPUTED:
        x, y, z = slots.strides[steps[0]].tolist()
        sharing = fold(sectors, weights, (x, y, z), grid)
        folded = float(sharing.bytes_of(np.array([float(launched)]))[0])
        total = min(folded, private) if slots.steady[steps].all() else private
        # A small excess over the buffer comes from ragged edges; a large one is distant reuse.
        scale = min(folded, private, span_bytes if folded < 1.5 * span_bytes else folded) / folded
        scattered *= total < 0.75 * span_bytes  # or other blocks want the neighbouring sectors
    elif slots.addressing[steps[0]] == Addressing.GATHERED:
        drift = max(span_bytes - window * SECTOR_BYTES, 0) / max(launched - 1, 1)
        sharing, scale = Scattered(block_bytes, window * SECTOR_BYTES, drift), min(scale, 1)
        if weights.sum() < 0.9 * window:
            total = min(float(sharing.bytes_of(np.array([blocks]))[0]), private)
    by_step = np.bincount(steps, weights, len(slots.sectors)) * blocks
    strides = slots.strides[steps[0]] * (slots.addressing[steps[0]] == Addressing.COMPUTED)
    short = 0.0 if isinstance(sharing, Private) else _short_runs(touches, rows, strides, grid)
    return _Part(sharing, scale, total, by_step, scattered, short)


def _stream(
    touches: _Touches, slots: Slots, members: np.ndarray, writes: bool, span_bytes: int, grid: Dim3
) -> Stream | None:
    recorded = np.bincount(touches.slot, touches.weight, len(slots.sectors))
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for slot in members[recorded[members] > 0].tolist():
        computed = slots.addressing[slot] == Addressing.COMPUTED
        groups[slots.addressing[slot], *(slots.strides[slot] * computed).tolist()].append(slot)
    parts = []
    # What a block wrote first it needn't fetch, and what one part fetches another needn't.
    covered = touches.sector[(touches.distance < 0) & ~slots.reads[touches.slot] & (not writes)]
    for group in sorted(groups.values(), key=lambda group: -recorded[group].sum()):
        rows = np.flatnonzero(np.isin(touches.slot, group, kind="table"))
        sectors, firsts = np.unique(touches.sector[rows], return_index=True)
        if len(rows := rows[firsts[~np.isin(sectors, covered)]]):
            blocks = slots.sectors[group].sum() / recorded[group].sum()
            parts.append(_part(touches, rows, slots, blocks, span_bytes, grid))
            covered = np.append(covered, sectors)
    unseen = np.isin(np.arange(len(recorded)), members) * (recorded == 0) * slots.sectors
    if unseen_bytes := min(float(unseen.sum()) * SECTOR_BYTES, span_bytes):
        share = unseen_bytes / SECTOR_BYTES / unseen.sum()
        parts.append(
            _Part(Private(unseen_bytes / math.prod(grid)), 1, unseen_bytes, unseen * share, 0, 0)
        )
    if not parts:
        return None
    by_step = np.sum([part.sectors for part in parts], axis=0)
    total = sum(part.total_bytes for part in parts)
    # Sampled blocks all append at the start of a buffer, so its span says nothing.
    appends = (slots.addressing[members] == Addressing.APPENDED).any()
    return Stream(
        region=int(slots.region[members[0]]),
        writes=writes,
        slots=by_step / by_step.sum(),
        parts=tuple((part.sharing, part.scale) for part in parts),
        total_bytes=total if appends else min(total, span_bytes),
        blocks=math.prod(grid),
        in_step=not any(isinstance(part.sharing, Scattered) for part in parts),
        scattered_share=sum(p.scattered_share * p.sectors.sum() for p in parts) / by_step.sum(),
        short_run_share=sum(p.short_run_share * p.sectors.sum() for p in parts) / by_step.sum(),
    )


def _hottest(touches: _Touches, slots: Slots, stream: Stream, mean: float) -> float:
    """The requests that reach the busiest sector, of a stream of atomics."""
    atomics = stream.slots > 0
    requests = float(slots.sectors[atomics].sum())
    rows = np.flatnonzero(atomics[touches.slot])
    if not len(rows):
        return mean
    sectors, firsts, which = np.unique(touches.sector[rows], return_index=True, return_inverse=True)
    if stream.in_step:
        loads = np.bincount(which, touches.weight[rows]) / touches.weight[rows[firsts]]
        return min(requests, mean * float(loads.max() / loads.mean()))
    if (np.ptp(sectors) + 1) * SECTOR_BYTES * 2 < slots.spread_bytes[atomics].max():
        return mean  # each block has its own targets
    # A random block's busiest sector is busier than most by chance, so take two deviations off.
    most = float(np.bincount(which).max())
    deviation = math.sqrt(most * (1 - most / len(rows)))
    return max(mean, requests * (most - 2 * deviation) / len(rows))


def _crowding(touches: _Touches, stream: Stream, hottest: float, mean: float, span: int) -> float:
    """The busiest sector's neighbours are as busy as in the recorded block, or as the average."""
    sectors, loads = np.unique(touches.sector[stream.slots[touches.slot] > 0], return_counts=True)
    runs = np.unique(sectors // _SLICE_RUN_SECTORS, return_inverse=True)[1]
    seen = np.bincount(runs, loads).max(initial=1) / loads.max(initial=1)
    in_use = min(_SLICE_RUN_SECTORS, span / SECTOR_BYTES) * stream.total_bytes / span
    return float(max(seen, in_use * mean / hottest))


def _busiest(
    touches: _Touches, slots: Slots, stream: Stream, span_bytes: int
) -> tuple[float, float]:
    """A stream of atomics' requests to its busiest sector, and that sector's crowding."""
    mean = float(slots.sectors[stream.slots > 0].sum()) * SECTOR_BYTES / stream.total_bytes
    hottest = _hottest(touches, slots, stream, mean)
    return hottest, _crowding(touches, stream, hottest, mean, span_bytes)


def _fresh_lines(recorded: np.ndarray, touches: _Touches, count: int) -> np.ndarray:
    by_warp = touches.sector * LANES + recorded["warp"][touches.position]
    is_fresh = np.zeros(len(recorded))
    is_fresh[touches.position[np.unique(by_warp, return_index=True)[1]]] = 1
    slots, weights = recorded["slot"], recorded["weight"]
    lines = np.bincount(slots, weights, count)
    return np.bincount(slots, weights * is_fresh, count) / np.maximum(lines, 1)


def _merged_stores(recorded: np.ndarray, slots: Slots) -> np.ndarray:
    """A warp's stores to one sector leave L1 as one, if they are close and no load parts them."""
    steps, count = recorded["slot"], len(slots.sectors)
    runs = np.cumsum(slots.reads[steps] | (np.diff(recorded["warp"], prepend=0) != 0))
    stores = np.flatnonzero(~slots.reads[steps])
    made, runs, merged = recorded[stores], runs[stores], np.zeros(len(stores), np.int64)
    for gap in range(1, _WAITING_LINES + 1):
        near = (runs[gap:] == runs[:-gap]) & (made["line"][gap:] == made["line"][:-gap])
        merged[gap:] |= made["sectors"][gap:] & made["sectors"][:-gap] * near
    joined, stored = (
        np.bincount(made["slot"], made["weight"] * np.bitwise_count(mask), count)
        for mask in (merged, made["sectors"])
    )
    return joined / np.maximum(stored, 1)


def find_locality(
    recorded: np.ndarray, slots: Slots, span_bytes: Mapping[int, int], grid: Dim3
) -> Locality:
    """`recorded` is one block's stream of accesses, and `span_bytes` is by region."""
    touches, count = _touches(recorded), len(slots.sectors)

    def streams_of(used: np.ndarray, writes: bool) -> Iterator[Stream]:
        for region, span in span_bytes.items():
            members = np.flatnonzero(used & (slots.region == region) & (slots.sectors > 0))
            if len(members) and (stream := _stream(touches, slots, members, writes, span, grid)):
                yield stream

    streams = *streams_of(slots.reads, False), *streams_of(slots.writes, True)
    atomics = streams_of(slots.reads & slots.writes, True)
    hottest, crowding = max(
        (_busiest(touches, slots, s, span_bytes[s.region]) for s in atomics), default=(0.0, 1.0)
    )
    totals = np.bincount(touches.slot, touches.weight, count)
    again = touches.distance > 0
    buckets = np.rint(np.log2(touches.distance[again]) * _BUCKETS_PER_OCTAVE).astype(np.int64)
    cells = np.bincount(touches.slot[again] * _BUCKETS + buckets, touches.weight[again])
    slot, bucket = np.divmod(np.flatnonzero(cells), _BUCKETS)
    shares = cells[slot * _BUCKETS + bucket] / totals[slot]
    return Locality(
        streams=streams,
        first_touches=1 - np.bincount(slot, shares, count),
        fresh_lines=_fresh_lines(recorded, touches, count),
        merged_stores=_merged_stores(recorded, slots),
        reuse_slot=slot,
        reuse_bytes=2.0 ** (bucket / _BUCKETS_PER_OCTAVE),
        reuse_share=shares,
        hottest_atomic_requests=hottest,
        atomic_crowding=crowding,
    )
