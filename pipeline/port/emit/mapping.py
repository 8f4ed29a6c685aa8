"""The ways to spread a parallel nest over threads, and the grid that each needs.

Every mapped loop strides by the size of its axis, so any grid gives the right result.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from pipeline.port.emit.structure import Structure
from pipeline.port.parse import Node, Variable, tree
from pipeline.workload import WARP_LANES, Dim3

MAX_THREADS_ON_AN_AXIS = 2**26  # so that adding a stride doesn't overflow an int
MAX_BLOCKS = (2**31 - 1, 65535, 65535)
MAX_REDUCING_BLOCKS = 2048  # each ends with an atomic update of one address


@dataclass(frozen=True, eq=False)
class Schedule:
    """`spread` loops run along the grid's x, y and z. With `lanes`, each of their iterations goes
    to a team, the block's x threads, who share those inner loops and run the rest in step."""

    spread: tuple[Node, ...]
    block: Dim3
    lanes: tuple[Node, ...] = ()
    teams: bool = False
    max_blocks: int | None = None

    @property
    def iterations_per_block(self) -> Dim3:
        return (self.block[1], 1, 1) if self.teams else self.block

    def __str__(self) -> str:
        outer = ", ".join(loop[0].value.name for loop in reversed(self.spread))
        shape = "×".join(str(size) for size in self.block if size > 1) or "1"
        if not self.teams:
            return f"a thread for each {outer}, in blocks of {shape}"
        inner = ", ".join(dict.fromkeys(loop[0].value.name for loop in self.lanes))
        team = {1: "thread", WARP_LANES: "warp"}.get(self.block[0], "block")
        return (
            f"a {team} for each {outer}{f', sharing {inner}' * bool(inner)}, in blocks of {shape}"
        )


def grid(structure: Structure, schedule: Schedule, values: Mapping[Variable, int]) -> Dim3:
    """As `gpu_grid` in the emitted code works it out."""
    blocks: list[int] = []
    for axis, per_block in enumerate(schedule.iterations_per_block):
        loops = schedule.spread[axis : axis + 1]
        extent = tree.constant(structure.extent(loops[0]), values) or 1 if loops else 1
        most = min(
            MAX_BLOCKS[axis],
            MAX_THREADS_ON_AN_AXIS // per_block,
            max_blocks(structure, schedule) // prod(blocks),
        )
        blocks.append(max(1, min(-(-extent // per_block), most)))
    return blocks[0], blocks[1], blocks[2]


def max_blocks(structure: Structure, schedule: Schedule) -> int:
    return schedule.max_blocks or (MAX_REDUCING_BLOCKS if structure.reduces else MAX_BLOCKS[0])


def fitted(
    structure: Structure, spread: tuple[Node, ...], threads: int, widest: int = WARP_LANES
) -> Schedule:
    """A block of `threads`, no wider on an axis than its loop is long."""
    shape = [1, 1, 1]
    for axis, loop in enumerate(spread):
        room = threads // prod(shape)
        needed = 1 << max(round(structure.mean_trips(loop)) - 1, 0).bit_length()
        is_last = axis == len(spread) - 1
        shape[axis] = min(room, 64 if axis == 2 else room) if is_last else min(room, needed, widest)
    shape[0] *= threads // prod(shape)
    return Schedule(spread, (shape[0], shape[1], shape[2]))


def in_teams(spread: tuple[Node, ...], lanes: list[Node], width: int, teams: int = 1) -> Schedule:
    return Schedule(spread, (width, teams, 1), tuple(lanes), teams=True)


def schedules(structure: Structure) -> list[Schedule]:
    """The different kernels that could be written, the likeliest first."""
    band = structure.band()
    found = []
    for x in reversed(band):
        others = [loop for loop in reversed(band) if loop is not x]
        found.append(fitted(structure, (x, *others), 256 if others else 128))
    if len(band) > 1:
        found.append(fitted(structure, tuple(reversed(band[:-1])), 128))
    lanes = structure.shareable(band[-1], least_trips=WARP_LANES / 4)
    if lanes and structure.runs_in_step(band[-1][4], tuple(lanes)):
        spread = tuple(reversed(band))
        found.append(in_teams(spread, lanes, WARP_LANES, 4))
        if max(map(structure.mean_trips, lanes)) >= 96:
            found.append(in_teams(spread, lanes, 128))
    return found


def promising(structure: Structure, enough_threads: int) -> list[Schedule]:
    """Less those that leave the GPU idle where another fills it. They cost most to trace."""
    options = schedules(structure)
    threads = [
        prod(map(structure.mean_trips, each.spread)) * (each.block[0] if each.teams else 1)
        for each in options
    ]
    least = min(max(threads) / 3, enough_threads)
    return [each for each, count in zip(options, threads, strict=True) if count >= least]


def other_shapes(structure: Structure, schedule: Schedule) -> list[Schedule]:
    """The same kernel, in other blocks."""
    if schedule.teams:
        return []
    sizes = (
        ((WARP_LANES, WARP_LANES), (256, WARP_LANES))
        if len(schedule.spread) == 1
        else ((128, 128), (256, 16))
    )
    shapes = [fitted(structure, schedule.spread, threads, widest) for threads, widest in sizes]
    return [each for each in shapes if each.block != schedule.block]
