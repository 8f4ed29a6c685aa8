// Merges two sorted arrays. A thread finds where its diagonal crosses the merge path, then merges
// a few elements in sequence.

// How many of the first `diagonal` outputs come from a.
__device__ int crossing(int diagonal, const int* a, int na, const int* b, int nb) {
    int low = max(0, diagonal - nb), high = min(diagonal, na);
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] <= b[diagonal - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__device__ void merge_run(int begin, int end, const int* a, int na, const int* b, int nb,
                          int* out) {
    int i = crossing(begin, a, na, b, nb), j = begin - i;
    for (int k = begin; k < end; k++) {
        if (j >= nb || (i < na && a[i] <= b[j]))
            out[k] = a[i++];
        else
            out[k] = b[j++];
    }
}

__global__ void in_global(int na, int nb, int items, const int* a, const int* b, int* merged) {
    int begin = (blockIdx.x * blockDim.x + threadIdx.x) * items;
    if (begin < na + nb) merge_run(begin, min(begin + items, na + nb), a, na, b, nb, merged);
}

// An odd number of items a thread keeps the stores to shared memory free of bank conflicts.
template <int Threads, int Items>
__global__ void tiled(int na, int nb, const int* __restrict__ a, const int* __restrict__ b,
                      int* __restrict__ merged) {
    constexpr int tile = Threads * Items;
    __shared__ int in[tile], out[tile], ends[2];
    int first = blockIdx.x * tile, count = min(tile, na + nb - first);
    if (threadIdx.x < 2) ends[threadIdx.x] = crossing(first + threadIdx.x * count, a, na, b, nb);
    __syncthreads();
    int a_first = ends[0], b_first = first - a_first, from_a = ends[1] - a_first;
    for (int e = threadIdx.x; e < count; e += Threads)
        in[e] = e < from_a ? a[a_first + e] : b[b_first + e - from_a];
    __syncthreads();
    int begin = threadIdx.x * Items;
    if (begin < count)
        merge_run(begin, min(begin + Items, count), in, from_a, in + from_a, count - from_a, out);
    __syncthreads();
    for (int e = threadIdx.x; e < count; e += Threads) merged[first + e] = out[e];
}
