"""Causes in how a kernel uses memory."""

from dataclasses import replace

import numpy as np

from pipeline.analytical.roofline import compulsory_bytes
from pipeline.devices import Device
from pipeline.explain.finding import Finding, accesses, by_line, capped, remixed, thinned
from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.trace import Profile

_WASTE = 1.5  # a misaligned warp takes 1.25 times the sectors that it needs, and is let off
_RAGGED_SECTORS = 3  # and so are the part-used sectors at the ends of a tile's rows
_REREADS = 4  # loads of each byte
_MANY_LOADS = 16  # by one thread, on one line
_HOT_ATOMICS = 64  # on one address
_L1_COLUMNS = ("requests", "useful_bytes", "sectors", "lines", "wavefronts")
_TRAFFIC_COLUMNS = (*_L1_COLUMNS, "l2_sectors", "l2_requests")


def uncoalesced(profile: Profile, device: Device) -> Finding | None:
    table = profile.instructions
    needed = np.maximum(table.useful_bytes / SECTOR_BYTES, table.requests)
    allowed = np.maximum(_WASTE * needed, needed + _RAGGED_SECTORS * table.requests)
    rows = accesses(profile, "global_load", "global_store") & (table.sectors > allowed)
    if not rows.any():
        return None
    reasons = {
        line: f"{sectors / requests:.3g} sectors a request, where {least / requests:.2g} would do"
        for line, (sectors, least, requests) in by_line(
            profile, rows, table.sectors, needed, table.requests
        ).items()
    }
    lines = np.maximum(table.useful_bytes / LINE_BYTES, table.requests)
    mended = capped(profile, rows, sectors=needed, lines=lines, wavefronts=lines)
    # Behind a cache, one access fetches what its neighbours in the code go on to use. So only
    # the sum over them shows what is wasted.
    for side in (rows & accesses(profile, kind) for kind in ("global_load", "global_store")):
        for column in ("l2_sectors", "dram_sectors"):
            share = needed[side].sum() / max(getattr(table, column)[side].sum(), 1)
            mended = thinned(mended, side, share, column)
    whole_lines = mended.instructions.l2_sectors * SECTOR_BYTES / LINE_BYTES
    mended = capped(mended, rows, l2_requests=whole_lines)
    others = 1 - table.dram_sectors[rows].sum() / max(table.dram_sectors.sum(), 1)
    # DRAM no longer sends a sector's unwanted neighbour with it.
    read = accesses(profile, "global_load", "global_atomic")
    wanted_bytes = mended.instructions.dram_sectors[read].sum() * SECTOR_BYTES
    unwanted_bytes = max(mended.counts.dram_read_bytes - wanted_bytes, 0) * (1 - others)
    read_bytes = float(mended.counts.dram_read_bytes - unwanted_bytes)
    return Finding(
        f"uncoalesced accesses: {next(iter(reasons.values()))}",
        "let neighbouring threads touch neighbouring addresses, or go through shared memory",
        replace(
            mended,
            counts=replace(mended.counts, dram_read_bytes=read_bytes),
            handed_lines=profile.handed_lines * others,
            lone_write_share=min(profile.lone_write_share, others),
            short_run_share=min(profile.short_run_share, others),
        ),
        reasons,
    )


def bank_conflicts(profile: Profile, device: Device) -> Finding | None:
    table = profile.instructions
    needed = np.maximum(table.useful_bytes / LINE_BYTES, table.requests)
    rows = accesses(profile, "shared_load", "shared_store") & (table.wavefronts > _WASTE * needed)
    if not rows.any():
        return None
    reasons = {
        line: f"{wavefronts / least:.2g}-way bank conflicts"
        for line, (wavefronts, least) in by_line(profile, rows, table.wavefronts, needed).items()
    }
    return Finding(
        f"{next(iter(reasons.values()))} in shared memory",
        "pad the array's rows, or index it so that a warp's threads fall in different banks",
        capped(profile, rows, wavefronts=needed),
        reasons,
    )


def local_memory(profile: Profile, device: Device) -> Finding | None:
    if not profile.mix.get("local_load") and not profile.mix.get("local_store"):
        return None
    rows, kernel = accesses(profile, "local_load", "local_store"), profile.kernel
    mended = thinned(profile, rows, 0, *_TRAFFIC_COLUMNS, "dram_sectors")
    if kernel.spill_store_bytes:
        what = f"spills: {kernel.spill_store_bytes} bytes a thread, at {kernel.registers} registers"
        remedy = "hold fewer values at once, or allow more registers (__launch_bounds__)"
    else:
        what = f"local memory: {kernel.stack_bytes} bytes a thread are not in registers"
        remedy = "index a thread's arrays by constants only, by unrolling the loops over them"
    lines = by_line(profile, rows, profile.instructions.requests)
    reasons = dict.fromkeys(lines, "an array in local memory")
    return Finding(what, remedy, remixed(mended, local_load=0, local_store=0), reasons)


def hot_atomics(profile: Profile, device: Device) -> Finding | None:
    hottest = max(profile.hottest_atomics, profile.hottest_atomic_requests)
    blocks = profile.launch.blocks
    if hottest < max(_HOT_ATOMICS, 2 * blocks):
        return None
    rows = accesses(profile, "global_atomic")
    mended = replace(
        thinned(profile, rows, blocks / hottest, "collisions", *_TRAFFIC_COLUMNS),
        hottest_atomics=min(profile.hottest_atomics, blocks),
        hottest_atomic_requests=min(profile.hottest_atomic_requests, blocks),
        hottest_slice_turns=min(profile.hottest_slice_turns, blocks),
    )
    reason = f"atomics on one address take {hottest:,.0f} turns"
    return Finding(
        reason,
        "combine them within the block first, and make one atomic a block",
        mended,
        dict.fromkeys(by_line(profile, rows, profile.instructions.requests), reason),
    )


def colliding_atomics(profile: Profile, device: Device) -> Finding | None:
    table = profile.instructions
    rows = accesses(profile, "shared_atomic") & (table.collisions > 4 * table.requests)
    if not rows.any():
        return None
    reasons = {
        line: f"{lanes / requests:.3g} of a warp's atomics on one address"
        for line, (lanes, requests) in by_line(
            profile, rows, table.collisions, table.requests
        ).items()
    }
    return Finding(
        f"{next(iter(reasons.values()))} in shared memory",
        "combine them with shuffles first, or keep several copies of the counters",
        capped(profile, rows, wavefronts=table.requests, collisions=table.requests),
        reasons,
    )


def reloads(profile: Profile, device: Device) -> Finding | None:
    """No trace shows how much reuse registers could take, so this prices a first step."""
    table = profile.instructions
    rows = accesses(profile, "global_load", "shared_load")
    distinct_bytes = sum(buffer.read_bytes for buffer in profile.footprints.values())
    if not distinct_bytes or (times := table.useful_bytes[rows].sum() / distinct_bytes) < _REREADS:
        return None
    warps = profile.launch.blocks * profile.launch.warps_per_block
    reasons = {
        line: f"{requests / warps:,.0f} loads a thread"
        for line, (requests,) in by_line(profile, rows, table.requests).items()
        if requests >= _MANY_LOADS * warps
    }
    halved = {pipe: profile.mix.get(pipe, 0) / 2 for pipe in ("global_load", "shared_load")}
    return Finding(
        f"reloads: each input byte is loaded {times:,.0f} times",
        "halve that by using each load twice, as when a thread computes several outputs",
        remixed(thinned(profile, rows, 0.5, *_L1_COLUMNS), **halved),
        reasons,
    )


def cache_misses(profile: Profile, device: Device) -> Finding | None:
    table, counts = profile.instructions, profile.counts
    times = counts.dram_bytes / max(compulsory_bytes(profile), 1)
    if times < _WASTE:
        return None
    return Finding(
        f"L2 misses: DRAM moves {times:,.3g} times the bytes that the kernel touches",
        "work in tiles that fit in L2, so that data is used again before it is evicted",
        thinned(profile, table.dram_sectors > 0, 1 / times, "dram_sectors"),
    )
