// One Yee step of a transverse-electric wave in two dimensions, between conducting walls.
// `material` is the time step over each cell's permittivity: at most 0.5, which keeps it stable.

#define MAGNETIC 0.6f

__global__ void update_ex(int nx, int ny, const float* material, const float* hz, float* ex) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < nx && j > 0 && j < ny)
        ex[j * nx + i] += material[j * nx + i] * (hz[j * nx + i] - hz[(j - 1) * nx + i]);
}

__global__ void update_ey(int nx, int ny, const float* material, const float* hz, float* ey) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i > 0 && i < nx && j < ny)
        ey[j * nx + i] -= material[j * nx + i] * (hz[j * nx + i] - hz[j * nx + i - 1]);
}

__global__ void update_hz(int nx, int ny, const float* ex, const float* ey, float* hz) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= nx || j >= ny) return;
    int cell = j * nx + i;
    float above = j + 1 < ny ? ex[cell + nx] : 0.0f;
    float right = i + 1 < nx ? ey[cell + 1] : 0.0f;
    hz[cell] += MAGNETIC * (above - ex[cell] - right + ey[cell]);
}

// Both electric components in one pass, which reads hz and the material once.
__global__ void update_e(int nx, int ny, const float* __restrict__ material,
                         const float* __restrict__ hz, float* __restrict__ ex,
                         float* __restrict__ ey) {
    size_t cells = (size_t)nx * ny, stride = (size_t)gridDim.x * blockDim.x;
    for (size_t cell = blockIdx.x * blockDim.x + threadIdx.x; cell < cells; cell += stride) {
        float h = hz[cell], factor = material[cell];
        if (cell / nx > 0) ex[cell] += factor * (h - hz[cell - nx]);
        if (cell % nx > 0) ey[cell] -= factor * (h - hz[cell - 1]);
    }
}
