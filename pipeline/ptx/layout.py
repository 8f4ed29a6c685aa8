"""The records that Python and the compiled interpreter share. An `at` field is an address."""

import mmap
from enum import IntEnum, auto

import numpy as np

from pipeline.workload import WARP_LANES

LANES = WARP_LANES
REGISTER_BYTES = 8 * LANES
SECTOR_BYTES = 32
LINE_BYTES = 128
OVERLAY_WORDS = 2**18
PATTERNS = 16
POINTEE_BYTES = 2**26  # between the arrays that neighbouring pointers point to
STREAM_CAPACITY = 2**19  # accesses
SCRATCH_BYTES = 16 * 1024  # two matrices of doubles


def untouched(length: int, dtype: np.dtype) -> np.ndarray:
    """Zeros that cost nothing until they are used, a page at a time."""
    return np.frombuffer(mmap.mmap(-1, length * dtype.itemsize, mmap.MAP_PRIVATE), dtype)


def _record(whole: str, real: str = "") -> np.dtype:
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields, align=True)


# d, a, b, c and guard are byte offsets into a warp's registers. Steps with more registers list
# them from `operands` on. `mask` and `sign` extend a value of the step's type. A lane moves `width`
# bytes, and is `served` more where ptxas merged the access with its neighbours.
STEP = _record(
    "op d a b c guard negated mode flags offset mask sign bits format packed"
    " result_bits result_format result_signed operands writes reads width served slot target other"
)

MACHINE = _record(
    "steps_at operands_at warps_at warp_count regions_at region_count loops_at loop_count"
    " counting jumping concurrent_blocks"
    " tallies_at visits_at block_count stream_at stream_length stream_capacity stream_space"
    " patterns_at scratch_at overlay_at overlay_stamp overlay_used"
    " executed step_limit votes last_votes stray fault fault_pc fault_address"
)

# Lanes are `active` at `pc`, `waiting` at higher addresses, `parked` at a barrier, `polling` in
# a loop that waits for other threads, or gone.
WARP = _record(
    "index registers_at lane_pcs_at passes_at pc active waiting next_pc parked polling barrier_pc"
    " executed touched touched_after jumped_at",
    "weight context",
)

# `stride` separates threads' copies of local memory. `data_at` is 0 where values are generated.
# Pointers read from an undescribed region point into the one that starts at `pointees`.
REGION = _record(
    "space low high data_at data_bytes stride in_place dirty refused pointees was_read touched_low"
    " touched_high item_bytes format row_items pattern seed",
    "a b c",
)

# `linear` and `watches` index the operand list. A `crowded` loop is nested or one of many, and is
# sampled more thinly.
LOOP = _record(
    "parent linear linear_count watches watch_count varied stale open_ended synchronised waits"
    " crowded outer plans room cost approximated"
)

# One warp's progress through one loop.
PASS = _record("count countdown phase plans mark strata window jump trail", "weight")

# One memory step's accesses to one space, in one block.
TALLY = _record("first last", "requests lanes sectors lines wavefronts collisions")

# One warp's visits to one basic block.
VISIT = _record("", "count lanes")

# A request's sectors in one line. `jumped_at` is the stream's length when its warp last jumped,
# and `context` is the weight outside the loop that it jumped in. `request` is the position of
# the request's first line. An atomic's `turns` has a byte for each sector: the most lanes on one
# address in it.
ACCESS = _record("line sectors slot warp request stores turns jumped_at", "weight context")

PATTERN = np.dtype([("key", "i8"), ("wavefronts", "i8"), ("offsets", "i8", (LANES,))], align=True)

OVERLAY = _record("key stamp word")

# `lines_at` numbers each access's line, as an index into the table of last touches.
REUSE = _record("length warp_count stream_at lines_at table_at trees_at distances_at")
LAST_TOUCH = np.dtype([("latest", "i8"), ("sectors", "i8", (4,))], align=True)


class Fault(IntEnum):
    NONE = 0
    FAIL = auto()
    OUT_OF_BOUNDS = auto()
    MISALIGNED = auto()
    UNDESCRIBED = auto()
    ENDLESS = auto()
    SPLIT_BARRIER = auto()
    SKIPPED_BARRIER = auto()
    WAITS = auto()
