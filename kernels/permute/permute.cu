// Reorders the axes of a 4-D tensor. The output is dense, with extents n0 to n3; s0 to s3 are the
// input's strides along those axes.

__global__ void decode_index(long n0, long n1, long n2, long n3, long s0, long s1, long s2, long s3,
                             const double* in, double* out) {
    long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i >= n0 * n1 * n2 * n3) return;
    long extent[4] = {n0, n1, n2, n3}, stride[4] = {s0, s1, s2, s3};
    long rest = i, from = 0;
    for (int axis = 3; axis >= 0; axis--) {
        from += rest % extent[axis] * stride[axis];
        rest /= extent[axis];
    }
    out[i] = in[from];
}

// The grid gives the two outer axes, which leaves one 32-bit division.
__global__ void block_per_plane(unsigned n2, unsigned n3, unsigned s0, unsigned s1, unsigned s2,
                                unsigned s3, const double* __restrict__ in,
                                double* __restrict__ out) {
    in += blockIdx.y * s0 + blockIdx.x * s1;
    out += (blockIdx.y * gridDim.x + blockIdx.x) * n2 * n3;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < n2 * n3; i += blockDim.x)
        out[i] = in[i / n3 * s2 + i % n3 * s3];
}
