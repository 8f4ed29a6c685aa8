// The Q matrix of non-Cartesian MRI: at each voxel, a sum of waves over the samples of k-space.

constexpr float TwoPi = 6.2831853f;

__global__ void direct(int voxels, int samples, const float* x, const float* y, const float* z,
                       const float* kx, const float* ky, const float* kz, const float* phi_re,
                       const float* phi_im, float* q_re, float* q_im) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < voxels) {
        q_re[v] = 0;
        q_im[v] = 0;
        for (int s = 0; s < samples; s++) {
            float power = phi_re[s] * phi_re[s] + phi_im[s] * phi_im[s];
            float phase = TwoPi * (kx[s] * x[v] + ky[s] * y[v] + kz[s] * z[v]);
            q_re[v] += power * cosf(phase);
            q_im[v] += power * sinf(phase);
        }
    }
}

struct Sample {
    float kx, ky, kz, power;
};

// Samples are staged in shared memory, and the special-function units give sine and cosine.
template <int Block>
__global__ void staged(int voxels, int samples, const float* x, const float* y, const float* z,
                       const float* kx, const float* ky, const float* kz, const float* phi_re,
                       const float* phi_im, float* q_re, float* q_im) {
    __shared__ Sample tile[Block];
    int v = blockIdx.x * Block + threadIdx.x, own = min(v, voxels - 1);
    float px = TwoPi * x[own], py = TwoPi * y[own], pz = TwoPi * z[own], re = 0, im = 0;
    for (int base = 0; base < samples; base += Block) {
        int s = base + threadIdx.x, filled = min(Block, samples - base);
        if (s < samples)
            tile[threadIdx.x] = {kx[s], ky[s], kz[s],
                                 phi_re[s] * phi_re[s] + phi_im[s] * phi_im[s]};
        __syncthreads();
        for (int t = 0; t < filled; t++) {
            float sine, cosine;
            __sincosf(tile[t].kx * px + tile[t].ky * py + tile[t].kz * pz, &sine, &cosine);
            re += tile[t].power * cosine;
            im += tile[t].power * sine;
        }
        __syncthreads();
    }
    if (v < voxels) {
        q_re[v] = re;
        q_im[v] = im;
    }
}
