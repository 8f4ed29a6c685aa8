// SHA-256 of many messages, already padded to `chunks` blocks of 64 bytes. A thread hashes one.

__constant__ unsigned round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

struct Context {
    unsigned h[8];
};

__device__ Context initial() {
    return {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab,
             0x5be0cd19}};
}

__device__ unsigned rotr(unsigned x, int by) {
    return x >> by | x << (32 - by);
}

__device__ unsigned sigma0(unsigned x) {
    return rotr(x, 7) ^ rotr(x, 18) ^ x >> 3;
}

__device__ unsigned sigma1(unsigned x) {
    return rotr(x, 17) ^ rotr(x, 19) ^ x >> 10;
}

__device__ void advance(Context& s, unsigned word) {
    unsigned a = s.h[0], b = s.h[1], c = s.h[2], e = s.h[4], f = s.h[5], g = s.h[6];
    unsigned t1 = s.h[7] + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + word;
    unsigned t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    s = {{t1 + t2, a, b, c, s.h[3] + t1, e, f, g}};
}

__global__ void full_schedule(int n, int chunks, const unsigned char* messages, unsigned* digests) {
    size_t id = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (id >= n) return;
    Context hash = initial();
    for (int chunk = 0; chunk < chunks; chunk++) {
        const unsigned char* p = messages + (id * chunks + chunk) * 64;
        unsigned w[64];
        for (int t = 0; t < 16; t++, p += 4)
            w[t] = (unsigned)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
        for (int t = 16; t < 64; t++)
            w[t] = sigma1(w[t - 2]) + w[t - 7] + sigma0(w[t - 15]) + w[t - 16];
        Context s = hash;
        for (int t = 0; t < 64; t++) advance(s, round_constants[t] + w[t]);
        for (int k = 0; k < 8; k++) hash.h[k] += s.h[k];
    }
    for (int k = 0; k < 8; k++) digests[id * 8 + k] = hash.h[k];
}

// Only the last 16 words of the schedule are live, so they stay in registers.
__global__ void rolling_schedule(int n, int chunks, const unsigned char* __restrict__ messages,
                                 unsigned* __restrict__ digests) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n) return;
    const uint4* in = reinterpret_cast<const uint4*>(messages) + id * chunks * 4;
    Context hash = initial();
    for (int chunk = 0; chunk < chunks; chunk++) {
        unsigned w[16];
#pragma unroll
        for (int q = 0; q < 4; q++) {
            uint4 v = in[chunk * 4 + q];
            w[4 * q] = __byte_perm(v.x, 0, 0x0123);
            w[4 * q + 1] = __byte_perm(v.y, 0, 0x0123);
            w[4 * q + 2] = __byte_perm(v.z, 0, 0x0123);
            w[4 * q + 3] = __byte_perm(v.w, 0, 0x0123);
        }
        Context s = hash;
#pragma unroll
        for (int t = 0; t < 64; t++) {
            if (t >= 16)
                w[t & 15] += sigma1(w[(t - 2) & 15]) + w[(t - 7) & 15] + sigma0(w[(t - 15) & 15]);
            advance(s, round_constants[t] + w[t & 15]);
        }
        for (int k = 0; k < 8; k++) hash.h[k] += s.h[k];
    }
    uint4* out = reinterpret_cast<uint4*>(digests) + 2 * id;
    out[0] = make_uint4(hash.h[0], hash.h[1], hash.h[2], hash.h[3]);
    out[1] = make_uint4(hash.h[4], hash.h[5], hash.h[6], hash.h[7]);
}
