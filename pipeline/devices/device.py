"""A GPU's figures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

SCHEDULERS = 4  # of an SM

# L2 and the block scheduler follow the SMs' clock, but only so far.
_TOP_L2_CLOCKS_HZ = {"sm_90": 1.59e9}


@dataclass(frozen=True)
class Device:
    name: str  # short: "h100"
    title: str  # the driver's: "NVIDIA H100 80GB HBM3"
    arch: str  # "sm_90"
    sms: int
    clock_hz: float  # sustained under load
    memory_bytes: int

    max_threads_per_sm: int
    max_blocks_per_sm: int
    registers_per_sm: int
    shared_bytes_per_sm: int
    max_shared_bytes_per_block: int  # with the opt-in
    reserved_shared_bytes_per_block: int
    shared_carveouts_bytes: tuple[int, ...]

    l1_bytes: int  # L1 and shared memory together, per SM
    l2_bytes: int
    l2_partitions: int  # data read from every SM is held once in each
    l2_dirty_share: float  # of L2, what still waits to be written to DRAM after it is flushed

    # Results per cycle and SM, by pipe: fp32, fp64, fp16, int, imad, sfu, convert, lsu, shuffle;
    # and tensor, in dense FP16 multiply-adds with FP32 sums.
    lanes: Mapping[str, float]
    l1_bytes_per_cycle: float  # per SM
    l2_port_bytes_per_cycle: float  # between one SM and L2, each way
    l2_bytes_per_s: float  # achieved by reads
    l2_write_cost: float  # L2's time for a written byte over that for a read one
    l2_partial_write_cost: float  # of a request that writes parts of sectors, against a read
    l2_slice_bytes: int  # what one request could move in the time that it takes
    dram_bytes_per_s: float  # achieved by a kernel that only reads
    dram_copy_efficiency: float  # the share of that left when half the traffic is writes
    dram_write_delay: float  # the share that those writes add to a read's latency, at that rate
    dram_peak_bytes_per_s: float  # the data sheet's

    alu_latency_cycles: float
    fp64_latency_cycles: float
    sfu_latency_cycles: float
    shared_latency_cycles: float
    l1_latency_cycles: float
    l2_latency_cycles: float
    dram_latency_cycles: float
    barrier_latency_cycles: float
    same_address_atomic_cycles: float  # between global atomics on one address

    launch_s: float  # an empty kernel, back to back
    block_dispatch_s: float  # between blocks, over the whole GPU
    block_turnover_cycles: float  # from a block's end to its successor's first instruction
    startup_s: float  # creating a context
    copy_latency_s: float
    pageable_bytes_per_s: float
    pinned_bytes_per_s: float

    origins: Mapping[str, str]  # where each figure comes from


def at_clock(device: Device, clock_hz: float) -> Device:
    """The same card under Nsight Compute, which locks its clock and leaves L2 empty for a launch.

    DRAM keeps its speed.
    """
    speed = clock_hz / device.clock_hz
    top_hz = _TOP_L2_CLOCKS_HZ.get(device.arch, max(clock_hz, device.clock_hz))
    l2_speed = min(clock_hz, top_hz) / min(device.clock_hz, top_hz)
    in_dram = device.dram_latency_cycles - device.l2_latency_cycles
    return replace(
        device,
        clock_hz=clock_hz,
        l2_dirty_share=0.0,
        l2_bytes_per_s=device.l2_bytes_per_s * l2_speed,
        block_dispatch_s=device.block_dispatch_s / l2_speed,
        block_turnover_cycles=device.block_turnover_cycles * speed / l2_speed,
        dram_latency_cycles=device.l2_latency_cycles + in_dram * speed,
    )
