#include <math.h>

void rope(int tokens, int heads, int dim, float base, const int* position, const _Float16* x,
          _Float16* y) {
    int pairs = dim / 2;
    for (int token = 0; token < tokens; token++, x += heads * dim, y += heads * dim)
        for (int pair = 0; pair < pairs; pair++) {
            float angle = position[token] * powf(base, -2.0f * pair / dim);
            float c = cosf(angle), s = sinf(angle);
            for (int at = pair; at < heads * dim; at += dim) {
                float a = x[at], b = x[at + pairs];
                y[at] = a * c - b * s;
                y[at + pairs] = a * s + b * c;
            }
        }
}
