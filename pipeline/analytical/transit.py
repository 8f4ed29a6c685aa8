"""Li, Tay, Kumar and Corporaal 2015, "Transit", reconstructed from its abstract.

An SM's threads are computing or waiting for memory. Those that wait draw a supply of requests
served, those that compute make a demand for more, and the SM runs where the two curves cross.
"""

import math
from dataclasses import dataclass

from pipeline.analytical.average_warp import average_warp
from pipeline.analytical.estimate import Estimate
from pipeline.devices import SCHEDULERS, Device
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace import Profile


@dataclass(frozen=True)
class Curves:
    """One SM's supply and demand, in requests per cycle. For a GPU, a thread is a warp."""

    threads: float  # n
    compute_cycles: float  # Z, for each request
    lanes: float  # M
    peak_requests_per_cycle: float  # R
    latency_cycles: float  # L

    def supply(self, waiting: float) -> float:
        return min(waiting / self.latency_cycles, self.peak_requests_per_cycle)

    def demand(self, computing: float) -> float:
        return min(computing, self.lanes) / self.compute_cycles

    @property
    def limits(self) -> dict[str, float]:
        return {
            "memory": self.peak_requests_per_cycle,
            "compute": self.lanes / self.compute_cycles,
            "thread": self.threads / (self.latency_cycles + self.compute_cycles),
        }

    @property
    def throughput(self) -> float:
        """The height of the crossing."""
        return min(self.limits.values())

    @property
    def bound(self) -> str:
        """What holds the throughput down; "capacity" where everything does at once."""
        binding = [
            name for name, limit in self.limits.items() if math.isclose(limit, self.throughput)
        ]
        return "capacity" if len(binding) == len(self.limits) else binding[0]

    @property
    def waiting(self) -> float:
        """k at the crossing. Threads queue for whichever side is saturated."""
        if self.bound == "memory":
            return self.threads - self.throughput * self.compute_cycles
        return self.throughput * self.latency_cycles


def curves(profile: Profile, device: Device) -> Curves:
    """A kernel that makes no request counts as making one a warp."""
    warp = average_warp(profile, device)
    requests = warp.requests or 1
    dram_bytes_per_cycle = device.dram_bytes_per_s / device.clock_hz / profile.sms
    cycles_per_request = max(
        warp.dram_bytes_per_request / dram_bytes_per_cycle,
        max(warp.sectors / requests, 1) * SECTOR_BYTES / device.l1_bytes_per_cycle,
    )
    return Curves(
        threads=warp.resident_warps,
        compute_cycles=warp.instructions / requests,
        lanes=SCHEDULERS,
        peak_requests_per_cycle=1 / cycles_per_request,
        latency_cycles=warp.latency_cycles,
    )


def estimate(profile: Profile, device: Device) -> Estimate:
    warp = average_warp(profile, device)
    requests = (warp.requests or 1) * warp.blocks_per_sm * profile.launch.warps_per_block
    bounds_s = {
        name: requests / limit / device.clock_hz
        for name, limit in curves(profile, device).limits.items()
    }
    return Estimate(max(bounds_s.values()) + device.launch_s, bounds_s)
