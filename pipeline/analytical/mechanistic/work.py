"""A profile's counts, moved from PTX instructions to the machine instructions that do the work."""

from dataclasses import dataclass

import numpy as np

from pipeline.ptx.layout import LINE_BYTES, SECTOR_BYTES
from pipeline.sass import PIPES, Code, read_code
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

LOADS = ("global_load", "local_load", "texture")
STORES = ("global_store", "local_store")

_RIVAL_SHARE = 0.65  # of a block's other warps, those that retry a shared address at the same time

_PIPES_OF_ACCESS = {
    "global_load": ("global_load", "texture"),
    "global_store": ("global_store",),
    "global_atomic": ("global_atomic",),
    "local_load": ("local_load",),
    "local_store": ("local_store",),
    "shared_load": ("shared_load",),
    "shared_store": ("shared_store",),
    "shared_atomic": ("shared_atomic",),
    "constant_load": ("constant",),
}
_COLUMNS = (
    "requests",
    "sectors",
    "lines",
    "fresh_lines",
    "fresh_requests",
    "far_requests",
    "gathered_lines",
    "wavefronts",
    "l2_sectors",
    "l2_requests",
    "dram_sectors",
    "useful_bytes",
    "collisions",
)


@dataclass(frozen=True)
class Work:
    """Columns with one entry for each machine instruction. Counts are totals for the launch."""

    code: Code
    warps_per_block: int
    warps_per_sm: float  # resident
    sms: int  # that have a block
    executed: np.ndarray
    critical: np.ndarray  # runs on the longest path through one block
    requests: np.ndarray
    sectors: np.ndarray
    lines: np.ndarray
    fresh_lines: np.ndarray
    fresh_requests: np.ndarray
    far_requests: np.ndarray
    gathered_lines: np.ndarray
    wavefronts: np.ndarray
    l2_sectors: np.ndarray
    l2_requests: np.ndarray
    dram_sectors: np.ndarray
    useful_bytes: np.ndarray
    collisions: np.ndarray

    def on(self, *pipes: str) -> np.ndarray:
        return self.code.machine.runs_on(*pipes)

    @property
    def dram_share(self) -> np.ndarray:
        """Of the sectors that reach L2."""
        return np.minimum(ratio(self.dram_sectors, self.l2_sectors), 1)

    def each(self, total: np.ndarray) -> np.ndarray:
        """A total, for one run of the instruction."""
        return ratio(total, self.executed)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(len(below)), where=below > 0)


def machine_work(profile: Profile) -> Work:
    code, traced = read_code(profile.kernel), profile.instructions
    machine = code.machine
    executed = profile.machine_runs
    critical = code.weigh(traced.ptx_line, traced.critical)
    # The profile's mix has the last word, so that a caller can ask "what if" by changing it.
    wanted = np.array([profile.mix.get(pipe, 0.0) for pipe in PIPES])
    scale = ratio(wanted, np.bincount(machine.pipe, executed, len(PIPES)))[machine.pipe]
    executed, critical = executed * scale, critical * scale

    columns = {name: np.zeros(len(machine)) for name in _COLUMNS}
    for access in np.unique(traced.access[traced.requests > 0]).tolist():
        rows = traced.access == access
        lines = traced.ptx_line[rows]
        runs = executed * _doers(code, access, lines)
        size = max(lines.max(), code.ptx_line.max()) + 1
        share = ratio(runs, np.bincount(code.ptx_line, runs, size)[code.ptx_line])
        for name, column in columns.items():
            totals = getattr(traced, name)[rows]
            placed = share * np.bincount(lines, totals, size)[code.ptx_line]
            if access != "constant_load":  # most of those become operands, at no cost
                placed = _scaled(placed if placed.any() else runs, totals.sum())
            column += placed
    for part in ("fresh_lines", "gathered_lines"):  # a "what if" may leave fewer lines
        columns[part] = np.minimum(columns[part], columns["lines"])
    warps, sms = profile.launch.warps_per_block, min(profile.sms, profile.launch.blocks)
    resident = min(profile.occupancy.blocks_per_sm, profile.launch.blocks / sms)
    work = Work(code, warps, warps * resident, sms, executed, critical, **columns)
    _add_spills(work, profile)
    _combine_lanes(work)
    _add_retries(work)
    return work


def _doers(code: Code, access: str, lines: np.ndarray) -> np.ndarray:
    """The instructions that make such accesses. A generic load may reach any space."""
    machine = code.machine
    doers = machine.runs_on(*_PIPES_OF_ACCESS.get(access, ("texture",)))
    generic = np.isin(machine.name, ("LD", "ST", "ATOM", "LDGSTS")) & np.isin(code.ptx_line, lines)
    return doers | generic


def _scaled(amounts: np.ndarray, total: float) -> np.ndarray:
    return amounts * (total / amounts.sum()) if amounts.any() else amounts


def _add_spills(work: Work, profile: Profile) -> None:
    """Spills exist only in machine code. They coalesce, and L1 writes them through to L2."""
    spills = work.executed * (work.on("local_load", "local_store") & (work.requests == 0))
    if not spills.any():
        return
    lines = spills * work.code.machine.width_bytes * WARP_LANES / LINE_BYTES
    kept = min(profile.l1_capacity_bytes / max(profile.stacks_bytes, 1), 1.0)
    missed = lines * (1 - kept * work.on("local_load"))
    for column, amount in (
        (work.requests, spills),
        (work.lines, lines),
        (work.wavefronts, lines),
        (work.useful_bytes, lines * LINE_BYTES),
        (work.sectors, lines * LINE_BYTES / SECTOR_BYTES),
        (work.l2_requests, missed),
        (work.l2_sectors, missed * LINE_BYTES / SECTOR_BYTES),
    ):
        column += amount


def _combine_lanes(work: Work) -> None:
    """Where a warp's integer atomics share an address, ptxas often votes, and one lane acts."""
    code = work.code
    votes = np.isin(code.machine.name, ("VOTE", "VOTEU"))
    atomics = work.on("global_atomic", "shared_atomic")
    is_voted = np.isin(code.ptx_line[atomics], code.ptx_line[votes]).any()
    as_one = work.collisions >= work.useful_bytes / 8  # at least half of its lanes
    combined = code.machine.counts_lanes | (atomics & is_voted & code.machine.guarded & as_one)
    work.collisions[combined] = work.requests[combined]


def _add_retries(work: Work) -> None:
    """A shared atomic with no instruction of its own loops, and one lane a bank wins each time."""
    code = work.code
    for index in np.flatnonzero(code.machine.is_swap & (work.requests > 0)).tolist():
        block = next(b for b in code.blocks.values() if b.start <= index < b.stop)
        if block.is_header and code.ptx_line[block.stop - 1] == code.ptx_line[index]:
            tries = (work.wavefronts[index] + work.collisions[index]) / work.requests[index] - 1
            # Where all of a warp's lanes want one address, the other warps want it too.
            alike = (work.collisions[index] / work.requests[index] - 1) / (WARP_LANES - 1)
            tries = max(tries, 1) * (1 + _RIVAL_SHARE * (work.warps_per_block - 1) * alike**2)
            work.executed[block.start : block.stop] *= tries
            work.critical[block.start : block.stop] *= tries
