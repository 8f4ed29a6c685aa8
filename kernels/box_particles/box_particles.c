#include <math.h>

void box_particles(int side, int per_box, double alpha, const double* particles, double* fields) {
    for (int i = 0; i < side * side * side * per_box; i++) {
        int box = i / per_box;
        double sum[4] = {0};
        for (int k = 0; k < 27; k++) {
            int offset[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
            int x = box % side + offset[0], y = box / side % side + offset[1];
            int z = box / (side * side) + offset[2];
            if (x < 0 || y < 0 || z < 0 || x >= side || y >= side || z >= side) continue;
            const double* other = particles + 4 * ((z * side + y) * side + x) * per_box;
            for (int j = 0; j < per_box; j++, other += 4) {
                double d[3];
                for (int c = 0; c < 3; c++) d[c] = particles[4 * i + c] - other[c] - offset[c];
                double energy = other[3] * exp(-alpha * (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]));
                for (int c = 0; c < 3; c++) sum[c] += 2 * alpha * energy * d[c];
                sum[3] += energy;
            }
        }
        for (int c = 0; c < 4; c++) fields[4 * i + c] = sum[c];
    }
}
