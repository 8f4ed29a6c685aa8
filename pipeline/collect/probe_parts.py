"""The launches and buffers that calibration's probes and the sweeps are made of."""

from functools import cache
from pathlib import Path
from typing import Any

from pipeline.files import read_text
from pipeline.workload import Buffer, Fill, Launch, Pattern, Source

THREADS = 256


@cache
def source(file: str, *defines: tuple[str, str]) -> Source:
    """A CUDA file beside this one."""
    return Source(file, read_text(Path(__file__).with_name(file)), defines)


def flat_launch(
    file: str, kernel: str, blocks: int, threads: int = THREADS, /, **arguments: Any
) -> Launch:
    return Launch(source(file), kernel, (blocks, 1, 1), (threads, 1, 1), arguments=arguments)


def zeroed(name: str, length: int, dtype: str = "uint32") -> Buffer:
    return Buffer(name, Fill(Pattern.CONSTANT), dtype, length)


def random_below(name: str, top: float, length: int) -> Buffer:
    return Buffer(name, Fill(Pattern.UNIFORM, 0, top), "uint32", length)
