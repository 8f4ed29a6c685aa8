// Counts where each of several patterns occurs in a text. The smaller the alphabet, the longer a
// comparison runs before it fails.

__global__ void clear(int count, unsigned* matches) {
    if (threadIdx.x < count) matches[threadIdx.x] = 0;
}

__global__ void every_position(long n, int count, int length, const unsigned char* text,
                               const unsigned char* patterns, unsigned* matches) {
    long start = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (start + length > n) return;
    for (int p = 0; p < count; p++) {
        bool found = true;
        for (int k = 0; k < length; k++) {
            if (text[start + k] != patterns[p * length + k]) {
                found = false;
                break;
            }
        }
        if (found) atomicAdd(&matches[p], 1);
    }
}

// A block stages its stretch of the text, with the bytes that its last matches run into.
__global__ void staged(int n, int count, int length, int tile,
                       const unsigned char* __restrict__ text,
                       const unsigned char* __restrict__ patterns, unsigned* matches) {
    extern __shared__ unsigned char window[];
    unsigned char* wanted = window + tile + length;
    int first = blockIdx.x * tile, held = min(tile + length - 1, n - first);
    for (int e = threadIdx.x; e < held; e += blockDim.x) window[e] = text[first + e];
    for (int e = threadIdx.x; e < count * length; e += blockDim.x) wanted[e] = patterns[e];
    __syncthreads();
    for (int p = 0; p < count; p++) {
        unsigned hits = 0;
        for (int start = threadIdx.x; start + length <= held; start += blockDim.x) {
            int k = 0;
            while (k < length && window[start + k] == wanted[p * length + k]) k++;
            hits += k == length;
        }
        if (hits) atomicAdd(&matches[p], hits);
    }
}
