"""The cycles for which each instruction keeps each resource of an SM busy, over a launch."""

import numpy as np

from pipeline.analytical.mechanistic.constant_memory import constant_cycles
from pipeline.analytical.mechanistic.work import LOADS, STORES, Work
from pipeline.devices import SCHEDULERS, Device
from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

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

_SHARED = ("shared_load", "shared_store", "shared_atomic")

_FULL_RATES = {"fp32": SCHEDULERS * WARP_LANES, "fp64": SCHEDULERS * WARP_LANES // 2}
_FP32_BANK_COST, _FP64_BANK_COST = 1.0, 0.6  # of a conflict between register banks
_FILL_CYCLES = 0.37  # of L1's banks, to write a line that missed
_MISS_CYCLES = 0.51  # of L1, for each request that it sends on
_TAGS_PER_CYCLE = 4
_TAG_SPREAD = 0.42  # of n random lines, the busiest tag bank has this × sqrt(n) over its share
_SPREAD_LINES = 8  # a request with more is as good as random
_TEXTURE_LANES = 4
_SHARED_ATOMIC_CYCLES = {"sm_90": 1.0}  # for each further lane on one address; elsewhere, a swap's
_SHARED_SWAP_CYCLES = 2.0
_TENSOR_SPEEDS = {".tf32": 0.5, ".s8": 2.0, ".u8": 2.0, ".e4m3": 2.0, ".e5m2": 2.0, ".s4": 4.0}


def per_scheduler(device: Device) -> np.ndarray:
    """Which of `SM_RESOURCES` each scheduler has its own of. A token FP64 unit is the SM's."""
    shared = ["FP64 pipe"] if device.lanes["fp64"] < SCHEDULERS else []
    return np.array([name in _PER_SCHEDULER and name not in shared for name in SM_RESOURCES])


def sm_demands(work: Work, profile: Profile, device: Device) -> np.ndarray:
    """Cycles of one SM: a row for each of `SM_RESOURCES`, and a column for each instruction."""
    lanes, machine = device.lanes, work.code.machine

    def pipe(rate: float, *pipes: str) -> np.ndarray:
        return work.executed * work.on(*pipes) * (WARP_LANES / rate)

    def banked(name: str, cost: float) -> np.ndarray:
        """Only a pipe that is as fast as the register banks waits for them."""
        is_fast = lanes[name] >= _FULL_RATES[name]
        return pipe(lanes[name], name) * (1 + cost * is_fast * (machine.operand_cycles - 1))

    # Integer multiplies run on the FP32 pipe, or on one of the two where there are two.
    multiplies = pipe(lanes["imad"], "imad") + pipe(lanes["imad"] / 2, "imad_wide")
    floats = banked("fp32", _FP32_BANK_COST) + multiplies * lanes["imad"] / lanes["fp32"]
    wide_conversions = pipe(min(lanes["fp64"], lanes["convert"]), "convert64")
    conversions = pipe(lanes["convert"], "convert", "convert64")
    reads = work.l2_sectors * work.on(*LOADS) * SECTOR_BYTES
    # On the way out, each request and each sector that it writes takes a cycle.
    sent = work.l2_requests + work.l2_sectors * work.on(*STORES, "global_atomic")
    return np.array(
        [
            work.executed / SCHEDULERS,
            floats,
            banked("fp64", _FP64_BANK_COST) + wide_conversions * (lanes["fp64"] < lanes["convert"]),
            pipe(lanes["fp16"] / 2, "fp16"),
            _larger(pipe(lanes["int"], "int", "other"), multiplies),
            pipe(lanes["sfu"], "sfu") + conversions,
            _tensor_cycles(work, profile, device),
            l1_cycles(work, device),
            _larger(reads / device.l2_port_bytes_per_cycle, sent),
            constant_cycles(work, profile, device),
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
    irregular = np.where(work.lines > _SPREAD_LINES * requests, work.lines, work.gathered_lines)
    cached = np.maximum.reduce(
        [
            requests * unit_cycles,
            work.lines / _TAGS_PER_CYCLE + _TAG_SPREAD * np.sqrt(irregular * requests),
            work.wavefronts,
            returned * word_cycles * work.on("global_load", "local_load", *STORES),
            work.executed * (WARP_LANES / _TEXTURE_LANES) * work.on("texture"),
        ]
    )
    misses = work.l2_sectors * work.on(*LOADS) * (_FILL_CYCLES * SECTOR_BYTES / LINE_BYTES)
    misses += _MISS_CYCLES * work.l2_requests
    # A wide access to whole lines hides some of that behind its own passes.
    misses /= np.where(work.sectors > 2 * work.lines, np.sqrt(words), 1)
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
        (cached + misses) * work.on(*LOADS, *STORES, "global_atomic")
        + shared * work.on(*_SHARED) * (1 + is_swap)  # a swap reads, and then writes
        + shuffles * work.on("shuffle")
    )


def _larger(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two resources that work side by side, the busier."""
    return first if first.sum() >= second.sum() else second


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
