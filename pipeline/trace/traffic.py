"""Which sectors go on to L2 and to DRAM, on one GPU.

L1 sees the blocks resident on an SM. L2 sees a wave, the waves before it and, when warm, the
launches before that.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.devices import Device
from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace.locality import DISTANCES_BYTES, Locality
from pipeline.trace.streams import Coverage, Stream

# Caches are neither fully associative nor true LRU: hits fade between these shares of capacity.
# Within a block they fade slowly, since warps that hit run ahead, and so shorten their distances.
_L1_ALL_HIT, _L1_ALL_MISS = 0.83, 2.5
_L2_ALL_HIT, _L2_ALL_MISS = 0.78, 1.34
_BLOCK_ALL_HIT, _BLOCK_ALL_MISS = 0.78, 2.2
_PARTITIONED_SHARE = 0.73  # a partition also keeps a copy of what its SMs read from another
_GATHERED_ROOM = 1.16  # and of more, where every SM reads all over a buffer
_WRITES_ALL_HIT, _WRITES_ALL_MISS = 0.68, 1.8  # what a partitioned L2 holds of written lines


@dataclass(frozen=True)
class Residency:
    blocks: int  # in the grid
    blocks_per_sm: float
    sms: int
    l1_bytes: float

    @property
    def wave(self) -> float:
        return min(self.blocks, self.blocks_per_sm * self.sms)

    @property
    def resident(self) -> float:
        """Blocks on an SM that has any."""
        return max(self.wave / self.sms, 1)


@dataclass(frozen=True)
class Traffic:
    """The arrays are in sectors, by memory step."""

    l2_reads: np.ndarray
    dram_reads: np.ndarray
    dram_writes: np.ndarray
    unwanted_bytes: float = 0.0  # that DRAM sends with those reads
    lone_write_share: float = 0.0
    short_run_share: float = 0.0
    handed_lines: float = 0.0
    l1_working_set_bytes: float = 0.0
    wave_working_set_bytes: float = 0.0


def _fading(fill: np.ndarray | float, all_hit: float, all_miss: float) -> np.ndarray:
    return np.minimum(np.log(np.maximum(fill / all_hit, 1)) / np.log(all_miss / all_hit), 1)


def l1_misses(footprint_bytes: np.ndarray | float, capacity_bytes: float) -> np.ndarray:
    """The share of accesses that miss, of those that come back after so many other bytes."""
    return _fading(footprint_bytes / capacity_bytes, _L1_ALL_HIT, _L1_ALL_MISS)


def _l2_capacity_bytes(device: Device) -> float:
    return device.l2_bytes * (_PARTITIONED_SHARE if device.l2_partitions > 1 else 1)


def l2_misses(footprint_bytes: float, device: Device) -> float:
    return float(_fading(footprint_bytes / _l2_capacity_bytes(device), _L2_ALL_HIT, _L2_ALL_MISS))


def _combined(streams: Iterable[Stream], sizes: Iterable[np.ndarray | float]) -> np.ndarray:
    """A buffer that is both read and written takes room once."""
    largest: dict[int, np.ndarray] = {}
    for stream, size in zip(streams, sizes, strict=True):
        largest[stream.region] = np.maximum(largest.get(stream.region, 0.0), size)
    return np.sum(list(largest.values()), axis=0)


def _progress(locality: Locality, stream: Stream) -> np.ndarray:
    """The share of a block's lines in a stream that lie between two touches, by their distance."""
    between_bytes = locality.between_bytes.get(stream.region, 0 * DISTANCES_BYTES)
    return np.minimum(between_bytes / stream.lines.at(1), 1)


def _by_step(locality: Locality, misses: np.ndarray) -> np.ndarray:
    """The share of each step's sectors that come again and miss. `misses` is by distance."""
    missed = locality.reuse_share * misses[locality.reuse_bucket]
    return np.bincount(locality.reuse_slot, missed, len(locality.first_touches))


def _on_an_sm(coverage: Coverage, blocks: np.ndarray | float, wave: float) -> np.ndarray:
    """An SM's blocks are as good as a random pick from the wave, so few share what others read."""
    everyone = coverage.at(wave)
    common = min(coverage.at(1) / everyone, 1)  # the chance that another block has it
    return everyone * np.minimum(1 - (1 - common) ** np.asarray(blocks), common * blocks)


def _through_l1(locality: Locality, sectors: np.ndarray, on: Residency) -> tuple[np.ndarray, float]:
    streams, in_turn = locality.streams, max(on.blocks / on.sms, 1)
    rooms = [_on_an_sm(stream.lines, on.resident, on.wave) for stream in streams]
    working_set = float(_combined(streams, rooms))
    block_bytes = float(_combined(streams, (stream.lines.at(1) for stream in streams)))
    remembered = min(on.l1_bytes / block_bytes, in_turn)
    between = (
        room * _progress(locality, s)
        if s.in_step
        else _on_an_sm(s.lines, on.resident * _progress(locality, s), on.wave)
        for s, room in zip(streams, rooms, strict=True)
    )
    again = _by_step(locality, l1_misses(_combined(streams, between), on.l1_bytes))
    reads = sectors * (locality.first_touches + again)
    for stream in (stream for stream in streams if not stream.writes):
        own, fits = stream.sectors.at(1), working_set < on.l1_bytes
        beside = float(_on_an_sm(stream.sectors, on.resident, on.wave)) / (on.resident * own)
        chance = own / stream.sectors.at(max(on.wave, remembered * on.sms))  # among all those
        before = max(max(1 - chance, 0) ** max(remembered - 1, 0), 1 / in_turn)
        before = 1 / in_turn if fits and chance > 0.99 else before
        new = min(beside if stream.in_step or fits else 1.0, before)
        members = stream.members
        reads[members] -= (sectors * locality.first_touches)[members] * (1 - new)
        if stream.is_gather:  # a small table is read once on each SM, however it is sampled
            kept = 1 - l1_misses(2 * stream.lines.total_bytes, on.l1_bytes)
            once = min(on.sms, on.blocks) * stream.sectors.total_bytes / SECTOR_BYTES
            reads[members] *= 1 - kept * max(0, 1 - once / max(reads[members].sum(), 1))
    return reads, working_set


def _l2_room(stream: Stream, blocks: np.ndarray, device: Device) -> np.ndarray:
    is_copied = device.l2_partitions > 1 and not stream.in_step and not stream.writes
    return stream.lines.bytes_of(blocks) * (_GATHERED_ROOM if is_copied else 1)


def _held_blocks(streams: tuple[Stream, ...], on: Residency, device: Device) -> np.ndarray:
    """How many blocks' data L2 holds, for each of a few capacities between which hits fade."""
    blocks = np.geomspace(min(1e-3, 1 / on.blocks), on.blocks, 96)
    footprint = _combined(streams, (_l2_room(stream, blocks, device) for stream in streams))
    capacities = _l2_capacity_bytes(device) * np.geomspace(_L2_ALL_HIT, _L2_ALL_MISS, 9)[1::2]
    return np.exp(np.interp(capacities, footprint, np.log(blocks)))


def _fetched_bytes(coverage: Coverage, in_step: bool, held: np.ndarray, on: Residency) -> float:
    """At the rate that blocks add to the footprint, once that fills L2."""
    overflows = held < on.blocks * 0.999
    if not overflows.any():
        return coverage.total_bytes
    earlier, later = coverage.bytes_of(np.append(held * 0.8, held)).reshape(2, -1)
    total = overflows * (later - earlier) / (held * 0.2) * on.blocks
    if in_step:
        total = np.where(held < on.wave * 0.999, coverage.at(on.wave) / on.wave * on.blocks, total)
    return float(np.maximum(total, coverage.total_bytes).mean())


def _evicted(locality: Locality, on: Residency, device: Device) -> np.ndarray:
    """The share of each step's sectors that L2 loses between two touches by one block."""
    if not len(locality.reuse_slot):
        return np.zeros(len(locality.first_touches))
    streams, wave = locality.streams, np.array([on.wave])
    capacity_bytes = _l2_capacity_bytes(device)
    between = [
        _l2_room(stream, wave, device) * _progress(locality, stream)
        if stream.in_step
        else _l2_room(stream, wave * _progress(locality, stream), device)
        for stream in streams
    ]
    fill = _combined(streams, between) / capacity_bytes
    evicted = _by_step(locality, _fading(fill, _BLOCK_ALL_HIT, _BLOCK_ALL_MISS))
    written = [(s.members, size) for s, size in zip(streams, between, strict=True) if s.writes]
    if device.l2_partitions == 1 or not written:
        return evicted
    writers, written_bytes = (np.sum(column, axis=0) for column in zip(*written, strict=True))
    flushed = _fading(written_bytes / capacity_bytes, _WRITES_ALL_HIT, _WRITES_ALL_MISS)
    return np.maximum(evicted, _by_step(locality, flushed) * writers)


def _rewritten(stream: Stream, sectors: np.ndarray, lost: float, blocks: int) -> np.ndarray:
    """A sector that leaves L2 between two writes goes to DRAM twice. `lost` of its buffer's did."""
    firsts = stream.slots * blocks * stream.sectors.at(1) / SECTOR_BYTES
    later = np.maximum(sectors * stream.members - firsts, 0)
    return later * min(lost / max(later.sum(), 1), 1)


def _handed_lines(locality: Locality, blocks: int) -> float:
    read = {stream.region for stream in locality.streams if not stream.writes}
    read -= {spot.stream.region for spot in locality.hotspots}  # atomics stay in one place
    updated = (s.lines for s in locality.streams if s.writes and s.region in read)
    return sum(max(blocks * lines.at(1) - lines.total_bytes, 0) for lines in updated) / LINE_BYTES


def find_traffic(
    locality: Locality,
    sectors: np.ndarray,
    lines: np.ndarray,
    on: Residency,
    device: Device,
    cold_share: float,
) -> Traffic:
    """`cold_share` is how much of the data isn't in L2 when the launch starts."""
    streams = locality.streams
    reads, writes, again, rewrites = np.zeros((4, len(sectors)))
    if not streams:
        return Traffic(again, reads, writes)
    l2_reads, l1_working_set = _through_l1(locality, sectors, on)
    held, evicted = _held_blocks(streams, on, device), _evicted(locality, on, device)
    past_l1 = np.minimum(sectors, l2_reads / np.maximum(1 - locality.first_touches, 1e-9))
    lone, short = np.zeros(2), 0.0  # in sectors; the lone among the reads, and among the writes
    for stream in streams:
        moved = paired = _fetched_bytes(stream.sectors, stream.in_step, held, on)
        if stream.pairs is not stream.sectors:
            paired = _fetched_bytes(stream.pairs, stream.in_step, held, on)
        # Other blocks keep a sector in L2 for its second touch as often as for its first.
        unshared = min(moved / (on.blocks * stream.sectors.at(1)), 1)
        asked = sectors if stream.writes else past_l1
        again[stream.members] = (asked * evicted * unshared)[stream.members]
        moved = (moved - stream.sectors.total_bytes * (1 - cold_share)) / SECTOR_BYTES
        paired = (paired - stream.pairs.total_bytes * (1 - cold_share)) / SECTOR_BYTES
        (writes if stream.writes else reads)[:] += stream.slots * moved
        lone[int(stream.writes)] += min(max(paired - moved, 0), moved)
        short += moved * stream.short_run_share
    for stream in (stream for stream in streams if stream.writes):
        same_buffer = np.any([s.members for s in streams if s.region == stream.region], axis=0)
        rewrites += _rewritten(stream, sectors, again @ same_buffer, on.blocks)
    alone = np.clip(2 * lines / np.maximum(sectors, 1) - 1, 0, 1)
    lone += again @ alone, rewrites @ alone
    reads, writes = reads + again, writes + rewrites
    return Traffic(
        l2_reads=l2_reads,
        dram_reads=reads,
        dram_writes=writes,
        unwanted_bytes=float(lone[0]) * SECTOR_BYTES,
        lone_write_share=float(lone[1] / max(writes.sum(), 1)),
        short_run_share=float(
            (short + (again + rewrites) @ alone) / max((reads + writes).sum(), 1)
        ),
        handed_lines=_handed_lines(locality, on.blocks),
        l1_working_set_bytes=l1_working_set,
        wave_working_set_bytes=float(_combined(streams, (s.lines.at(on.wave) for s in streams))),
    )
