#include <stdint.h>

void ntt(int batch, int points, uint64_t modulus, const uint64_t* twiddles,
         const uint64_t* coefficients, uint64_t* values) {
    for (long row = 0; row < batch; row++) {
        uint64_t* poly = values + row * points;
        for (int e = 0; e < points; e++) poly[e] = coefficients[row * points + e];
        for (int groups = 1, gap = points / 2; gap > 0; groups *= 2, gap /= 2)
            for (int group = 0; group < groups; group++)
                for (int low = 2 * gap * group; low < 2 * gap * group + gap; low++) {
                    uint64_t x = poly[low];
                    uint64_t y = (__uint128_t)poly[low + gap] * twiddles[groups + group] % modulus;
                    poly[low] = (x + y) % modulus;
                    poly[low + gap] = (x + modulus - y) % modulus;
                }
    }
}
