#include <math.h>

static float bilinear(const float* image, int side, float u, float v) {
    u = fminf(fmaxf(u, 0.0f), side - 1.001f);
    v = fminf(fmaxf(v, 0.0f), side - 1.001f);
    int column = (int)u, row = (int)v;
    float a = u - column, b = v - row;
    const float* p = image + row * side + column;
    return (1 - b) * ((1 - a) * p[0] + a * p[1]) + b * ((1 - a) * p[side] + a * p[side + 1]);
}

void backprojection(int n, int views, int side, float radius, const float* angles,
                    const float* projections, float* volume) {
    for (int voxel = 0; voxel < n * n * n; voxel++) volume[voxel] = 0;
    for (int view = 0; view < views; view++, projections += side * side) {
        float c = cosf(angles[view]), s = sinf(angles[view]);
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) {
                    float x = i - 0.5f * n, y = j - 0.5f * n, z = k - 0.5f * n;
                    float zoom = radius / (radius - x * c - y * s);
                    float u = (y * c - x * s) * zoom + 0.5f * side, v = z * zoom + 0.5f * side;
                    volume[(k * n + j) * n + i] += zoom * zoom * bilinear(projections, side, u, v);
                }
    }
}
