"""Sweeps of one mechanism at a time. The timing model's constants are read from their curves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from pipeline.collect.probe_parts import THREADS, flat_launch, random_below, source, zeroed
from pipeline.workload import Buffer, Case, Fill, Launch, Pattern

_FILE = "sweeps.cu"
_launch = partial(flat_launch, _FILE)

_MIB = 2**20
_USES = ("READ", "WRITE", "COPY", "UPDATE")
_ELEMENTS = {1: "unsigned char", 4: "unsigned", 8: "uint2", 16: "uint4"}  # by their bytes
_DTYPES = {
    "unsigned": "uint32",
    "int": "int32",
    "unsigned long long": "uint64",
    "float": "float32",
    "double": "float64",
}
_TOUCHES = (
    *(f"{kind}, SUM" for kind in ("unsigned", "unsigned long long", "float", "double")),
    *(f"unsigned, {touch}" for touch in ("FETCH_SUM", "MAXIMUM", "EXCHANGE", "STORE", "LOAD")),
    "float, FETCH_SUM",
)
_REAL_FORMULAS = (
    *("y / x", "x / y", "sqrt(x)", "rsqrt(x)", "exp(-x)", "log(x)", "sin(x)", "tanh(x)"),
    *("pow(x, y)", "atan2(x, y)", "erf(x)", "fmod(x, y)", "floor(x)", "T(int(x))", "fmax(x, y)"),
)
_FORMULAS = (
    *product(("float", "double"), _REAL_FORMULAS),
    *product(("int", "unsigned long long"), ("x / y", "99991 % (x + 1)", "x % 7", "x * x")),
    ("float", "x * 0.1"),
)


def sweep_cases() -> Iterator[Case]:
    """The same for every GPU: sizes run past any cache."""
    sizes_mib = [round(2 ** (step / 4), 1) for step in range(0, 33)]
    tables = [2**bits for bits in (12, 15, 17, 19, 21, 22, 23, 24, 25, 27, 29)]
    yield from _swept(_footprint, use=_USES, width=[16], mib=sizes_mib)
    yield from _swept(_footprint, use=_USES, width=[1, 4, 8], mib=[2, 8, 16, 32, 128])
    yield from _swept(_occupancy, use=_USES[:3], width=[4, 16], mib=[12, 256], **_RESIDENCIES)
    yield from _swept(_stride, use=_USES, mib=[16, 512], run=[1], pitch=[2, 4, 8, 16, 32, 33, 256])
    yield from _swept(_stride, use=_USES, mib=[16, 512], run=[8, 16, 32], pitch=[64, 1024, 1056])
    yield from _swept(_scatter, use=["READ", "WRITE", "ADD"], run=[1, 8, 32], table=tables)
    yield from _swept(_rows, use=_USES[:3], rows=[2**12, 2**15, 2**18], length=_ROW_LENGTHS)
    yield from _swept(_columns, use=_USES[:3], columns=[1024, 4000, 4096, 2**15, 2**18])
    yield from _swept(_contention, touch=_TOUCHES, every=[1, 32], places=_PLACES, pitch=[1])
    yield from _swept(_contention, touch=_TOUCHES[::2], every=[1], places=[32], pitch=[8, 32, 1024])
    yield from _swept(_tally, touch=_TOUCHES[:6], bins=[1, 4, 32, 256, 2048])
    yield from _swept(_brief, work=_BRIEF_WORK, blocks=_GRIDS, threads=[32, 256, 1024])
    yield from _swept(_stack, length=[8, 32, 128, 512], by_lane=[0, 1], blocks=[128, 4096])
    yield from _swept(_code, length=[2**bits for bits in range(9, 15)], blocks=[128, 2048])
    yield from _swept(_math, formula=range(len(_FORMULAS)), blocks=[32, 4096])
    yield from _swept(_constants, length=[256, 1024, 4096, 16384], ways=[1, 4, 16])
    yield from _swept(_texture, side=[1024, 8192], taps=[1, 9, 33], across=[0, 1])


_RESIDENCIES: dict[str, Sequence[Any]] = {"threads": [64, 256, 1024], "items": [1, 4, 16]}
_ROW_LENGTHS = (3, 8, 32, 100, 128, 500, 512)
_PLACES = (1, 8, 32, 256, 4096, 2**18)
_BRIEF_WORK = ("0, false", "0, true", "1, true", "3, true")
_GRIDS = (1, 32, 128, 256, 1024, 4096, 16384)


def _swept(make: Callable[..., Launch], **axes: Sequence[Any]) -> Iterator[Case]:
    for values in product(*axes.values()):
        parameters = dict(zip(axes, values, strict=True))
        yield Case(make.__name__.lstrip("_"), (make(**parameters),), parameters=parameters)


def _visited(use: str, words: int) -> dict[str, Any]:
    return {
        "data": random_below("data", 2**32, words),
        "other": zeroed("other", words if use == "COPY" else 1),
        "digest": zeroed("digest", 1),
    }


def _occupancy(use: str, width: int, mib: float, threads: int, items: int) -> Launch:
    block_bytes = threads * items * width
    blocks = round(mib * _MIB / block_bytes)
    kernel = f"streamed<{_ELEMENTS[width]}, {use}, {items}>"
    return _launch(kernel, blocks, threads, **_visited(use, blocks * block_bytes // 4))


def _footprint(use: str, width: int, mib: float) -> Launch:
    return _occupancy(use, width, mib, THREADS, 2)


def _stride(use: str, mib: int, run: int, pitch: int) -> Launch:
    words = mib * _MIB // 4
    n = words // pitch * run
    shape = {"n": n, "run_bits": run.bit_length() - 1, "pitch": pitch}
    blocks = min(-(-n // THREADS), 8192)
    return _launch(f"strided<unsigned, {use}>", blocks, **shape, **_visited(use, words))


def _scatter(use: str, run: int, table: int) -> Launch:
    visits = 2**23
    starts = random_below("starts", table // run, visits // run)
    arguments = {"starts": starts, "run_bits": run.bit_length() - 1, **_visited(use, table)}
    return _launch(f"indexed<unsigned, {use}>", visits // THREADS, **arguments)


def _rows(use: str, rows: int, length: int) -> Launch:
    arguments = {"apart": length, "step": 1, "steps": length, **_visited(use, rows * length)}
    return _launch(f"walked<unsigned, {use}>", rows // THREADS, **arguments)


def _columns(use: str, columns: int) -> Launch:
    steps = min(2**26 // columns, 4096)
    arguments = {"apart": 1, "step": columns, "steps": steps, **_visited(use, columns * steps)}
    return _launch(f"walked<unsigned, {use}>", columns // THREADS, **arguments)


def _contention(touch: str, every: int, places: int, pitch: int) -> Launch:
    data = zeroed("data", places * pitch, _DTYPES[touch.partition(",")[0]])
    arguments = {"every": every, "mask": places - 1, "pitch": pitch, "digest": zeroed("digest", 1)}
    return _launch(f"contended<{touch}>", 8192, data=data, **arguments)


def _tally(touch: str, bins: int) -> Launch:
    starts, digest = random_below("starts", 2048, 2048 * THREADS), zeroed("digest", 1)
    return _launch(f"tallied<{touch}>", 2048, starts=starts, digest=digest, mask=bins - 1, steps=32)


def _brief(work: str, blocks: int, threads: int) -> Launch:
    zeros, out = zeroed("zeros", 3 * blocks * threads), zeroed("out", blocks * threads)
    return _launch(f"brief<{work}>", blocks, threads, zeros=zeros, out=out)


def _stack(length: int, by_lane: int, blocks: int) -> Launch:
    out = zeroed("out", blocks * THREADS)
    return _launch(f"stacked<{length}>", blocks, out=out, by_lane=by_lane, steps=128)


def _code(length: int, blocks: int) -> Launch:
    out = zeroed("out", blocks * THREADS, "float32")
    return _launch(f"lengthy<{length}>", blocks, out=out, k=0.5, steps=2**16 // length)


def _math(formula: int, blocks: int) -> Launch:
    kind, text = _FORMULAS[formula]
    dtype, length = _DTYPES[kind], blocks * THREADS
    is_real = "float" in dtype
    values = Buffer("in", Fill(Pattern.UNIFORM, 1, 4 if is_real else 1000), dtype, length)
    arguments = {"in": values, "out": zeroed("out", length, dtype), "y": 0.37 if is_real else 3}
    launch = _launch(f"computed<{kind}>", blocks, steps=64, **arguments)
    return replace(launch, source=source(_FILE, ("FORMULA", text)))


def _constants(length: int, ways: int) -> Launch:
    out = zeroed("out", 256 * THREADS, "float32")
    launch = _launch("looked_up", 256, out=out, ways=ways, steps=max(length, 1024))
    return replace(launch, source=source(_FILE, ("TABLE_LENGTH", str(length))))


def _texture(side: int, taps: int, across: int) -> Launch:
    image = Buffer("image", Fill(Pattern.UNIFORM, 0, 1), "float32", side * side, side)
    out = zeroed("out", side * side, "float32")
    launch = _launch("sampled", 1, image=image, out=out, width=side, taps=taps, across=across)
    return replace(launch, grid=(side // 16, side // 16, 1), block=(16, 16, 1))
