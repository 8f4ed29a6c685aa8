// A 3 x 3 filter for each channel, then a bias and ReLU6. Edges are padded with zeros.

__global__ void nchw(int batch, int channels, int side, int taps, const float* in,
                     const float* filter, const float* bias, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch * channels * side * side) return;
    int x = i % side, y = i / side % side, plane = i / (side * side), c = plane % channels;
    float sum = bias[c];
    for (int r = 0; r < taps; r++)
        for (int s = 0; s < taps; s++) {
            int iy = y + r - taps / 2, ix = x + s - taps / 2;
            if (iy >= 0 && iy < side && ix >= 0 && ix < side)
                sum += in[(plane * side + iy) * side + ix] * filter[(r * taps + s) * channels + c];
        }
    out[i] = fminf(fmaxf(sum, 0.0f), 6.0f);
}

__device__ float relu6(float v) {
    return fminf(fmaxf(v, 0.0f), 6.0f);
}

// Four channels of Run pixels in a row, so that neighbours share their loads.
template <int Run>
__global__ void nhwc(int channels, int side, const float4* __restrict__ in,
                     const float4* __restrict__ filter, const float4* __restrict__ bias,
                     float4* __restrict__ out) {
    int quads = channels / 4, i = blockIdx.x * blockDim.x + threadIdx.x;
    int c = i % quads, left = i / quads * Run, y = blockIdx.y;
    if (left >= side) return;
    size_t image = (size_t)blockIdx.z * side * side * quads + c;
    float4 sum[Run];
    for (int p = 0; p < Run; p++) sum[p] = bias[c];
#pragma unroll
    for (int r = 0; r < 3; r++) {
        int iy = y + r - 1;
        if (iy < 0 || iy >= side) continue;
        float4 line[Run + 2];
#pragma unroll
        for (int p = 0; p < Run + 2; p++) {
            int ix = left + p - 1;
            line[p] = ix >= 0 && ix < side ? in[image + (iy * side + ix) * quads]
                                           : make_float4(0, 0, 0, 0);
        }
#pragma unroll
        for (int s = 0; s < 3; s++) {
            float4 w = filter[(r * 3 + s) * quads + c];
#pragma unroll
            for (int p = 0; p < Run; p++) {
                sum[p].x += line[p + s].x * w.x;
                sum[p].y += line[p + s].y * w.y;
                sum[p].z += line[p + s].z * w.z;
                sum[p].w += line[p + s].w * w.w;
            }
        }
    }
#pragma unroll
    for (int p = 0; p < Run; p++)
        if (left + p < side)
            out[image + (y * side + left + p) * quads] =
                make_float4(relu6(sum[p].x), relu6(sum[p].y), relu6(sum[p].z), relu6(sum[p].w));
}
