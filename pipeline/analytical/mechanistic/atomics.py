"""The cycles that global atomics spend taking turns."""

import numpy as np

from pipeline.analytical.mechanistic.work import Work
from pipeline.devices import Device
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace import Profile
from pipeline.trace.hotspots import atomic_turns
from pipeline.trace.profile import Instructions, Swap

_FLOAT_ATOMIC_COST = 2.4  # against an integer one, on one sector
_FIRST_WAVE_TRIES = 1.3  # of a thread that looks before it swaps


def _turns(counts: Work | Instructions) -> np.ndarray:
    return atomic_turns(counts.requests, counts.sectors, counts.collisions)


def atomic_cycles(work: Work, profile: Profile, device: Device) -> float:
    """Atomics on one address take turns, and so do those on the sectors of one L2 slice."""
    traced, atomics = profile.instructions, work.on("global_atomic")
    rows = np.flatnonzero((traced.access == "global_atomic") & (traced.requests > 0))
    if len(rows) == 0:
        return 0.0
    is_float = np.array([".f" in traced.opcode[row] for row in rows])
    floats = np.average(is_float, weights=traced.requests[rows])
    uncombined = _turns(work) @ atomics / _turns(traced)[rows].sum()
    on_sector = max(profile.hottest_atomics * uncombined, profile.hottest_atomic_requests)
    on_sector *= 1 + (_FLOAT_ATOMIC_COST - 1) * floats
    turns = max(on_sector, profile.hottest_slice_turns * uncombined)

    resident = work.warps_per_sm * work.sms / (profile.launch.blocks * work.warps_per_block)
    # Of the threads that reach a swap, the share that want the busiest sector.
    on_hottest = min(profile.hottest_atomic_requests / traced.sectors[rows].sum(), 1)
    sums = [swap for swap in profile.swaps if swap.accumulates]
    if sums:
        summing = _sum_cycles(sums, traced, resident, on_hottest, device)
        return float(max(summing, turns * device.same_address_atomic_cycles))
    if sum(swap.looks_first for swap in profile.swaps) == len(rows):
        # The first wave looks before any of it has written, and all of it swaps. Few others do.
        entries = list({swap.entry for swap in profile.swaps})
        threads = (traced.lanes[entries] / np.maximum(traced.critical[entries], 1)).sum()
        turns = threads * resident * on_hottest * _FIRST_WAVE_TRIES
    return float(turns * device.same_address_atomic_cycles)


def _sum_cycles(
    sums: list[Swap], traced: Instructions, resident: float, on_hottest: float, device: Device
) -> float:
    """Each success spoils every other try in flight, so an address gains one in each round.

    A round is a trip to L2, or a turn for each thread that is trying, if that takes longer.
    """
    rows, entries = [swap.row for swap in sums], list({swap.entry for swap in sums})
    lanes = traced.lanes[rows].sum()
    if traced.gathered_lines[rows].any():
        sector_words = SECTOR_BYTES * lanes / traced.useful_bytes[rows].sum()
    else:
        sector_words = max(lanes / _turns(traced)[rows].sum(), 1)
    updates = traced.lanes[entries].sum() * on_hottest / sector_words
    at_once = resident / max(traced.critical[entries].sum(), 1)
    rivals = updates * at_once * (1 - at_once / 2)  # the last of them thin out
    turns = rivals * device.same_address_atomic_cycles
    return float(updates * max(device.l2_latency_cycles, turns))
