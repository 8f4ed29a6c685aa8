"""The cycles for which a launch keeps L2, DRAM and the other resources of the whole GPU busy."""

from dataclasses import dataclass

import numpy as np

from pipeline.analytical.mechanistic.atomics import atomic_cycles
from pipeline.analytical.mechanistic.work import LOADS, STORES, Work, ratio
from pipeline.devices import Device
from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.trace.traffic import l2_misses

GPU_RESOURCES = ("L2 bandwidth", "DRAM bandwidth", "global atomics", "block dispatch")

# L2's work, in sectors of the calibration's streaming reads.
_READ_COST = 0.92  # a kernel's reads come a little cheaper
_FILL_COST, _DRAIN_COST = 0.7, 0.29  # for each sector that comes from DRAM, or goes to it
_LOCAL_WRITE_COST = 1.35  # against a global one
_SUBWORD_WRITE_COST = 1.3  # against a partial write of whole words
_ATOMIC_SLICE_CYCLES = 1.5  # for each sector
_REPLAY_COST = 1.3  # of a further turn at that sector

# DRAM's work, in bytes of streaming reads. These add shares to what is moved.
_SHORT_RUN_COST = 0.48  # opening a page for 64 bytes
_LONE_WRITE_COST = 0.85  # writing one sector of a pair
_HALF_LINE_READ_COST, _HALF_LINE_WRITE_COST = 0.043, 0.22  # requests for half a line or less
_LOOP_COST, _MIXED_LOOP_COST = 0.064, 0.076  # warps in a long loop drift apart, over many pages

_HANDED_LINE_COST, _HANDED_LINE_BYTES = 5.1, 39.0  # in L2 and in DRAM
_LIVE_STACK_SHARE = 0.6  # of the resident stacks, what L2 must hold at one time


@dataclass(frozen=True)
class GpuDemands:
    l2_cycles: float
    dram_cycles: float
    atomic_cycles: float
    dispatch_cycles: float
    by_instruction: np.ndarray  # rows for L2, DRAM and atomics
    write_delay: float  # what writes add to a read's latency, as a share, when DRAM is saturated

    @property
    def cycles(self) -> tuple[float, ...]:
        """In the order of `GPU_RESOURCES`."""
        return self.l2_cycles, self.dram_cycles, self.atomic_cycles, self.dispatch_cycles


def gpu_demands(work: Work, profile: Profile, device: Device) -> GpuDemands:
    counts, clock_hz = profile.counts, device.clock_hz
    mixing = 4 * counts.dram_read_bytes * counts.dram_write_bytes / max(counts.dram_bytes, 1) ** 2
    # A line that blocks update in turn goes back and forth between L2's partitions.
    handed = work.l2_sectors * work.on("global_store") * (device.l2_partitions > 1)
    handed *= profile.handed_lines / max(handed.sum(), 1)
    l2_sectors = _l2_sectors(work, device) + handed * _HANDED_LINE_COST
    l2 = l2_sectors * SECTOR_BYTES / device.l2_bytes_per_s * clock_hz
    dram_bytes = (
        work.dram_sectors / max(work.dram_sectors.sum(), 1) * _dram_bytes(profile, mixing, device)
        + _wasted_bytes(work, mixing)
        + _stack_bytes(work, profile, device)
        + handed * _HANDED_LINE_BYTES * work.dram_share
    )
    dram = dram_bytes / device.dram_bytes_per_s * clock_hz
    turns, atomics = atomic_cycles(work, profile, device), work.sectors * work.on("global_atomic")
    return GpuDemands(
        l2_cycles=float(l2.sum()),
        dram_cycles=float(dram.sum()),
        atomic_cycles=turns,
        dispatch_cycles=profile.launch.blocks * device.block_dispatch_s * clock_hz,
        by_instruction=np.array([l2, dram, atomics * (turns / max(atomics.sum(), 1))]),
        write_delay=mixing * device.dram_write_delay,
    )


def _l2_sectors(work: Work, device: Device) -> np.ndarray:
    """A request takes a slice's cycle, however small."""
    slots = work.l2_requests * (device.l2_slice_bytes / SECTOR_BYTES)
    reads = np.maximum(work.l2_sectors, slots) * _READ_COST + work.dram_sectors * _FILL_COST
    filled = ratio(work.useful_bytes, work.l2_sectors * SECTOR_BYTES)
    partial = np.clip(2 * (1 - filled), 0, 1)
    is_subword = work.code.machine.width_bytes < 4
    partial_cost = device.l2_partial_write_cost * np.where(is_subword, _SUBWORD_WRITE_COST, 1)
    writes = np.maximum(
        work.l2_sectors * device.l2_write_cost, slots * (1 + (partial_cost - 1) * partial)
    )
    writes *= np.where(work.on("local_store"), _LOCAL_WRITE_COST, 1)
    writes += work.dram_sectors * _DRAIN_COST
    turns = work.sectors + _REPLAY_COST * np.maximum(work.collisions - work.requests, 0)
    atomics = turns * (_ATOMIC_SLICE_CYCLES * device.l2_slice_bytes / SECTOR_BYTES)
    return reads * work.on(*LOADS) + writes * work.on(*STORES) + atomics * work.on("global_atomic")


def _dram_bytes(profile: Profile, mixing: float, device: Device) -> float:
    turning = 1 - (1 - device.dram_copy_efficiency) * mixing**3
    pages = 1 + _SHORT_RUN_COST * profile.short_run_share
    written = profile.counts.dram_write_bytes + _filled_bytes(profile)
    written *= 1 + _LONE_WRITE_COST * profile.lone_write_share
    return ((profile.counts.dram_read_bytes + written) * pages + profile.flushed_bytes) / turning


def _filled_bytes(profile: Profile) -> float:
    """A sector that stays partly written is read first, unless the kernel has read it anyway."""
    written = sum(buffer.written_bytes for buffer in profile.footprints.values())
    unread = sum(max(b.written_bytes - b.read_bytes, 0) for b in profile.footprints.values())
    traced = profile.instructions
    stored = traced.useful_bytes[traced.access == "global_store"].sum()
    moved = profile.counts.dram_write_bytes
    partial = min(max(2 * (1 - stored / max(moved, 1)), 0), 1)
    return float(moved * partial * unread / max(written, 1))


def _wasted_bytes(work: Work, mixing: float) -> np.ndarray:
    """DRAM streams best where whole lines come in the order of their addresses."""
    halves = np.clip(2 * (1 - ratio(work.sectors * SECTOR_BYTES, work.lines * LINE_BYTES)), 0, 1)
    waste = halves * np.where(work.on(*STORES), _HALF_LINE_WRITE_COST, _HALF_LINE_READ_COST)
    looping = 1 - 1 / np.sqrt(np.maximum(work.critical, 1))
    waste += looping * (_LOOP_COST + _MIXED_LOOP_COST * mixing)
    return work.dram_sectors * SECTOR_BYTES * waste


def _stack_bytes(work: Work, profile: Profile, device: Device) -> np.ndarray:
    """Local memory goes on to DRAM where L2 can't hold the stacks of all resident threads."""
    missed = l2_misses(profile.stacks_bytes * work.sms * _LIVE_STACK_SHARE, device)
    return work.l2_sectors * work.on("local_load", "local_store") * SECTOR_BYTES * missed
