#include <math.h>

#define AT(cell, k, count) (planes ? (k) * n + (cell) : (cell) * (count) + (k))

static float physical_flux(const float* s, const float* unit, float* f) {
    float pressure = 0.4f * (s[4] - 0.5f * (s[1] * s[1] + s[2] * s[2] + s[3] * s[3]) / s[0]);
    float across = (s[1] * unit[0] + s[2] * unit[1] + s[3] * unit[2]) / s[0];
    for (int v = 0; v < 5; v++) f[v] = s[v] * across;
    for (int k = 0; k < 3; k++) f[k + 1] += pressure * unit[k];
    f[4] += pressure * across;
    return fabsf(across) + sqrtf(1.4f * pressure / s[0]);
}

void euler_flux(int n, int planes, const int* neighbours, const unsigned char* wall,
                const float* normals, const float* density, const float* momentum,
                const float* energy, float* flux) {
    for (int i = 0; i < n; i++) {
        float sum[5] = {0};
        for (int f = 0; f < 4; f++) {
            int j = wall[4 * i + f] ? i : neighbours[4 * i + f];
            float a[5] = {density[i], 0, 0, 0, energy[i]}, b[5] = {density[j], 0, 0, 0, energy[j]};
            float unit[3], fa[5], fb[5];
            for (int k = 0; k < 3; k++) {
                unit[k] = normals[AT(i, 3 * f + k, 12)];
                a[k + 1] = momentum[AT(i, k, 3)];
                b[k + 1] = momentum[AT(j, k, 3)];
            }
            float area = sqrtf(unit[0] * unit[0] + unit[1] * unit[1] + unit[2] * unit[2]);
            for (int k = 0; k < 3; k++) unit[k] /= area;
            if (wall[4 * i + f]) {
                float twice = 2 * (a[1] * unit[0] + a[2] * unit[1] + a[3] * unit[2]);
                for (int k = 0; k < 3; k++) b[k + 1] -= twice * unit[k];
            }
            float speed = fmaxf(physical_flux(a, unit, fa), physical_flux(b, unit, fb));
            for (int v = 0; v < 5; v++)
                sum[v] += 0.5f * area * (fa[v] + fb[v] - speed * (b[v] - a[v]));
        }
        for (int v = 0; v < 5; v++) flux[AT(i, v, 5)] = sum[v];
    }
}
