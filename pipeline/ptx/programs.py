"""A compiled kernel as a program for the interpreter: whole, or sliced for counting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from pipeline.cuda import Kernel
from pipeline.ptx.assemble import Program, assemble
from pipeline.ptx.flow import Flow, lay_out
from pipeline.ptx.induction import Induction, analyse_loops
from pipeline.ptx.isa import Flag, Op, Step
from pipeline.ptx.lower import Lowered, lower
from pipeline.ptx.parse import parse
from pipeline.ptx.slicing import Slice, slice_flow, spread


@dataclass(frozen=True)
class Sliced:
    program: Program
    slice: Slice
    inductions: list[Induction]
    whole: Flow

    @cached_property
    def instruction_blocks(self) -> np.ndarray:
        """Each PTX instruction's basic block; one past the last where it can't be reached."""
        blocks = np.full(len(self.program.lowered.instructions), len(self.whole.blocks))
        for index, block in reversed(list(enumerate(self.whole.blocks))):
            if block.end.op not in (Op.ENTER, Op.LATCH, Op.EXIT):
                blocks[[step.instruction for step in block.steps]] = index
        return blocks

    def first_steered_by(self, registers: Iterable[int]) -> Step:
        """The first access or branch that depends on them."""
        steps = self.program.steps
        tainted = spread(steps, registers)
        users = (s for s in steps if s.op >= Op.LOAD and tainted.intersection((*s.reads, s.guard)))
        return next(users, steps[1])


@lru_cache(maxsize=32)
def _laid_out(ptx: str, symbol: str) -> tuple[Lowered, Flow]:
    lowered = lower(parse(ptx), symbol)
    return lowered, lay_out(lowered)


@lru_cache(maxsize=32)
def whole_program(kernel: Kernel) -> Program:
    """Computes every value."""
    lowered, flow = _laid_out(kernel.ptx, kernel.symbol)

    def moving(step: Step) -> Step:
        return replace(step, flags=step.flags | Flag.MOVES_DATA) if step.is_memory else step

    blocks = [replace(block, steps=[*map(moving, block.steps)]) for block in flow.blocks]
    flow = Flow(blocks, flow.loops)
    return assemble(lowered, flow, analyse_loops(flow, lowered.presets), {})


def sliced_program(
    kernel: Kernel, buffers: Mapping[tuple[int, int], str], merged: Mapping[int, tuple[int, float]]
) -> Sliced:
    """Computes only what steers. `buffers` names those at each (parameter, offset)."""
    lowered, flow = _laid_out(kernel.ptx, kernel.symbol)
    pointers = {lowered.parameter_offsets[p] + at: name for (p, at), name in buffers.items()}
    kept = slice_flow(lowered, flow, pointers)
    inductions = analyse_loops(kept.flow, lowered.presets)
    return Sliced(assemble(lowered, kept.flow, inductions, merged), kept, inductions, flow)
