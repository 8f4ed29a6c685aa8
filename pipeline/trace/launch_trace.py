"""Runs a sample of one launch's blocks. What comes out holds for any GPU of the architecture."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.cuda import Binding
from pipeline.ptx import Interpreter, Memory, Sliced, lay_out_memory
from pipeline.ptx.isa import Op, Space, region_address
from pipeline.ptx.layout import LANES, SECTOR_BYTES, STREAM_CAPACITY, TALLY
from pipeline.ptx.regions import Region
from pipeline.trace import guesses
from pipeline.trace.locality import Locality, find_locality
from pipeline.trace.profile import Footprint
from pipeline.trace.sampling import (
    Sample,
    Sampler,
    every_block,
    sample_grid,
    stratify,
)
from pipeline.trace.slots import find_slots
from pipeline.trace.stacks import Stack, trace_stack
from pipeline.trace.streams import Recording
from pipeline.trace.touches import Touches, find_touches
from pipeline.workload import Dim3, Launch

TALLIES = ("requests", "lanes", "sectors", "lines", "wavefronts", "collisions")

_INNER_POINT = (0.42, 0.59, 0.51)  # away from the edges and the diagonal
_MOST_RECORDED_BLOCKS, _RECORDED_STEPS = 12, 150_000


@dataclass(frozen=True)
class LaunchTrace:
    sliced: Sliced
    tallies: Mapping[str, np.ndarray]  # the launch's, by memory step and space
    visits: np.ndarray  # as in `Sample`, for the launch
    block_work: np.ndarray
    block_paths: np.ndarray
    block_shares: np.ndarray
    warp_balance: float
    locality: Locality
    footprints: Mapping[str, Footprint]
    constant_bytes: int
    stack: Stack
    allocated_bytes: Mapping[str, int]
    steering_buffers: frozenset[str]
    assumptions: tuple[str, ...]


def _block_lengths(sliced: Sliced) -> np.ndarray:
    return np.bincount(sliced.instruction_blocks, minlength=len(sliced.whole.blocks) + 1)[:-1] * 1.0


def _typical(samples: list[Sample], weights: np.ndarray) -> int:
    """The sample with half of the launch's traffic in lighter blocks."""
    sectors = np.array([sample.sectors for sample in samples])
    order = np.argsort(sectors, kind="stable")
    mass = np.cumsum((weights * sectors)[order])
    return int(order[np.searchsorted(mass, mass[-1] / 2)])


def _touched(memory: Memory, records: np.ndarray, space: Space) -> dict[int, tuple[int, int]]:
    """The first byte touched of each region of a space, and the one past the last."""
    return {
        number: (int(record["touched_low"]) - start, int(record["touched_high"]) - start)
        for number, (region, record) in enumerate(zip(memory.regions, records, strict=False))
        if region.space == space and record["touched_high"] and (start := region_address(number))
    }


def _span_bytes(touched: Mapping[int, tuple[int, int]]) -> dict[int, int]:
    """In whole sectors."""
    return {
        number: -(low // SECTOR_BYTES + -high // SECTOR_BYTES) * SECTOR_BYTES
        for number, (low, high) in touched.items()
    }


def _others(sampler: Sampler, interpreter: Interpreter, blocks: list[Dim3]) -> Iterator[Touches]:
    """The touches of a few more blocks, which show whether gathers have favourite places."""
    steps = max((sampler.samples[block].steps for block in blocks), default=1)
    count = min(len(blocks), _MOST_RECORDED_BLOCKS, _RECORDED_STEPS // max(steps, 1))
    for place in np.linspace(0, len(blocks), count, endpoint=False).astype(int):
        sampler.run(blocks[place], recording=Space.GLOBAL)
        yield find_touches(interpreter.stream)


def _footprint(number: int, region: Region, low: int, high: int, locality: Locality) -> Footprint:
    streams = [stream for stream in locality.streams if stream.region == number]
    total = {stream.writes: stream.sectors.total_bytes for stream in streams}
    distinct = int(max(total.values(), default=0))
    if region.behind:  # the gaps between its arrays are made up
        low, high = 0, distinct
    span = max(high - low, distinct - 2 * SECTOR_BYTES)  # more, where blocks append
    return Footprint(
        extent_bytes=low + span,
        span_bytes=span,
        read_bytes=total.get(False, 0.0),
        written_bytes=total.get(True, 0.0),
        room_bytes=max((stream.lines.total_bytes for stream in streams), default=0.0),
        needs_input=False in total,
    )


def trace_launch(
    sliced: Sliced, binding: Binding, launch: Launch, concurrent_blocks: int, exact: bool
) -> LaunchTrace:
    """With `exact`, every block runs, and every pass of every loop."""
    grid, program = launch.grid, sliced.program
    assumptions = guesses.about_arguments(sliced, binding)
    memory = lay_out_memory(program.lowered, binding, launch, None)
    interpreter = Interpreter(
        binding.kernel,
        program,
        launch,
        memory,
        counting=True,
        jumping=not exact,
        concurrent_blocks=concurrent_blocks,
    )
    barriers = any(block.end.op == Op.BARRIER for block in program.flow.blocks)
    sampler = Sampler(interpreter, _block_lengths(sliced), barriers)
    x, y, z = (int(share * extent) for share, extent in zip(_INNER_POINT, grid, strict=True))
    reference = x, y, z
    sampler.run(reference, recording=Space.GLOBAL)
    recorded = interpreter.stream.copy()
    constants = _touched(memory, interpreter.regions, Space.CONSTANT)
    strata = stratify(grid, sampler, reference)
    plan = every_block(grid) if exact else sample_grid(strata, sampler)
    blocks = sorted(plan, key=lambda block: block[::-1])
    samples, weights = [sampler.run(b) for b in blocks], np.array([plan[b] for b in blocks])
    typical = blocks[_typical(samples, weights)]
    if not 0.5 <= (sampler.run(reference).sectors + 1) / (sampler.run(typical).sectors + 1) <= 2:
        reference = typical
        sampler.run(reference, recording=Space.GLOBAL)
        recorded = interpreter.stream.copy()

    stacked = np.array([sample.tallies for sample in samples], TALLY)
    if not binding.kernel.stack_bytes:  # ptxas kept the local arrays in registers
        stacked[:, :, Space.LOCAL] = 0
    tallies = {name: np.tensordot(weights, stacked[name], 1) for name in TALLIES}
    visits = np.tensordot(weights, [sample.visits for sample in samples], 1)
    sectors = tallies["sectors"][:, Space.GLOBAL]
    slots = find_slots(sliced, sampler, reference, grid, strata, sectors, recorded)
    touched = _touched(memory, interpreter.regions, Space.GLOBAL)
    if len(recorded) > STREAM_CAPACITY - LANES:  # only the start of the block fitted
        slots = replace(slots, steady=np.zeros_like(slots.steady))
    rest = [block for block in blocks if block != reference] * slots.has_gathers
    others = list(_others(sampler, interpreter, rest))
    recording = Recording(find_touches(recorded), others, slots, _span_bytes(touched), grid)
    locality = find_locality(recorded, recording)
    regions = memory.regions
    footprints = {n: _footprint(n, regions[n], *ends, locality) for n, ends in touched.items()}
    work = np.array([sample.instructions for sample in samples])
    paths = np.array([sample.busiest_warp for sample in samples])
    busiest = weights @ paths * launch.warps_per_block

    def relative(amounts: np.ndarray) -> np.ndarray:
        return amounts / max(weights @ amounts / launch.blocks, 1e-9)

    stack = Stack(binding.kernel.stack_bytes)
    if tallies["requests"][:, Space.LOCAL].any():
        sampler.run(reference, recording=Space.LOCAL)
        stack = trace_stack(interpreter.stream, program, binding.kernel)
    return LaunchTrace(
        sliced=sliced,
        tallies=tallies,
        visits=visits,
        block_work=relative(work),
        block_paths=np.minimum(relative(paths), relative(work)),
        block_shares=weights / launch.blocks,
        warp_balance=float(weights @ work / busiest) if busiest else 1.0,
        locality=locality,
        footprints={regions[n].buffer.name: used for n, used in footprints.items()},
        constant_bytes=sum(high - low for low, high in constants.values()),
        stack=stack,
        allocated_bytes={
            regions[n].buffer.name: regions[n].size_bytes or used.extent_bytes
            for n, used in footprints.items()
        },
        steering_buffers=frozenset(
            r.buffer.name
            for r, read in zip(regions, interpreter.regions["was_read"], strict=False)
            if read and r.argument
        ),
        assumptions=(*assumptions, *guesses.about_run(sliced, interpreter, visits[0], launch)),
    )
