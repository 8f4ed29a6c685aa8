"""From one block's cost to a launch's time: waves, the tail, imbalance and the launch itself."""

import math
from dataclasses import replace

import numpy as np

from pipeline.analytical.estimate import Estimate
from pipeline.analytical.mechanistic.floor import floor_s
from pipeline.analytical.mechanistic.gpu_demands import GPU_RESOURCES, gpu_demands
from pipeline.analytical.mechanistic.queueing import BlockCost, block_cost, wave_cycles
from pipeline.analytical.mechanistic.sm_demands import SM_RESOURCES, sm_demands
from pipeline.analytical.mechanistic.timeline import solo_timeline
from pipeline.analytical.mechanistic.work import Work, machine_work
from pipeline.devices import Device
from pipeline.trace import Profile

BOUNDS = (*SM_RESOURCES, *GPU_RESOURCES, "latency", "launch")

_COLD_START_S = 1.5e-6  # nothing overlaps the launch, and code and constants come from DRAM
_COLD_FETCH_CYCLES = 7.0  # for each instruction, where the code is long
_RAMP_WAITS = 2.7  # to fill the memory system's queues, and to drain them
_EARLY_RELEASE = 0.75  # a block holds its place for its time × its warps' balance ** this
_BUNCHING = 0.1  # the last wave's blocks go to the SMs that come free first, and crowd them


def estimate(profile: Profile, device: Device) -> Estimate:
    blocks, slots = profile.launch.blocks, profile.occupancy.blocks_per_sm
    work = machine_work(profile)
    on_sm = sm_demands(work, profile, device) / blocks
    timeline = solo_timeline(work, device)
    block = block_cost(timeline, on_sm, work.critical, work.warps_per_block, device)
    shared = gpu_demands(work, profile, device)

    full, rest = divmod(blocks, slots * profile.sms)
    waves = full + (rest > 0)
    # A warp that ends early makes room for those of the next block, unless a barrier holds it.
    is_free = not profile.counts.barriers and profile.occupancy.limiter in ("warps", "registers")
    held = profile.warp_balance ** (_EARLY_RELEASE * is_free * (1 - 1 / waves))
    steady = replace(block, cycles=block.cycles * max(held, slots / device.max_blocks_per_sm))

    def wave(size: int, cost: BlockCost) -> float:
        spread = math.ceil(size / profile.sms)
        resident = spread + _BUNCHING * (min(slots, size) - spread) * (full > 0)
        return wave_cycles(cost, resident, shared, size / blocks)

    even = full * wave(slots * profile.sms, steady) + (wave(rest, block) if rest else 0.0)
    demands = [*(block.demands * math.ceil(blocks / profile.sms)), *shared.cycles]
    # The launch's own cost stands for the first block's turnover.
    turnover = device.block_turnover_cycles
    ramps = min(_RAMP_WAITS * block.wait_cycles, block.latency_cycles - turnover)
    straggler = _straggler_cycles(profile, block, even, turnover + block.wait_cycles)
    by_instruction = np.vstack([on_sm * math.ceil(blocks / profile.sms), shared.by_instruction])
    apart = _unoverlapped_cycles(work, by_instruction) / waves
    busiest = max(*demands, by_instruction.sum(axis=1).max() + apart)
    cycles = float(max(even - turnover, straggler - turnover, busiest + ramps))
    fetch_s = np.count_nonzero(work.executed) * _COLD_FETCH_CYCLES / device.clock_hz
    launch_s = device.launch_s + max(_COLD_START_S, float(fetch_s)) * (profile.cache == "cold")

    in_turn = block.latency_cycles * waves - turnover
    longest = (block.latency_cycles - turnover - block.wait_cycles) * profile.block_paths.max()
    bounds = [*demands, min(max(in_turn, longest), cycles)]
    bounds_s = [float(bound / device.clock_hz) for bound in bounds]
    return Estimate(
        time_s=max(cycles / device.clock_hz + launch_s, floor_s(profile, device)),
        bounds_s=dict(zip(BOUNDS, [*bounds_s, launch_s], strict=True)),
    )


def _unoverlapped_cycles(work: Work, demands: np.ndarray) -> float:
    """What is lost if all warps are in the same outer loop at once, as those of one wave are."""
    in_loop = np.ones(demands.shape[1], bool)
    for block in work.code.blocks.values():
        in_loop[block.start : block.stop] = block.region != 0
    stages = np.add.reduceat(demands, np.flatnonzero(np.diff(in_loop, prepend=~in_loop[0])), axis=1)
    return float(stages.max(axis=0).sum() - stages.sum(axis=1).max())


def _straggler_cycles(profile: Profile, block: BlockCost, even_cycles: float, idle: float) -> float:
    """When the last block ends, if blocks start in order and some have more to do than others."""
    work, shares = profile.block_work, profile.block_shares
    if len(work) < 2 or work.max() < 1.01:
        return 0.0
    resident = min(profile.occupancy.blocks_per_sm * profile.sms / profile.launch.blocks, 1.0)
    begun, done = np.cumsum(shares), np.cumsum(work * shares) / (work @ shares)
    # A block shares its SM for as long as the blocks that start about then take, and then has it.
    firsts = np.clip(begun - shares / 2 - resident / 2, 0, 1 - resident)
    before, after = np.interp([firsts, firsts + resident], np.append(0, begun), np.append(0, done))
    others = np.maximum((after - before) / resident, 1)
    waiting = np.clip((begun - resident) / resident, 0, 1)
    starts = np.maximum(done - resident * np.maximum(work, others), 0) * waiting * even_cycles
    crowded = np.minimum(work, others) * even_cycles * resident
    # Alone, its time follows its longest path as far as it waits, and else all of its work.
    waits = min(block.latency_cycles / block.cycles, 1)
    rest = np.maximum(profile.block_paths**waits * work ** (1 - waits) - others, 0)
    return float((starts + crowded + rest * max(block.cycles - idle, 0)).max())
