// y = w * x with 4-bit weights. A word holds eight inputs' weights for one output, and each 128
// inputs have a scale and a zero point. `outputs` is a multiple of 4.

#include <cuda_fp16.h>

constexpr int Group = 128;

__global__ void thread_per_output(int inputs, int outputs, const unsigned* weights,
                                  const half* scales, const unsigned char* zero_points,
                                  const half* x, float* y) {
    int o = blockIdx.x * blockDim.x + threadIdx.x;
    if (o >= outputs) return;
    float sum = 0;
    for (int k = 0; k < inputs; k += 8) {
        unsigned word = weights[k / 8 * outputs + o];
        int g = k / Group * outputs + o;
        for (int j = 0; j < 8; j++) {
            int level = (word >> (4 * j)) & 15;
            sum += (level - zero_points[g]) * __half2float(scales[g]) * __half2float(x[k + j]);
        }
    }
    y[o] = sum;
}

// Four outputs a thread, with the groups dealt out along y. The scale and the zero point are
// applied once a group.
template <int Lanes, int Slices>
__global__ void split_groups(int inputs, int outputs, const uint4* __restrict__ weights,
                             const half* __restrict__ scales,
                             const unsigned char* __restrict__ zero_points,
                             const half2* __restrict__ x, float* __restrict__ y) {
    __shared__ float partial[Slices][4 * Lanes];
    int quad = blockIdx.x * Lanes + threadIdx.x, quads = outputs / 4;
    float sum[4] = {};
    for (int g = threadIdx.y; g < inputs / Group && quad < quads; g += Slices) {
        float dot[4] = {}, total = 0;
#pragma unroll 4
        for (int i = 0; i < Group / 8; i++) {
            int row = g * (Group / 8) + i;
            uint4 packed = weights[(size_t)row * quads + quad];
            unsigned word[4] = {packed.x, packed.y, packed.z, packed.w};
#pragma unroll
            for (int j = 0; j < 4; j++) {
                float2 v = __half22float2(x[4 * row + j]);
                total += v.x + v.y;
#pragma unroll
                for (int e = 0; e < 4; e++)
                    dot[e] += (word[e] >> 8 * j & 15) * v.x + (word[e] >> (8 * j + 4) & 15) * v.y;
            }
        }
        for (int e = 0; e < 4; e++) {
            int at = g * outputs + 4 * quad + e;
            sum[e] += __half2float(scales[at]) * (dot[e] - zero_points[at] * total);
        }
    }
    for (int e = 0; e < 4; e++) partial[threadIdx.y][4 * threadIdx.x + e] = sum[e];
    __syncthreads();
    int t = threadIdx.y * Lanes + threadIdx.x, o = blockIdx.x * 4 * Lanes + t;
    if (t < 4 * Lanes && o < outputs) {
        float result = 0;
        for (int slice = 0; slice < Slices; slice++) result += partial[slice][t];
        y[o] = result;
    }
}
