"""Kothapalli et al. 2009, "A performance prediction model for the CUDA GPGPU platform".

A thread's cycles are the larger of its arithmetic and memory costs (MAX: latency fully hidden), or
both (SUM: none hidden).
"""

import operator
from collections.abc import Callable

from pipeline.analytical.average_warp import average_warp
from pipeline.analytical.estimate import Estimate
from pipeline.devices import Device
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

_DEPTH = 4  # D, and the cycles of an operation at full rate or a conflict-free shared access


def kernel_cycles(c_t: float, n_b: int, n_w: int, n_c: float, depth: int = _DEPTH) -> float:
    """`n_b` blocks of `n_w` warps on an SM of `n_c` cores, where a thread takes `c_t` cycles."""
    return n_b * n_w * WARP_LANES * c_t / (n_c * depth)


def global_access_cycles(latency_cycles: float, threads_served: float) -> float:
    return (latency_cycles + threads_served) / threads_served


def estimate_max(profile: Profile, device: Device) -> Estimate:
    return _estimate(profile, device, max)


def estimate_sum(profile: Profile, device: Device) -> Estimate:
    return _estimate(profile, device, operator.add)


def _estimate(
    profile: Profile, device: Device, combine: Callable[[float, float], float]
) -> Estimate:
    warp, counts, n_c = average_warp(profile, device), profile.counts, device.lanes["fp32"]
    slower_pipes = sum(
        profile.mix.get(pipe, 0) * max(n_c / lanes - 1, 0)
        for pipe, lanes in device.lanes.items()
        if pipe != "lsu"
    )
    arithmetic = warp.instructions - warp.requests - counts.shared_requests / warp.warps
    n_comp = _DEPTH * (max(arithmetic, 0) + slower_pipes / warp.warps)
    n_memory = _DEPTH * counts.shared_wavefronts / warp.warps
    if warp.requests:
        transactions = max(profile.instructions.lines[warp.accesses].sum() / warp.warps, 1e-9)
        served = WARP_LANES * warp.requests / transactions
        n_memory += warp.requests * global_access_cycles(device.dram_latency_cycles, served)

    def time_s(c_t: float) -> float:
        slowest = c_t / (profile.warp_balance or 1)
        n_w = profile.launch.warps_per_block
        return float(kernel_cycles(slowest, warp.blocks_per_sm, n_w, n_c) / device.clock_hz)

    bounds_s = {"compute": time_s(n_comp), "memory": time_s(n_memory)}
    return Estimate(time_s(combine(n_comp, n_memory)) + device.launch_s, bounds_s)
