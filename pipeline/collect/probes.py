"""The launches that calibrate a GPU, and the arithmetic that turns their times into its figures."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from pipeline.collect.probe_parts import THREADS, flat_launch, random_below, zeroed
from pipeline.devices import Device
from pipeline.workload import Buffer, Case, Fill, Launch, Pattern

Figures = Mapping[str, float]

_launch = partial(flat_launch, "probes.cu")

# As in probes.cu, whose blocks are of `THREADS`.
_OPS_A_STEP = 256
_HOPS_A_STEP = 16
_PIECE_BYTES = 32 * 1024
_STREAM_STEP_BYTES = 8 * 1024

_BLOCKS_PER_SM = 16
_OPERAND = 0x3801_3801  # an ordinary number as a float, a pair of halves or a shift
_EMPTY_WARP_CYCLES = 20

# For each pipe, its operation in probes.cu and the results that one of them gives a thread.
_PIPES = {
    "fp32": ("Fp32", 1),
    "fp64": ("Fp64", 1),
    "fp16": ("Fp16", 2),
    "int": ("Int", 1),
    "imad": ("Imad", 1),
    "sfu": ("Sfu", 1),
    "convert": ("Convert", 1),
    "lsu": ("Lsu", 1),
    "shuffle": ("Shuffle", 1),
    "tensor": ("Tensor", 64),
}
_LATENCIES = {"alu": "Fp32", "fp64": "Fp64", "sfu": "Sfu", "shared": "Lsu", "barrier": "Barrier"}


@dataclass(frozen=True)
class Probe:
    """A launch at two step counts. What the extra steps cost gives one figure of a `Device`."""

    figure: str
    unit: Literal["cycles", "s", "per cycle", "per s"]  # of the reading
    work_a_step: float  # operations, or bytes
    steps: tuple[int, int]
    launch: Callable[[int], Launch]  # for so many steps
    cache: Literal["warm", "cold"] = "warm"
    # The figure, from the reading and the figures of the probes before this one.
    derive: Callable[[float, Figures], float] = lambda reading, _: reading

    def cases(self) -> list[Case]:
        return [Case(self.figure, (self.launch(n),), parameters={"steps": n}) for n in self.steps]

    def reading(self, extra_s: float, clock_hz: float) -> float:
        cost = extra_s / ((self.steps[1] - self.steps[0]) * self.work_a_step)
        cost *= clock_hz if "cycle" in self.unit else 1
        return 1 / cost if self.unit.startswith("per") else cost


def probes(device: Device) -> list[Probe]:
    """Of `device`, only what its driver reports is used."""
    return [*_arithmetic(device), *_latencies(), *_bandwidths(device), *_scheduling(device)]


def empty_case() -> Case:
    """Its warm time is the launch's."""
    return Case("launch_s", (_nothing(1),), parameters={"steps": 1})


def _arithmetic(device: Device) -> list[Probe]:
    ops_per_sm = _BLOCKS_PER_SM * THREADS * _OPS_A_STEP
    full = partial(_chains, 8, device.sms * _BLOCKS_PER_SM, THREADS)
    one_warp = partial(_chains, 1, 1, 32)
    rates = [
        Probe(
            f"lanes.{pipe}",
            "per cycle",
            ops_per_sm * results,
            (4, 12),
            partial(full, op),
            derive=_whole_lanes,
        )
        for pipe, (op, results) in _PIPES.items()
    ]
    return rates + [
        Probe(f"{name}_latency_cycles", "cycles", _OPS_A_STEP, (16, 48), partial(one_warp, op))
        for name, op in _LATENCIES.items()
    ]


def _whole_lanes(rate: float, _: Figures) -> float:
    """A pipe's width is a power of two, and a probe that shares issue slots falls just short."""
    width = 2.0 ** round(math.log2(rate))
    return width if abs(rate / width - 1) < 0.1 else rate


def _latencies() -> list[Probe]:
    def chase(level: str, launch: Callable[[int], Launch]) -> Probe:
        probe = Probe(f"{level}_latency_cycles", "cycles", _HOPS_A_STEP, (64, 192), launch)
        # Each hop also turns an index into an address.
        return replace(probe, derive=lambda hop, known: hop - known["alu_latency_cycles"])

    past_l1 = partial(_chase, "false", 2**22)
    return [
        chase("l1", partial(_chase, "true", 256)),
        chase("l2", past_l1),
        replace(chase("dram", past_l1), cache="cold"),
    ]


def _bandwidths(device: Device) -> list[Probe]:
    blocks = device.sms * _BLOCKS_PER_SM
    pieces = 1 << ((device.l2_bytes // 4 // _PIECE_BYTES).bit_length() - 1)
    l1 = partial(_revisit, "reread<true>", 1, blocks, THREADS)
    port = partial(_revisit, "reread<false>", pieces, 1, 4 * THREADS)
    read, write, peck, poke = (
        partial(_revisit, kernel, pieces, blocks, THREADS)
        for kernel in ("reread<false>", "rewrite", "peck", "poke")
    )
    least = max(8 * device.l2_bytes, 2**27) // _STREAM_STEP_BYTES
    stream = partial(Probe, unit="per s", work_a_step=_STREAM_STEP_BYTES, steps=(least, 2 * least))
    l2 = partial(Probe, unit="per s", work_a_step=blocks * _PIECE_BYTES, steps=(8, 24))
    requests = partial(Probe, unit="s", work_a_step=blocks * THREADS * 8, steps=(4, 12))
    return [
        Probe("l1_bytes_per_cycle", "per cycle", _BLOCKS_PER_SM * _PIECE_BYTES, (32, 96), l1),
        Probe("l2_port_bytes_per_cycle", "per cycle", 4 * _PIECE_BYTES, (64, 192), port),
        l2("l2_bytes_per_s", launch=read),
        l2(
            "l2_write_cost", launch=write, derive=lambda rate, known: known["l2_bytes_per_s"] / rate
        ),
        requests("l2_slice_bytes", launch=peck, derive=_slice_bytes),
        requests("l2_partial_write_cost", launch=poke, derive=_in_slices),
        stream("dram_bytes_per_s", launch=_stream_read),
        stream(
            "dram_copy_efficiency",
            launch=_stream_copy,
            derive=lambda rate, known: min(rate / known["dram_bytes_per_s"], 1),
        ),
    ]


def _slice_bytes(request_s: float, known: Figures) -> float:
    return min((32, 64, 128), key=lambda size: abs(size - request_s * known["l2_bytes_per_s"]))


def _in_slices(request_s: float, known: Figures) -> float:
    return max(request_s * known["l2_bytes_per_s"] / known["l2_slice_bytes"], 1)


def _scheduling(device: Device) -> list[Probe]:
    def one_at_a_time(steps: int) -> Launch:
        return replace(_nothing(steps * device.sms), shared_bytes=device.max_shared_bytes_per_block)

    turnover = Probe("block_turnover_cycles", "cycles", 1, (256, 768), one_at_a_time)
    return [
        Probe("same_address_atomic_cycles", "cycles", 128 * THREADS, (4, 12), _hammer),
        Probe("block_dispatch_s", "s", 1, (2**16, 2**18), _nothing),
        replace(turnover, derive=lambda cycles, _: cycles - _EMPTY_WARP_CYCLES),
    ]


def _data(size_bytes: int) -> Buffer:
    return random_below("data", 2**32, size_bytes // 4)


def _chains(chains: int, blocks: int, threads: int, op: str, steps: int) -> Launch:
    out = zeroed("out", blocks * threads, "float32")
    return _launch(f"chains<{op}, {chains}>", blocks, threads, out=out, k=_OPERAND, steps=steps)


def _chase(through_l1: str, nodes: int, steps: int) -> Launch:
    ring = Buffer("next", Fill(Pattern.CYCLE, nodes), "uint32", nodes)
    return _launch(f"chase<{through_l1}>", 1, 1, next=ring, last=zeroed("last", 1), steps=steps)


def _revisit(kernel: str, pieces: int, blocks: int, threads: int, steps: int) -> Launch:
    digest = {} if kernel in ("rewrite", "poke") else {"digest": zeroed("digest", blocks * threads)}
    data = _data(pieces * _PIECE_BYTES)
    return _launch(kernel, blocks, threads, data=data, mask=pieces - 1, steps=steps, **digest)


def _stream_read(blocks: int) -> Launch:
    data = _data(blocks * _STREAM_STEP_BYTES)
    return _launch("stream_read", blocks, THREADS, data=data, digest=zeroed("digest", 1))


def _stream_copy(blocks: int) -> Launch:
    half = blocks * _STREAM_STEP_BYTES // 2
    return _launch("stream_copy", blocks, THREADS, data=_data(half), copy=zeroed("copy", half // 4))


def _hammer(steps: int) -> Launch:
    return _launch("hammer", 128, THREADS, counter=zeroed("counter", 1), spread=0, steps=steps)


def _nothing(blocks: int) -> Launch:
    return _launch("nothing", blocks, 32)
