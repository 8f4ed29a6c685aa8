"""How warps share an SM, and how SMs share L2 and DRAM.

A closed queueing network takes the longer of one customer's own time and its busiest resource's
demand, and somewhat more where the two are close. A p-norm has that shape, is smooth, and takes
fractions of a customer. Its exponent grows with the number of independent customers, as the knee
of an exact mean-value analysis sharpens.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.analytical.mechanistic.gpu_demands import GpuDemands
from pipeline.analytical.mechanistic.sm_demands import per_scheduler
from pipeline.analytical.mechanistic.timeline import Timeline
from pipeline.analytical.mechanistic.work import ratio
from pipeline.devices import SCHEDULERS, Device

_PIPE_SHARPNESS = 3.3  # between an SM's arithmetic pipes, or between its L1 and its port
_SM_SHARPNESS = 6.9  # between those two groups
_GPU_SHARPNESS = 7.0  # between the resources that all SMs share
_WARP_KNEE, _BLOCK_KNEE, _KNEE_GROWTH = 1.6, 1.95, 0.27  # exponent: knee + growth × sqrt(customers)
_WARP_LAUNCH_CYCLES = 1.2
_BARRIER_WARP_CYCLES = 0.9
_BARRIER_STALL_CYCLES = 7.0  # of that latency, which the timeline has counted
_LOCKSTEP_WAITS = 1.2  # at the start of a phase, which nothing hides

# Shares of the idle latency that a wait gains from the traffic of others.
_DRAM_QUEUE = 0.055
_L2_QUEUE = 0.36
_SATURATION = 0.56  # a queue is bounded, so it grows as busy / (1 - this × busy)
_FIXED_POINT_STEPS = 4


@dataclass(frozen=True)
class BlockCost:
    """An average block with the GPU to itself."""

    warps: int
    cycles: float  # from taking its slot to handing it on
    latency_cycles: float  # the same, were its warps never in each other's way
    wait_cycles: float  # of one wait for L2 or DRAM
    lockstep: float  # the share of its time in which its warps wait or work all together
    demands: np.ndarray  # cycles of each of the SM's resources
    per_scheduler: np.ndarray  # which of those are divided among its schedulers
    l2_wait_cycles: float  # the idle latencies of the waits that `cycles` depends on
    dram_wait_cycles: float
    dram_requests: float  # that such a wait is for the last of


def _norm(values: np.ndarray, exponent: float) -> np.ndarray:
    """A smooth maximum along the first axis."""
    largest = np.maximum(values.max(axis=0), 1e-30)
    return largest * ((values / largest) ** exponent).sum(axis=0) ** (1 / exponent)


def _smooth_max(first: float, second: float, exponent: float) -> float:
    small, large = sorted((first, second))
    return large * (1 + (small / large) ** exponent) ** (1 / exponent)


def _crowding(warps: float) -> float:
    """A warp stays on one scheduler, so 5 warps take as long there as 8."""
    return math.ceil(warps / SCHEDULERS) * SCHEDULERS / warps


def _contention(demands: np.ndarray, sharers: np.ndarray, knee: float) -> np.ndarray:
    """The busiest resource's demand, scaled to nothing for a customer that has it to itself."""
    issue, fp32, *pipes, l1, port, constants = demands * (1 - sharers**-knee) ** (1 / knee)
    # A full-rate FP32 pipe takes an instruction whenever one issues, so the two are one queue.
    arithmetic = _norm(np.array([np.maximum(issue, fp32), *pipes]), _PIPE_SHARPNESS)
    memory = _norm(np.array([l1, port]), _PIPE_SHARPNESS)
    return _norm(np.array([arithmetic, memory, constants]), _SM_SHARPNESS)


def block_cost(
    timeline: Timeline, demands: np.ndarray, critical: np.ndarray, warps: int, device: Device
) -> BlockCost:
    """Barriers cut a block into phases that can't overlap. `demands` is for one block."""
    barriers, phase = np.unique(timeline.phase, return_inverse=True)
    repeats = np.where(barriers > 0, critical[barriers], 1.0)
    busy, memory, waits, dram_waits = (
        np.bincount(phase, column)
        for column in (
            timeline.busy_cycles,
            timeline.memory_cycles,
            timeline.memory_waits,
            timeline.dram_waits,
        )
    )
    by_phase = np.array([np.bincount(phase, row) for row in demands])
    # Warps start a phase together, so nothing hides their first wait. Then they drift apart.
    first = np.minimum(ratio(repeats * _LOCKSTEP_WAITS, waits), 1.0)
    alone = busy + memory * (1 - first)
    knee = _WARP_KNEE + _KNEE_GROWTH * math.sqrt(warps)
    active = np.clip(ratio(by_phase[0] * SCHEDULERS, np.bincount(phase, critical)), 1, warps)
    divided = per_scheduler(device)
    crowded = by_phase.copy()
    crowded[divided] *= np.maximum(_crowding(warps), SCHEDULERS / active)
    sharers = np.where(divided[:, None], np.ceil(active / SCHEDULERS - 0.01), active)
    demand = _contention(crowded, sharers, knee)
    together = np.maximum(_norm(np.array([alone, demand]), knee), crowded.max(axis=0))
    exposed = first + (1 - first) * ratio(alone, together) ** (knee - 1)
    phases = memory * first + together

    barrier_cycles = (
        device.barrier_latency_cycles - _BARRIER_STALL_CYCLES + _BARRIER_WARP_CYCLES * (warps - 1)
    )
    idle = device.block_turnover_cycles + _WARP_LAUNCH_CYCLES * warps
    idle += barrier_cycles * repeats[barriers > 0].sum()
    cycles = float(phases.sum() + idle)
    all_dram_waits = max(dram_waits.sum(), 1e-9)
    waiting_warps = warps ** math.sqrt(first @ dram_waits / all_dram_waits)
    return BlockCost(
        warps=warps,
        cycles=cycles,
        latency_cycles=float(busy.sum() + memory.sum() + idle),
        wait_cycles=float(memory.sum() / max(waits.sum(), 1)),
        lockstep=float(1 - (phases * (1 - first)) @ (waits > 0) / cycles),
        demands=by_phase.sum(axis=1),
        per_scheduler=divided,
        l2_wait_cycles=float(exposed @ waits * device.l2_latency_cycles),
        dram_wait_cycles=float(exposed @ dram_waits * device.dram_latency_cycles),
        dram_requests=max(timeline.dram_requests.sum() / all_dram_waits * waiting_warps, 1.0),
    )


def wave_cycles(block: BlockCost, resident: float, gpu: GpuDemands, share: float) -> float:
    """The time of `resident` blocks on the busiest SM, while the GPU does `share` of its work."""
    demands = resident * block.demands
    demands[block.per_scheduler] *= _crowding(resident * block.warps)
    knee = _BLOCK_KNEE + _KNEE_GROWTH * math.sqrt(resident * block.warps ** (1 - block.lockstep))
    neighbours = resident * _crowding(resident * block.warps) / _crowding(block.warps)
    sharers = np.where(block.per_scheduler, max(neighbours, 1), resident)
    on_sm = float(_contention(demands, sharers, knee))
    on_gpu = float(_norm(np.array(gpu.cycles), _GPU_SHARPNESS)) * share

    def after(cycles: float) -> float:
        """The wave's time with the queues that it would make if it took `cycles`."""
        alone = block.cycles + _queued_cycles(block, gpu, share / cycles)
        return _smooth_max(_smooth_max(alone, on_sm, knee), on_gpu, _GPU_SHARPNESS)

    cycles = max(block.cycles, on_sm, on_gpu)
    for _ in range(_FIXED_POINT_STEPS):
        cycles = math.sqrt(cycles * after(cycles))
    return (cycles + after(cycles)) / 2


def _queued_cycles(block: BlockCost, gpu: GpuDemands, rate: float) -> float:
    """What a block's waits gain. The last of n requests comes later by about ln(n) queues."""
    l2_busy, dram_busy = gpu.l2_cycles * rate, gpu.dram_cycles * rate
    l2_queue = _L2_QUEUE * l2_busy / (1 - _SATURATION * l2_busy)
    dram_queue = dram_busy * (_DRAM_QUEUE / (1 - _SATURATION * dram_busy) + gpu.write_delay)
    dram_queue *= 1 + math.log(block.dram_requests)
    return block.l2_wait_cycles * l2_queue + block.dram_wait_cycles * dram_queue
