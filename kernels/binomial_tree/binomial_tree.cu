// American puts, priced by backward induction on a binomial tree. A block prices one option.

__global__ void in_doubles(int steps, double rate, const float* spot, const float* strike,
                           const float* years, const float* volatility, float* price) {
    extern __shared__ double levels[];
    double *later = levels, *earlier = levels + steps + 1;
    int option = blockIdx.x;
    double s = spot[option], k = strike[option], dt = (double)years[option] / steps;
    double move = volatility[option] * sqrt(dt), up = exp(move), down = 1.0 / up;
    double p = (exp(rate * dt) - down) / (up - down), discount = exp(-rate * dt);
    for (int j = threadIdx.x; j <= steps; j += blockDim.x)
        later[j] = fmax(k - s * exp(move * (2 * j - steps)), 0.0);
    __syncthreads();
    for (int t = steps - 1; t >= 0; t--) {
        for (int j = threadIdx.x; j <= t; j += blockDim.x) {
            double held = discount * (p * later[j + 1] + (1.0 - p) * later[j]);
            earlier[j] = fmax(held, k - s * exp(move * (2 * j - t)));
        }
        __syncthreads();
        for (int j = threadIdx.x; j <= t; j += blockDim.x) later[j] = earlier[j];
        __syncthreads();
    }
    if (threadIdx.x == 0) price[option] = later[0];
}

// A thread keeps Nodes neighbouring nodes in registers, and passes one value a step to the next.
template <int Nodes>
__global__ void in_registers(int steps, float rate, const float* __restrict__ spot,
                             const float* __restrict__ strike, const float* __restrict__ years,
                             const float* __restrict__ volatility, float* __restrict__ price) {
    __shared__ float edge[2][129];
    int option = blockIdx.x, own = threadIdx.x;
    float k = strike[option], dt = years[option] / steps, move = volatility[option] * sqrtf(dt);
    float up = expf(move), discount = expf(-rate * dt);
    float p = (expm1f(rate * dt) - expm1f(-move)) / (2 * sinhf(move));
    float rise = discount * p, fall = discount - rise, stock[Nodes], value[Nodes + 1];
#pragma unroll
    for (int e = 0; e < Nodes; e++) {
        stock[e] = spot[option] * expf(move * (2 * (own * Nodes + e) - steps));
        value[e] = fmaxf(k - stock[e], 0);
    }
    if (own < 2) edge[own][blockDim.x] = 0;
    for (int t = steps - 1; t >= 0; t--) {
        edge[t & 1][own] = value[0];
        __syncthreads();
        if (own * Nodes > t) continue;
        value[Nodes] = edge[t & 1][own + 1];
#pragma unroll
        for (int e = 0; e < Nodes; e++) {
            stock[e] *= up;
            value[e] = fmaxf(rise * value[e + 1] + fall * value[e], k - stock[e]);
        }
    }
    if (own == 0) price[option] = value[0];
}
