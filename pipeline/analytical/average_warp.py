"""A profile as the published models see it: one average warp on the busiest SM.

Their papers predate data caches. So that they are fair baselines on today's GPUs, they get the
traced latency and DRAM traffic of an access, not those of a miss.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.devices import Device
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace import Profile


@dataclass(frozen=True)
class AverageWarp:
    warps: int  # in the launch
    blocks_per_sm: int  # over the whole launch
    resident_blocks: int
    resident_warps: int
    instructions: float
    requests: float  # to global and local memory
    sectors: float
    latency_cycles: float  # of one request
    dram_bytes_per_request: float
    accesses: np.ndarray  # which entries of `Profile.instructions` make those requests


def average_warp(profile: Profile, device: Device) -> AverageWarp:
    launch, table = profile.launch, profile.instructions
    warps = launch.blocks * launch.warps_per_block
    blocks_per_sm = math.ceil(launch.blocks / profile.sms)
    resident_blocks = min(profile.occupancy.blocks_per_sm, blocks_per_sm)
    accesses = np.flatnonzero(table.sectors)
    requests, sectors = float(table.requests[accesses].sum()), float(table.sectors.sum())
    past_l1 = min(1.0, float(table.l2_sectors.sum()) / max(sectors, 1))
    past_l2 = min(past_l1, profile.counts.dram_bytes / SECTOR_BYTES / max(sectors, 1))
    return AverageWarp(
        warps=warps,
        blocks_per_sm=blocks_per_sm,
        resident_blocks=resident_blocks,
        resident_warps=resident_blocks * launch.warps_per_block,
        instructions=max(profile.counts.warp_instructions / warps, 1),
        requests=requests / warps,
        sectors=sectors / warps,
        latency_cycles=(1 - past_l1) * device.l1_latency_cycles
        + (past_l1 - past_l2) * device.l2_latency_cycles
        + past_l2 * device.dram_latency_cycles,
        dram_bytes_per_request=profile.counts.dram_bytes / max(requests, 1),
        accesses=accesses,
    )
