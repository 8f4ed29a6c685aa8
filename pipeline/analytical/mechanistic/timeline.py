"""One warp's time with the SM to itself, from the schedule that ptxas wrote into the code.

Each instruction says how long its warp must stall, which scoreboard its result will release,
and which scoreboards it waits for. Loads issued before a wait are in flight together.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analytical.mechanistic.sm_demands import l1_cycles
from pipeline.analytical.mechanistic.work import LOADS, Work, ratio
from pipeline.devices import Device
from pipeline.sass import INSTRUCTION_BYTES, NO_SCOREBOARD, Block
from pipeline.workload import WARP_LANES

_TAKEN_BRANCH_CYCLES = 5.4  # on top of its stall count, to fetch from the target
_CONSTANT_CYCLES = 28.0
_TEXTURE_CYCLES = 60.0  # on top of a load's
_OTHER_CYCLES = 22.0  # special registers and the like
_OPERAND_CYCLES = 12.0  # until a queued instruction has read its registers
_INSTRUCTION_CACHE_BYTES = 128 * 1024
_FETCH_CYCLES = 1.3  # for each instruction that comes from L2
_TENSOR_CYCLES = 33.0
_GPU_CONVOY = 0.78  # a miss in L2 holds up n ** this of the n SMs that want its line
_GATHER_CONVOY = 0.57  # warps that gather n lines at once keep step n ** -this as well as others
_GATHER_SPREAD = 1.6  # such a request waits 1 + this × ln(n) times as often as one of its lines
_REQUEST_CYCLES = 1.8  # for each further line that one access sends on to L2
_RECONVERGE_CYCLES = 15.0
_CONFLICT_CYCLES = 1.9  # for each further pass of a conflicting or uncoalesced access


@dataclass(frozen=True)
class Timeline:
    """Columns with one entry for each machine instruction, over the longest path of a block."""

    busy_cycles: np.ndarray  # stalls, and waits for units inside the SM
    memory_cycles: np.ndarray  # waits for L2 and DRAM
    memory_waits: np.ndarray  # how many of those
    dram_waits: np.ndarray  # how many of them are for DRAM
    dram_requests: np.ndarray  # how many requests those wait for
    phase: np.ndarray  # the index of the barrier that ends its phase; 0 for the kernel's end


@dataclass(slots=True)
class _Pending:
    ready: float
    runs: float
    far: float = 0.0  # the chance that it waits for L2
    farther: float = 0.0  # and for DRAM
    dram: float = 0.0  # the requests to DRAM that it waits for


def solo_timeline(work: Work, device: Device) -> Timeline:
    machine, blocks = work.code.machine, work.code.blocks
    stalls = machine.stall_cycles + _TAKEN_BRANCH_CYCLES * _taken_share(work)
    stalls += _RECONVERGE_CYCLES * (machine.name == "BSYNC") + _fetch_cycles(work)
    walk = _Walk(work, device, stalls)
    live = {start: block for start, block in blocks.items() if work.critical[start] > 0}
    for block, share in _visits(live, work.critical):
        walk.visit(block, share)
    fences = (machine.name == "MEMBAR") * work.critical
    return Timeline(
        busy_cycles=stalls * work.critical + np.array(walk.near_cycles),
        memory_cycles=np.array(walk.far_cycles) + fences * 2 * device.l2_latency_cycles,
        memory_waits=np.array(walk.far_waits) + fences,
        dram_waits=np.array(walk.dram_waits),
        dram_requests=np.array(walk.dram_requests),
        phase=_phases(work, live),
    )


def _taken_share(work: Work) -> np.ndarray:
    """How often each branch jumps: whenever what follows it doesn't run, or it closes a loop."""
    machine, runs = work.code.machine, work.critical
    skipped = np.clip(1 - ratio(np.roll(runs, -1), runs), 0, 1)
    return np.where(machine.may_go_on, skipped, 1.0) * (machine.target >= 0)


def _fetch_cycles(work: Work) -> float:
    """Code that outgrows the instruction cache is fetched from L2 every time round."""
    running_bytes = np.minimum(work.critical, 1).sum() * INSTRUCTION_BYTES
    return _FETCH_CYCLES * float(np.clip(running_bytes / _INSTRUCTION_CACHE_BYTES - 1, 0, 1))


def _latencies(work: Work, device: Device) -> np.ndarray:
    """Until each instruction's result arrives, if it never leaves the SM."""
    by_pipe = {
        LOADS: device.l1_latency_cycles,
        ("texture",): device.l1_latency_cycles + _TEXTURE_CYCLES,
        ("global_atomic",): device.l1_latency_cycles,
        ("shared_load", "shuffle"): device.shared_latency_cycles,
        ("shared_atomic",): 2 * device.shared_latency_cycles,
        ("sfu", "convert"): device.sfu_latency_cycles,
        ("fp64",): device.fp64_latency_cycles,
        ("convert64",): device.sfu_latency_cycles + device.fp64_latency_cycles,
        ("constant",): _CONSTANT_CYCLES,
        ("tensor",): _TENSOR_CYCLES,
    }
    latencies = np.full(len(work.executed), _OTHER_CYCLES)
    for pipes, cycles in by_pipe.items():
        latencies[work.on(*pipes)] = cycles
    passes = work.each(l1_cycles(work, device)) - WARP_LANES / device.lanes["lsu"]
    queued = np.maximum(work.each(work.l2_requests) - 1, 0) * _REQUEST_CYCLES
    return latencies + _CONFLICT_CYCLES * np.maximum(passes, 0) + queued


def _misses(work: Work) -> np.ndarray:
    """For one run of each load: the chances of a wait for L2 and for DRAM, and its DRAM requests.

    Warps that read the same data catch up with the first of them, and then share its waits. The
    last two rows are those chances, which don't add up: such streams tend to miss together.
    """
    l2, fresh, asking = map(work.each, (work.l2_requests, work.fresh_lines, work.fresh_requests))
    together = np.maximum(ratio(fresh, asking), 1)  # lines that are new to a warp at once
    is_gather = work.gathered_lines > work.lines / 2
    in_step = np.where(is_gather, together**-_GATHER_CONVOY, 1)
    missing = np.clip(ratio(l2, fresh), 1e-9, 1)  # of those
    new, again = asking * _any_of(missing, together * is_gather), np.maximum(l2 - fresh, 0)
    own = np.minimum(new + again, 1)
    shared = np.minimum(new * np.minimum(1 / missing, work.warps_per_sm) ** in_step + again, 1)
    # DRAM sends sectors in pairs, so a warp that walks through them one by one waits for half.
    paired = np.where(l2 > 2 * fresh, 1, ratio(work.far_requests, work.fresh_requests))
    farther = paired * _any_of(work.dram_share, l2 * is_gather)
    readers = np.minimum(1 / np.maximum(work.dram_share, 1e-9), work.sms)
    on_gpu = np.where(is_gather, 1, readers**_GPU_CONVOY)
    return np.array([own, own * farther, l2 * work.dram_share, shared, shared * farther * on_gpu])


def _any_of(share: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """A gather waits if any of its lines misses, but most misses come together, early on."""
    return np.minimum(share * (1 + _GATHER_SPREAD * np.log(np.maximum(lines, 1))), 1)


class _Walk:
    def __init__(self, work: Work, device: Device, stalls: np.ndarray) -> None:
        machine = work.code.machine
        self._l2_cycles = device.l2_latency_cycles - device.l1_latency_cycles
        self._dram_cycles = device.dram_latency_cycles - device.l2_latency_cycles
        self._runs = work.critical.tolist()
        self._issued = np.concatenate(([0], np.cumsum(stalls))).tolist()
        fetches = work.on(*LOADS, "global_atomic")
        sets = np.minimum(machine.write_scoreboard, machine.read_scoreboard) != NO_SCOREBOARD
        events = np.flatnonzero((work.critical > 0) & (fetches | sets | (machine.wait_mask > 0)))
        columns = (
            np.arange(len(machine)),
            machine.wait_mask,
            machine.wait_leaves,
            machine.write_scoreboard,
            machine.read_scoreboard,
            machine.name == "LDGDEPBAR",
            _latencies(work, device),
            *(_misses(work) * fetches),
            fetches,
        )
        self._events = list(zip(*(column[events].tolist() for column in columns), strict=True))
        self._first_event = np.searchsorted(events, np.arange(len(machine) + 1)).tolist()

        self._now = 0.0
        self._pending: list[list[_Pending]] = [[] for _ in range(NO_SCOREBOARD + 1)]
        self._last_load = _Pending(0.0, 0.0)
        self.near_cycles = [0.0] * len(machine)
        self.far_cycles = [0.0] * len(machine)
        self.far_waits = [0.0] * len(machine)
        self.dram_waits = [0.0] * len(machine)
        self.dram_requests = [0.0] * len(machine)

    def visit(self, block: Block, share: float) -> None:
        """Go through a block, which stands here for `share` of its runs."""
        runs = self._runs[block.start]
        likelihood = min(runs / max(self._runs[block.region], 1e-30), 1.0)
        at = block.start
        for event in self._events[self._first_event[block.start] : self._first_event[block.stop]]:
            index, mask, leaves, board, read_board, ends_group, latency, *misses, is_load = event
            self._now += (self._issued[index] - self._issued[at]) * likelihood
            at = index
            if mask:
                self._wait(index, mask, leaves, runs, share, likelihood)
            if is_load:
                result = self._load(latency, misses, runs)
            elif ends_group:
                result = replace(self._last_load, runs=runs)
            else:
                result = _Pending(self._now + latency, runs)
            if board != NO_SCOREBOARD:
                self._pending[board].append(result)
            if read_board != NO_SCOREBOARD:
                self._pending[read_board].append(_Pending(self._now + _OPERAND_CYCLES, runs))
        self._now += (self._issued[block.stop] - self._issued[at]) * likelihood

    def _load(self, latency: float, misses: list[float], runs: float) -> _Pending:
        """L1 returns a warp's loads in order, so a hit waits behind any miss before it."""
        last = self._last_load if self._last_load.ready > self._now else _Pending(0.0, 0.0)
        l2, dram, requests, shared_l2, shared_dram = misses
        far = min(max(last.far + l2, shared_l2), 1.0)
        farther = min(max(last.farther + dram, shared_dram), 1.0)
        latency += far * self._l2_cycles + farther * self._dram_cycles
        self._last_load = _Pending(self._now + latency, runs, far, farther, last.dram + requests)
        return self._last_load

    def _wait(
        self, index: int, mask: int, leaves: int, runs: float, share: float, likelihood: float
    ) -> None:
        awaited = []
        for board, pending in enumerate(self._pending):
            if mask >> board & 1 and len(pending) > leaves:
                due = pending[: len(pending) - leaves]
                awaited += due
                # A wait on a rare path leaves the results pending on the usual one.
                left = [p for p in due if likelihood < 0.5 and p.runs > 2 * runs]
                pending[: len(due)] = left
        # The latest result sets the wait in as many runs as have it, then the next latest.
        unspent, waited = runs, 0.0
        for result in sorted(awaited, key=lambda result: -result.ready):
            cycles, times = result.ready - self._now, min(result.runs, unspent)
            if cycles <= 0 or times <= 0:
                break
            self.far_cycles[index] += cycles * times * share * result.far
            self.near_cycles[index] += cycles * times * share * (1 - result.far)
            waits = times * share * min(cycles / self._l2_cycles, 1)
            self.far_waits[index] += waits * result.far
            self.dram_waits[index] += waits * result.farther
            self.dram_requests[index] += waits * result.dram
            unspent -= times
            waited += cycles * times / runs
        self._now += waited * likelihood


def _visits(blocks: Mapping[int, Block], runs: np.ndarray) -> Iterator[tuple[Block, float]]:
    """Each loop comes twice: for its first iteration, and for those that follow another."""
    members: dict[int, list[Block]] = {}
    for block in blocks.values():
        members.setdefault(block.region, []).append(block)
        if block.is_header and block.dominator is not None and block.dominator in blocks:
            members[blocks[block.dominator].region].append(block)

    def visit(region: int, share: float, repeat: bool) -> Iterator[tuple[Block, float]]:
        for block in members[region]:
            if block.region == region:
                yield block, share
                continue
            first = min(runs[block.dominator] / runs[block.start], 1.0) if repeat else 1.0
            yield from visit(block.start, share * first, repeat and first == 1)
            if first < 1:
                yield from visit(block.start, share * (1 - first), True)

    for start, block in blocks.items():
        if block.dominator is None:
            yield from visit(start, 1.0, True)


def _phases(work: Work, blocks: Mapping[int, Block]) -> np.ndarray:
    """The end of a loop that has barriers runs on into the phase that ends at its first one."""
    phase = np.zeros(len(work.executed), dtype=np.int64)
    barriers = np.flatnonzero(work.on("barrier") & (work.critical > 0))
    if len(barriers) == 0:
        return phase
    inside = {
        start: barriers[slice(*np.searchsorted(barriers, (start, block.stop)))].tolist()
        for start, block in blocks.items()
    }
    first_in: dict[int, int] = {}
    for start, block in blocks.items():
        if inside[start] and blocks.get(block.region, block).is_header:
            first_in.setdefault(block.region, inside[start][0])
    following, entered = 0, set()
    for start, block in reversed(list(blocks.items())):
        if block.region not in entered:
            entered.add(block.region)
            following = first_in.get(block.region, following)
        phase[start : block.stop] = following
        for following in reversed(inside[start]):
            phase[start : following + 1] = following
    return phase
