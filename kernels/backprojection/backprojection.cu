// Cone-beam CT: each voxel of an n^3 volume sums what it projects onto in every view. The source
// circles at `radius` voxels from the axis, and the detector is scaled to the axis.

__device__ float bilinear(const float* image, int side, float u, float v) {
    u = fminf(fmaxf(u, 0.0f), side - 1.001f);
    v = fminf(fmaxf(v, 0.0f), side - 1.001f);
    int column = (int)u, row = (int)v;
    float a = u - column, b = v - row;
    const float* p = image + row * side + column;
    return (1 - b) * ((1 - a) * p[0] + a * p[1]) + b * ((1 - a) * p[side] + a * p[side + 1]);
}

__global__ void thread_per_voxel(int n, int views, int side, float radius, const float* angles,
                                 const float* projections, float* volume) {
    size_t voxel = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (voxel >= (size_t)n * n * n) return;
    float x = voxel % n - 0.5f * n, y = voxel / n % n - 0.5f * n, z = voxel / n / n - 0.5f * n;
    float sum = 0;
    for (int view = 0; view < views; view++) {
        float c = cosf(angles[view]), s = sinf(angles[view]);
        float zoom = radius / (radius - x * c - y * s);
        float u = (y * c - x * s) * zoom + 0.5f * side, v = z * zoom + 0.5f * side;
        sum += zoom * zoom * bilinear(projections + (size_t)view * side * side, side, u, v);
    }
    volume[voxel] = sum;
}

// The voxels of a column share all of the geometry but v.
template <int Depth>
__global__ void
thread_per_column(int n, int views, int side, float radius, const float* __restrict__ angles,
                  const float* __restrict__ projections, float* __restrict__ volume) {
    extern __shared__ float2 directions[];
    for (int view = threadIdx.y * blockDim.x + threadIdx.x; view < views;
         view += blockDim.x * blockDim.y)
        sincosf(angles[view], &directions[view].y, &directions[view].x);
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n) return;
    int first = blockIdx.z * Depth;
    float x = i - 0.5f * n, y = j - 0.5f * n, z = first - 0.5f * n, sum[Depth] = {};
    for (int view = 0; view < views; view++, projections += side * side) {
        float2 d = directions[view];
        float zoom = __fdividef(radius, radius - x * d.x - y * d.y);
        float u = (y * d.x - x * d.y) * zoom + 0.5f * side;
#pragma unroll
        for (int k = 0; k < Depth; k++)
            sum[k] += zoom * zoom * bilinear(projections, side, u, (z + k) * zoom + 0.5f * side);
    }
    for (int k = 0; k < Depth; k++)
        if (first + k < n) volume[((first + k) * n + j) * n + i] = sum[k];
}
