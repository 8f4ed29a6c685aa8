"""How a thread uses its local memory: how much of it, and how soon it comes back to a word."""

from dataclasses import dataclass, field

import numpy as np

from pipeline.cuda import Kernel
from pipeline.ptx import reuse_distances
from pipeline.ptx.assemble import Program
from pipeline.workload import WARP_LANES

_QUANTILES = np.linspace(0, 1, 33)[1::2]


@dataclass(frozen=True)
class Stack:
    """In bytes of one thread. Spills count as used, and aren't among the distances."""

    used_bytes: float
    # What lies between a load and the last touch of its word, for equal shares of the loads.
    distances_bytes: np.ndarray = field(default_factory=lambda: np.zeros(1))


def _by_word(recorded: np.ndarray, program: Program) -> np.ndarray:
    """A line is one word of each lane, and a wide access is recorded by its first."""
    words = np.array([max(step.width_bytes // 4, 1) for step in program.accesses])[recorded["slot"]]
    starts = np.cumsum(np.append(0, words))
    each = np.repeat(recorded, words)
    each["line"] += np.arange(len(each)) - np.repeat(starts[:-1], words)
    each["jumped_at"] = starts[each["jumped_at"]]
    return each


def trace_stack(recorded: np.ndarray, program: Program, kernel: Kernel) -> Stack:
    """`recorded` is one warp's local accesses."""
    if len(recorded) == 0:
        return Stack(kernel.stack_bytes)
    words = _by_word(recorded, program)
    firsts = np.unique(words["line"], return_index=True)[1]
    arrays_bytes = min(program.lowered.local_bytes, kernel.stack_bytes)
    touched_bytes = min(4 * float(words["weight"][firsts].sum()), arrays_bytes)
    used_bytes = kernel.stack_bytes - arrays_bytes + touched_bytes
    between_bytes = np.minimum(reuse_distances(words).max(axis=1) / WARP_LANES, touched_bytes)
    loads = (words["stores"] == 0) & (between_bytes > 0)
    if not loads.any():
        return Stack(used_bytes)
    weights = words["weight"][loads]
    spread = np.quantile(between_bytes[loads], _QUANTILES, weights=weights, method="inverted_cdf")
    return Stack(used_bytes, spread)
