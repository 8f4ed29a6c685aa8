"""Hong and Kim 2009: memory warp parallelism (MWP) against computation warp parallelism (CWP).

The paper's second case also fires when `Comp > Mem`. That makes more arithmetic take less time, so
the clause is left out.
"""

import math
from dataclasses import dataclass

from pipeline.analytical.average_warp import average_warp
from pipeline.analytical.estimate import Estimate
from pipeline.devices import Device
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

_LINE_SECTORS = 4


@dataclass(frozen=True)
class Inputs:
    """Named as in the paper. Counts are per thread, and times in cycles."""

    comp: float
    coal: float
    uncoal: float
    barriers: float
    u: float  # transactions per uncoalesced access
    n: int  # resident warps
    b: int  # resident blocks
    rep: float  # times that an SM is filled
    mem_ld: float
    d_u: float
    d_c: float
    issue: float
    bytes_per_access: float
    bytes_per_cycle: float  # one SM's share of the bandwidth


def cycles(k: Inputs) -> float:
    accesses = k.coal + k.uncoal
    comp = k.issue * (k.comp + accesses)
    if not accesses:
        return comp * k.n * k.rep
    mem = (k.mem_ld + (k.u - 1) * k.d_u) * k.uncoal + k.mem_ld * k.coal
    mem_l = mem / accesses
    dep = (k.d_u * k.u * k.uncoal + k.d_c * k.coal) / accesses
    by_bandwidth = (
        k.bytes_per_cycle * mem_l / k.bytes_per_access if k.bytes_per_access else math.inf
    )
    mwp = min(mem_l / dep, by_bandwidth, k.n)
    cwp = min((mem + comp) / comp, k.n)
    others = max(mwp - 1, 0)
    # Where most threads make no access, an average thread still has one period of computing.
    period = comp / max(accesses, 1)
    if mwp == cwp == k.n:
        execution = mem + comp + period * others
    elif cwp >= mwp:
        execution = mem * k.n / mwp + period * others
    else:
        execution = mem_l + comp * k.n
    return (execution + dep * others * k.barriers * k.b) * k.rep


def estimate(profile: Profile, device: Device) -> Estimate:
    warp, table = average_warp(profile, device), profile.instructions
    requests, sectors = table.requests[warp.accesses], table.sectors[warp.accesses]
    scattered = sectors > (_LINE_SECTORS + 1) * requests
    uncoal = float(requests[scattered].sum())
    sector_cycles = SECTOR_BYTES / device.l1_bytes_per_cycle
    inputs = Inputs(
        comp=max(warp.instructions - warp.requests, 0),
        coal=float(requests[~scattered].sum()) / warp.warps,
        uncoal=uncoal / warp.warps,
        barriers=profile.counts.barriers / warp.warps,
        u=float(sectors[scattered].sum()) / uncoal if uncoal else 1,
        n=warp.resident_warps,
        b=warp.resident_blocks,
        rep=warp.blocks_per_sm / warp.resident_blocks,
        mem_ld=warp.latency_cycles,
        d_u=1,  # L1 looks up one tag a cycle
        d_c=max(_LINE_SECTORS * sector_cycles, WARP_LANES / device.lanes["lsu"]),
        issue=WARP_LANES / device.lanes["fp32"],
        bytes_per_access=warp.dram_bytes_per_request,
        bytes_per_cycle=device.dram_bytes_per_s / device.clock_hz / profile.sms,
    )
    time_s = cycles(inputs) / device.clock_hz
    compute_s = inputs.issue * warp.instructions * inputs.n * inputs.rep / device.clock_hz
    bounds_s = {"compute": compute_s, "memory": max(time_s - compute_s, 0)}
    return Estimate(time_s + device.launch_s, bounds_s)
