static double square(double x) {
    return x * x;
}

// The value at the face between c and d.
static double reconstruct(double a, double b, double c, double d, double e) {
    double rough0 = 13.0 / 12.0 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c);
    double rough1 = 13.0 / 12.0 * square(b - 2 * c + d) + 0.25 * square(b - d);
    double rough2 = 13.0 / 12.0 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e);
    double w0 = 0.1 / square(1e-6 + rough0), w1 = 0.6 / square(1e-6 + rough1);
    double w2 = 0.3 / square(1e-6 + rough2);
    return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) /
           (6 * (w0 + w1 + w2));
}

void weno(int n, double speed, const double* u, double* rate) {
    int side = n + 6, strides[3] = {1, side, side * side};
    for (int z = 0; z < n; z++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                const double* p = u + ((z + 3) * side + y + 3) * side + x + 3;
                double sum = 0;
                for (int axis = 0; axis < 3; axis++) {
                    int s = strides[axis];
                    sum += reconstruct(p[-3 * s], p[-2 * s], p[-s], p[0], p[s]) -
                           reconstruct(p[-2 * s], p[-s], p[0], p[s], p[2 * s]);
                }
                rate[(z * n + y) * n + x] = speed * sum;
            }
}
