// The grid transfers of a V-cycle: full-weighting restriction of a residual, and trilinear
// prolongation of a correction. The coarse grid has m points a side, and the fine one 2 m - 1.

#define AT(x, y, z, side) (((size_t)(z) * (side) + (y)) * (side) + (x))

__global__ void restrict_points(int m, const double* residual, double* coarse) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x >= m - 1 || y >= m - 1 || z >= m - 1) return;
    double sum = 0.0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += residual[AT(2 * x + dx, 2 * y + dy, 2 * z + dz, 2 * m - 1)] /
                       (8 << (abs(dx) + abs(dy) + abs(dz)));
    coarse[AT(x, y, z, m)] = sum;
}

// A fine point has one, two, four or eight parents, so neighbouring lanes diverge.
__global__ void prolong_points(int m, const double* correction, double* solution) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int n = 2 * m - 1, parents = 0;
    if (x >= n || y >= n || z >= n) return;
    double sum = 0.0;
    for (int k = z / 2; k <= (z + 1) / 2; k++)
        for (int j = y / 2; j <= (y + 1) / 2; j++)
            for (int i = x / 2; i <= (x + 1) / 2; i++) {
                sum += correction[AT(i, j, k, m)];
                parents++;
            }
    solution[AT(x, y, z, n)] += sum / parents;
}

// A block weights a fine row in y and z, and then in x from shared memory.
__global__ void restrict_rows(int m, const double* __restrict__ residual,
                              double* __restrict__ coarse) {
    extern __shared__ double row[];
    int n = 2 * m - 1, y = blockIdx.x + 1, z = blockIdx.y + 1, plane = n * n;
    for (int x = threadIdx.x; x < n; x += blockDim.x) {
        const double* r = residual + AT(x, 2 * y, 2 * z, n);
        row[x] = 4 * r[0] + 2 * (r[-n] + r[n] + r[-plane] + r[plane]) + r[-plane - n] +
                 r[-plane + n] + r[plane - n] + r[plane + n];
    }
    __syncthreads();
    for (int x = threadIdx.x + 1; x < m - 1; x += blockDim.x)
        coarse[AT(x, y, z, m)] = (row[2 * x - 1] + 2 * row[2 * x] + row[2 * x + 1]) / 64;
}

// A thread reads a coarse cell's corners once, for the four fine points at its x.
__global__ void prolong_cells(int m, const double* __restrict__ correction,
                              double* __restrict__ solution) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z, n = 2 * m - 1;
    if (x >= n || y >= m) return;
    double c[2][2];
    for (int k = 0; k < 2; k++)
        for (int j = 0; j < 2; j++) {
            const double* line = correction + AT(0, min(y + j, m - 1), min(z + k, m - 1), m);
            c[k][j] = 0.5 * (line[x / 2] + line[(x + 1) / 2]);
        }
    double* u = solution + AT(x, 2 * y, 2 * z, n);
    u[0] += c[0][0];
    if (y < m - 1) u[n] += 0.5 * (c[0][0] + c[0][1]);
    if (z < m - 1) u[n * n] += 0.5 * (c[0][0] + c[1][0]);
    if (y < m - 1 && z < m - 1) u[n * n + n] += 0.25 * (c[0][0] + c[0][1] + c[1][0] + c[1][1]);
}
