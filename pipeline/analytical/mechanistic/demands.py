"""The cycles for which each instruction keeps each resource busy, in total over a launch."""

from dataclasses import dataclass

import numpy as np

from pipeline.analytical.mechanistic.atomics import atomic_cycles
from pipeline.analytical.mechanistic.work import Work, ratio
from pipeline.devices import Device
from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.trace.traffic import l2_capacity_bytes, miss_share
from pipeline.workload import WARP_LANES

SCHEDULERS = 4

_PER_SCHEDULER = (
    "instruction issue",
    "FP32 pipe",
    "FP64 pipe",
    "FP16 pipe",
    "integer pipe",
    "special functions",
    "tensor cores",
)
SM_RESOURCES = (
    *_PER_SCHEDULER,
    "L1 and shared memory",
    "SM-to-L2 bandwidth",
    "constant cache",
)
GPU_RESOURCES = ("L2 bandwidth", "DRAM bandwidth", "global atomics", "block dispatch")

LOADS = ("global_load", "local_load", "texture")
STORES = ("global_store", "local_store")
SHARED = ("shared_load", "shared_store", "shared_atomic")

_FILL_CYCLES = 0.45  # of the banks, to write a line that missed
_TAGS_PER_CYCLE = 4
_TAG_SPREAD = 0.51  # of n random lines, the busiest tag bank has this × sqrt(n) over its share
_TEXTURE_LANES = 4
_SHARED_ATOMIC_CYCLES = {"sm_90": 1.0}  # for each further lane on one address; elsewhere, a swap's
_SHARED_SWAP_CYCLES = 2.0
_CONSTANT_CYCLES = 2.0  # for each distinct address of an LDC
_CONSTANT_CACHE_BYTES = 32 * 1024  # its second level
_CONSTANT_LINE_BYTES = 64
_CONSTANT_MISS_CYCLES = {"sm_90": 70.0}  # elsewhere, a trip to L2
_SHORT_RUN_COST = 0.6  # what opening a DRAM page adds to 64 bytes
_ATOMIC_SLICE_CYCLES = 2.0  # for each sector
_REPLAY_COST = 1.3  # of a further lane on one address, against such a sector
_SUBWORD_WRITE_COST = 1.3  # against a partial write of whole words
_TENSOR_SPEEDS = {".tf32": 0.5, ".s8": 2.0, ".u8": 2.0, ".e4m3": 2.0, ".e5m2": 2.0, ".s4": 4.0}


@dataclass(frozen=True)
class GpuDemands:
    """Cycles of the resources that all SMs share."""

    l2_cycles: float
    dram_cycles: float
    atomic_cycles: float
    dispatch_cycles: float
    by_instruction: np.ndarray  # rows for L2 and DRAM
    write_delay: float  # what writes add to a read's latency, as a share, when DRAM is saturated

    @property
    def cycles(self) -> tuple[float, ...]:
        """In the order of `GPU_RESOURCES`."""
        return self.l2_cycles, self.dram_cycles, self.atomic_cycles, self.dispatch_cycles


def per_scheduler(device: Device) -> np.ndarray:
    """Which of `SM_RESOURCES` each scheduler has its own of. A token FP64 unit is the SM's."""
    shared = ["FP64 pipe"] if device.lanes["fp64"] < SCHEDULERS else []
    return np.array([name in _PER_SCHEDULER and name not in shared for name in SM_RESOURCES])


def sm_demands(work: Work, profile: Profile, device: Device) -> np.ndarray:
    """Cycles of one SM: a row for each of `SM_RESOURCES`, and a column for each instruction."""
    lanes, machine = device.lanes, work.code.machine

    def pipe(rate: float, *pipes: str) -> np.ndarray:
        return work.executed * work.on(*pipes) * (WARP_LANES / rate)

    # Integer multiplies run on the FP32 pipe, or on one of the two where there are two.
    multiplies = pipe(lanes["imad"], "imad") + pipe(lanes["imad"] / 2, "imad_wide")
    floats = pipe(lanes["fp32"], "fp32") + multiplies * lanes["imad"] / lanes["fp32"]
    is_full_rate = lanes["fp32"] >= SCHEDULERS * WARP_LANES
    operands = machine.operand_cycles if is_full_rate else 1
    wide_conversions = pipe(min(lanes["fp64"], lanes["convert"]), "convert64")
    conversions = pipe(lanes["convert"], "convert", "convert64")
    reads = work.l2_sectors * work.on(*LOADS) * SECTOR_BYTES
    # On the way out, each request and each sector that it writes takes a cycle.
    sent = work.l2_requests + work.l2_sectors * work.on(*STORES, "global_atomic")
    return np.array(
        [
            work.executed * operands / SCHEDULERS,
            floats,
            pipe(lanes["fp64"], "fp64") + wide_conversions * (lanes["fp64"] < lanes["convert"]),
            pipe(lanes["fp16"] / 2, "fp16"),
            _larger(pipe(lanes["int"], "int", "other"), multiplies),
            pipe(lanes["sfu"], "sfu") + conversions,
            _tensor_cycles(work, profile, device),
            l1_cycles(work, device),
            _larger(reads / device.l2_port_bytes_per_cycle, sent),
            _constant_cycles(work, profile, device),
        ]
    )


def l1_cycles(work: Work, device: Device) -> np.ndarray:
    """An access takes the longest of its turns in the units, tags, banks and the way back."""
    unit_cycles = WARP_LANES / device.lanes["lsu"]
    word_cycles = LINE_BYTES / device.l1_bytes_per_cycle
    words = np.maximum(work.code.machine.width_bytes / 4, 1)
    requests = np.minimum(work.requests, work.executed)
    # Turing's narrow way back also slows the second pass of a conflicting access.
    returned = np.clip(work.wavefronts, requests * words, 2 * requests * words)
    cached = np.maximum.reduce(
        [
            requests * unit_cycles,
            work.lines / _TAGS_PER_CYCLE + _TAG_SPREAD * np.sqrt(work.gathered_lines * requests),
            work.l2_requests,
            work.wavefronts,
            returned * word_cycles * work.on("global_load", "local_load", *STORES),
            work.executed * (WARP_LANES / _TEXTURE_LANES) * work.on("texture"),
        ]
    )
    fills = work.l2_sectors * work.on(*LOADS) * (_FILL_CYCLES * SECTOR_BYTES / LINE_BYTES)
    is_swap = work.code.machine.is_swap
    turn_cycles = _SHARED_ATOMIC_CYCLES.get(device.arch, _SHARED_SWAP_CYCLES)
    turns = np.maximum(work.collisions - work.requests, 0)
    turns *= np.where(is_swap, _SHARED_SWAP_CYCLES, turn_cycles)
    shared = np.maximum.reduce(
        [
            work.executed * unit_cycles,
            work.wavefronts + turns,
            np.minimum(work.wavefronts, requests * words) * word_cycles,
        ]
    )
    shuffles = work.executed * max(WARP_LANES / device.lanes["shuffle"], unit_cycles)
    return (
        (cached + fills) * work.on(*LOADS, *STORES, "global_atomic")
        + shared * work.on(*SHARED) * (1 + is_swap)  # a swap reads, and then writes
        + shuffles * work.on("shuffle")
    )


def gpu_demands(work: Work, profile: Profile, device: Device) -> GpuDemands:
    counts, clock_hz = profile.counts, device.clock_hz
    mixing = 4 * counts.dram_read_bytes * counts.dram_write_bytes / max(counts.dram_bytes, 1) ** 2
    l2 = _l2_sectors(work, device) * SECTOR_BYTES / device.l2_bytes_per_s * clock_hz
    dram_bytes = work.dram_sectors * _dram_bytes(profile, mixing, device)
    dram_bytes = dram_bytes / max(work.dram_sectors.sum(), 1) + _stack_bytes(work, profile, device)
    dram = dram_bytes / device.dram_bytes_per_s * clock_hz
    return GpuDemands(
        l2_cycles=float(l2.sum()),
        dram_cycles=float(dram.sum()),
        atomic_cycles=atomic_cycles(work, profile, device),
        dispatch_cycles=profile.launch.blocks * device.block_dispatch_s * clock_hz,
        by_instruction=np.array([l2, dram]),
        write_delay=mixing * device.dram_write_delay,
    )


def _larger(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two resources that work side by side, the busier."""
    return first if first.sum() >= second.sum() else second


def _constant_cycles(work: Work, profile: Profile, device: Device) -> np.ndarray:
    """Warps that walk through more constants than the cache holds miss a line at a time."""
    hits = np.maximum(work.wavefronts, work.executed) * work.on("constant") * _CONSTANT_CYCLES
    missed = miss_share(profile.constant_bytes, _CONSTANT_CACHE_BYTES)
    if not missed:
        return hits
    traced = profile.instructions
    rows = traced.access == "constant_load"
    read_bytes = traced.wavefronts[rows] @ ratio(traced.useful_bytes, traced.lanes)[rows]
    miss_cycles = _CONSTANT_MISS_CYCLES.get(device.arch, device.l2_latency_cycles)
    # Most such reads are operands of other instructions, so all of those bear the cost.
    shares = work.executed / work.executed.sum()
    return hits + shares * (read_bytes / _CONSTANT_LINE_BYTES * missed * miss_cycles)


def _tensor_cycles(work: Work, profile: Profile, device: Device) -> np.ndarray:
    runs = work.executed * work.on("tensor")
    if not runs.any():
        return runs
    cycles = 0.0
    for opcode, flops in zip(profile.instructions.opcode, profile.instructions.flops, strict=True):
        if "mma" in opcode:
            speed = next((s for kind, s in _TENSOR_SPEEDS.items() if kind in opcode), 1.0)
            rate = 2 * device.lanes["fp64"] if ".f64" in opcode else speed * device.lanes["tensor"]
            cycles += flops / (2 * rate)
    return runs * (cycles / runs.sum())


def _l2_sectors(work: Work, device: Device) -> np.ndarray:
    """L2's work, in sectors of streaming reads. A request takes a slice's cycle, however small."""
    slots = work.l2_requests * (device.l2_slice_bytes / SECTOR_BYTES)
    reads = np.maximum(work.l2_sectors, slots)
    filled = ratio(work.useful_bytes, work.l2_sectors * SECTOR_BYTES)
    partial = np.clip(2 * (1 - filled), 0, 1)
    is_subword = work.code.machine.width_bytes < 4
    partial_cost = device.l2_partial_write_cost * np.where(is_subword, _SUBWORD_WRITE_COST, 1)
    writes = np.maximum(
        work.l2_sectors * device.l2_write_cost, slots * (1 + (partial_cost - 1) * partial)
    )
    # Lanes on one address go to L2 one after another.
    operations = work.l2_sectors + _REPLAY_COST * np.maximum(work.collisions - work.requests, 0)
    atomics = operations * (_ATOMIC_SLICE_CYCLES * device.l2_slice_bytes / SECTOR_BYTES)
    return reads * work.on(*LOADS) + writes * work.on(*STORES) + atomics * work.on("global_atomic")


def _stack_bytes(work: Work, profile: Profile, device: Device) -> np.ndarray:
    """Local memory goes on to DRAM where L2 can't hold the stacks of all resident threads."""
    stacks_bytes = profile.kernel.stack_bytes * WARP_LANES * work.warps_per_sm * work.sms
    missed = miss_share(stacks_bytes, l2_capacity_bytes(device))
    return work.l2_sectors * work.on("local_load", "local_store") * SECTOR_BYTES * missed


def _dram_bytes(profile: Profile, mixing: float, device: Device) -> float:
    """DRAM's work, in bytes of streaming reads. It reads sectors in pairs, a page at a time."""
    turning = 1 - (1 - device.dram_copy_efficiency) * mixing**3
    pages = 1 + _SHORT_RUN_COST * profile.short_run_share
    moved = profile.counts.dram_bytes + _filled_bytes(profile)
    return moved * (1 + profile.scattered_share) * pages / turning


def _filled_bytes(profile: Profile) -> float:
    """A sector that stays partly written is read first, unless the kernel has read it anyway."""
    written = sum(buffer.written_bytes for buffer in profile.footprints.values())
    unread = sum(max(b.written_bytes - b.read_bytes, 0) for b in profile.footprints.values())
    traced = profile.instructions
    stored = traced.useful_bytes[traced.access == "global_store"].sum()
    moved = profile.counts.dram_write_bytes
    partial = min(max(2 * (1 - stored / max(moved, 1)), 0), 1)
    return float(moved * partial * unread / max(written, 1))
