// Bilinear resizing of planes from h x w to out_h x out_w, with samples at the pixels' centres.

struct Span {
    int low, high;
    float weight;
};

__device__ Span locate(int i, int from, int to) {
    float at = fmaxf((i + 0.5f) * from / to - 0.5f, 0.0f);
    int low = (int)floorf(at);
    return {low, min(low + 1, from - 1), at - low};
}

__device__ float blend(const float* plane, int w, Span x, Span y) {
    float top = (1 - x.weight) * plane[y.low * w + x.low] + x.weight * plane[y.low * w + x.high];
    float bottom =
        (1 - x.weight) * plane[y.high * w + x.low] + x.weight * plane[y.high * w + x.high];
    return (1 - y.weight) * top + y.weight * bottom;
}

__global__ void thread_per_value(int planes, int h, int w, int out_h, int out_w, const float* in,
                                 float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= planes * out_h * out_w) return;
    int x = i % out_w, y = i / out_w % out_h, plane = i / out_w / out_h;
    out[i] = blend(in + plane * h * w, w, locate(x, w, out_w), locate(y, h, out_h));
}

// The weights are found once for all of a thread's planes.
__global__ void thread_per_pixel(int planes, int h, int w, int out_h, int out_w,
                                 const float* __restrict__ in, float* __restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= out_w || y >= out_h) return;
    Span across = locate(x, w, out_w), down = locate(y, h, out_h);
    for (size_t plane = blockIdx.z; plane < planes; plane += gridDim.z)
        out[(plane * out_h + y) * out_w + x] = blend(in + plane * h * w, w, across, down);
}
