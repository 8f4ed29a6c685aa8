#include <math.h>

static double dot(int rows, const float* u, const float* v) {
    double sum = 0;
    for (int i = 0; i < rows; i++) sum += u[i] * v[i];
    return sum;
}

void gram_schmidt(int rows, int columns, const float* a, float* q) {
    for (int i = 0; i < rows * columns; i++) q[i] = a[i];
    for (int k = 0; k < columns; k++) {
        float *pivot = q + k * rows, norm = sqrt(dot(rows, pivot, pivot));
        for (int i = 0; i < rows; i++) pivot[i] /= norm;
        for (int j = k + 1; j < columns; j++) {
            float overlap = dot(rows, pivot, q + j * rows);
            for (int i = 0; i < rows; i++) q[j * rows + i] -= overlap * pivot[i];
        }
    }
}
