// The rate of change of a field carried at a constant, positive velocity, by fifth-order WENO
// reconstruction along each axis. The n^3 cells have three layers of ghosts round them.

__device__ double square(double x) {
    return x * x;
}

// The value at the face between c and d.
__device__ double reconstruct(double a, double b, double c, double d, double e) {
    double rough0 = 13.0 / 12.0 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c);
    double rough1 = 13.0 / 12.0 * square(b - 2 * c + d) + 0.25 * square(b - d);
    double rough2 = 13.0 / 12.0 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e);
    double w0 = 0.1 / square(1e-6 + rough0), w1 = 0.6 / square(1e-6 + rough1);
    double w2 = 0.3 / square(1e-6 + rough2);
    return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) /
           (6 * (w0 + w1 + w2));
}

// Every face is reconstructed twice, once from each of its cells.
__global__ void along_axis(int n, int axis, double speed, const double* u, double* rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= n || y >= n || z >= n) return;
    long side = n + 6, s = axis == 0 ? 1 : axis == 1 ? side : side * side;
    long i = ((z + 3) * side + y + 3) * side + x + 3, cell = ((long)z * n + y) * n + x;
    double left = reconstruct(u[i - 3 * s], u[i - 2 * s], u[i - s], u[i], u[i + s]);
    double right = reconstruct(u[i - 2 * s], u[i - s], u[i], u[i + s], u[i + 2 * s]);
    if (axis == 0)
        rate[cell] = speed * (left - right);
    else
        rate[cell] += speed * (left - right);
}

// A block marches up z with a window in registers, and shares the faces in x and y.
template <int Width, int Height, int Planes>
__global__ void marching(int n, double speed, const double* __restrict__ u,
                         double* __restrict__ rate) {
    __shared__ double face_x[Height][Width], face_y[Height][Width];
    // The first row and column of threads only supply faces.
    int tx = threadIdx.x, ty = threadIdx.y, side = n + 6, plane = side * side;
    int x = blockIdx.x * (Width - 1) + tx - 1, y = blockIdx.y * (Height - 1) + ty - 1;
    int first = blockIdx.z * Planes, last = min(first + Planes, n);
    const double* p = u + (first + 3) * plane + (min(y, n - 1) + 3) * side + min(x, n - 1) + 3;
    double a = p[-2 * plane], b = p[-plane], c = p[0], d = p[plane];
    double below = reconstruct(p[-3 * plane], a, b, c, d);
    for (int z = first; z < last; z++, p += plane) {
        double e = p[2 * plane], above = reconstruct(a, b, c, d, e);
        face_x[ty][tx] = reconstruct(p[-2], p[-1], c, p[1], p[2]);
        face_y[ty][tx] = reconstruct(p[-2 * side], p[-side], c, p[side], p[2 * side]);
        __syncthreads();
        if (tx > 0 && ty > 0 && x < n && y < n)
            rate[(z * n + y) * n + x] =
                speed * (face_x[ty][tx - 1] - face_x[ty][tx] + face_y[ty - 1][tx] - face_y[ty][tx] +
                         below - above);
        __syncthreads();
        a = b, b = c, c = d, d = e, below = above;
    }
}
