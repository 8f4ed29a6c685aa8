// Inference with boosted decision trees. A tree is stored as a heap of `depth` levels of splits and
// one of leaves, and a negative feature marks an earlier leaf.

__device__ float leaf_value(int depth, const int* feature, const float* threshold,
                            const float* value, const float* sample) {
    int node = 0;
    for (int level = 0; level < depth && feature[node] >= 0; level++)
        node = sample[feature[node]] < threshold[node] ? 2 * node + 1 : 2 * node + 2;
    return value[node];
}

__global__ void thread_per_sample(int n, int width, int trees, int depth, const int* feature,
                                  const float* threshold, const float* value, const float* samples,
                                  float* probability) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, nodes = (2 << depth) - 1;
    if (i >= n) return;
    float margin = 0;
    for (int t = 0; t < trees; t++)
        margin += leaf_value(depth, feature + t * nodes, threshold + t * nodes, value + t * nodes,
                             samples + (size_t)i * width);
    probability[i] = 1.0 / (1.0 + exp(-margin));
}

// A block stages 32 samples in padded rows, and its warps share out the trees.
template <int Warps>
__global__ void staged_samples(int n, int width, int trees, int depth,
                               const int* __restrict__ feature, const float* __restrict__ threshold,
                               const float* __restrict__ value, const float* __restrict__ samples,
                               float* __restrict__ probability) {
    extern __shared__ float rows[];
    __shared__ float partial[Warps][32];
    int first = blockIdx.x * 32, count = min(32, n - first), nodes = (2 << depth) - 1;
    for (int e = threadIdx.y * 32 + threadIdx.x; e < count * width; e += 32 * Warps)
        rows[e / width * (width + 1) + e % width] = samples[first * width + e];
    __syncthreads();
    float margin = 0;
    if (threadIdx.x < count)
        for (int t = threadIdx.y; t < trees; t += Warps)
            margin += leaf_value(depth, feature + t * nodes, threshold + t * nodes,
                                 value + t * nodes, rows + threadIdx.x * (width + 1));
    partial[threadIdx.y][threadIdx.x] = margin;
    __syncthreads();
    if (threadIdx.y > 0 || threadIdx.x >= count) return;
    for (int w = 1; w < Warps; w++) margin += partial[w][threadIdx.x];
    probability[first + threadIdx.x] = 1 / (1 + __expf(-margin));
}
