"""The cycles that reads of `__constant__` variables keep an SM's constant caches busy."""

import numpy as np

from pipeline.analytical.mechanistic.work import Work
from pipeline.devices import Device
from pipeline.trace import Profile

_ADDRESS_CYCLES = 2.0  # for each distinct address of an LDC
_MISS_CYCLES = 33.0
_LINE_BYTES = 64
_INDEXED_CACHE_BYTES = 2048  # serves LDC
_OPERAND_CACHE_BYTES = {"sm_90": 512}  # serves operands and ULDC; elsewhere it is as large
_OUTER_CACHE_BYTES, _USUAL_OUTER_CACHE_BYTES = {"sm_90": 64 * 1024}, 32 * 1024  # behind both
# Resident blocks and warps: up to the first keep step and share their misses, and the second don't.
_DRIFTING_BLOCKS, _DRIFTING_WARPS = (2.5, 3.6), (16, 28)
_LOSING_VISITS = (3, 6)  # to a line, with waits between: with the second, it is gone each time


def constant_cycles(work: Work, profile: Profile, device: Device) -> np.ndarray:
    machine, indexed = work.code.machine, work.on("constant")
    hits = np.maximum(work.wavefronts, work.executed) * indexed * _ADDRESS_CYCLES
    if not profile.constant_bytes:
        return hits
    scattered = np.maximum(work.lines - work.requests, 0) * indexed
    scattered *= max(1 - _INDEXED_CACHE_BYTES / profile.constant_bytes, 0)
    outer_bytes = _OUTER_CACHE_BYTES.get(device.arch, _USUAL_OUTER_CACHE_BYTES)
    from_l2 = np.interp(profile.constant_bytes, (outer_bytes, 1.4 * outer_bytes), (0, 1))
    lines = work.executed * machine.reads_constants / _LINE_BYTES
    lines *= np.where(machine.name == "ULDC", machine.width_bytes, 4)
    misses = scattered + _operand_misses(work, lines, profile, device)
    return hits + np.maximum(misses * _MISS_CYCLES, lines * from_l2 * device.l2_latency_cycles)


def _operand_misses(work: Work, lines: np.ndarray, profile: Profile, device: Device) -> np.ndarray:
    """Warps at different places in a table each fetch its lines, and evict each other's."""
    machine = work.code.machine
    capacity_bytes = _OPERAND_CACHE_BYTES.get(device.arch, _INDEXED_CACHE_BYTES)
    drifting = (
        np.interp(profile.constant_bytes, (capacity_bytes, 2 * capacity_bytes), (0, 1))
        * np.interp(work.warps_per_sm / work.warps_per_block, _DRIFTING_BLOCKS, (0, 1))
        * np.interp(work.warps_per_sm, _DRIFTING_WARPS, (0, 1))
    )
    readers = np.flatnonzero(machine.reads_constants)
    waits = np.cumsum((machine.wait_mask > 0) | (machine.target >= 0))
    visits = np.zeros(len(machine))
    visits[readers] = work.executed[readers] * (np.diff(waits[readers], prepend=-1) > 0)
    evicted = np.interp(visits.sum() / max(lines.sum(), 1), _LOSING_VISITS, (0, 1))
    return (lines + evicted * (visits - lines)).clip(0) * drifting
