"""What reaches L2 and DRAM, and where atomics meet, against closed forms."""

import pytest
from pytest import approx

from pipeline.devices import at_clock, load_device
from pipeline.trace import profile_case
from pipeline.workload import Fill, Pattern

H100 = load_device("h100")
INDEX = "long i = blockIdx.x * (long)blockDim.x + threadIdx.x;"
PLACE = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"

COPY = f"""__global__ void k(const float* a, float* b, int stride) {{
    {INDEX} b[i] = a[i * stride];
}}"""
GATHER = f"""__global__ void k(const float* a, const int* at, float* b) {{
    {INDEX} b[i] = a[at[i]];
}}"""
COUNT = f"""__global__ void k(const int* key, float* bins) {{
    {INDEX} atomicAdd(bins + key[i], 1);
}}"""


@pytest.fixture
def profile(case_of):
    def run(text, cache="warm", device=H100, **options):
        return profile_case(case_of(text, **options), device, cache)[0]

    return run


def test_a_stencil_reads_each_byte_once_from_dram(profile):
    body = "if (x > 0 && y > 0 && x < n - 1 && y < n - 1) b[c] = a[c-1] + a[c+1] + a[c-n] + a[c+n];"
    n, head = 10001, "__global__ void k(const float* a, float* b, int n)"
    tiled = f"{head} {{ {PLACE} int c = y * n + x; {body} }}"
    flat = f"{head} {{ {INDEX} int c = i, x = c % n, y = c / n; {body} }}"
    for text, grid, block in ((tiled, (626, 626), (16, 16)), (flat, n * n // 256 + 1, 256)):
        counts = profile(text, grid=grid, block=block, n=n).counts
        assert counts.dram_bytes == approx(8 * n * n, rel=0.03)


def test_l2_keeps_a_small_case_warm(profile):
    options = {"grid": 4096, "block": 256, "stride": 1}
    assert profile(COPY, **options).counts.dram_bytes == 0
    assert profile(COPY, cache="cold", **options).counts.dram_bytes == approx(2**23)


def test_one_sector_takes_a_whole_line_of_l2(profile):
    dense, sparse = (profile(COPY, grid=2400, block=256, stride=stride) for stride in (8, 32))
    assert dense.footprints["a"].read_bytes == approx(sparse.footprints["a"].read_bytes)
    assert dense.counts.dram_bytes == 0
    assert sparse.counts.dram_read_bytes == approx(2400 * 256 * 64, rel=0.01)


def test_cold_reads_push_out_what_the_flush_wrote(profile):
    text = f"__global__ void k(const float* a, float* b) {{ {INDEX} b[0] = a[i]; }}"
    options = {"grid": 2**18, "block": 256}
    assert profile(text, cache="cold", **options).flushed_bytes == approx(
        H100.l2_bytes * H100.l2_dirty_share, rel=0.01
    )
    assert profile(text, **options).flushed_bytes == 0
    assert profile(COPY, cache="cold", stride=1, **options).flushed_bytes == 0
    profiled = at_clock(H100, H100.clock_hz)
    assert profile(text, cache="cold", device=profiled, **options).flushed_bytes == 0


def test_gathers_miss_as_their_table_outgrows_each_cache(profile):
    n = 2**26

    def counts(length):
        return profile(GATHER, grid=n // 256, block=256, at=Fill(Pattern.UNIFORM, 0, length)).counts

    assert counts(2**12).l2_read_bytes == approx(4 * n, rel=0.05)
    assert counts(2**20).l2_read_bytes == approx(36 * n, rel=0.1)
    assert counts(2**20).dram_read_bytes == approx(4 * n + 2**22, rel=0.02)
    assert counts(2**29).dram_read_bytes == approx((4 + 64) * n, rel=0.05)


def test_the_top_of_a_search_tree_stays_in_l2(profile):
    text = f"""__global__ void k(const int* sorted, const int* wanted, int* found, int n) {{
        {INDEX} int low = 0, high = n;
        while (high - low > 1) {{
            int middle = (low + high) / 2;
            if (sorted[middle] <= wanted[i]) low = middle; else high = middle;
        }}
        found[i] = low;
    }}"""
    n, queries = 2**26, 2**24
    fills = {"sorted": Fill(Pattern.SORTED, 0, 2**30, n), "wanted": Fill(Pattern.UNIFORM, 0, 2**30)}
    counts = profile(text, grid=queries // 256, block=256, n=n, **fills).counts
    # The last 4 of 26 levels share a pair of sectors, and L2 has lines for the first 18.
    assert 3 < counts.dram_read_bytes / 64 / queries < 8


def test_warps_that_each_follow_one_path_from_a_common_root_still_miss(profile):
    text = """__global__ void k(const unsigned* next, unsigned* end, unsigned mask) {
        unsigned at = 0;
        #pragma unroll 1
        for (int hop = 0; hop < 64; hop++) at = next[at] + blockIdx.x * 2654435761u & mask;
        end[blockIdx.x] = at;
    }"""
    n, blocks = 2**28, 2**21
    found = profile(text, grid=blocks, block=32, mask=n - 1, next=Fill(Pattern.UNIFORM, 0, n))
    assert found.counts.dram_read_bytes == approx(63 * 64 * blocks, rel=0.1)


def test_a_grid_stride_loop_sweeps_a_banded_gather_once(profile):
    text = """__global__ void k(const float* a, const int* at, float* b, int n) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            b[i] = a[at[i]];
    }"""
    n = 2**26
    found = profile(text, grid=1056, block=256, n=n, at=Fill(Pattern.BANDED, 1, 2000, n))
    assert found.counts.dram_read_bytes == approx(8 * n, rel=0.1)


def test_a_hash_within_small_windows_reads_each_once(profile):
    text = f"""__global__ void k(const float* a, float* b) {{
        {INDEX} b[i] = a[i * 2654435761u & 65535 | i & ~65535];
    }}"""
    n = 2**26
    assert profile(text, grid=n // 256, block=256).counts.dram_read_bytes == approx(4 * n, rel=0.1)


@pytest.mark.parametrize(("blocks", "least", "most"), [(132, 0.99, 1.01), (1056, 3, 16)])
def test_threads_that_copy_their_own_rows_can_overflow_l2(profile, blocks, least, most):
    text = f"""__global__ void k(float* a, float* b, int n) {{
        {INDEX} for (int j = 0; j < n; j++) b[i * n + j] = a[i * n + j];
    }}"""
    counts = profile(text, grid=blocks, block=256, n=512).counts
    assert least < counts.dram_bytes / (8 * blocks * 256 * 512) < most


@pytest.mark.parametrize(("n", "handed"), [(4096, False), (4097, True)])
def test_blocks_share_the_lines_at_the_ends_of_misaligned_rows(profile, n, handed):
    text = f"__global__ void k(float* a, int n) {{ {PLACE} a[y * n + x] *= 3; }}"
    found = profile(text, grid=(128, 512), block=(32, 8), n=n)
    assert found.handed_lines == approx(handed * 128 * 4096, rel=0.15)


@pytest.mark.parametrize(("work", "times"), [(0, 1), (40, 2)])
def test_stores_to_a_sector_merge_only_with_little_work_between(profile, work, times):
    text = f"""__global__ void k(float* a, float v) {{
        {INDEX} volatile float* pair = a + 2 * i;
        pair[0] = v;
        for (int j = 0; j < {work}; j++) v = v * v + j;
        pair[1] = v;
    }}"""
    assert profile(text, grid=64, block=256).counts.l2_write_bytes == approx(times * 8 * 2**14)


@pytest.mark.parametrize(("used", "misses"), [(8, False), (1024, True)])
def test_only_the_used_part_of_a_local_array_takes_room(profile, used, misses):
    text = f"""__global__ void k(float* a, int used) {{
        {INDEX} float own[1024];
        for (int j = 0; j < used; j++) own[j] = j;
        for (int j = 0; j < used; j++) a[i] += own[j * 7 % used];
    }}"""
    found = profile(text, grid=1056, block=256, used=used)
    assert found.stacks_bytes == approx(4 * used * 32 * found.occupancy.warps_per_sm, rel=0.1)
    loads = found.instructions.access == "local_load"
    assert found.instructions.l2_sectors[loads].any() == misses


def test_atomics_on_one_address(profile):
    n = 2**24
    same = profile(COUNT, grid=n // 256, block=256, key=Fill(Pattern.CONSTANT, 3))
    assert (same.hottest_atomics, same.hottest_atomic_requests) == approx((n, n / 32))
    spread = profile(COUNT, grid=n // 256, block=256, key=Fill(Pattern.UNIFORM, 0, 2**16))
    assert spread.hottest_atomics < n / 1000


def test_each_sector_takes_a_turn_for_each_lane_on_its_busiest_address(profile):
    text = "__global__ void k(float* a) { atomicAdd(a + threadIdx.x / 4 * 8, 1); }"
    found = profile(text, grid=1000, block=32)
    assert (found.hottest_atomics, found.hottest_slice_turns) == approx((4000, 32000))


@pytest.mark.parametrize(("pitch", "turns"), [(1, 8), (256, 1.5)])
def test_padding_takes_counters_out_of_one_l2_slice(profile, pitch, turns):
    text = (
        "__global__ void k(int* a, int pitch) { atomicAdd(a + threadIdx.x * pitch, blockIdx.x); }"
    )
    found = profile(text, grid=1000, block=64, pitch=pitch)
    assert found.hottest_slice_turns == approx(1000 * turns, rel=0.05)


def test_a_waves_atomics_meet_in_few_slices_however_many_the_launch_has(profile):
    text = "__global__ void k(float* sums) { atomicAdd(sums + blockIdx.x / 8, 1); }"
    found = profile(text, grid=2**20, block=256)
    assert 1 / 3 < found.hottest_slice_turns / 2**28 <= 1


def test_skewed_keys_make_a_hot_slice(profile):
    n, bins = 2**24, 2**16
    found = profile(COUNT, grid=n // 256, block=256, key=Fill(Pattern.SKEWED, 0, bins, 3))
    assert found.hottest_slice_turns / n == approx((128 / bins) ** (1 / 3), rel=0.25)
