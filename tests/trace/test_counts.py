"""Sampled counts against closed forms."""

import numpy as np
import pytest
from pytest import approx

from pipeline.devices import load_device
from pipeline.trace import profile_case
from pipeline.workload import Buffer, Fill, Pattern, materialize

H100 = load_device("h100")
INDEX = "long i = blockIdx.x * (long)blockDim.x + threadIdx.x;"
PLACE = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"

COPY = f"""__global__ void k(const float* a, float* b, long n, int stride, int shift) {{
    {INDEX} if (i < n) b[i] = a[i * stride + shift];
}}"""
MATMUL = f"""__global__ void k(const float* a, const float* b, float* c, int n) {{
    {PLACE} if (x >= n || y >= n) return;
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[y * n + j] * b[j * n + x];
    c[y * n + x] = sum;
}}"""
GATHER = f"""__global__ void k(const float* a, const int* at, float* b) {{
    {INDEX} b[i] = a[at[i]];
}}"""


@pytest.fixture
def profile(case_of):
    def run(text, cache="warm", exact=False, **options):
        return profile_case(case_of(text, **options), H100, cache, exact=exact)[0]

    return run


@pytest.mark.parametrize(
    ("stride", "shift", "sectors"),
    [(1, 0, 4), (1, 1, 5), (2, 0, 8), (8, 0, 32), (33, 0, 32), (0, 0, 1)],
)
def test_strides_and_misalignment(profile, stride, shift, sectors):
    n = 2**26
    counts = profile(COPY, grid=n // 256, block=256, n=n, stride=stride, shift=shift).counts
    assert counts.global_load_requests == counts.global_store_requests == approx(n / 32)
    assert counts.global_load_sectors == approx(n / 32 * sectors)
    assert counts.dram_bytes == approx(4 * n * (1 + min(stride, 16)), rel=0.01)


@pytest.mark.parametrize(("n", "grid"), [(1000, 4), (10**9 + 7, 3906251), (300_000, 4000)])
def test_ragged_and_oversized_grids(profile, n, grid):
    counts = profile(COPY, grid=grid, block=256, n=n, stride=1, shift=0).counts
    assert counts.global_store_sectors == approx(-(-n // 8), rel=0.01)


@pytest.mark.parametrize("n", [100, 4096, 30000])
def test_a_long_loop_is_counted_exactly(profile, n):
    blocks = -(-n // 32), -(-n // 8)
    found = profile(MATMUL, grid=blocks, block=(32, 8), n=n)
    assert found.counts.flops_fp32 == approx(2 * n**3)
    assert found.counts.global_load_requests == approx(2 * n * n * blocks[0])
    assert found.footprints["a"].extent_bytes == 4 * n * n
    assert found.footprints["b"].read_bytes == approx(4 * n * n, rel=0.01)
    assert (found.footprints["a"].needs_input, found.footprints["c"].needs_input) == (True, False)


def test_a_guard_that_flips_inside_a_long_loop(profile):
    text = """__global__ void k(const double* a, double* b, long n, long from, long to) {
        for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            if (i >= from && i < to) b[i] = a[i] * 3;
    }"""
    found = profile(text, grid=64, block=128, n=2**31, to=9 * 10**8, **{"from": 8 * 10**8})
    assert found.counts.flops_fp64 == approx(10**8, rel=0.001)


@pytest.mark.parametrize(
    ("kind", "loop", "start", "step", "end"),
    [
        ("float32", "float t = start; t < end; t += step", 0, 1e-3, 3000),
        ("float32", "float t = start; t > end; t -= step", 900, 7e-4, -700),
        ("float32", "float t = start; t <= end + 1e-9; t = step + t", -5, 3, 8e6),
        ("float64", "double t = start; t < end; t += step", -1, 1e-6, 2.5),
    ],
)
def test_a_loop_that_a_float_ends_is_counted_with_its_rounding(
    profile, kind, loop, start, step, end
):
    real = loop.split()[0]
    text = f"""__global__ void k(float* a, {real} start, {real} step, {real} end) {{
        for ({loop}) atomicAdd(a + threadIdx.x, 1);
    }}"""
    sign = np.sign(end - start)
    values = np.cumsum(np.append(start, np.full(4_000_000, sign * step)), dtype=kind)
    found = profile(text, grid=10, block=1024, start=start, step=step, end=end)
    assert found.counts.global_atomic_requests == approx(320 * (sign * values < sign * end).sum())


def test_triangles(profile):
    n = 20000
    across = (
        f"__global__ void k(float* a, int n) {{ {PLACE} if (x <= y && y < n) a[y * n + x] *= 3; }}"
    )
    counts = profile(across, grid=(n // 16, n // 16), block=(16, 16), n=n).counts
    assert counts.flops_fp32 == approx(n * n / 2, rel=0.03)
    assert counts.dram_bytes == approx(4 * n * n, rel=0.05)
    along = f"""__global__ void k(const float* a, float* b, int n) {{
        {INDEX} float sum = 0;
        for (int j = 0; j < i; j++)
            for (int l = 0; l < j; l++) sum += a[l];
        b[i] = sum;
    }}"""
    counts = profile(along, grid=n // 32, n=n).counts
    assert counts.flops_fp32 == approx(n**3 / 6, rel=0.03)


@pytest.mark.parametrize(
    ("ctype", "stride", "wavefronts"),
    [("float", 0, 1), ("float", 2, 2), ("float", 32, 32), ("float", 33, 1), ("double", 1, 2)],
)
def test_bank_conflicts(profile, ctype, stride, wavefronts):
    text = f"""__global__ void k({ctype}* out, int stride, int n) {{
        __shared__ volatile {ctype} tile[2048];
        {ctype} sum = 0;
        for (int j = 0; j < n; j++) sum += tile[threadIdx.x * stride + j % 64];
        out[threadIdx.x] = sum;
    }}"""
    counts = profile(text, grid=1000, stride=stride, n=10**6).counts
    assert counts.shared_requests == approx(10**9)
    assert counts.shared_wavefronts == approx(10**9 * wavefronts)


def test_barrier_loops_jump_together(profile):
    text = """__global__ void k(const float* a, float* b, int n) {
        __shared__ float tile[256];
        float sum = 0;
        for (int start = 0; start < n; start += 256) {
            tile[threadIdx.x] = start + threadIdx.x < n ? a[start + threadIdx.x] : 0;
            __syncthreads();
            sum += tile[255 - threadIdx.x];
            __syncthreads();
        }
        b[blockIdx.x * 256 + threadIdx.x] = sum;
    }"""
    n = 10**8 + 40
    counts = profile(text, grid=100, block=256, n=n).counts
    assert counts.barriers == approx(100 * 8 * 2 * -(-n // 256))
    assert counts.global_load_sectors == approx(100 * n / 8)


@pytest.mark.parametrize(
    "fill",
    [
        Fill(Pattern.UNIFORM, 0, 999),
        Fill(Pattern.SORTED, 0, 9999, 2048),
        Fill(Pattern.PERMUTATION, 2048),
        Fill(Pattern.CYCLE, 2048),
        Fill(Pattern.OFFSETS, 5, 3),
        Fill(Pattern.BANDED, 4, 30, 512),
        Fill(Pattern.SKEWED, 0, 999, 3),
    ],
)
def test_the_tracer_generates_the_values_that_a_gpu_gets(profile, fill):
    array = materialize(Buffer("at", fill, "int32", 2048))
    found = profile(GATHER, grid=8, block=256, at=fill, exact=True)
    gathered = sum(len(np.unique(warp // 8)) for warp in array.reshape(-1, 32))
    assert found.counts.global_load_sectors == gathered + 2048 // 8
    assert found.footprints["a"].extent_bytes == 4 * (array.max() + 1)


def test_blocks_share_a_work_queue(profile):
    text = """__global__ void k(int* next, float* a, int n) {
        for (int i; (i = atomicAdd(next, 1)) < n;) a[i] *= 3;
    }"""
    found = profile(text, grid=64, block=128, n=2**22, next=Fill(Pattern.CONSTANT))
    assert found.counts.flops_fp32 == approx(2**22, rel=0.03)


def test_each_pointer_in_a_table_has_an_array_of_its_own(profile):
    text = f"__global__ void k(float** rows) {{ {PLACE} rows[y][x] *= 3; }}"
    found = profile(text, grid=(32, 8192), block=256)
    assert found.counts.dram_bytes == approx(8 * 8192**2, rel=0.01)
    assert "each pointer in 'rows' points to an array of its own" in found.assumptions


def test_textures_and_surfaces(profile):
    text = f"""__global__ void k(cudaTextureObject_t from, cudaSurfaceObject_t to) {{
        {PLACE} surf2Dwrite(tex2D<float>(from, x + 0.5f, y + 0.5f), to, 4 * x, y);
    }}"""
    counts = profile(text, grid=(128, 512), block=(32, 8)).counts
    assert counts.global_load_sectors == counts.global_store_sectors == approx(4096**2 / 8)


def test_a_footprint_reaches_the_edges_of_the_work_inside_a_grid(profile):
    text = f"""__global__ void k(float* a, int n) {{
        {PLACE} if (x >= 200 && x < n && y >= 50 && y < n) a[y * n + x] *= 3;
    }}"""
    found = profile(text, grid=(99, 9999), block=128, n=5000)
    assert found.counts.flops_fp32 == approx(4800 * 4950)
    assert found.footprints["a"].extent_bytes == 4 * 5000**2
    assert found.footprints["a"].span_bytes == 4 * (5000 * 4950 - 200)


def test_pointers_that_swap_are_not_counters(profile):
    text = """__global__ void k(float* a, float* b, int n) {
        #pragma unroll 1
        for (int pass = 0; pass < n; pass++) {
            b[threadIdx.x] = a[threadIdx.x] * 3;
            float* spare = a; a = b; b = spare;
        }
    }"""
    found = profile(text, n=10**6)
    assert found.counts.flops_fp32 == approx(32e6)
    assert [used.extent_bytes for used in found.footprints.values()] == [128, 128]
