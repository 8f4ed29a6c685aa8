// The butterflies of many number-theoretic transforms of 2^bits points, modulo a number below 2^50.
// The twiddles are random residues, which cost what roots of unity do.

typedef unsigned long long u64;

__global__ void global_pass(long pairs, int points, int groups, u64 modulus, const u64* twiddles,
                            const u64* src, u64* dst) {
    long t = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= pairs) return;
    int half = points / 2, gap = half / groups, k = t % half, group = k / gap;
    long low = t / half * points + group * 2 * gap + k % gap;
    u64 x = src[low], y = src[low + gap], w = twiddles[groups + group];
    // The quotient in doubles is off by one at most, which the added modulus covers.
    u64 quotient = (u64)((double)y * (double)w / (double)modulus);
    u64 product = (y * w - quotient * modulus + modulus) % modulus;
    dst[low] = (x + product) % modulus;
    dst[low + gap] = (x + modulus - product) % modulus;
}

// Barrett's reduction, for a modulus of 50 bits and ratio = 2^100 / modulus.
__device__ u64 multiply(u64 a, u64 b, u64 modulus, u64 ratio) {
    u64 low = a * b, top = __umul64hi(a, b) << 15 | low >> 49;
    u64 rest = low - __umul64hi(top, ratio << 13) * modulus;
    if (rest >= modulus) rest -= modulus;
    return rest >= modulus ? rest - modulus : rest;
}

__global__ void in_shared(int bits, u64 modulus, u64 ratio, const u64* __restrict__ twiddles,
                          const u64* __restrict__ coefficients, u64* __restrict__ values) {
    extern __shared__ u64 poly[];
    int points = 1 << bits;
    size_t first = (size_t)blockIdx.x << bits;
    for (int e = threadIdx.x; e < points; e += blockDim.x) poly[e] = coefficients[first + e];
    __syncthreads();
    for (int shift = bits - 1, groups = 1; shift >= 0; shift--, groups *= 2) {
        for (int k = threadIdx.x; k < points / 2; k += blockDim.x) {
            int group = k >> shift, low = k + (group << shift), high = low + (1 << shift);
            u64 x = poly[low], y = multiply(poly[high], twiddles[groups + group], modulus, ratio);
            poly[low] = x + y >= modulus ? x + y - modulus : x + y;
            poly[high] = x >= y ? x - y : x + modulus - y;
        }
        __syncthreads();
    }
    for (int e = threadIdx.x; e < points; e += blockDim.x) values[first + e] = poly[e];
}
