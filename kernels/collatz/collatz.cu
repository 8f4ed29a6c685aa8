// The steps that each number from `first` takes to reach 1 under Collatz's map. Neighbours differ
// by hundreds of steps. Below 2^33, no trajectory leaves 64 bits.

__global__ void step_by_step(int n, unsigned long long first, int* steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long x = first + i;
    int count = 0;
    while (x != 1) {
        if (x % 2 == 0)
            x /= 2;
        else
            x = 3 * x + 1;
        count++;
    }
    steps[i] = count;
}

// Takes each run of halvings in one shift.
__global__ void skip_zeros(int n, unsigned long long first, int* __restrict__ steps) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned long long x = first + i;
        int count = __ffsll(x) - 1;
        for (x >>= count; x > 1;) {
            x = 3 * x + 1;
            int zeros = __ffsll(x) - 1;
            x >>= zeros;
            count += zeros + 1;
        }
        steps[i] = count;
    }
}
