import re
from collections import Counter

import numpy as np
import pytest

from pipeline.collect.generator import generate
from pipeline.cuda import compile_kernel
from pipeline.devices import load_device
from pipeline.sass import NO_SCOREBOARD, PIPES, read_code
from pipeline.sass.decode import decode
from pipeline.trace import profile_case
from pipeline.workload import Source

ARCHS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")

MIXED = """
__global__ void mixed(const float4* x, float* y, double* d, int* count, int n) {
    __shared__ float tile[256];
    float4 v = x[threadIdx.x];
    tile[threadIdx.x] = v.x * v.y + v.z + v.w;
    __syncthreads();
    float sum = v.w;
    for (int k = 0; k < 8; k++) sum += tile[k];
    #pragma unroll 1
    for (int k = 0; k < n; k++) sum += __shfl_xor_sync(~0u, sum, k);
    d[threadIdx.x] += sum;
    atomicAdd(&count[threadIdx.x], n);
    y[threadIdx.x] = sum / v.x;
}"""


def compiled(text, arch="sm_90"):
    kernel = compile_kernel(Source("test.cu", text), None, arch)
    return kernel, read_code(kernel)


def straight_weights(kernel, code, trips=1):
    """Every PTX instruction runs once, and `trips` times from a label to a branch back to it."""
    text = kernel.ptx.split("\n")
    runs = np.ones(len(text))
    for end, line in enumerate(text):
        if (jump := re.search(r"bra\s+(\S+);", line)) and f"{jump[1]}:" in text[:end]:
            runs[text.index(f"{jump[1]}:") : end + 1] = trips
    lines = np.flatnonzero([bool(re.match(r"\s+[@a-z].*;", line)) for line in text])
    return code.weigh(lines + 1, runs[lines])


@pytest.mark.parametrize("arch", ARCHS)
def test_every_architecture_decodes_to_the_pipes_that_the_source_asks_for(arch):
    kernel, code = compiled(MIXED, arch)
    weights = straight_weights(kernel, code, trips=10)
    mix = code.mix(weights)
    expected = {
        "global_load": 2,
        "global_store": 2,
        "global_atomic": 1,
        "shared_store": 1,
        "shared_load": 2,
        "barrier": 1,
        "shuffle": 10,
        "fp64": 1,
        "other": 0,
    }
    assert {pipe: mix[pipe] for pipe in expected} == expected
    assert sum(mix.values()) == pytest.approx(weights.sum())
    assert set(code.machine.width_bytes[code.machine.runs_on("global_load")]) == {16, 8}


@pytest.mark.parametrize("arch", ARCHS)
def test_accesses_name_their_ptx_lines_and_loads_are_waited_for(arch):
    kernel, code = compiled(MIXED, arch)
    text, machine = kernel.ptx.split("\n"), code.machine
    for index in np.flatnonzero(machine.runs_on("global_load")):
        assert "ld.global" in text[code.ptx_line[index] - 1]
        board = machine.write_scoreboard[index]
        assert board != NO_SCOREBOARD
        assert (machine.wait_mask[index + 1 :] >> board & 1).any()


@pytest.mark.parametrize("arch", ARCHS)
def test_eight_neighbouring_shared_loads_merge_into_two(arch):
    _, code = compiled(MIXED, arch)
    assert Counter(code.shared_accesses.values()) == {(16, 1.0): 2, (4, 0.0): 6}


def test_the_slow_path_of_a_division_is_not_counted():
    kernel, code = compiled(MIXED)
    weights = straight_weights(kernel, code)
    reciprocals = code.machine.name == "MUFU"
    assert reciprocals.sum() > 1
    assert weights @ reciprocals == 1


def test_an_unknown_opcode_is_counted_as_other():
    machine = decode((0x71FF).to_bytes(16, "little"), 90)
    assert PIPES[machine.pipe[0]] == "other"


def test_spills_show_as_local_accesses():
    kernel, code = compiled("""
    __global__ void __launch_bounds__(1024, 2) spill(float* x) {
        float kept[64];
        #pragma unroll
        for (int k = 0; k < 64; k++) kept[k] = x[k * 1024 + threadIdx.x];
        __syncthreads();
        #pragma unroll
        for (int k = 0; k < 64; k++) x[k * 1024 + 1023 - threadIdx.x] = kept[k];
    }""")
    weights = straight_weights(kernel, code)
    stored = (weights * code.machine.width_bytes) @ code.machine.runs_on("local_store")
    assert stored == kernel.spill_store_bytes > 0


def test_no_loop_loses_its_loads():
    """Seeds whose loops are entered through blocks that hold the ends of expansions."""
    for seed in (162, 784, 2139, 2176):
        (profile,) = profile_case(generate(seed)[1], load_device("h100"))
        table = profile.instructions
        loads = table.requests[table.access == "global_load"].sum()
        assert profile.mix["global_load"] >= 0.95 * loads
