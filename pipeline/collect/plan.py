"""What to measure, in an order of which any beginning is a balanced sample."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pipeline.collect import generator
from pipeline.collect.probes import empty_case, probes
from pipeline.collect.records import Kind
from pipeline.collect.subjects import Configuration, GeneratedKernel, Named, Subject, workload_at
from pipeline.collect.sweeps import sweep_cases
from pipeline.devices import Device
from pipeline.errors import PipelineError
from pipeline.files import shipped
from pipeline.workload import Case, Size, Workload

KINDS: tuple[Kind, ...] = ("corpus", "generated", "probe")
MAX_POINTS = 1_000_000  # before restrictions

_GENERATED_SHARE = 0.5  # of the corpus's points, for as long as both last
_PROBE_TURNS = 6.0  # for each turn of a family
_WORKLOAD_FILE = "workload.toml"


@dataclass(frozen=True)
class Point:
    """A case that is yet to be built, and the labels of its measurement."""

    kind: Kind
    family: str
    variant: str
    problem: str
    make: Callable[[], Case]  # it can be sent to another process
    sms: int | None = None
    subject: Subject | None = None
    size: Named = ()

    def __str__(self) -> str:
        tuned = self.subject.parameters if self.subject else ()
        variant = [] if self.problem.startswith(f"{self.variant} ") else [self.variant]
        words = [self.problem, *variant, *(f"{name}={value}" for name, value in tuned)]
        return " ".join(words) + (f" on {self.sms} SMs" if self.sms else "")


def workload_files(given: Sequence[Path]) -> list[Path]:
    """The files given, and those in the folders given. With none, the corpus."""
    files = []
    for path in given or [shipped("kernels")]:
        found = sorted(path.glob(f"**/{_WORKLOAD_FILE}")) if path.is_dir() else [path]
        if not found:
            raise PipelineError(f"{path}: holds no {_WORKLOAD_FILE}. Name the workload's file.")
        if found[0].suffix.lower() != ".toml":
            raise PipelineError(
                f"{path}: collect takes workload files (.toml), which declare each buffer's length"
            )
        files += found
    for file in files if given else ():
        workload_at(file)  # a mistake shows before a GPU is asked for
    return list(dict.fromkeys(file.absolute() for file in files))


def build_plan(files: Sequence[Path], kinds: Iterable[Kind], device: Device) -> list[Point]:
    """Families take turns, with generated kernels and probes between them at a steady rate."""
    kinds = set(kinds)
    families: dict[str, list[Path]] = defaultdict(list)
    for path in files if "corpus" in kinds else ():
        families[workload_at(path).family].append(path)
    workloads = [workload_at(path) for paths in families.values() for path in paths]
    count = sum(len(w.sizes) * variant.space_size for w in workloads for variant in w.variants)
    if count > MAX_POINTS:
        raise PipelineError(f"a plan of {count:,} points is past the limit of {MAX_POINTS:,}")
    streams = [(1.0, _family(name, paths, device)) for name, paths in sorted(families.items())]
    if "generated" in kinds:
        streams.append((max(_GENERATED_SHARE * len(families), 1), _generated()))
    if "probe" in kinds:
        sweeps = _probed(sweep_cases())
        random.Random(0).shuffle(sweeps)
        streams.append((_PROBE_TURNS, iter(probe_points(device) + sweeps)))
    turns = (_spaced(points, weight) for weight, points in streams)
    return [point for _, point in heapq.merge(*turns, key=lambda turn: turn[0])]


def probe_points(device: Device) -> list[Point]:
    """Those that calibration needs."""
    return _probed([empty_case(), *(case for probe in probes(device) for case in probe.cases())])


def _probed(cases: Iterable[Case]) -> list[Point]:
    return [
        Point("probe", "probes", case.name, _problem(case.name, case.parameters), given(case))
        for case in cases
    ]


def given(case: Case) -> Callable[[], Case]:
    return partial(_itself, case)


def problem_of(workload: Workload, size: Size) -> str:
    path = workload.path or Path(workload.family)
    return _problem(path.parent.name if path.name == _WORKLOAD_FILE else path.stem, size)


def _problem(name: str, size: Size) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in size.items())])


def _itself(case: Case) -> Case:
    return case


def _spaced(points: Iterable[Point], weight: float) -> Iterator[tuple[float, Point]]:
    return (((index + 0.5) / weight, point) for index, point in enumerate(points))


def _family(name: str, paths: Sequence[Path], device: Device) -> Iterator[Point]:
    """Rounds over the shuffled sizes. A round takes one more configuration of every variant.

    So a short run has every variant at some sizes, which speedups need, rather than a whole tuning
    space at one.
    """
    chance = random.Random(name)
    problems = [(path, size) for path in paths for size in workload_at(path).sizes]
    chance.shuffle(problems)
    rounds: dict[int, list[Point]] = defaultdict(list)
    for path, size in problems:
        workload = workload_at(path)
        problem, items = problem_of(workload, size), tuple(size.items())
        for index, variant in enumerate(workload.variants):
            allowed = list(workload.configurations(variant, size))
            chance.shuffle(allowed)
            limits = [None, *(sms for sms in variant.sms if sms < device.sms)]
            for turn, parameters in enumerate(allowed):
                chosen = Configuration(path, index, tuple(parameters.items()))
                make = partial(chosen.case, size)
                rounds[turn] += [
                    Point("corpus", name, variant.name, problem, make, sms, chosen, items)
                    for sms in limits
                ]
    return (point for turn in sorted(rounds) for point in rounds[turn])


def _generated() -> Iterator[Point]:
    """Every kernel at one of its sizes, before any at a second."""
    sizes = len(generator.generate(0))
    for turn in range(sizes):
        for seed in range(generator.KERNELS):
            kernel, name, size = GeneratedKernel(seed), f"generated_{seed}", (seed + turn) % sizes
            problem, make = _problem(name, {"size": size}), partial(kernel.case, size)
            yield Point("generated", "generated", name, problem, make, subject=kernel)
