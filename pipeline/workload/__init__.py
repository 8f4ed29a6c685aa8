"""What is asked about: kernels, launches and arguments, with one reader for each input format."""

from pipeline.workload.arguments import BufferSpec, parse_argument
from pipeline.workload.case import WARP_LANES, Argument, Case, Dim3, Launch, Source
from pipeline.workload.expressions import evaluate, names_in, split_list
from pipeline.workload.launches import LaunchSpec
from pipeline.workload.notation import parse_duration
from pipeline.workload.options import Options, build_workload, read_workload
from pipeline.workload.values import Buffer, Fill, Pattern, materialize
from pipeline.workload.workload import Check, Parameters, Reference, Size, Variant, Workload

__all__ = [
    "WARP_LANES",
    "Argument",
    "Buffer",
    "BufferSpec",
    "Case",
    "Check",
    "Dim3",
    "Fill",
    "Launch",
    "LaunchSpec",
    "Options",
    "Parameters",
    "Pattern",
    "Reference",
    "Size",
    "Source",
    "Variant",
    "Workload",
    "build_workload",
    "evaluate",
    "materialize",
    "names_in",
    "parse_argument",
    "parse_duration",
    "read_workload",
    "split_list",
]
