// The electrostatic potential on one plane of a grid, summed directly over the atoms. An atom is
// x, y, z and its charge. The plane lies below them all, so no distance is zero.

constexpr int MaxAtoms = 4000;

__constant__ float atoms[4 * MaxAtoms];

__global__ void point_per_thread(int n, int count, float spacing, float plane, float* potential) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n) return;
    float x = spacing * column, y = spacing * row, sum = 0.0f;
    for (int a = 0; a < count; a++) {
        float dx = x - atoms[4 * a], dy = y - atoms[4 * a + 1], dz = plane - atoms[4 * a + 2];
        sum += atoms[4 * a + 3] / sqrtf(dx * dx + dy * dy + dz * dz);
    }
    potential[row * n + column] = sum;
}

// The points of a row share their distance in y and z.
template <int Points>
__global__ void several_points(int n, int count, float spacing, float plane, float* potential) {
    int first = blockIdx.x * blockDim.x * Points + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n) return;
    float x = spacing * first, y = spacing * row, gap = spacing * blockDim.x, sum[Points] = {};
    for (int a = 0; a < count; a++) {
        float dx = x - atoms[4 * a], dy = y - atoms[4 * a + 1], dz = plane - atoms[4 * a + 2];
        float shared = dy * dy + dz * dz, charge = atoms[4 * a + 3];
#pragma unroll
        for (int p = 0; p < Points; p++) {
            sum[p] += charge * rsqrtf(dx * dx + shared);
            dx += gap;
        }
    }
    for (int p = 0; p < Points; p++) {
        int column = first + p * blockDim.x;
        if (column < n) potential[row * n + column] = sum[p];
    }
}
