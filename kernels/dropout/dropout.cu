// y = residual + dropout(x + bias), with a byte of mask for the backward pass. Element i takes
// word i % 4 of Philox-4x32-10 at counter i / 4. cols is a multiple of 4.

__device__ uint4 philox(size_t counter, unsigned seed) {
    uint4 c = make_uint4(counter, counter >> 32, 0, 0);
    unsigned k0 = seed, k1 = 0;
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85)
        c = make_uint4(__umulhi(0xCD9E8D57, c.z) ^ c.y ^ k0, 0xCD9E8D57 * c.z,
                       __umulhi(0xD2511F53, c.x) ^ c.w ^ k1, 0xD2511F53 * c.x);
    return c;
}

__device__ bool kept(unsigned bits, float rate) {
    return (bits >> 8) * (1.0f / 16777216) >= rate;
}

// Three quarters of the random bits are thrown away.
__global__ void thread_per_element(int n, int cols, float rate, unsigned seed, const float* x,
                                   const float* bias, const float* residual, float* y,
                                   unsigned char* mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint4 r = philox(i / 4, seed);
    unsigned words[4] = {r.x, r.y, r.z, r.w};
    if (kept(words[i % 4], rate)) {
        y[i] = residual[i] + (x[i] + bias[i % cols]) / (1.0 - rate);
        mask[i] = 1;
    } else {
        y[i] = residual[i];
        mask[i] = 0;
    }
}

__global__ void four_per_draw(size_t n, int cols, float rate, unsigned seed,
                              const float4* __restrict__ x, const float4* __restrict__ bias,
                              const float4* __restrict__ residual, float4* __restrict__ y,
                              uchar4* __restrict__ mask) {
    float scale = 1 / (1 - rate);
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += gridDim.x * blockDim.x) {
        uint4 r = philox(i, seed);
        uchar4 m = make_uchar4(kept(r.x, rate), kept(r.y, rate), kept(r.z, rate), kept(r.w, rate));
        float4 v = x[i], b = bias[i % (cols / 4)], sum = residual[i];
        sum.x += (v.x + b.x) * m.x * scale;
        sum.y += (v.y + b.y) * m.y * scale;
        sum.z += (v.z + b.z) * m.z * scale;
        sum.w += (v.w + b.w) * m.w * scale;
        y[i] = sum;
        mask[i] = m;
    }
}
