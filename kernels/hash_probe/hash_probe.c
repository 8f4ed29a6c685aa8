#include <stdint.h>

void hash_probe(int n, unsigned capacity, const unsigned char* used, const uint64_t* keys,
                const int* values, const uint64_t* queries, int* answers) {
    for (int i = 0; i < n; i++) {
        unsigned slot = queries[i] % capacity;
        // A tiny table, as when the time is extrapolated, may have no free slot.
        for (unsigned k = 0; k < capacity && used[slot] && keys[slot] != queries[i]; k++)
            slot = (slot + 1) % capacity;
        answers[i] = used[slot] ? values[slot] : -1;
    }
}
