"""Blocks of steps to the tables that the compiled interpreter runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count

import numpy as np

from pipeline.ptx import layout
from pipeline.ptx.flow import Flow
from pipeline.ptx.induction import Induction
from pipeline.ptx.isa import Flag, Op, Step, Type
from pipeline.ptx.lower import Lowered, Preset

_FEW_LOOPS = 6


@dataclass(frozen=True)
class Program:
    lowered: Lowered
    flow: Flow
    table: np.ndarray
    steps: list[Step]  # one for each row of the table
    operands: np.ndarray
    loops: np.ndarray
    register_count: int
    presets: Mapping[Preset, int]  # those in use, renumbered
    accesses: list[Step]  # the counted memory steps, by slot


def wrapped(value: int) -> int:
    """The low 64 bits, as NumPy's signed integer."""
    return (value + 2**63) % 2**64 - 2**63


@cache
def _extension(type: Type) -> tuple[int, int]:
    return wrapped((1 << type.bits) - 1), wrapped(type.signed << type.bits - 1)


class _Assembler:
    def __init__(
        self, lowered: Lowered, flow: Flow, merged: Mapping[int, tuple[int, float]]
    ) -> None:
        self.lowered, self.flow, self.merged = lowered, flow, merged
        self._offsets = count(0, layout.REGISTER_BYTES)
        self.registers: dict[int, int] = defaultdict(self._offsets.__next__)
        self.zero = self.registers[lowered.presets[0]]
        self.operands: list[int] = []
        self.accesses: list[Step] = []
        self.rows: list[tuple[int, ...]] = []
        self.steps: list[Step] = []

    def spare_register(self) -> int:
        return self.registers[-1 - len(self.registers)]

    def weighing_loop(self, loop: int) -> int:
        """A loop with a side entry keeps no state, so its parent's weight applies."""
        while loop >= 0 and not self.flow.loops[loop].single_entry:
            loop = self.flow.loops[loop].parent
        return loop

    def add(
        self, step: Step, target: int = 0, other: int = 0, slot: int = -1, width: int = 0
    ) -> None:
        served, writes, reads = 0, step.writes, step.reads
        if step.flags & Flag.OPAQUE:
            opcode = self.lowered.instructions[step.instruction].opcode
            note = f"the result of '{opcode}' is needed, and the interpreter can't compute it"
            step = Step(Op.FAIL, instruction=step.instruction, note=note)
        if step.is_memory:
            width = step.width_bytes
            line = self.lowered.instructions[step.instruction].ptx_line
            served, share = self.merged.get(line, (width, 1.0))
            if share and not step.flags & Flag.UNCOUNTED:
                slot = len(self.accesses)
                self.accesses.append(step)
            if not step.flags & Flag.MOVES_DATA:
                writes, reads = (), reads[:1]
        names = [self.registers[register] for register in (*writes, *reads)]
        listed = len(self.operands)
        if step.is_memory or step.op == Op.MMA:
            self.operands += names
        sources = [*names[len(writes) :], self.zero, self.zero, self.zero][:3]
        guard = self.registers[step.guard] if step.guard >= 0 else -1
        type, result = step.type, step.result
        self.steps.append(step)
        self.rows.append((
            step.op, names[0] if writes else 0, *sources, guard, step.negated, step.mode,
            step.flags, wrapped(step.offset), *_extension(type), type.bits, type.format,
            type.packed, result.bits, result.format, result.signed, listed, len(writes),
            len(reads), width, served, slot, target, other,
        ))  # fmt: skip

    def blocks(self) -> None:
        blocks = self.flow.blocks
        starts = [0, *accumulate(len(block.steps) + 1 for block in blocks)]
        last_barrier = [-1] * len(blocks)  # the latest that a thread may have passed
        for index, block in enumerate(blocks):
            opening = Step(Op.BLOCK, mode=self.weighing_loop(block.loop))
            self.add(opening, slot=index, width=len(block.steps))
            for step in block.steps[:-1]:
                self.add(step, other=last_barrier[index])
            passed = len(self.rows) if block.end.op == Op.BARRIER else last_barrier[index]
            for target in block.targets:
                last_barrier[target] = max(last_barrier[target], passed)
            targets = [starts[target] for target in block.targets] or [0]
            self.add(block.end, targets[0], targets[-1])

    def loop(self, index: int, induction: Induction) -> np.ndarray:
        record = np.zeros(1, layout.LOOP)
        record["parent"] = self.weighing_loop(self.flow.loops[index].parent)
        loops = self.flow.loops
        record["crowded"] = loops[index].parent >= 0 or len(loops) > _FEW_LOOPS
        record["outer"] = any(loop.parent == index for loop in loops)
        record["linear"], record["linear_count"] = len(self.operands), len(induction.linear)
        for register in induction.linear:
            self.operands += [self.registers[register], self.spare_register()]
        record["watches"], record["watch_count"] = len(self.operands), len(induction.watches)
        for watch in induction.watches:
            self.operands += [self.registers[watch.a], self.registers[watch.b]]
            self.operands += [self.spare_register(), *_extension(watch.type)]
            self.operands += [watch.is_exit, watch.fraction]
        for name in ("varied", "stale", "open_ended", "synchronised", "waits"):
            record[name] = getattr(induction, name)
        return record


def assemble(
    lowered: Lowered,
    flow: Flow,
    inductions: Sequence[Induction],
    merged: Mapping[int, tuple[int, float]],
) -> Program:
    """`merged` has, by PTX line, the width that ptxas gave a shared access and its share."""
    assembler = _Assembler(lowered, flow, merged)
    assembler.blocks()
    loops = [assembler.loop(index, induction) for index, induction in enumerate(inductions)]
    registers = assembler.registers
    return Program(
        lowered=lowered,
        flow=flow,
        table=np.array(assembler.rows, np.int64).view(layout.STEP).ravel(),
        steps=assembler.steps,
        operands=np.array(assembler.operands, np.int64),
        loops=np.concatenate([np.zeros(0, layout.LOOP), *loops]),
        register_count=len(registers),
        presets={
            preset: registers[register] // layout.REGISTER_BYTES
            for preset, register in lowered.presets.items()
            if register in registers
        },
        accesses=assembler.accesses,
    )
