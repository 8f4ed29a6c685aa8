"""Each mechanism against a closed form, and the properties that any estimate must have."""

from dataclasses import replace

import pytest

from pipeline.analytical import mechanistic
from pipeline.devices import all_devices, at_clock, load_device
from pipeline.sass import read_code
from pipeline.trace import profile_case
from pipeline.workload import Buffer, Case, Fill, Launch, Pattern, Source

H100 = load_device("h100")

SOURCE = Source(
    "mechanisms.cu",
    """
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void copy(const float4* x, float4* y) { y[I] = x[I]; }
__global__ void nothing() {}
template <typename T, int Chains> __global__ void arithmetic(T* x, int n) {
    T v[Chains];
    for (int c = 0; c < Chains; c++) v[c] = x[c];
    for (int k = 0; k < n; k += 16)
        #pragma unroll
        for (int j = 0; j < 16 * Chains; j++) v[j % Chains] = v[j % Chains] * T(0.5) + T(1);
    for (int c = 1; c < Chains; c++) v[0] += v[c];
    x[I] = v[0];
}
__global__ void sines(float* x, int n) {
    float v = x[I];
    for (int k = 0; k < n; k++) v = __sinf(v);
    x[I] = v;
}
__global__ void banks(float* x, int stride, int n) {
    __shared__ float tile[2048];
    volatile float* mine = tile + threadIdx.x % 32 * stride;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += mine[k & 31];
    x[I] = sum;
}
__global__ void chase(const int* next, int* end, int n) {
    int at = 0;
    for (int k = 0; k < n; k++) at = next[at];
    *end = at;
}
template <int Together> __global__ void walk(const float* x, float* y, int n) {
    float sum = 0;
    #pragma unroll 1
    for (int k = 0; k < n; k += Together)
        #pragma unroll
        for (int j = 0; j < Together; j++) sum += x[(k + j) * 32 + threadIdx.x];
    y[I] = sum;
}
__global__ void count(const int* bin, int* counts) { atomicAdd(&counts[bin[I]], 1); }
__global__ void count_all(int* counts) { atomicAdd(counts, 1); }
__global__ void column_sum(const float* x, float* y, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += x[k * n + I];
    y[I] = sum;
}
__global__ void first_is_long(float* x, int n, int others) {
    float v = x[I];
    for (int k = 0; k < (blockIdx.x ? others : n); k++) v = v * v + 1;
    x[I] = v;
}
__global__ void follow(const float* x, float* y, int n, int apart) {
    float sum = 0;
    #pragma unroll 1
    for (int k = 0; k < n; k++) sum += x[threadIdx.x / 32 * apart + k];
    y[I] = sum;
}
__global__ void triples(float3* y) { y[I] = make_float3(1, 2, 3); }
__global__ void tally(const int* bin, float* y, int n) {
    float counts[64] = {};
    for (int k = 0; k < n; k++) counts[bin[k]] += 1;
    y[I] = counts[bin[n]];
}
__global__ void add_each(int* counts) { atomicAdd(&counts[I], 1); }
__global__ void block_sum(const float* x, float* y) {
    __shared__ float sum;
    atomicAdd(&sum, x[I]);
    __syncthreads();
    y[blockIdx.x] = sum;
}
__global__ void largest(const int* x, int* most) {
    int seen = *most, mine = x[I];
    while (mine > seen) seen = max(atomicCAS(most, seen, mine), seen + 1);
}
template <bool Sum> __global__ void swap_in(const float* x, int* result, int lanes) {
    if (threadIdx.x >= lanes) return;
    int old = *result, expected;
    do {
        expected = old;
        float seen = __int_as_float(expected);
        old = atomicCAS(result, expected, __float_as_int(Sum ? seen + x[I] : fmaxf(seen, x[I])));
    } while (old != expected);
}
__constant__ float table[16000];
__global__ void walk_table(float* x, int length, int passes) {
    float v = x[I];
    for (int pass = 0; pass < passes; pass++)
        for (int k = 0; k < length; k++) v = v * v + table[k];
    x[I] = v;
}
__global__ void look_up(float* x, int mask, int n) {
    float v = 0;
    for (unsigned k = 0; k < n; k++) v += table[(k + threadIdx.x) * 2654435761u >> 8 & mask];
    x[I] = v;
}
__global__ void own_rows(const float* x, float* y, int n) {
    float sum = 0;
    #pragma unroll 1
    for (int k = 0; k < n; k++) sum += x[I * n + k];
    y[I] = sum;
}
template <bool Waits> __global__ void one_warp_works(const int* next, int* end, int n) {
    int at = I & 1023;
    for (int k = 0; k < (threadIdx.x < 32 ? n : 1); k++) at = __ldcv(next + at);
    if (Waits) __syncthreads();
    end[I] = at;
}
__global__ void hailstones(unsigned long long x, int* steps) {
    int count = 0;
    for (; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
    steps[I] = count;
}
__global__ void roots(double* x) { x[I] = sqrt(x[I]); }
__global__ void long_code(float* x) {
    float v = x[I];
    #pragma unroll
    for (int k = 0; k < 4096; k++) v = v * v + k;
    x[I] = v;
}
__global__ void read_then_work(const float4* x, float* y, int n, int steps) {
    float v = 0;
    for (int k = 0; k < n; k++) v += x[(size_t)k * gridDim.x * blockDim.x + I].x;
    for (int k = 0; k < steps; k++) v = __sinf(v);
    y[I] = v;
}
""",
)


def profile(kernel, blocks, threads, device=H100, cache="warm", sms=None, **arguments):
    launch = Launch(SOURCE, kernel, (blocks, 1, 1), (threads, 1, 1), 0, arguments)
    return profile_case(Case(kernel, (launch,)), device, cache, sms)[0]


def estimate(*args, device=H100, **kwargs):
    return mechanistic.estimate(profile(*args, device=device, **kwargs), device)


def cycles(result, device=H100):
    return (result.time_s - device.launch_s) * device.clock_hz


def test_a_large_copy_runs_at_the_bandwidth_of_mixed_traffic():
    result = estimate("copy", 2**18, 256)
    rate = 2 * 2**30 / result.time_s
    assert rate == pytest.approx(H100.dram_bytes_per_s * H100.dram_copy_efficiency, rel=0.03)
    assert result.bottleneck == "DRAM bandwidth"


def test_a_copy_that_fits_l2_is_faster_warm_than_cold():
    warm, cold = (estimate("copy", 2048, 256, cache=cache) for cache in ("warm", "cold"))
    assert warm.bounds_s["DRAM bandwidth"] == 0
    assert cold.time_s > 1.3 * warm.time_s


def test_an_empty_kernel_costs_its_launch_and_then_its_blocks():
    assert estimate("nothing", 1, 32).time_s == pytest.approx(H100.launch_s, rel=0.02)
    many = estimate("nothing", 10**7, 32)
    assert many.time_s == pytest.approx(10**7 * H100.block_dispatch_s, rel=0.02)
    assert many.bottleneck == "block dispatch"


@pytest.mark.parametrize(
    ("gpu", "real", "pipe"),
    [("a100", "float", "fp32"), ("h100", "float", "fp32"), ("rtx4090", "double", "fp64")],
)
def test_independent_arithmetic_runs_near_its_pipes_peak(gpu, real, pipe):
    device = load_device(gpu)
    result = estimate(f"arithmetic<{real}, 8>", 24 * device.sms, 256, device=device, n=4096)
    peak_cycles = 24 * 256 * 8 * 4096 / device.lanes[pipe]
    assert 1 <= cycles(result, device) / peak_cycles < 1.12


def test_one_dependent_chain_takes_the_alu_latency_a_step():
    result = estimate("arithmetic<float, 1>", 1, 32, n=2**16)
    assert cycles(result) / 2**16 == pytest.approx(H100.alu_latency_cycles, rel=0.15)
    assert result.bottleneck == "latency"


def test_a_fifth_warp_doubles_the_time_of_its_scheduler():
    four, five, eight = (
        cycles(estimate("arithmetic<float, 8>", 1, 32 * warps, n=4096)) for warps in (4, 5, 8)
    )
    assert five == pytest.approx(eight, rel=0.02)
    assert five / four == pytest.approx(2, rel=0.15)


def test_one_block_more_than_a_wave_costs_a_whole_block():
    even, odd = (
        cycles(estimate("arithmetic<float, 8>", blocks, 1024, n=4096)) for blocks in (132, 133)
    )
    assert odd / even == pytest.approx(2, rel=0.1)


def test_special_functions_run_at_sixteen_a_cycle():
    result = estimate("sines", 132 * 8, 256, n=1024)
    assert cycles(result) == pytest.approx(8 * 256 * 1024 / 16, rel=0.05)
    assert result.bottleneck == "special functions"


@pytest.mark.parametrize("stride", [4, 32])
def test_a_bank_conflict_takes_a_cycle_a_pass(stride):
    result = estimate("banks", 132 * 8, 256, stride=stride, n=4096)
    assert cycles(result) == pytest.approx(64 * 4096 * stride, rel=0.05)
    assert result.bottleneck == "L1 and shared memory"


def test_a_pointer_chase_through_dram_takes_its_latency_a_step():
    ring = Buffer("next", Fill(Pattern.CYCLE, 2**28))
    result = estimate("chase", 1, 1, cache="cold", n=4096, next=ring)
    assert cycles(result) / 4096 == pytest.approx(H100.dram_latency_cycles, rel=0.1)


def test_loads_in_flight_together_share_one_wait():
    one, eight = (cycles(estimate(f"walk<{k}>", 1, 32, n=2**14)) for k in (1, 8))
    assert one / 2**14 == pytest.approx(H100.l2_latency_cycles, rel=0.15)
    assert 6 < one / eight < 8


def test_atomics_on_one_address_take_turns_unless_ptxas_combines_a_warps():
    zeros = Buffer("bin", Fill(Pattern.CONSTANT, 0))
    each, combined = estimate("count", 4096, 256, bin=zeros), estimate("count_all", 4096, 256)
    assert cycles(each) == pytest.approx(2**20 * H100.same_address_atomic_cycles, rel=0.02)
    assert cycles(each) / cycles(combined) == pytest.approx(32, rel=0.05)
    assert each.bottleneck == "global atomics"


def test_warps_that_follow_one_stream_all_wait_for_its_misses():
    together, apart = (cycles(estimate("follow", 1, 256, n=2**17, apart=gap)) for gap in (0, 2**17))
    assert together == pytest.approx(apart, rel=0.25)
    assert together / 2**17 > H100.l1_latency_cycles + H100.l2_latency_cycles / 8


def test_a_structs_stores_reach_l2_once():
    assert profile("triples", 4096, 256).counts.l2_write_bytes == pytest.approx(12 * 2**20)


def test_local_stores_are_written_through_to_l2():
    traced = profile("tally", 132, 32, n=1000, bin=Buffer("bin", Fill(Pattern.UNIFORM, 0, 64)))
    assert traced.counts.l2_write_bytes / (132 * 128) == pytest.approx(1000 + 64 + 1, rel=0.01)


def test_an_atomic_holds_an_l2_slice_for_longer_than_a_read():
    result = estimate("add_each", 2**13, 256)
    slice_cycles_per_s = H100.l2_bytes_per_s / H100.l2_slice_bytes
    assert result.bounds_s["L2 bandwidth"] * slice_cycles_per_s / 2**18 == pytest.approx(
        1.6, rel=0.1
    )


def test_more_warps_retry_a_shared_float_atomic_more_often():
    one, eight = (
        estimate("block_sum", 2**20 // size, size).bounds_s["instruction issue"]
        for size in (32, 256)
    )
    assert 3 < eight / one < 8


def test_only_the_first_wave_swaps_for_a_maximum():
    values = Buffer("x", Fill(Pattern.BERNOULLI, 0.1, 1, 0))
    most = Buffer("most", Fill(Pattern.CONSTANT, 0))
    small, large = (
        estimate("largest", blocks, 256, x=values, most=most).bounds_s["global atomics"]
        for blocks in (2**12, 2**16)
    )
    assert large == pytest.approx(small, rel=0.5)
    assert small > 0


def swapping(kernel, blocks, lanes):
    result = Buffer("result", Fill(Pattern.CONSTANT, 0))
    found = estimate(kernel, blocks, 256, result=result, lanes=lanes)
    return found.bounds_s["global atomics"] * H100.clock_hz


def test_a_sum_by_swapping_gains_one_update_a_round():
    assert swapping("swap_in<true>", 128, 1) == pytest.approx(128 * H100.l2_latency_cycles)
    threads = 128 * 256
    tries = threads**2 / 2
    expected = tries * H100.same_address_atomic_cycles
    assert swapping("swap_in<true>", 128, 256) == pytest.approx(expected, rel=0.1)


def test_a_maximum_by_swapping_takes_a_few_turns_a_thread():
    threads = 2**14 * 256
    assert threads <= swapping("swap_in<false>", 2**14, 256) < 8 * threads


def test_constants_miss_where_many_blocks_walk_more_than_their_cache():
    def bound_s(length, threads):
        passes, blocks = 32000 // length, 132 * 2048 // threads
        walk = estimate("walk_table", blocks, threads, length=length, passes=passes)
        return walk.time_s

    assert bound_s(16000, 256) > 1.5 * bound_s(16000, 1024)
    assert bound_s(128, 256) == pytest.approx(bound_s(128, 1024), rel=0.1)


def test_scattered_constants_cost_more_beyond_their_cache():
    small, large = (
        estimate("look_up", 132 * 8, 256, mask=mask, n=256).bounds_s["constant cache"]
        for mask in (511, 4095)
    )
    assert large > 3 * small


def test_lanes_that_walk_their_own_rows_miss_together():
    step = cycles(estimate("own_rows", 1, 32, n=2**14)) / 2**14
    missing_always = cycles(estimate("own_rows", 1, 32, n=2**14 + 1)) / 2**14
    assert step < 0.6 * missing_always


def test_warps_that_end_early_make_room_unless_a_barrier_holds_them():
    ring = Buffer("next", Fill(Pattern.CYCLE, 1024))
    free, held = (
        estimate(f"one_warp_works<{waits}>", 2**15, 256, n=100, next=ring).time_s
        for waits in ("false", "true")
    )
    assert 1.2 < held / free < 8


def test_a_loop_of_64_bit_integers_is_not_taken_for_an_unrolled_one():
    traced = profile("hailstones", 1, 32, x=27)
    code, table = read_code(traced.kernel), traced.instructions
    assert code.weigh(table.ptx_line, table.executed).max() == 111


def test_a_square_root_skips_its_slow_path():
    assert profile("roots", 1, 32).mix["fp64"] < 12


def test_long_code_takes_longer_to_start_cold():
    def starting_s(kernel):
        cold, warm = (estimate(kernel, 1, 32, cache=cache) for cache in ("cold", "warm"))
        return cold.time_s - warm.time_s

    assert starting_s("long_code") > 5 * starting_s("nothing")


def test_one_waves_loops_do_not_overlap():
    reading, working, both = (
        cycles(estimate("read_then_work", 132 * 8, 256, n=n, steps=steps))
        for n, steps in ((256, 0), (0, 4096), (256, 4096))
    )
    assert both == pytest.approx(reading + working, rel=0.1)


def test_a_locked_clock_slows_arithmetic_and_leaves_dram():
    locked = at_clock(H100, H100.clock_hz * 0.8)
    for kernel, arguments, slowdown in (("sines", {"n": 1024}, 1.25), ("copy", {}, 1)):
        slow, usual = (
            estimate(kernel, 2**16, 256, device=device, **arguments).time_s
            for device in (locked, H100)
        )
        assert slow / usual == pytest.approx(slowdown, rel=0.02)


def test_one_long_block_sets_the_time_of_the_launch():
    alone = estimate("first_is_long", 1, 128, n=2**16, others=256)
    among_short = estimate("first_is_long", 4096, 128, n=2**16, others=256)
    assert among_short.time_s == pytest.approx(alone.time_s, rel=0.25)


@pytest.mark.parametrize("n", [3, 4, 28, 31, 1024])
def test_unrolled_loops_and_their_remainders_make_every_load_once(n):
    traced = profile("column_sum", 4, 64, n=n)
    assert traced.mix["global_load"] == 8 * n
    code = read_code(traced.kernel)
    weights = code.weigh(traced.instructions.ptx_line, traced.instructions.executed)
    assert weights @ (code.machine.name == "FADD") == 8 * n


def test_more_sms_or_bandwidth_never_take_longer():
    times = [estimate("copy", 2**16, 256, sms=sms).time_s for sms in (1, 8, 32, 64, 132)]
    assert times == sorted(times, reverse=True)
    assert 6.5 < times[0] / times[1] <= 8
    faster = replace(H100, dram_bytes_per_s=3.3e12)
    assert estimate("copy", 2**16, 256, device=faster).time_s < times[-1]


@pytest.mark.parametrize("device", all_devices(), ids=lambda device: device.name)
def test_no_estimate_beats_the_floor_or_a_resource(device):
    for traced in (
        profile("copy", 2**16, 256, device=device),
        profile("banks", 500, 96, device=device, stride=2, n=100),
    ):
        result = mechanistic.estimate(traced, device)
        assert tuple(result.bounds_s) == mechanistic.BOUNDS
        assert result.time_s >= max(result.bounds_s.values()) >= 0
        assert result.time_s > mechanistic.floor_s(traced, device) > 0
