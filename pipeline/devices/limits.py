"""What a GPU allows a launch, and how many of its blocks an SM holds, by NVIDIA's rules."""

import math
from dataclasses import dataclass
from typing import Literal

from pipeline.devices.device import SCHEDULERS, Device
from pipeline.errors import LaunchError
from pipeline.workload import WARP_LANES, Launch

# The same on every architecture from sm_75 on.
_REGISTER_UNIT = 256
_MAX_REGISTERS_PER_THREAD = 255
_MAX_THREADS_PER_BLOCK = 1024
_MAX_EXTENTS = {"block": (1024, 1024, 64), "grid": (2**31 - 1, 65535, 65535)}

Limiter = Literal["warps", "blocks", "registers", "shared"]


@dataclass(frozen=True)
class Occupancy:
    """What one SM can hold of a kernel, given a grid large enough to fill it."""

    blocks_per_sm: int
    warps_per_sm: int
    fraction: float  # of the SM's warp slots
    limiter: Limiter
    carveout_bytes: int  # the part of L1 that is set aside as shared memory


def occupancy(
    device: Device, threads_per_block: int, registers: int, shared_bytes: int
) -> Occupancy:
    """`registers` is per thread, and `shared_bytes` is static and dynamic together."""
    _check_block(device, threads_per_block, shared_bytes)
    warps = math.ceil(threads_per_block / WARP_LANES)
    warps_in_registers = _warps_in_registers(device, registers)
    if warps > warps_in_registers:
        raise LaunchError(
            f"a block of {threads_per_block} threads with {registers} registers each doesn't fit "
            f"the {device.registers_per_sm} registers of an SM of {device.name}. "
            f"Use at most {warps_in_registers * WARP_LANES} threads a block, or __launch_bounds__."
        )
    unit = 256 if device.arch == "sm_75" else 128
    allocated = _round_up(shared_bytes + device.reserved_shared_bytes_per_block, unit)
    limits: dict[Limiter, int] = {
        "warps": device.max_threads_per_sm // WARP_LANES // warps,
        "blocks": device.max_blocks_per_sm,
        "registers": warps_in_registers // warps,
        "shared": device.shared_bytes_per_sm // max(allocated, 1),
    }
    limiter = min(limits, key=limits.__getitem__)
    blocks = limits[limiter]
    if blocks == 0:
        raise LaunchError(f"an SM of {device.name} can't hold one block: it runs out of {limiter}")
    return Occupancy(
        blocks_per_sm=blocks,
        warps_per_sm=blocks * warps,
        fraction=blocks * warps * WARP_LANES / device.max_threads_per_sm,
        limiter=limiter,
        carveout_bytes=min(
            (size for size in device.shared_carveouts_bytes if size >= blocks * allocated),
            default=device.shared_bytes_per_sm,
        ),
    )


def check_launch(device: Device, launch: Launch) -> None:
    """Refuse a shape that the GPU forbids, whatever the kernel."""
    for what, shape in (("block", launch.block), ("grid", launch.grid)):
        for axis, extent, most in zip("xyz", shape, _MAX_EXTENTS[what], strict=True):
            if not 1 <= extent <= most:
                raise LaunchError(
                    f"{what} {','.join(map(str, shape))}: {axis} is {extent}, "
                    f"and {device.name} allows 1 to {most}"
                )
    _check_block(device, launch.threads_per_block, launch.shared_bytes)


def _check_block(device: Device, threads: int, shared_bytes: int) -> None:
    if not 1 <= threads <= _MAX_THREADS_PER_BLOCK:
        raise LaunchError(
            f"a block of {threads} threads: {device.name} allows 1 to {_MAX_THREADS_PER_BLOCK}"
        )
    if not 0 <= shared_bytes <= device.max_shared_bytes_per_block:
        raise LaunchError(
            f"{shared_bytes} bytes of shared memory a block: "
            f"{device.name} allows 0 to {device.max_shared_bytes_per_block}"
        )


def _warps_in_registers(device: Device, registers: int) -> int:
    """Each scheduler has its own quarter of the register file, and a warp lives in one."""
    if registers > _MAX_REGISTERS_PER_THREAD:
        return 0
    per_warp = _round_up(max(registers, 1) * WARP_LANES, _REGISTER_UNIT)
    return device.registers_per_sm // SCHEDULERS // per_warp * SCHEDULERS


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
