"""The one function that makes features, for training and for prediction.

Every feature is dimensionless, and none names a kernel or a GPU, so that what is learnt of one
carries to others.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipeline.analytical import MODELS, Estimate, mechanistic
from pipeline.analytical.average_warp import average_warp
from pipeline.analytical.roofline import compulsory_bytes
from pipeline.devices import Device
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

ANALYTICAL_PREFIXES = ("bound_", "model_")  # of the features that the analytical models give

_CONSTANT_BYTES = 64 * 1024  # the most that a kernel may have
_FEATURE_CODE = (
    "workload/values.py",
    *(f"{name}/**/*.py" for name in ("cuda", "devices", "ptx", "sass", "trace", "analytical")),
    "learn/features.py",
)


@dataclass(frozen=True)
class Analysis:
    """All that is known of a case before learning. Times are totals over its launches."""

    models_s: Mapping[str, float]
    bounds_s: Mapping[str, float]  # the mechanistic model's
    floor_s: float
    features: Mapping[str, float]


def analyse(profiles: Sequence[Profile], device: Device) -> Analysis:
    """A case's features are the mean of its launches', weighted by their mechanistic times."""
    models_s: dict[str, float] = defaultdict(float)
    bounds_s: dict[str, float] = defaultdict(float)
    weighted: dict[str, float] = defaultdict(float)
    floor_s = 0.0
    for profile in profiles:
        repeat = profile.launch.repeat
        estimates = {name: model(profile, device) for name, model in MODELS.items()}
        ours = estimates["mechanistic"]
        floor_s += repeat * float(mechanistic.floor_s(profile, device))
        for name, estimate in estimates.items():
            models_s[name] += repeat * float(estimate.time_s)
        for name, bound_s in ours.bounds_s.items():
            bounds_s[name] += repeat * float(bound_s)
        for name, value in (_analytical(estimates, device) | _counted(profile, device)).items():
            weighted[name] += repeat * float(ours.time_s * value)
    features = {name: total / models_s["mechanistic"] for name, total in weighted.items()}
    return Analysis(dict(models_s), dict(bounds_s), floor_s, features)


@cache
def code_hash() -> str:
    """Changes with any edit to the code between a measurement and its features."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for pattern in _FEATURE_CODE:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _analytical(estimates: Mapping[str, Estimate], device: Device) -> dict[str, float]:
    ours = estimates["mechanistic"]
    largest, second = sorted(ours.bounds_s.values(), reverse=True)[:2]
    return {
        **{f"bound_{name}": bound_s / ours.time_s for name, bound_s in ours.bounds_s.items()},
        **{
            f"model_{name}": estimate.time_s / ours.time_s
            for name, estimate in estimates.items()
            if estimate is not ours
        },
        "bound_largest": largest / ours.time_s,
        "bound_second_over_largest": _ratio(second, largest),
        "model_launch": device.launch_s / ours.time_s,
    }


def _counted(profile: Profile, device: Device) -> dict[str, float]:
    counts, launch, warp = profile.counts, profile.launch, average_warp(profile, device)
    instructions = counts.warp_instructions
    sm_cycles_per_s = device.clock_hz * profile.sms
    l2_bytes = counts.l2_read_bytes + counts.l2_write_bytes
    waves = launch.blocks / (profile.occupancy.blocks_per_sm * profile.sms)
    per_instruction = {
        "load_requests": counts.global_load_requests,
        "store_requests": counts.global_store_requests,
        "atomic_requests": counts.global_atomic_requests,
        "local_requests": counts.local_requests,
        "shared_wavefronts": counts.shared_wavefronts,
        "barriers": counts.barriers,
        "hottest_atomics": profile.hottest_atomic_requests * profile.sms,
        "l2_cycles": l2_bytes / device.l2_bytes_per_s * sm_cycles_per_s,
        "dram_cycles": counts.dram_bytes / device.dram_bytes_per_s * sm_cycles_per_s,
        **{
            f"{pipe}_cycles": profile.mix.get(pipe, 0) * WARP_LANES / device.lanes[pipe]
            for pipe in ("fp32", "fp64", "fp16", "int", "imad", "sfu", "convert", "shuffle")
        },
    }
    table = profile.instructions
    stores, atomics = table.access == "global_store", table.collisions > 0
    return {
        **{
            f"{name}_per_instruction": _ratio(n, instructions)
            for name, n in per_instruction.items()
        },
        "tensor_share": _ratio(counts.flops_tensor, counts.flops_tensor + counts.flops_fp32),
        "occupancy": warp.resident_warps * WARP_LANES / device.max_threads_per_sm,
        "resident_blocks": warp.resident_blocks,
        "warps_per_block": launch.warps_per_block,
        "waves": waves,
        "instructions_per_warp": warp.instructions,
        "active_lanes": _ratio(table.lanes.sum(), table.executed.sum() * WARP_LANES),
        "warp_balance": profile.warp_balance,
        "busiest_block": profile.block_work.max(initial=1),
        "sectors_per_load": _ratio(counts.global_load_sectors, counts.global_load_requests),
        "sectors_per_store": _ratio(counts.global_store_sectors, counts.global_store_requests),
        "wavefronts_per_request": _ratio(counts.shared_wavefronts, counts.shared_requests),
        "l1_misses": _ratio(counts.l2_read_bytes, counts.global_load_sectors * SECTOR_BYTES),
        "l2_misses": _ratio(counts.dram_bytes, l2_bytes),
        "dram_write_share": _ratio(counts.dram_write_bytes, counts.dram_bytes),
        "gathered_share": _ratio(table.gathered_lines.sum(), table.lines.sum()),
        "sectors_per_l2_request": _ratio(table.l2_sectors.sum(), table.l2_requests.sum()),
        "store_fill": _ratio(table.useful_bytes[stores].sum(), counts.l2_write_bytes),
        "l2_write_share": _ratio(counts.l2_write_bytes, l2_bytes),
        "atomic_collisions": _ratio(table.collisions.sum(), table.requests[atomics].sum()),
        "stack_pressure": _ratio(profile.stacks_bytes, profile.l1_capacity_bytes),
        "constant_share": profile.constant_bytes / _CONSTANT_BYTES,
        "short_run_share": profile.short_run_share,
        "handed_share": _ratio(profile.handed_lines, table.lines[stores].sum()),
        "flushed_share": _ratio(profile.flushed_bytes, counts.dram_bytes),
        "refetched_share": _ratio(counts.dram_bytes, compulsory_bytes(profile)),
        "merged_share": _ratio(table.l2_sectors[stores].sum(), table.sectors[stores].sum()),
        "lone_write_share": profile.lone_write_share,
        "l1_pressure": _ratio(profile.l1_working_set_bytes, profile.l1_capacity_bytes),
        "l2_wave_pressure": profile.wave_working_set_bytes / device.l2_bytes,
        "l2_pressure": profile.working_set_bytes / device.l2_bytes,
        "sm_share": profile.sms / device.sms,
        "cold": profile.cache == "cold",
    }


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
