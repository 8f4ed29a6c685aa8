// Unfolds the taps x taps patches of square planes into the columns of a matrix, with zeros for
// padding.

__global__ void thread_per_entry(int channels, int side, int taps, int stride, int pad,
                                 int out_side, const float* image, float* columns) {
    size_t total = (size_t)channels * taps * taps * out_side * out_side;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < total;
         i += (size_t)gridDim.x * blockDim.x) {
        int ox = i % out_side, oy = i / out_side % out_side;
        int row = i / out_side / out_side;
        int x = ox * stride - pad + row % taps, y = oy * stride - pad + row / taps % taps;
        int c = row / (taps * taps);
        if (x >= 0 && x < side && y >= 0 && y < side)
            columns[i] = image[((size_t)c * side + y) * side + x];
        else
            columns[i] = 0;
    }
}

__global__ void thread_per_patch(int side, int taps, int stride, int pad, int out_side,
                                 const float* __restrict__ image, float* __restrict__ columns) {
    int pixel = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y, area = out_side * out_side;
    if (pixel >= area) return;
    int left = pixel % out_side * stride - pad, top = pixel / out_side * stride - pad;
    const float* plane = image + c * side * side;
    float* target = columns + c * taps * taps * area + pixel;
    for (int y = top; y < top + taps; y++)
        for (int x = left; x < left + taps; x++, target += area)
            *target = x >= 0 && x < side && y >= 0 && y < side ? plane[y * side + x] : 0.0f;
}
