"""A trace's counts by PTX instruction, and their totals."""

from collections.abc import Mapping

import numpy as np

from pipeline.cuda import Kernel
from pipeline.ptx import faults
from pipeline.ptx.isa import Flag, Op, Space
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.trace.launch_trace import LaunchTrace
from pipeline.trace.profile import Counts, Instructions
from pipeline.trace.traffic import Traffic

_DIRECTIONS = {Op.LOAD: "load", Op.STORE: "store", Op.ATOMIC: "atomic"}


def _by_step(
    trace: LaunchTrace, traffic: Traffic, shares: np.ndarray, local_misses: float
) -> dict[str, np.ndarray]:
    """Columns by memory step and space."""
    steps, tallies = trace.sliced.program.accesses, trace.tallies
    cached = np.array([s.op == Op.LOAD and not s.flags & Flag.VOLATILE for s in steps], bool)
    sectors = tallies["sectors"]
    l2, dram = np.zeros_like(sectors), np.zeros_like(sectors)
    wanted = sectors[:, Space.GLOBAL]
    dram[:, Space.GLOBAL] = traffic.dram_reads + traffic.dram_writes
    missed = np.minimum(np.maximum(traffic.l2_reads, traffic.dram_reads), wanted)
    l2[:, Space.GLOBAL] = np.where(cached, missed, wanted * (1 - trace.locality.merged_stores))
    l2[:, Space.LOCAL] = sectors[:, Space.LOCAL] * np.where(cached, local_misses, 1)
    is_global, fresh = np.arange(sectors.shape[1]) == Space.GLOBAL, trace.locality.freshness
    global_lines, global_requests = tallies["lines"] * is_global, tallies["requests"] * is_global
    gathers = np.zeros(len(steps), bool)
    for stream in trace.locality.streams:
        gathers[stream.members] = stream.is_gather
    return {
        "requests": tallies["requests"] * shares[:, None],
        "wavefronts": tallies["wavefronts"] * shares[:, None],
        "useful_bytes": tallies["lanes"] * np.array([s.width_bytes for s in steps])[:, None],
        "sectors": sectors,
        "lines": tallies["lines"],
        "fresh_lines": global_lines * fresh.lines[:, None],
        "fresh_requests": global_requests * fresh.requests[:, None],
        "far_requests": global_requests * fresh.far_requests[:, None],
        "gathered_lines": global_lines * gathers[:, None],
        "collisions": tallies["collisions"],
        "l2_sectors": l2,
        "l2_requests": l2 * tallies["lines"] / np.maximum(sectors, 1e-9),
        "dram_sectors": dram,
    }


def instruction_columns(
    kernel: Kernel,
    trace: LaunchTrace,
    traffic: Traffic,
    merged: Mapping[int, tuple[int, float]],
    blocks: int,
    local_misses: float,
) -> Instructions:
    """An instruction that reaches two spaces gets a second row, which counts no execution."""
    lowered, steps = trace.sliced.program.lowered, trace.sliced.program.accesses
    statements = lowered.instructions
    sources, kinds = list(range(len(statements))), [""] * len(statements)
    rows: dict[tuple[int, str], int] = {}
    slots, spaces = np.nonzero(trace.tallies["requests"])
    targets = []
    for slot, space in zip(slots.tolist(), spaces.tolist(), strict=True):
        index = steps[slot].instruction
        kind = f"{Space(space).name.lower()}_{_DIRECTIONS[steps[slot].op]}"
        if (index, kind) not in rows:
            rows[index, kind] = len(sources) if kinds[index] else index
            if kinds[index]:
                sources.append(index)
                kinds.append("")
            kinds[rows[index, kind]] = kind
        targets.append(rows[index, kind])
    shares = np.array([merged.get(statements[s.instruction].ptx_line, (0, 1.0))[1] for s in steps])
    memory = {
        name: np.bincount(np.array(targets, np.int64), column[slots, spaces], len(sources)) * 1.0
        for name, column in _by_step(trace, traffic, shares, local_misses).items()
    }
    visits = np.pad(trace.visits, ((0, 0), (0, 1)))[:, trace.sliced.instruction_blocks]
    executed, lanes, critical = np.pad(visits, ((0, 0), (0, len(sources) - len(statements))))
    own_file = faults.is_own_file(kernel, lowered)
    return Instructions(
        opcode=tuple(statements[index].opcode for index in sources),
        access=np.array(kinds, str),
        ptx_line=np.array([statements[index].ptx_line for index in sources], np.int64),
        source_line=np.array([statements[index].source_line for index in sources], np.int64)
        * own_file,
        executed=executed,
        lanes=lanes,
        critical=critical / blocks,
        flops=lanes * [lowered.flops[index][1] for index in sources],
        **memory,
    )


def totals(
    columns: Instructions, trace: LaunchTrace, traffic: Traffic, warp_instructions: float
) -> Counts:
    def total(column: np.ndarray, *prefixes: str) -> float:
        return sum(float(column[np.char.startswith(columns.access, p)].sum()) for p in prefixes)

    flops = dict.fromkeys(("fp16", "fp32", "fp64", "tensor"), 0.0)
    for (precision, _), amount in zip(
        trace.sliced.program.lowered.flops, columns.flops.tolist(), strict=False
    ):
        flops[precision] += amount
    barriers = [block.end.op == Op.BARRIER for block in trace.sliced.whole.blocks]
    return Counts(
        flops_fp16=flops["fp16"],
        flops_fp32=flops["fp32"],
        flops_fp64=flops["fp64"],
        flops_tensor=flops["tensor"],
        warp_instructions=warp_instructions,
        global_load_requests=total(columns.requests, "global_load"),
        global_load_sectors=total(columns.sectors, "global_load"),
        global_store_requests=total(columns.requests, "global_store"),
        global_store_sectors=total(columns.sectors, "global_store"),
        global_atomic_requests=total(columns.requests, "global_atomic"),
        global_atomic_sectors=total(columns.sectors, "global_atomic"),
        local_requests=total(columns.requests, "local"),
        local_sectors=total(columns.sectors, "local"),
        shared_requests=total(columns.requests, "shared"),
        shared_wavefronts=total(columns.wavefronts, "shared"),
        barriers=float(trace.visits[0][barriers].sum()),
        l2_read_bytes=SECTOR_BYTES * total(columns.l2_sectors, "global_load", "local_load"),
        l2_write_bytes=SECTOR_BYTES
        * total(columns.l2_sectors, "global_store", "global_atomic", "local_store"),
        dram_read_bytes=SECTOR_BYTES * float(traffic.dram_reads.sum()) + traffic.unwanted_bytes,
        dram_write_bytes=SECTOR_BYTES * float(traffic.dram_writes.sum()),
    )
