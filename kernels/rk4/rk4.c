void rk4(int n, int dimension, int steps, double dt, const double* forcing, const double* start,
         double* finish) {
    const double weight[4] = {dt / 6, dt / 3, dt / 3, dt / 6}, reach[4] = {dt / 2, dt / 2, dt, 0};
    for (int member = 0; member < n; member++) {
        // The trial state has copies of its ends round it: two before, and one after.
        double y[32], padded[35], k[32], *trial = padded + 2, *next = finish + member * dimension;
        for (int i = 0; i < dimension; i++) next[i] = start[member * dimension + i];
        for (int step = 0; step < steps; step++) {
            for (int i = 0; i < dimension; i++) trial[i] = y[i] = next[i];
            for (int stage = 0; stage < 4; stage++) {
                trial[-2] = trial[dimension - 2];
                trial[-1] = trial[dimension - 1];
                trial[dimension] = trial[0];
                for (int i = 0; i < dimension; i++)
                    k[i] =
                        (trial[i + 1] - trial[i - 2]) * trial[i - 1] - trial[i] + forcing[member];
                for (int i = 0; i < dimension; i++) {
                    next[i] += weight[stage] * k[i];
                    trial[i] = y[i] + reach[stage] * k[i];
                }
            }
        }
    }
}
