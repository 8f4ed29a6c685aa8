"""The GPUs that can be predicted for: their figures, occupancy, launch limits and copies."""

from pipeline.devices.catalog import all_devices, load_device
from pipeline.devices.device import SCHEDULERS, Device, at_clock
from pipeline.devices.device_file import device_toml
from pipeline.devices.limits import Occupancy, check_launch, occupancy
from pipeline.devices.transfers import copy_time_s

__all__ = [
    "SCHEDULERS",
    "Device",
    "Occupancy",
    "all_devices",
    "at_clock",
    "check_launch",
    "copy_time_s",
    "device_toml",
    "load_device",
    "occupancy",
]
