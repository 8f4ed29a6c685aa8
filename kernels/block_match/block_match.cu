// Full-search motion estimation: each 16 x 16 block tries span x span offsets in the previous
// frame, which has a margin of `span` pixels. A result is (least sum of differences << 16 |
// offset). span is a multiple of 4, and at most 32.

constexpr int Side = 16, MaxSpan = 32;

__global__ void thread_per_offset(int across, int down, int span, const unsigned char* frame,
                                  const unsigned char* previous, unsigned* best) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int block = i / (span * span), offset = i % (span * span), width = across * Side;
    if (block >= across * down) return;
    int left = block % across * Side, top = block / across * Side;
    int dx = offset % span, dy = offset / span;
    unsigned sum = 0;
    for (int y = top; y < top + Side; y++)
        for (int x = 0; x < Side; x++)
            sum += abs(frame[y * width + left + x] -
                       previous[(y + dy) * (width + span) + left + x + dx]);
    atomicMin(&best[block], sum << 16 | offset);
}

// The block and its search window wait in shared memory, and are read four pixels at a time.
__global__ void packed_window(int across, int span, const unsigned* __restrict__ frame,
                              const unsigned* __restrict__ previous, unsigned* __restrict__ best) {
    __shared__ unsigned own[Side][Side / 4], window[Side + MaxSpan][(Side + MaxSpan) / 4 + 1];
    __shared__ unsigned winner;
    int t = threadIdx.x, left = blockIdx.x * Side / 4, top = blockIdx.y * Side;
    int pitch = across * Side / 4, words = (Side + span) / 4;
    if (t == 0) winner = ~0u;
    if (t < Side * 4) own[t / 4][t % 4] = frame[(top + t / 4) * pitch + left + t % 4];
    for (int i = t; i < (Side + span) * words; i += blockDim.x)
        window[i / words][i % words] =
            previous[(top + i / words) * (pitch + span / 4) + left + i % words];
    __syncthreads();
    unsigned least = ~0u;
    for (int offset = t; offset < span * span; offset += blockDim.x) {
        int dx = offset % span, dy = offset / span;
        unsigned sum = 0;
#pragma unroll 4
        for (int y = 0; y < Side; y++) {
            const unsigned* line = &window[y + dy][dx / 4];
            for (int w = 0; w < 4; w++) {
                unsigned a = own[y][w], b = __funnelshift_r(line[w], line[w + 1], dx % 4 * 8);
                for (int bit = 0; bit < 32; bit += 8)
                    sum = __usad(a >> bit & 255, b >> bit & 255, sum);
            }
        }
        least = min(least, sum << 16 | offset);
    }
    for (int step = 16; step > 0; step /= 2) least = min(least, __shfl_down_sync(~0u, least, step));
    if (t % 32 == 0) atomicMin(&winner, least);
    __syncthreads();
    if (t == 0) best[blockIdx.y * across + blockIdx.x] = winner;
}
