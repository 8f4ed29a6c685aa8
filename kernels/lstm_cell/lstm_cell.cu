// The pointwise part of an LSTM's step, after its two matrix products. A row holds the input,
// forget, candidate and output gates in turn; their activations are kept for the backward pass.

__device__ float sigmoid(float v) {
    return 1.0f / (1.0f + expf(-v));
}

__global__ void add_products(int batch, int hidden, const float* from_input,
                             const float* from_state, const float* bias, float* gates) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < batch * 4 * hidden) gates[i] = from_input[i] + from_state[i] + bias[i % (4 * hidden)];
}

__global__ void activate(int batch, int hidden, float* gates) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch * 4 * hidden) return;
    if (i / hidden % 4 == 2)
        gates[i] = tanh(gates[i]);
    else
        gates[i] = 1.0 / (1.0 + exp(-gates[i]));
}

__global__ void update_state(int batch, int hidden, const float* gates, const float* cell,
                             float* next_cell, float* next_state) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch * hidden) return;
    const float* g = gates + i / hidden * 4 * hidden + i % hidden;
    next_cell[i] = g[hidden] * cell[i] + g[0] * g[2 * hidden];
    next_state[i] = g[3 * hidden] * tanh(next_cell[i]);
}

__global__ void fused(int hidden, const float* __restrict__ from_input,
                      const float* __restrict__ from_state, const float* __restrict__ bias,
                      const float* __restrict__ cell, float* __restrict__ gates,
                      float* __restrict__ next_cell, float* __restrict__ next_state) {
    int unit = blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= hidden) return;
    size_t row = blockIdx.y;
    float g[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        size_t at = (4 * row + k) * hidden + unit;
        float sum = from_input[at] + from_state[at] + bias[k * hidden + unit];
        gates[at] = g[k] = k == 2 ? tanhf(sum) : sigmoid(sum);
    }
    float c = g[1] * cell[row * hidden + unit] + g[0] * g[2];
    next_cell[row * hidden + unit] = c;
    next_state[row * hidden + unit] = g[3] * tanhf(c);
}
