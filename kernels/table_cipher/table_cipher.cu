// A block cipher with AES's data flow: each round is 16 look-ups in four tables of 256 words. The
// tables and round keys are random, so this is not AES.

__constant__ unsigned tables[1024];
__constant__ unsigned round_keys[60];

__device__ unsigned column(const unsigned* t, unsigned a, unsigned b, unsigned c, unsigned d) {
    return t[a >> 24] ^ t[256 + (b >> 16 & 255)] ^ t[512 + (c >> 8 & 255)] ^ t[768 + (d & 255)];
}

__device__ uint4 encrypt(uint4 s, int rounds, const unsigned* t, const unsigned* key) {
    s = make_uint4(s.x ^ key[0], s.y ^ key[1], s.z ^ key[2], s.w ^ key[3]);
    for (int round = 1; round <= rounds; round++) {
        key += 4;
        s = {column(t, s.x, s.y, s.z, s.w) ^ key[0], column(t, s.y, s.z, s.w, s.x) ^ key[1],
             column(t, s.z, s.w, s.x, s.y) ^ key[2], column(t, s.w, s.x, s.y, s.z) ^ key[3]};
    }
    return s;
}

__global__ void global_tables(int n, int rounds, const unsigned* tables, const unsigned* round_keys,
                              const unsigned* plain, unsigned* cipher) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint4 s = make_uint4(plain[4 * i], plain[4 * i + 1], plain[4 * i + 2], plain[4 * i + 3]);
    s = encrypt(s, rounds, tables, round_keys);
    cipher[4 * i] = s.x;
    cipher[4 * i + 1] = s.y;
    cipher[4 * i + 2] = s.z;
    cipher[4 * i + 3] = s.w;
}

// Lanes read different entries, which the constant cache serves one at a time.
__global__ void constant_tables(int n, int rounds, const uint4* plain, uint4* cipher) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) cipher[i] = encrypt(plain[i], rounds, tables, round_keys);
}

__global__ void shared_tables(int n, int rounds, const unsigned* __restrict__ tables,
                              const uint4* __restrict__ plain, uint4* __restrict__ cipher) {
    __shared__ unsigned staged[1024];
    for (int e = threadIdx.x; e < 1024; e += blockDim.x) staged[e] = tables[e];
    __syncthreads();
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        cipher[i] = encrypt(plain[i], rounds, staged, round_keys);
}
