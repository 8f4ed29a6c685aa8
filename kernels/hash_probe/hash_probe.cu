// Look-ups in a hash table with linear probing. A chain ends at the key or at an unused slot, so
// `load` sets its length. Keys hash by their remainder, which lets a fill put them near home.

__global__ void thread_per_query(size_t n, unsigned capacity, const unsigned char* used,
                                 const unsigned long long* keys, const int* values,
                                 const unsigned long long* queries, int* answers) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long key = queries[i];
    unsigned slot = key % capacity;
    while (used[slot]) {
        if (keys[slot] == key) {
            answers[i] = values[slot];
            return;
        }
        slot = (slot + 1) % capacity;
    }
    answers[i] = -1;
}

// A group of lanes reads neighbouring slots at once, and votes on where the chain ends.
template <int Lanes>
__global__ void
lanes_per_query(int n, unsigned capacity, const unsigned char* __restrict__ used,
                const unsigned long long* __restrict__ keys, const int* __restrict__ values,
                const unsigned long long* __restrict__ queries, int* __restrict__ answers) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) / Lanes, lane = threadIdx.x % Lanes;
    int leader = threadIdx.x % 32 - lane;
    bool searching = i < n;
    unsigned long long key = searching ? queries[i] : 0;
    unsigned slot = key % capacity + lane;
    while (__any_sync(~0u, searching)) {
        if (slot >= capacity) slot -= capacity;
        bool empty = searching && !used[slot], hit = searching && !empty && keys[slot] == key;
        unsigned ends = __ballot_sync(~0u, empty || hit) >> leader & ((1u << Lanes) - 1);
        if (lane == __ffs(ends) - 1) answers[i] = hit ? values[slot] : -1;
        if (ends) searching = false;
        slot += Lanes;
    }
}
