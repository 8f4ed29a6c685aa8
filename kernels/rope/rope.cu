// Rotary position encoding of half-precision heads: element i turns with element i + dim / 2.
// dim is a multiple of 4.

#include <cuda_fp16.h>

__global__ void thread_per_pair(int tokens, int heads, int dim, float base, const int* position,
                                const half* x, half* y) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    int pairs = dim / 2;
    if (i >= (long)tokens * heads * pairs) return;
    int pair = i % pairs;
    long head = i / pairs;
    float angle = position[head / heads] * powf(base, -2.0f * pair / dim);
    float c = cosf(angle), s = sinf(angle);
    long at = head * dim + pair;
    float a = __half2float(x[at]), b = __half2float(x[at + pairs]);
    y[at] = __float2half(a * c - b * s);
    y[at + pairs] = __float2half(a * s + b * c);
}

// A token's heads share their angles.
__global__ void block_per_token(int heads, int dim, float base, const int* __restrict__ position,
                                const half2* __restrict__ x, half2* __restrict__ y) {
    extern __shared__ float2 turn[];
    for (int pair = threadIdx.x; pair < dim / 2; pair += blockDim.x) {
        float s, c;
        sincosf(position[blockIdx.x] * exp2f(-2.0f * pair / dim * log2f(base)), &s, &c);
        turn[pair] = make_float2(c, s);
    }
    __syncthreads();
    int quarter = dim / 4;
    for (int i = threadIdx.x; i < heads * quarter; i += blockDim.x) {
        int j = i % quarter;
        size_t at = ((size_t)blockIdx.x * heads + i / quarter) * 2 * quarter + j;
        float2 a = __half22float2(x[at]), b = __half22float2(x[at + quarter]);
        float2 t = turn[2 * j], u = turn[2 * j + 1];
        y[at] = __floats2half2_rn(a.x * t.x - b.x * t.y, a.y * u.x - b.y * u.y);
        y[at + quarter] = __floats2half2_rn(a.x * t.y + b.x * t.x, a.y * u.y + b.y * u.x);
    }
}
