// The first step of non-maximum suppression: bit j of row i is set where box j comes after box i
// and overlaps it. A box is two opposite corners in whole pixels, so areas are exact.

struct Box {
    float left, top, right, bottom;
};

__device__ Box load_box(const short* corners, int i) {
    float x0 = corners[4 * i], y0 = corners[4 * i + 1];
    float x1 = corners[4 * i + 2], y1 = corners[4 * i + 3];
    return {fminf(x0, x1), fminf(y0, y1), fmaxf(x0, x1) + 1, fmaxf(y0, y1) + 1};
}

__device__ float area(const Box& b) {
    return (b.right - b.left) * (b.bottom - b.top);
}

__device__ float intersection(const Box& a, const Box& b) {
    return fmaxf(fminf(a.right, b.right) - fmaxf(a.left, b.left), 0.0f) *
           fmaxf(fminf(a.bottom, b.bottom) - fmaxf(a.top, b.top), 0.0f);
}

__global__ void thread_per_pair(int n, int words, float threshold, const short* corners,
                                unsigned long long* mask) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (j >= n || i >= j) return;
    Box a = load_box(corners, i), b = load_box(corners, j);
    float common = intersection(a, b);
    if (common / (area(a) + area(b) - common) > threshold)
        atomicOr(&mask[(size_t)i * words + j / 64], 1ull << (j % 64));
}

// A block compares 64 boxes with 64 others, and each thread builds a whole word.
__global__ void thread_per_word(int n, int words, float threshold,
                                const short* __restrict__ corners,
                                unsigned long long* __restrict__ mask) {
    __shared__ Box others[64];
    if (blockIdx.x < blockIdx.y) return;
    int t = threadIdx.x, first = blockIdx.x * 64, count = min(64, n - first);
    if (t < count) others[t] = load_box(corners, first + t);
    __syncthreads();
    int i = blockIdx.y * 64 + t;
    if (i >= n) return;
    Box own = load_box(corners, i);
    unsigned long long bits = 0;
    for (int j = blockIdx.x == blockIdx.y ? t + 1 : 0; j < count; j++) {
        float common = intersection(own, others[j]);
        if (common > threshold * (area(own) + area(others[j]) - common)) bits |= 1ull << j;
    }
    mask[(size_t)i * words + blockIdx.x] = bits;
}
