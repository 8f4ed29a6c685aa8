// An ensemble of Lorenz-96 systems, one for each thread, advanced by classical Runge-Kutta steps.

constexpr int MaxDimension = 32;

__device__ void slope(int dimension, double forcing, const double* y, double* dy) {
    for (int i = 0; i < dimension; i++)
        dy[i] = (y[(i + 1) % dimension] - y[(i + dimension - 2) % dimension]) *
                    y[(i + dimension - 1) % dimension] -
                y[i] + forcing;
}

// The dimension is known only at run time, which puts the stages in local memory.
__global__ void general(int n, int dimension, int steps, double dt, const double* forcing,
                        const double* start, double* finish) {
    int member = blockIdx.x * blockDim.x + threadIdx.x;
    if (member >= n) return;
    double y[MaxDimension], trial[MaxDimension];
    double k1[MaxDimension], k2[MaxDimension], k3[MaxDimension], k4[MaxDimension];
    for (int i = 0; i < dimension; i++) y[i] = start[member * dimension + i];
    for (int step = 0; step < steps; step++) {
        slope(dimension, forcing[member], y, k1);
        for (int i = 0; i < dimension; i++) trial[i] = y[i] + dt / 2 * k1[i];
        slope(dimension, forcing[member], trial, k2);
        for (int i = 0; i < dimension; i++) trial[i] = y[i] + dt / 2 * k2[i];
        slope(dimension, forcing[member], trial, k3);
        for (int i = 0; i < dimension; i++) trial[i] = y[i] + dt * k3[i];
        slope(dimension, forcing[member], trial, k4);
        for (int i = 0; i < dimension; i++)
            y[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    }
    for (int i = 0; i < dimension; i++) finish[member * dimension + i] = y[i];
}

template <int D>
__global__ void in_registers(int n, int steps, double dt, const double* __restrict__ forcing,
                             const double* __restrict__ start, double* __restrict__ finish) {
    size_t member = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (member >= n) return;
    const double weight[4] = {dt / 6, dt / 3, dt / 3, dt / 6}, reach[4] = {dt / 2, dt / 2, dt, 0};
    double y[D], next[D], trial[D], k[D], f = forcing[member];
    for (int i = 0; i < D; i++) next[i] = start[member * D + i];
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < D; i++) trial[i] = y[i] = next[i];
#pragma unroll
        for (int stage = 0; stage < 4; stage++) {
#pragma unroll
            for (int i = 0; i < D; i++)
                k[i] = (trial[(i + 1) % D] - trial[(i + D - 2) % D]) * trial[(i + D - 1) % D] -
                       trial[i] + f;
#pragma unroll
            for (int i = 0; i < D; i++) {
                next[i] += weight[stage] * k[i];
                trial[i] = y[i] + reach[stage] * k[i];
            }
        }
    }
    for (int i = 0; i < D; i++) finish[member * D + i] = next[i];
}
