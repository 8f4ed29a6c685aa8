#include <stdlib.h>

static int least(int a, int b) {
    return a < b ? a : b;
}

static int most(int a, int b) {
    return a > b ? a : b;
}

static int overlap(const short* a, const short* b) {
    int high = least(most(a[0], a[2]), most(b[0], b[2]));
    return most(high + 1 - most(least(a[0], a[2]), least(b[0], b[2])), 0);
}

static int area(const short* box) {
    return (abs(box[2] - box[0]) + 1) * (abs(box[3] - box[1]) + 1);
}

void nms(int n, int words, float threshold, const short* corners, unsigned long long* mask) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            const short *a = corners + 4 * i, *b = corners + 4 * j;
            int common = overlap(a, b) * overlap(a + 1, b + 1);
            if (common > threshold * (area(a) + area(b) - common))
                mask[i * words + j / 64] |= 1ull << j % 64;
        }
}
