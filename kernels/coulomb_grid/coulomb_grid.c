#include <math.h>

void coulomb_grid(int n, int count, float spacing, float plane, const float* atoms,
                  float* potential) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (const float* atom = atoms; atom < atoms + 4 * count; atom += 4) {
                float dx = spacing * column - atom[0], dy = spacing * row - atom[1];
                float dz = plane - atom[2];
                sum += atom[3] / sqrtf(dx * dx + dy * dy + dz * dz);
            }
            potential[row * n + column] = sum;
        }
}
