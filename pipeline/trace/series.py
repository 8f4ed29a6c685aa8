"""What a case's launches mean together: which to trace, and what they leave in memory."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipeline.devices import Device
from pipeline.errors import LaunchError
from pipeline.trace.launch_trace import LaunchTrace
from pipeline.trace.sampling import GOLDEN
from pipeline.workload import Launch

MOST_TRACED_LAUNCHES = 32  # of one kernel, in one case

Series = Sequence[tuple[LaunchTrace, int]]  # each launch's trace and repeats, in order


def representatives(launches: Iterable[Launch]) -> list[Launch]:
    """Where one kernel is launched very often, one launch stands for each run of its neighbours."""
    alike: dict[Hashable, list[tuple[int, Launch]]] = defaultdict(list)
    for position, launch in enumerate(launches):
        alike[launch.source, launch.kernel, launch.block].append((position, launch))
    chosen = {}
    for members in alike.values():
        runs = np.array_split(np.arange(len(members)), min(len(members), MOST_TRACED_LAUNCHES))
        for number, run in enumerate(runs):
            position, launch = members[run[int((0.5 + number * GOLDEN) % 1 * len(run))]]
            chosen[position] = replace(launch, repeat=sum(members[i][1].repeat for i in run))
    return [chosen[position] for position in sorted(chosen)]


def check_memory(traces: Iterable[LaunchTrace], device: Device) -> None:
    gibibytes: dict[str, float] = defaultdict(float)
    for trace in traces:
        for name, size_bytes in trace.allocated_bytes.items():
            gibibytes[name] = max(gibibytes[name], size_bytes / 2**30)
    if sum(gibibytes.values()) > device.memory_bytes / 2**30:
        largest = max(gibibytes, key=gibibytes.__getitem__)
        raise LaunchError(
            f"the buffers take {sum(gibibytes.values()):,.1f} GiB ('{largest}' alone "
            f"{gibibytes[largest]:,.1f}), and {device.name} has "
            f"{device.memory_bytes / 2**30:.0f} GiB of memory"
        )


def working_set_bytes(series: Series) -> float:
    """In whole lines. Launches touch different parts of a buffer, as far as its extent allows."""
    touched: dict[str, float] = defaultdict(float)
    most: dict[str, float] = defaultdict(float)
    for trace, repeats in series:
        for name, used in trace.footprints.items():
            most[name] = max(most[name], used.room_bytes, used.extent_bytes * (len(series) > 1))
            touched[name] += used.room_bytes * repeats
    return sum(min(touched[name], most[name]) for name in touched)


def histories(series: Series) -> Iterator[tuple[float, list[str]]]:
    """For each launch: the share of its data that no launch used before, and what it assumes."""
    seen: set[str] = set()
    written: set[str] = set()
    for trace, repeats in series:
        sizes = {name: f.read_bytes + f.written_bytes for name, f in trace.footprints.items()}
        unseen = sum(sizes[name] for name in sizes.keys() - seen)
        notes = [
            f"'{name}' steers a launch, and still holds its first values after others write to it"
            for name in sorted(written & trace.steering_buffers)
        ]
        yield unseen / max(sum(sizes.values()), 1) / repeats, notes
        seen |= sizes.keys()
        written |= {name for name, used in trace.footprints.items() if used.written_bytes}
