"""The fields of 128-bit machine instructions."""

from dataclasses import dataclass

import numpy as np

from pipeline.sass.opcodes import PIPE, opcode_table

INSTRUCTION_BYTES = 16
NO_SCOREBOARD = 7

_ALWAYS = 7  # the predicate PT
_ZERO_REGISTER = 255
_WIDTHS_BYTES = np.array([1, 1, 2, 2, 4, 8, 16, 16])
_IF_DIVERGED, _IF_CONVERGED = 2, 3
_COMPARE_AND_SWAP = 0x18D
_FIRST_CONTROL = 0x118  # opcodes before it are arithmetic
_VARIABLES_BANK = 3  # of constant memory; the arguments are in another
_POPULATION_COUNT = 10  # of ATOMS's operations


@dataclass(frozen=True)
class Machine:
    """Columns with one entry for each machine instruction."""

    name: np.ndarray  # "FFMA"; empty where unknown
    pipe: np.ndarray  # index into PIPES
    guarded: np.ndarray  # by a predicate
    width_bytes: np.ndarray  # of a load or store, per lane
    is_swap: np.ndarray  # a shared atomic done by a compare-and-swap loop
    counts_lanes: np.ndarray  # a shared increment that adds up the lanes on one address at once
    reads_constants: np.ndarray  # takes a `__constant__` value as an operand, or by ULDC
    operand_cycles: np.ndarray  # to read its registers: 1, or more where float operands conflict

    target: np.ndarray  # index of the instruction that a BRA or CALL goes to; else -1
    may_jump: np.ndarray  # in a warp whose lanes are together
    may_go_on: np.ndarray

    stall_cycles: np.ndarray  # before the same warp issues again
    write_scoreboard: np.ndarray  # counted up until the result arrives
    read_scoreboard: np.ndarray  # counted up until the operands are read
    wait_mask: np.ndarray  # scoreboards that must be down before it issues
    wait_leaves: np.ndarray  # DEPBAR: how many of the newest may still be pending

    def __len__(self) -> int:
        return len(self.pipe)

    def runs_on(self, *pipes: str) -> np.ndarray:
        chosen = np.zeros(len(PIPE), dtype=bool)
        chosen[[PIPE[pipe] for pipe in pipes]] = True
        return chosen[self.pipe]


class _Bits:
    def __init__(self, text: bytes) -> None:
        self._words = np.frombuffer(text, dtype="<i8").reshape(-1, 2)

    def __call__(self, first: int, count: int) -> np.ndarray:
        return (self._words[:, first // 64] >> (first % 64)) & ((1 << count) - 1)


def decode(text: bytes, arch: int) -> Machine:
    bits = _Bits(text)
    names, pipes = opcode_table(arch)
    opcode = bits(0, 9)
    name, pipe = names[opcode], pipes[opcode]
    guarded = bits(12, 4) != _ALWAYS

    is_branch, is_relative_call = name == "BRA", bits(0, 12) == 0x944
    mode = np.where(is_branch & (bits(9, 3) == 4), bits(32, 2), 0)
    on_uniform_predicate = is_branch & (bits(9, 3) == 2)
    conditional = guarded | (bits(87, 4) != _ALWAYS) | on_uniform_predicate
    leaves = np.isin(name, ("BRA", "BRX", "BRXU", "EXIT", "RET"))

    takes_constant = (name == "ULDC") | (np.isin(bits(9, 3), (3, 5)) & (opcode < _FIRST_CONTROL))
    counted_wait = (name == "DEPBAR") & (bits(47, 1) == 1)
    return Machine(
        name=name,
        pipe=pipe,
        guarded=guarded,
        width_bytes=_WIDTHS_BYTES[bits(73, 3)],
        is_swap=opcode == _COMPARE_AND_SWAP,
        counts_lanes=(name == "ATOMS") & (bits(87, 4) >= _POPULATION_COUNT),
        reads_constants=takes_constant & (bits(54, 5) == _VARIABLES_BANK),
        operand_cycles=_operand_cycles(bits, name),
        target=np.where(is_branch | is_relative_call, _targets(bits, arch), -1),
        may_jump=mode != _IF_DIVERGED,
        may_go_on=~leaves | conditional | ((mode != 0) & (mode != _IF_CONVERGED)),
        stall_cycles=np.maximum(bits(105, 4), 1),
        write_scoreboard=bits(110, 3),
        read_scoreboard=bits(113, 3),
        wait_mask=bits(116, 6) | np.where(counted_wait, 1 << bits(44, 3), 0),
        wait_leaves=np.where(counted_wait, bits(38, 6), 0),
    )


def _targets(bits: _Bits, arch: int) -> np.ndarray:
    """Offsets are signed, in 4-byte words, from the next instruction. Hopper moved the low 8."""
    words = bits(34, 30) - (bits(63, 1) << 30)
    if arch >= 90:
        words = (words << 8) | bits(16, 8)
    return np.arange(1, len(words) + 1) + words * 4 // INSTRUCTION_BYTES


def _operand_cycles(bits: _Bits, name: np.ndarray) -> np.ndarray:
    """Even and odd registers are two banks, and each gives one operand a cycle.

    A `.reuse` flag keeps an operand for the next instruction, and neighbours share their reads.
    A double takes one register of each bank, and its instruction has two cycles.
    """
    form, is_fma = bits(9, 3), np.isin(name, ("FFMA", "DFMA"))
    second, third = bits(32, 8), bits(64, 8)
    swapped = (form == 2) | (form == 3) | (form == 7)  # the constant comes third
    operands = (
        bits(24, 8),
        np.where(form == 1, second, np.where(is_fma & swapped, third, _ZERO_REGISTER)),
        np.where(is_fma & ~swapped, third, _ZERO_REGISTER),
    )
    reads = np.zeros((2, len(form)), dtype=np.int64)
    for slot, register in enumerate(operands):
        kept = np.roll(np.where(bits(122 + slot, 1) == 1, register, -1), 1)
        is_read = (register != _ZERO_REGISTER) & (register != kept)
        for bank in (0, 1):
            reads[bank] += is_read & (register % 2 == bank)
    doubles = np.maximum(reads.sum(axis=0) / 2, 1)
    reads *= np.isin(name, ("FFMA", "FADD", "FMUL"))
    singles = np.maximum((reads + np.roll(reads, 1, axis=1)).max(axis=0) / 2, 1)
    return np.where(name == "DFMA", doubles, singles)
