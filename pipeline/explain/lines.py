"""A launch's time, shared out among the lines of its source."""

import numpy as np

from pipeline.analytical.mechanistic import estimate
from pipeline.analytical.mechanistic.gpu_demands import gpu_demands
from pipeline.analytical.mechanistic.sm_demands import SM_RESOURCES, sm_demands
from pipeline.analytical.mechanistic.timeline import solo_timeline
from pipeline.analytical.mechanistic.work import machine_work
from pipeline.devices import Device
from pipeline.explain.listing import source_lines
from pipeline.trace import Profile

_SHARPNESS = 3  # a resource that is half as busy as the bottleneck gets an eighth of its blame


def line_shares(profile: Profile, device: Device) -> dict[int, float]:
    """Each resource takes blame by how busy it is, and passes it on to the lines that use it.

    What the launch itself and block dispatch take belongs to no line.
    """
    work, table = machine_work(profile), profile.instructions
    timeline = solo_timeline(work, device)
    l2_cycles, dram_cycles, atomic_cycles = gpu_demands(work, profile, device).by_instruction
    uses = dict(zip(SM_RESOURCES, sm_demands(work, profile, device), strict=True)) | {
        "L2 bandwidth": l2_cycles,
        "DRAM bandwidth": dram_cycles,
        "global atomics": atomic_cycles,
        "latency": timeline.busy_cycles + timeline.memory_cycles,
    }
    bounds_s = estimate(profile, device).bounds_s
    blame = {name: bound_s**_SHARPNESS for name, bound_s in bounds_s.items()}
    shares = sum(blame[name] * use / use.sum() for name, use in uses.items() if use.any())
    line_of = np.zeros(max(table.ptx_line.max(), work.code.ptx_line.max()) + 1, int)
    line_of[table.ptx_line] = source_lines(profile)
    totals = np.bincount(line_of[work.code.ptx_line], shares / sum(blame.values()))
    return {line: share for line, share in enumerate(totals.tolist()) if line and share > 0}
