"""Machine instructions that stand for exactly one PTX instruction, and so reveal its copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.sass.decode import Machine
from pipeline.sass.flow import Block

_OPCODE = re.compile(r"\s*(?:\{\s*)?(?:@\S+\s+)?([a-z][\w.:]*)")

# A PTX opcode, the machine opcodes that it becomes once, and how far to trust them. Accesses and
# barriers stay where they were written, arithmetic may be hoisted, and shared accesses merge.
_ONE_TO_ONE = (
    (r"(ld|st)\S*\.shared", ("LDS", "STS", "LDSM"), 0.5),
    (r"(ld|st)(?!\S*\.(param|const))\.|cp\.async", ("LDG", "STG", "LD", "ST", "LDGSTS"), 4.0),
    (r"(atom|red)\.", ("ATOM", "ATOMG", "ATOMS", "RED"), 4.0),
    (r"bar|shfl|tex", ("BAR", "SHFL", "TEX", "TLD"), 4.0),
    (r"(fma|mad|add|sub|mul)\S*\.f(32|64)", ("FFMA", "FADD", "FMUL", "DFMA", "DADD", "DMUL"), 1.0),
    (r"(fma|add|sub|mul)\S*\.b?f16", ("HFMA2", "HADD2", "HMUL2"), 1.0),
    (r"div|rem|rcp|r?sqrt|ex2|lg2|sin|cos|tanh", ("MUFU",), 2.0),
    (r"bra", ("BRA", "EXIT"), 0.5),
)
# These become two 32-bit instructions each, and the next any number.
_PAIRED = re.compile(r"(add|sub|setp|selp|sh[lr]|and|or|xor)\S*\.[bsu]64$")
_EXPANDED = re.compile(r"w?mma|(mul|mad)\.(lo|hi)\.[su]64")
_ANCHORED = re.compile(r"st\.(?!param)|atom|red\.|bar|bra")
_WEAK_TRUST = 0.1  # any other instruction: ptxas moves, splits and fuses them freely
_GUARDED_TRUST = 0.01  # a predicate may stand for a branch, so its line may run less often


@dataclass(frozen=True)
class Witnesses:
    """For each PTX line that shows in a block: its copies there, and in the block's region."""

    lines: list[int]
    trust: list[float]
    copies: list[int]
    region_copies: list[int]
    anchors: list[int]  # lines that ptxas never moves past a branch


def ptx_opcodes(ptx: str, lines: np.ndarray) -> dict[int, str]:
    """The opcode on each of `lines` that holds an instruction."""
    text = ptx.split("\n")
    return {
        line: match[1]
        for line in np.unique(lines).tolist()
        if 0 < line <= len(text) and (match := _OPCODE.match(text[line - 1]))
    }


def find_witnesses(
    machine: Machine, lines: np.ndarray, opcodes: Mapping[int, str], blocks: Mapping[int, Block]
) -> dict[int, Witnesses]:
    rules = {opcode: _rule(opcode) for opcode in set(opcodes.values())}
    paired = {line for line, opcode in opcodes.items() if _PAIRED.match(opcode)}
    rows = list(zip(lines.tolist(), machine.name.tolist(), machine.guarded.tolist(), strict=True))
    seen = {}
    in_region: dict[int, Counter[int]] = defaultdict(Counter)
    for start, block in blocks.items():
        trust: dict[int, float] = {}
        by_name: Counter[tuple[int, str]] = Counter()
        for line, name, guarded in () if block.is_routine else rows[start : block.stop]:
            if line not in opcodes:
                continue
            names, worth = rules[opcodes[line]]
            if name in names or not names:
                by_name[line, "" if names or line in paired else name] += 1
                trust[line] = worth * (_GUARDED_TRUST if guarded and "BRA" not in names else 1)
        copies: dict[int, int] = {}
        for (line, _), count in by_name.items():
            count = max(count // 2, 1) if line in paired else count
            copies[line] = min(count, copies.get(line, count))
        seen[start] = (copies, trust)
        in_region[block.region].update(copies)
    return {
        start: Witnesses(
            lines=list(copies),
            trust=[trust[line] * count for line, count in copies.items()],
            copies=list(copies.values()),
            region_copies=[in_region[blocks[start].region][line] for line in copies],
            anchors=[line for line in copies if _ANCHORED.match(opcodes[line])],
        )
        for start, (copies, trust) in seen.items()
    }


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    """Of two that tie, the larger."""
    left = sum(weights) / 2
    for value, weight in sorted(zip(values, weights, strict=True)):
        left -= weight
        if left < 0:
            return value
    return max(values)


def _rule(opcode: str) -> tuple[tuple[str, ...], float]:
    if _EXPANDED.match(opcode):
        return (), _GUARDED_TRUST
    for pattern, names, trust in _ONE_TO_ONE:
        if re.match(pattern, opcode):
            return names, trust
    return (), _WEAK_TRUST
