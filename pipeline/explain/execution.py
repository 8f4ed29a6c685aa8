"""Causes in a kernel's arithmetic and in the shape of its launch."""

import math
import re
from dataclasses import replace

import numpy as np

from pipeline.devices import Device, occupancy
from pipeline.explain.finding import (
    Finding,
    by_line,
    opcodes_with,
    remixed,
    with_path,
)
from pipeline.explain.listing import source_lines
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

_ACTIVE_SHARE = 0.75  # of a warp's lanes; below it, a line counts as divergent
_FULL_ENOUGH = 0.75  # occupancy
_WAVE_FILL = 0.9
_GOOD_BLOCK_THREADS = 128
_SHORT_WARP = 64  # instructions
_COARSENING = 4
_IMBALANCE = 1.5
_DOUBLE_CONSTANT = re.compile(r"\b0[dD][0-9A-Fa-f]{16}\b")


def widened_floats(profile: Profile, device: Device) -> Finding | None:
    """FP64 on lines that also convert from or to `float`. Data that is `double` is let be."""
    table, lines = profile.instructions, source_lines(profile)
    conversions = opcodes_with(profile, ".f64.f32", ".f32.f64")
    doubles = opcodes_with(profile, ".f64") & (table.flops > 0)
    loaded = opcodes_with(profile, ".f64") & (table.access == "global_load")
    rows = doubles & np.isin(lines, lines[conversions]) if loaded.any() else doubles
    if not conversions.any() or not rows.any():
        return None
    ptx = profile.kernel.ptx.split("\n")
    literal = {
        int(lines[row])
        for row in np.flatnonzero(rows)
        if _DOUBLE_CONSTANT.search(ptx[table.ptx_line[row] - 1])
    }
    reasons = {
        line: "FP64 from a double literal" if line in literal else "FP64 on float data"
        for line in by_line(profile, rows, table.executed)
    }
    share = float(table.executed[rows].sum() / table.executed[doubles].sum())
    fp32, fp64, widenings = (profile.mix.get(pipe, 0) for pipe in ("fp32", "fp64", "convert64"))
    mended = remixed(profile, fp64=fp64 * (1 - share), convert64=widenings * (1 - share))
    counts = replace(mended.counts, flops_fp64=profile.counts.flops_fp64 * (1 - share))
    return Finding(
        next(iter(reasons.values())),
        "write 0.5f for 0.5 and sqrtf for sqrt, and keep variables float, if that is exact enough",
        remixed(replace(mended, counts=counts), fp32=fp32 + fp64 * share),
        reasons,
    )


def divergence(profile: Profile, device: Device) -> Finding | None:
    table, launch = profile.instructions, profile.launch
    rows = (table.executed > 0) & ~opcodes_with(profile, "bra", "ret", "exit")
    slots = table.executed * WARP_LANES
    active = float(table.lanes[rows].sum() / slots[rows].sum()) if rows.any() else 1.0
    if not 0 < active < _ACTIVE_SHARE:
        return None
    mended = remixed(profile, **{pipe: count * active for pipe, count in profile.mix.items()})
    mended = with_path(mended, 1 / active)  # fewer warps do the work, each along the same path
    if launch.threads_per_block / (launch.warps_per_block * WARP_LANES) < _ACTIVE_SHARE:
        return Finding(
            f"partial warps: a block has {launch.threads_per_block} threads",
            "make the block's size a multiple of 32",
            mended,
        )
    reasons = {
        line: f"divergent: {WARP_LANES * lanes / room:.2g} of 32 lanes active"
        for line, (room, lanes) in by_line(profile, rows, slots, table.lanes).items()
        if lanes < _ACTIVE_SHARE * room
    }
    return Finding(
        f"divergence: {WARP_LANES * active:.2g} of a warp's 32 lanes are active on average",
        "give the threads of a warp the same path and trip count, by regrouping the work",
        mended,
        reasons,
    )


def small_blocks(profile: Profile, device: Device) -> Finding | None:
    launch = profile.launch
    merged = _GOOD_BLOCK_THREADS // (launch.warps_per_block * WARP_LANES)
    shared_bytes = (profile.kernel.shared_bytes + launch.shared_bytes) * merged
    too_big = shared_bytes > device.max_shared_bytes_per_block
    if merged < 2 or launch.blocks < merged * profile.sms or too_big:
        return None
    threads = launch.warps_per_block * WARP_LANES * merged
    larger = replace(launch, grid=(-(-launch.blocks // merged), 1, 1), block=(threads, 1, 1))
    fitted = occupancy(device, threads, profile.kernel.registers, shared_bytes)
    return Finding(
        f"small blocks: {launch.blocks:,} of {launch.threads_per_block} threads",
        f"use blocks of {threads} threads or more",
        replace(profile, launch=larger, occupancy=fitted),
    )


def short_blocks(profile: Profile, device: Device) -> Finding | None:
    """Starting a block has a cost, which a block with little to do never earns back."""
    launch = profile.launch
    fewer = launch.blocks // _COARSENING
    instructions = profile.counts.warp_instructions / launch.blocks / launch.warps_per_block
    if instructions > _SHORT_WARP or fewer < profile.occupancy.blocks_per_sm * profile.sms:
        return None
    mended = with_path(profile, launch.blocks / fewer)
    return Finding(
        f"short threads: about {instructions:.0f} instructions each, in {launch.blocks:,} blocks",
        f"give each thread {_COARSENING} times the work, in fewer blocks",
        replace(mended, launch=replace(launch, grid=(fewer, 1, 1))),
    )


def low_occupancy(profile: Profile, device: Device) -> Finding | None:
    held, kernel, launch = profile.occupancy, profile.kernel, profile.launch
    limits = {
        "registers": f"{kernel.registers} registers a thread",
        "shared": f"{kernel.shared_bytes + launch.shared_bytes:,} bytes of shared memory a block",
        "warps": f"blocks of {launch.threads_per_block} threads",
    }
    if held.fraction >= _FULL_ENOUGH or held.limiter not in limits:
        return None
    most = device.max_threads_per_sm // WARP_LANES
    if held.limiter == "warps":
        return None if launch.blocks <= profile.sms else _odd_blocks(profile, device, most)
    full = occupancy(device, launch.threads_per_block, 0, 0)
    return Finding(
        f"too few warps: an SM holds {held.warps_per_sm} of {most}, with {limits[held.limiter]}",
        f"use {'fewer registers' if held.limiter == 'registers' else 'less shared memory'}, "
        "so that more warps hide each other's waits",
        replace(profile, occupancy=replace(full, carveout_bytes=held.carveout_bytes)),
    )


def _odd_blocks(profile: Profile, device: Device, most: int) -> Finding:
    launch = profile.launch
    blocks = -(-launch.blocks * launch.threads_per_block // _GOOD_BLOCK_THREADS)
    smaller = replace(launch, grid=(blocks, 1, 1), block=(_GOOD_BLOCK_THREADS, 1, 1))
    shared_bytes = (profile.kernel.shared_bytes + launch.shared_bytes) * launch.blocks // blocks
    fitted = occupancy(device, _GOOD_BLOCK_THREADS, profile.kernel.registers, shared_bytes)
    return Finding(
        f"too few warps: an SM holds {profile.occupancy.warps_per_sm} of {most}, "
        f"with blocks of {launch.threads_per_block} threads",
        f"use a block size that divides {device.max_threads_per_sm}",
        replace(profile, launch=smaller, occupancy=fitted),
    )


def partial_wave(profile: Profile, device: Device) -> Finding | None:
    """The same work, cut into as many blocks as fill the last wave."""
    blocks, wave = profile.launch.blocks, profile.occupancy.blocks_per_sm * profile.sms
    whole = math.ceil(blocks / wave) * wave
    if blocks > _WAVE_FILL * whole:
        return None
    mended = with_path(profile, blocks / whole)
    mended = replace(mended, launch=replace(profile.launch, grid=(whole, 1, 1)))
    if blocks < wave:
        what = f"too few blocks: {blocks:,}, where the GPU holds {wave:,} at once"
        return Finding(what, "spread the work over more threads, if it can be divided", mended)
    return Finding(
        f"a partial wave: the last of {whole // wave} has {blocks % wave:,} of {wave:,} blocks",
        f"cut the work into a multiple of {wave:,} blocks, or into many more",
        mended,
    )


def imbalance(profile: Profile, device: Device) -> Finding | None:
    heaviest = float(profile.block_work.max(initial=1))
    if heaviest < _IMBALANCE:
        return None
    even = np.ones_like(profile.block_work)
    return Finding(
        f"imbalance: the busiest block does {heaviest:.3g} times the average block's work",
        "share the work evenly, or start the heavy blocks first",
        replace(profile, block_work=even, block_paths=even),
    )
