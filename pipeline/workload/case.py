"""One concrete thing to time: launches over named buffers, with every expression evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.workload.values import Buffer

WARP_LANES = 32

Dim3 = tuple[int, int, int]
Argument = int | float | Buffer


@dataclass(frozen=True)
class Source:
    """CUDA C++ or PTX, and all that compiling it takes."""

    path: str  # named in messages; its folder is searched for headers
    text: str
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    headers: tuple[tuple[str, str], ...] = ()  # (name, text), found before any file on disk
    flags: tuple[str, ...] = ()  # further compiler options, such as --use_fast_math

    @property
    def is_ptx(self) -> bool:
        return self.path.lower().endswith(".ptx")


@dataclass(frozen=True)
class Launch:
    """One kernel launch, made `repeat` times in a row."""

    source: Source
    kernel: str | None  # as written in C++; None where the source holds only one
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0  # dynamic
    arguments: Mapping[str, Argument] = field(default_factory=dict)  # over the case's
    repeat: int = 1

    @property
    def blocks(self) -> int:
        return self.grid[0] * self.grid[1] * self.grid[2]

    @property
    def threads_per_block(self) -> int:
        return self.block[0] * self.block[1] * self.block[2]

    @property
    def warps_per_block(self) -> int:
        return -(-self.threads_per_block // WARP_LANES)


@dataclass(frozen=True)
class Case:
    """A variant at one size. Its time is the sum of its launches'.

    Arguments bind by name (`n`, `p.width`, a `__constant__` array) or by position (`"0"`).
    Buffers with one name are one piece of memory. A pointer with no argument gets an undescribed
    buffer named after it.
    """

    name: str
    launches: tuple[Launch, ...]
    arguments: Mapping[str, Argument] = field(default_factory=dict)  # for whichever launch asks
    parameters: Mapping[str, int | float | str] = field(default_factory=dict)  # tuned or swept
