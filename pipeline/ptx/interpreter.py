"""One launch on the compiled interpreter, a block at a time."""

import numpy as np

from pipeline.cuda import Kernel
from pipeline.errors import TraceError
from pipeline.ptx import faults, layout, native
from pipeline.ptx.assemble import Program, wrapped
from pipeline.ptx.isa import Space
from pipeline.ptx.layout import LANES, Fault
from pipeline.ptx.lower import Argument, Preset, Symbol
from pipeline.ptx.regions import Memory
from pipeline.workload import Dim3, Launch

MAX_SAMPLED_STEPS = 60_000_000  # in one block, after fast-forwarding
MAX_FULL_STEPS = 1_000_000_000


def _special_registers(launch: Launch, static_shared_bytes: int) -> dict[str, int | np.ndarray]:
    """Those that are not listed, such as a cluster's coordinates, hold 0."""
    thread = np.arange(launch.warps_per_block * LANES).reshape(-1, LANES)
    x, y, _ = launch.block
    own = 1 << thread % LANES
    registers: dict[str, int | np.ndarray] = {
        "tid.x": thread % x,
        "tid.y": thread // x % y,
        "tid.z": thread // (x * y),
        "laneid": thread % LANES,
        "warpid": thread // LANES,
        "nwarpid": 64,
        "nsmid": 1,
        "lanemask_eq": own,
        "lanemask_lt": own - 1,
        "lanemask_le": 2 * own - 1,
        "lanemask_gt": -2 * own,
        "lanemask_ge": -own,
        "dynamic_smem_size": launch.shared_bytes,
        "total_smem_size": launch.shared_bytes + static_shared_bytes,
    }
    for axis, threads, blocks in zip("xyz", launch.block, launch.grid, strict=True):
        registers |= {f"ntid.{axis}": threads, f"nctaid.{axis}": blocks}
    return registers


class Interpreter:
    """After `run`, `tallies`, `visits` and `stream` describe that block, until the next one.

    `concurrent_blocks` is how many take work from a queue at once. With `jumping`, long loops are
    fast-forwarded, and the counts weighted to make up for it.
    """

    def __init__(
        self,
        kernel: Kernel,
        program: Program,
        launch: Launch,
        memory: Memory,
        *,
        counting: bool = False,
        jumping: bool = False,
        concurrent_blocks: int = 1,
    ) -> None:
        self.kernel, self.program, self.memory = kernel, program, memory
        warps, blocks = launch.warps_per_block, len(program.flow.blocks)
        self.regions = memory.records(program.lowered.local_bytes)
        self.loops = program.loops.copy()
        self.tallies = np.zeros((len(program.accesses), 4), layout.TALLY)
        self.visits = np.zeros((warps, blocks), layout.VISIT)
        self._registers = np.zeros((warps, program.register_count, LANES), np.int64)
        self._set_presets(launch)
        threads = np.minimum(launch.threads_per_block - LANES * np.arange(warps), LANES)
        self._threads = (1 << threads) - 1
        self._warps = np.zeros(warps, layout.WARP)
        self._warps["index"] = np.arange(warps)
        self._active = self._warps["active"]
        self._counts = self.tallies.view(np.uint8), self.visits.view(np.uint8)
        self._step_limit = MAX_SAMPLED_STEPS if jumping else MAX_FULL_STEPS
        self._per_warp = {
            "registers_at": self._registers,
            "lane_pcs_at": np.zeros((warps, LANES), np.int64),
            "passes_at": np.zeros((warps, len(self.loops) + 1), layout.PASS),
        }
        for field, array in self._per_warp.items():
            self._warps[field] = array.ctypes.data + array.strides[0] * np.arange(warps)
        self._shared = {
            "steps_at": program.table,
            "operands_at": program.operands,
            "warps_at": self._warps,
            "regions_at": self.regions,
            "loops_at": self.loops,
            "tallies_at": self.tallies,
            "visits_at": self.visits,
            "stream_at": np.empty(layout.STREAM_CAPACITY * counting, layout.ACCESS),
            "patterns_at": np.zeros(layout.PATTERNS, layout.PATTERN),
            "scratch_at": np.empty(layout.SCRATCH_BYTES, np.uint8),
            "overlay_at": layout.untouched(layout.OVERLAY_WORDS, layout.OVERLAY),
        }
        self._machine = np.zeros((), layout.MACHINE)
        settings = {field: array.ctypes.data for field, array in self._shared.items()} | {
            "warp_count": warps,
            "block_count": blocks,
            "region_count": len(memory.regions),
            "loop_count": len(self.loops),
            "counting": counting,
            "jumping": jumping,
            "concurrent_blocks": concurrent_blocks,
        }
        for field, value in settings.items():
            self._machine[field] = value

    def _set_presets(self, launch: Launch) -> None:
        special = _special_registers(launch, self.program.lowered.static_shared_bytes)

        def value(preset: Preset) -> int | np.ndarray:
            if isinstance(preset, str):
                return special.get(preset, 0)
            if isinstance(preset, Argument):
                raw = self.memory.parameters[preset.offset : preset.offset + preset.size_bytes]
                return wrapped(int.from_bytes(raw, "little"))
            return wrapped(preset.address if isinstance(preset, Symbol) else preset)

        for preset, register in self.program.presets.items():
            self._registers[:, register] = value(preset)

    @property
    def executed_steps(self) -> int:
        return int(self._machine["executed"])

    @property
    def stream(self) -> np.ndarray:
        """The recorded accesses in order, as many as fit: the block's, or one warp's local ones."""
        return self._shared["stream_at"][: self._machine["stream_length"]]

    def run(
        self, block: Dim3, recording: Space | None = None, most_steps: int | None = None
    ) -> None:
        """With `most_steps`, the block is quietly cut short at about that many."""
        for axis, coordinate in zip("xyz", block, strict=True):
            if (register := self.program.presets.get(f"ctaid.{axis}")) is not None:
                self._registers[:, register] = coordinate
        self._active[:] = self._threads
        self._machine["stream_capacity"] = layout.STREAM_CAPACITY * (recording is not None)
        self._machine["stream_space"] = recording or 0
        self._machine["step_limit"] = most_steps or self._step_limit
        for counts in self._counts:
            counts.fill(0)
        fault = native.call("run_block", self._machine)
        if fault and not (most_steps and fault == Fault.ENDLESS):
            step = self.program.steps[self._machine["fault_pc"]]
            address = int(self._machine["fault_address"])
            where = faults.place(self.kernel, self.program.lowered, step)
            why = faults.reason(Fault(fault), step, self.memory, address, self._step_limit)
            raise TraceError(f"{where}: in {self.kernel.name}, {why}")


def reuse_distances(stream: np.ndarray) -> np.ndarray:
    """For each access and each sector of its line, the bytes touched since that sector last was.

    -1 marks a first touch, and 0 a sector that the access doesn't want.
    """
    distances = np.zeros((len(stream), 4))
    distinct, lines = np.unique(stream["line"], return_inverse=True)
    table, trees = np.zeros(len(distinct), layout.LAST_TOUCH), np.zeros((len(stream) + 1, 2))
    addresses = [array.ctypes.data for array in (stream, lines, table, trees, distances)]
    warps = stream["warp"].max(initial=0) + 1
    native.call("measure_reuse", np.array((len(stream), warps, *addresses), layout.REUSE))
    return distances
