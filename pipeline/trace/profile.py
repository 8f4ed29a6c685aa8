"""What a profiler would say of one launch on one GPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipeline.cuda import Kernel
from pipeline.devices import Occupancy
from pipeline.workload import Launch

Cache = Literal["warm", "cold"]


@dataclass(frozen=True)
class Counts:
    """Totals for a launch. A request is one warp's instruction, and a sector is 32 bytes."""

    flops_fp16: float
    flops_fp32: float
    flops_fp64: float
    flops_tensor: float
    warp_instructions: float  # machine instructions
    global_load_requests: float
    global_load_sectors: float
    global_store_requests: float
    global_store_sectors: float
    global_atomic_requests: float
    global_atomic_sectors: float
    local_requests: float  # spills among them
    local_sectors: float
    shared_requests: float
    shared_wavefronts: float
    barriers: float  # warps arriving
    l2_read_bytes: float
    l2_write_bytes: float
    dram_read_bytes: float
    dram_write_bytes: float

    @property
    def dram_bytes(self) -> float:
        return self.dram_read_bytes + self.dram_write_bytes


@dataclass(frozen=True)
class Instructions:
    """Columns with one entry for each PTX instruction. Counts are totals for the launch."""

    opcode: tuple[str, ...]  # "ld.global.nc.v4.f32"
    access: np.ndarray  # "", or space and direction: "global_load", "shared_atomic", ...
    ptx_line: np.ndarray  # in `Kernel.ptx`, from 1. A function called twice has its lines twice.
    source_line: np.ndarray  # in the kernel's own file; 0 where unknown
    executed: np.ndarray  # by warps, whether or not a predicate leaves them any lane
    lanes: np.ndarray  # threads that it acted on
    critical: np.ndarray  # times on the longest path through an average block
    flops: np.ndarray
    requests: np.ndarray  # memory instructions with at least one lane
    useful_bytes: np.ndarray  # what the lanes asked for
    sectors: np.ndarray
    lines: np.ndarray  # 128-byte lines, each a tag look-up in L1
    fresh_lines: np.ndarray  # global ones, with a sector that their warp hasn't touched before
    fresh_requests: np.ndarray  # with such a line
    far_requests: np.ndarray  # with a pair of sectors that is new to their warp
    gathered_lines: np.ndarray  # global ones, whose addresses come from data
    wavefronts: np.ndarray  # passes through the 32 banks; for constants, distinct addresses
    # Atomics: for each request, 1 and the further lanes on its busiest address. In global memory,
    # those on each sector's.
    collisions: np.ndarray
    l2_sectors: np.ndarray  # that go on to L2
    l2_requests: np.ndarray  # lines with a sector that goes on to L2
    dram_sectors: np.ndarray  # that go on to DRAM


@dataclass(frozen=True)
class Footprint:
    """What a launch touches of one buffer."""

    extent_bytes: int  # from the buffer's start to the last byte touched
    span_bytes: int  # from the first byte touched to the last
    read_bytes: float  # distinct
    written_bytes: float  # distinct
    room_bytes: float  # of the 128-byte lines that hold either
    needs_input: bool  # it is read before it is written, so the host must copy it in


@dataclass(frozen=True)
class Swap:
    """A global compare-and-swap. Its rows are those of `Instructions`."""

    row: int
    entry: int  # the row that a thread runs once for each update, however many tries that takes
    looks_first: bool  # a thread reads the value, and may see no need to swap
    accumulates: bool  # every success changes the value, as in a sum and unlike a maximum


@dataclass(frozen=True)
class Profile:
    kernel: Kernel
    launch: Launch
    sms: int
    cache: Cache
    occupancy: Occupancy
    counts: Counts
    instructions: Instructions
    machine_runs: np.ndarray  # of each machine instruction, by warps
    mix: Mapping[str, float]  # machine instructions by pipe, as `pipeline.sass` names them
    footprints: Mapping[str, Footprint]  # by buffer name
    block_work: np.ndarray  # each sampled block's instructions over the mean, in launch order
    block_paths: np.ndarray  # the same of its busiest warp, if that is less
    block_shares: np.ndarray  # the share of the grid that each stands for
    warp_balance: float  # a block's mean warp's instructions over its busiest warp's
    hottest_atomics: float  # turns that global atomics take at the busiest 32-byte sector
    hottest_atomic_requests: float  # the requests that take them
    hottest_slice_turns: float  # and the turns at the busiest slice of L2
    swaps: tuple[Swap, ...]
    constant_bytes: int  # what one block's reads span of `__constant__` variables
    stacks_bytes: float  # what the threads resident on one SM use of local memory
    l1_working_set_bytes: float  # what the blocks resident on one SM touch
    l1_capacity_bytes: float  # what shared memory leaves of L1
    wave_working_set_bytes: float  # what the blocks resident on all SMs touch
    working_set_bytes: float  # what the whole case touches
    lone_write_share: float  # of the sectors written to DRAM, those whose 64-byte neighbour isn't
    short_run_share: float  # of DRAM sectors, the mean of (64 / contiguous bytes round it) ** 1.5
    handed_lines: float  # times that a block reads and writes a line after another did
    flushed_bytes: float  # what earlier work wrote, and this launch pushes out of L2
    assumptions: tuple[str, ...]
