"""The time that no launch can beat."""

from pipeline.devices import SCHEDULERS, Device
from pipeline.trace import Profile

_CLOCK_HEADROOM = 1.15  # a cool card boosts above its usual clock
_LEAST_LAUNCH_SHARE = 0.5


def floor_s(profile: Profile, device: Device) -> float:
    """The longest of issue, arithmetic and unavoidable DRAM traffic, each at its peak."""
    counts = profile.counts
    cycles_per_s = min(profile.sms, profile.launch.blocks) * device.clock_hz * _CLOCK_HEADROOM
    touched_bytes = sum(max(f.read_bytes, f.written_bytes) for f in profile.footprints.values())
    return max(
        counts.warp_instructions / SCHEDULERS / cycles_per_s,
        counts.flops_fp32 / (2 * device.lanes["fp32"]) / cycles_per_s,
        counts.flops_fp64 / (2 * device.lanes["fp64"]) / cycles_per_s,
        min(touched_bytes - device.l2_bytes, counts.dram_bytes) / device.dram_peak_bytes_per_s,
        device.launch_s * _LEAST_LAUNCH_SHARE,
    )
