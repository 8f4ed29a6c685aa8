void multigrid(int m, const double* residual, double* coarse, const double* correction,
               double* solution) {
    const double weight[3] = {0.25, 0.5, 0.25};
    int n = 2 * m - 1;
    for (int z = 1; z < m - 1; z++)
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < m - 1; x++) {
                const double* corner = residual + ((2 * z - 1) * n + 2 * y - 1) * n + 2 * x - 1;
                double sum = 0;
                for (int k = 0; k < 3; k++)
                    for (int j = 0; j < 3; j++)
                        for (int i = 0; i < 3; i++)
                            sum += weight[k] * weight[j] * weight[i] * corner[(k * n + j) * n + i];
                coarse[(z * m + y) * m + x] = sum;
            }
    for (int z = 0; z < n; z++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                double sum = 0;
                for (int k = 0; k < 2; k++)
                    for (int j = 0; j < 2; j++)
                        for (int i = 0; i < 2; i++)
                            sum += correction[((z + k) / 2 * m + (y + j) / 2) * m + (x + i) / 2];
                solution[(z * n + y) * n + x] += sum / 8;
            }
}
