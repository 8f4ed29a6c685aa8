// One step of Bellman and Ford's shortest paths, over a list of edges sorted by source. Distances
// from `unreached` up stand for infinity.

__global__ void copy(int n, const int* distance, int* next) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node < n) next[node] = distance[node];
}

__global__ void every_edge(int edges, int unreached, const int* sources, const int* targets,
                           const int* weights, const int* distance, int* next) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < edges && distance[sources[e]] < unreached)
        atomicMin(&next[targets[e]], distance[sources[e]] + weights[e]);
}

// Trades most atomics for a load of the target's old distance.
__global__ void test_first(long edges, int unreached, const int* __restrict__ sources,
                           const int* __restrict__ targets, const int* __restrict__ weights,
                           const int* __restrict__ distance, int* next, int* changed) {
    bool improved = false;
    for (long e = blockIdx.x * blockDim.x + threadIdx.x; e < edges; e += gridDim.x * blockDim.x) {
        int from = distance[sources[e]];
        if (from >= unreached) continue;
        int target = targets[e], candidate = from + weights[e];
        if (candidate < distance[target]) {
            atomicMin(&next[target], candidate);
            improved = true;
        }
    }
    if (__syncthreads_or(improved) && threadIdx.x == 0) atomicOr(changed, 1);
}
