"""Our traced counts against Nsight Compute's, on one kernel from each corpus family.

    python -m benchmarks.ncu_counts record ncu.csv     needs a GPU and ncu
    python -m benchmarks.ncu_counts compare ncu.csv    needs neither

Give both the same --gpu, and the same corpus. ncu flushes the caches before each launch, so the
counts are compared with a cold trace. Writes that are still in L2 when a kernel ends are missing
from ncu's DRAM bytes. So ours may exceed those by as many writes as L2 can keep, and reads are also
shown alone.
"""

import argparse
import csv
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from pipeline.collect.job import Program
from pipeline.collect.plan import Point, build_plan, workload_files
from pipeline.collect.preparing import build_program
from pipeline.devices import Device, load_device
from pipeline.errors import PipelineError
from pipeline.learn.families import sealed_families
from pipeline.ptx.layout import SECTOR_BYTES
from pipeline.workload import Buffer, Case

LENGTHS = range(2**23, 2**27)  # of a case's buffers together: past L2, yet quick to replay

_GLOBAL = "l1tex__t_{}_pipe_lsu_mem_global_op_{}.sum"
_SHARED = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum"
_L2 = "lts__t_sectors_srcunit_tex_op_{}.sum"
# Our count: the goal for its error, and the metrics that add up to it.
COUNTS = {
    "global_load_requests": (0.02, [_GLOBAL.format("requests", "ld")]),
    "global_load_sectors": (0.02, [_GLOBAL.format("sectors", "ld")]),
    "global_store_requests": (0.02, [_GLOBAL.format("requests", "st")]),
    "global_store_sectors": (0.02, [_GLOBAL.format("sectors", "st")]),
    "shared_wavefronts": (0.02, [_SHARED.format(op) for op in ("ld", "st", "atom")]),
    "warp_instructions": (0.10, ["smsp__inst_executed.sum"]),
    "l2_read_bytes": (0.10, [_L2.format("read")]),
    "l2_write_bytes": (0.10, [_L2.format("write"), _L2.format("atom"), _L2.format("red")]),
    "dram_read_bytes": (0.10, ["dram__bytes_read.sum"]),
    "dram_bytes": (0.10, ["dram__bytes_read.sum", "dram__bytes_write.sum"]),
}


def chosen(device: Device) -> Iterator[tuple[Point, Case, Program]]:
    """The plan's first large case in each family. What differs is mended, so none is sealed."""
    plan = build_plan(workload_files([]), ["corpus"], device)
    sealed = sealed_families({point.family for point in plan})
    seen: set[str] = set()
    for point in plan:
        if point.family in sealed or point.family in seen or point.sms:
            continue
        case = point.make()
        length = sum(b.length or 0 for b in case.arguments.values() if isinstance(b, Buffer))
        if [launch.repeat for launch in case.launches] == [1] and length in LENGTHS:
            seen.add(point.family)
            yield point, case, build_program(case, device)


def launch(device: Device) -> None:
    """What ncu runs. Only the chosen launches are profiled, not those that fill their buffers."""
    from cuda.bindings import driver as cu

    from pipeline.collect.gpu.driver import Gpu, call
    from pipeline.collect.gpu.memory import Memory
    from pipeline.collect.gpu.staging import Staged

    gpu = Gpu()
    memory, stream = Memory(gpu), gpu.stream()
    for _, _, program in chosen(device):
        memory.trim(everything=True)  # ncu saves all that is allocated before it replays a launch
        staged = Staged(program, gpu, memory, stream)
        call(cu.cuProfilerStart)
        staged.launches[0]()
        gpu.synchronize()
        call(cu.cuProfilerStop)


def record(path: Path, device: Device) -> None:
    metrics = sorted({metric for _, parts in COUNTS.values() for metric in parts})
    ncu = ["ncu", "--clock-control", "none", "--profile-from-start", "off", "--csv"]
    ncu += ["--page", "raw", "--print-units", "base", "--print-kernel-base", "mangled"]
    ncu += ["--metrics", ",".join(metrics), "--log-file", str(path)]
    ours = [sys.executable, "-m", "benchmarks.ncu_counts", "launch", str(path)]
    subprocess.run([*ncu, *ours, "--gpu", device.name], check=True)


def compare(path: Path, device: Device) -> None:
    from pipeline.trace import profile_case

    table = csv.DictReader(line for line in path.read_text().splitlines() if line.startswith('"'))
    rows = [row for row in table if row["ID"]]  # the first gives units
    errors: dict[str, list[float]] = {count: [] for count in COUNTS}
    for (point, case, program), row in zip(chosen(device), rows, strict=True):
        if row["Kernel Name"] != program.steps[0][1].kernel.symbol:
            raise PipelineError(f"{path} has {row['Kernel Name']} where the plan has {point}")
        (profile,) = profile_case(case, device, cache="cold")
        for count, (goal, metrics) in COUNTS.items():
            ours = getattr(profile.counts, count)
            theirs = sum(float(row[metric].replace(",", "")) for metric in metrics)
            theirs *= SECTOR_BYTES if count.startswith("l2_") else 1
            if count == "dram_bytes":
                kept = min(profile.counts.dram_write_bytes, device.l2_bytes * device.l2_dirty_share)
                theirs = min(max(ours, theirs), theirs + kept)
            if ours or theirs:
                errors[count].append(abs(ours - theirs) / (theirs or ours))
                if errors[count][-1] > goal:
                    print(f"{point}: {count} is {ours:.4g}, and ncu's {theirs:.4g}")
    print(
        "\n| count | kernels | within the goal | goal | median error | worst |\n" + "|---" * 6 + "|"
    )
    for count, (goal, _) in COUNTS.items():
        if found := errors[count]:
            within = sum(error <= goal for error in found)
            cells = f"{len(found)} | {within} | {goal:.0%} | {median(found):.1%} | {max(found):.1%}"
            print(f"| `{count}` | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("record", "compare", "launch"))
    parser.add_argument("file", type=Path)
    parser.add_argument("--gpu", default="h100")
    arguments = parser.parse_args()
    device = load_device(arguments.gpu, Path())
    if arguments.step == "launch":
        launch(device)
    else:
        {"record": record, "compare": compare}[arguments.step](arguments.file, device)


if __name__ == "__main__":
    main()
