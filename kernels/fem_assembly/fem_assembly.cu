// Adds the stiffness matrices of n^3 trilinear hexahedra, for heat conduction, into a global matrix
// with 27 entries a row. `shift` moves each node from its place on a unit lattice.

// The gradients of the eight shape functions at Gauss point q. Returns the Jacobian's determinant.
__device__ double gradients(int q, double corners[8][3], double gradient[8][3]) {
    double local[8][3], jacobian[3][3] = {{0}}, cofactor[3][3];
    for (int a = 0; a < 8; a++) {
        double shape[3];
        for (int d = 0; d < 3; d++)
            shape[d] = (a ^ q) >> d & 1 ? 0.21132486540518713 : 0.7886751345948129;
        for (int d = 0; d < 3; d++) {
            local[a][d] = (a >> d & 1 ? 1 : -1) * shape[(d + 1) % 3] * shape[(d + 2) % 3];
            for (int k = 0; k < 3; k++) jacobian[k][d] += corners[a][k] * local[a][d];
        }
    }
    for (int k = 0; k < 3; k++)
        for (int d = 0; d < 3; d++)
            cofactor[k][d] =
                jacobian[(k + 1) % 3][(d + 1) % 3] * jacobian[(k + 2) % 3][(d + 2) % 3] -
                jacobian[(k + 1) % 3][(d + 2) % 3] * jacobian[(k + 2) % 3][(d + 1) % 3];
    double volume = 0;
    for (int d = 0; d < 3; d++) volume += jacobian[0][d] * cofactor[0][d];
    double inverse = 1 / volume;
    for (int a = 0; a < 8; a++)
        for (int k = 0; k < 3; k++)
            gradient[a][k] =
                inverse * (cofactor[k][0] * local[a][0] + cofactor[k][1] * local[a][1] +
                           cofactor[k][2] * local[a][2]);
    return volume;
}

__device__ int node_of(int n, int element, int a) {
    int x = element % n + (a & 1), y = element / n % n + (a >> 1 & 1),
        z = element / (n * n) + (a >> 2);
    return (z * (n + 1) + y) * (n + 1) + x;
}

// Where corner b lies among the 27 entries of corner a's row.
__device__ int slot_of(int a, int b) {
    return 13 + (b & 1) - (a & 1) + 3 * ((b >> 1 & 1) - (a >> 1 & 1)) + 9 * ((b >> 2) - (a >> 2));
}

__global__ void thread_per_element(int n, const double* shift, const double* conductivity,
                                   double* matrix) {
    int element = blockIdx.x * blockDim.x + threadIdx.x;
    if (element >= n * n * n) return;
    double corners[8][3], gradient[8][3], stiffness[8][8] = {};
    for (int a = 0; a < 8; a++)
        for (int k = 0; k < 3; k++)
            corners[a][k] = (a >> k & 1) + shift[3 * node_of(n, element, a) + k];
    for (int q = 0; q < 8; q++) {
        double weight = conductivity[element] * gradients(q, corners, gradient) / 8;
        for (int a = 0; a < 8; a++)
            for (int b = 0; b < 8; b++)
                stiffness[a][b] +=
                    weight * (gradient[a][0] * gradient[b][0] + gradient[a][1] * gradient[b][1] +
                              gradient[a][2] * gradient[b][2]);
    }
    for (int a = 0; a < 8; a++)
        for (int b = 0; b < 8; b++)
            atomicAdd(&matrix[27L * node_of(n, element, a) + slot_of(a, b)], stiffness[a][b]);
}

// Eight threads share an element. Each takes a corner, then a Gauss point, then a column.
template <int Elements>
__global__ void thread_per_column(int n, const double* __restrict__ shift,
                                  const double* __restrict__ conductivity, double* matrix) {
    __shared__ double corners[Elements][8][3], gradient[Elements][8][8][3], weight[Elements][8];
    int own = threadIdx.x, e = threadIdx.y, element = blockIdx.x * Elements + e;
    bool inside = element < n * n * n;
    if (inside)
        for (int k = 0; k < 3; k++)
            corners[e][own][k] = (own >> k & 1) + shift[3 * node_of(n, element, own) + k];
    __syncthreads();
    if (inside)
        weight[e][own] = conductivity[element] * gradients(own, corners[e], gradient[e][own]) / 8;
    __syncthreads();
    if (!inside) return;
    double column[8] = {};
    for (int q = 0; q < 8; q++)
        for (int k = 0; k < 3; k++) {
            double scaled = weight[e][q] * gradient[e][q][own][k];
            for (int a = 0; a < 8; a++) column[a] += scaled * gradient[e][q][a][k];
        }
    for (int a = 0; a < 8; a++)
        atomicAdd(&matrix[27L * node_of(n, element, a) + slot_of(a, own)], column[a]);
}
