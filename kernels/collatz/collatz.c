#include <stdint.h>

void collatz(int n, uint64_t first, int* steps) {
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (uint64_t x = first + i; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
        steps[i] = count;
    }
}
