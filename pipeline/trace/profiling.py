"""From a case to a profile of each of its launches on one GPU."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pipeline.cuda import Binding, Kernel, bind, compile_kernel
from pipeline.devices import Device, Occupancy, check_launch, occupancy
from pipeline.errors import LaunchError
from pipeline.ptx import Sliced, sliced_program
from pipeline.ptx.isa import Flag, Space
from pipeline.sass import read_code
from pipeline.trace.columns import instruction_columns, totals
from pipeline.trace.hotspots import atomic_turns, busiest
from pipeline.trace.launch_trace import LaunchTrace, trace_launch
from pipeline.trace.profile import Cache, Profile
from pipeline.trace.series import check_memory, histories, representatives, working_set_bytes
from pipeline.trace.swaps import find_swaps
from pipeline.trace.traffic import Residency, find_traffic, l1_misses, l2_misses
from pipeline.workload import Case, Launch

_DEFAULT_SHARED_BYTES = 48 * 1024
_REMEMBERED_TRACES = 256

_traces: dict[Hashable, LaunchTrace] = {}


@dataclass(frozen=True)
class _Traced:
    kernel: Kernel
    launch: Launch
    occupancy: Occupancy
    trace: LaunchTrace


@lru_cache(maxsize=32)
def _sliced(kernel: Kernel, buffers: tuple[tuple[tuple[int, int], int], ...]) -> Sliced:
    names = {place: f"buffer {number}" for place, number in buffers}
    return sliced_program(kernel, names, read_code(kernel).shared_accesses)


def _remembered(binding: Binding, launch: Launch, wave: int, exact: bool) -> LaunchTrace:
    names = [buffer.name for buffer in binding.buffers.values()]
    aliases = tuple(
        ((f.parameter, f.offset), names.index(b.name)) for f, b in binding.buffers.items()
    )
    sliced = _sliced(binding.kernel, aliases)
    most = sliced.program.lowered.max_threads
    if most and launch.threads_per_block > most:
        raise LaunchError(
            f"{binding.kernel.name}: a block of {launch.threads_per_block} threads, "
            f"but its __launch_bounds__ allow {most}"
        )
    wave = wave if any(step.flags & Flag.QUEUE for step in sliced.program.accesses) else 1
    buffers = (*binding.buffers.items(), *binding.variables.items())
    if any(isinstance(buffer.fill, np.ndarray) for _, buffer in buffers):  # it may have changed
        return trace_launch(sliced, binding, launch, wave, exact)
    shape = launch.grid, launch.block, launch.shared_bytes, wave, exact
    key = binding.kernel, shape, tuple(binding.scalars.items()), buffers
    if key not in _traces:
        if len(_traces) >= _REMEMBERED_TRACES:
            del _traces[next(iter(_traces))]
        _traces[key] = trace_launch(sliced, binding, launch, wave, exact)
    return _traces[key]


def _trace(launch: Launch, case: Case, device: Device, sms: int, exact: bool) -> _Traced:
    kernel = compile_kernel(launch.source, launch.kernel, device.arch)
    shared_bytes = kernel.shared_bytes + launch.shared_bytes
    held = occupancy(device, launch.threads_per_block, kernel.registers, shared_bytes)
    wave = min(launch.blocks, held.blocks_per_sm * sms)
    return _Traced(
        kernel, launch, held, _remembered(bind(kernel, launch, case), launch, wave, exact)
    )


def _profile(
    item: _Traced, device: Device, sms: int, cache: Cache, working_set: float, cold_share: float
) -> Profile:
    kernel, launch, trace = item.kernel, item.launch, item.trace
    code, program = read_code(kernel), trace.sliced.program
    l1_bytes = device.l1_bytes - item.occupancy.carveout_bytes
    on = Residency(launch.blocks, item.occupancy.blocks_per_sm, sms, l1_bytes)
    requests, sectors, lines, collisions = (
        trace.tallies[name][:, Space.GLOBAL]
        for name in ("requests", "sectors", "lines", "collisions")
    )
    traffic = find_traffic(trace.locality, sectors, lines, on, device, cold_share)
    threads, stack = launch.threads_per_block * on.resident, trace.stack
    local_misses = float(l1_misses(stack.distances_bytes * threads, l1_bytes).mean())
    turns = atomic_turns(requests, sectors, collisions)
    hot_requests, on_sector, on_slice = busiest(trace.locality.hotspots, sectors, turns, on.wave)
    columns = instruction_columns(
        kernel, trace, traffic, code.shared_accesses, launch.blocks, local_misses
    )
    machine_runs = code.weigh(columns.ptx_line, columns.executed)
    mix = code.mix(machine_runs)
    assumptions = list(trace.assumptions)
    if kernel.shared_bytes + launch.shared_bytes > _DEFAULT_SHARED_BYTES:
        assumptions.append("the host opts in to more than 48 KiB of shared memory a block")
    return Profile(
        kernel=kernel,
        launch=launch,
        sms=sms,
        cache=cache,
        occupancy=item.occupancy,
        counts=totals(columns, trace, traffic, sum(mix.values())),
        instructions=columns,
        machine_runs=machine_runs,
        mix=mix,
        footprints=trace.footprints,
        block_work=trace.block_work,
        block_paths=trace.block_paths,
        block_shares=trace.block_shares,
        warp_balance=trace.warp_balance,
        hottest_atomics=on_sector,
        hottest_atomic_requests=hot_requests,
        hottest_slice_turns=on_slice,
        swaps=find_swaps(program.lowered.instructions, columns),
        constant_bytes=trace.constant_bytes,
        stacks_bytes=stack.used_bytes * threads,
        l1_working_set_bytes=traffic.l1_working_set_bytes,
        l1_capacity_bytes=l1_bytes,
        wave_working_set_bytes=traffic.wave_working_set_bytes,
        working_set_bytes=working_set,
        lone_write_share=traffic.lone_write_share,
        short_run_share=traffic.short_run_share,
        handed_lines=traffic.handed_lines,
        flushed_bytes=0.0,
        assumptions=tuple(assumptions),
    )


def profile_case(
    case: Case, device: Device, cache: Cache = "warm", sms: int | None = None, exact: bool = False
) -> tuple[Profile, ...]:
    """A profile for each launch, or for a sample of them whose `repeat`s make up for the rest.

    With `exact`, nothing is sampled, and the cost grows with the problem.
    """
    sms = device.sms if sms is None else sms
    if not 1 <= sms <= device.sms:
        raise LaunchError(f"{sms} SMs: {device.name} has 1 to {device.sms}")
    for launch in case.launches:
        check_launch(device, launch)
    launches = list(case.launches) if exact else representatives(case.launches)
    traced = [_trace(launch, case, device, sms, exact) for launch in launches]
    series = [(item.trace, item.launch.repeat) for item in traced]
    check_memory([item.trace for item in traced], device)
    working_set = working_set_bytes(series)
    evicted = l2_misses(working_set, device)
    sampled = f"{len(launches)} of the {len(case.launches)} launches stand for them all"
    profiles, dirty_bytes = [], device.l2_bytes * device.l2_dirty_share * (cache == "cold")
    for item, (first_use, notes) in zip(traced, histories(series), strict=True):
        cold_share = evicted + (1 - evicted) * first_use * (cache == "cold")
        profile = _profile(item, device, sms, cache, working_set, cold_share)
        notes += [sampled] * (len(launches) < len(case.launches))
        counts, repeat = profile.counts, item.launch.repeat
        pushed_bytes = min(counts.dram_bytes * repeat * device.l2_dirty_share, dirty_bytes)
        dirty_bytes -= pushed_bytes
        # What it writes itself stays in L2 in their place, and is counted already.
        flushed_bytes = max(pushed_bytes / repeat - counts.dram_write_bytes, 0)
        assumptions = (*profile.assumptions, *notes)
        profiles.append(replace(profile, flushed_bytes=flushed_bytes, assumptions=assumptions))
    return tuple(profiles)
