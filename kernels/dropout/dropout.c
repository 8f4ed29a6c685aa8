#include <stdint.h>

void dropout(int n, int cols, float rate, unsigned seed, const float* x, const float* bias,
             const float* residual, float* y, unsigned char* mask) {
    for (int first = 0; first < n; first += 4) {
        uint32_t c[4] = {first / 4, 0, 0, 0}, k0 = seed, k1 = 0;
        for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
            uint64_t p = (uint64_t)0xD2511F53 * c[0], q = (uint64_t)0xCD9E8D57 * c[2];
            c[0] = q >> 32 ^ c[1] ^ k0;
            c[1] = q;
            c[2] = p >> 32 ^ c[3] ^ k1;
            c[3] = p;
        }
        for (int i = first; i < first + 4; i++) {
            mask[i] = (c[i % 4] >> 8) * (1.0f / 16777216) >= rate;
            y[i] = residual[i] + (x[i] + bias[i % cols]) * mask[i] / (1 - rate);
        }
    }
}
