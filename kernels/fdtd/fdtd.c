void fdtd(int nx, int ny, const float* material, float* ex, float* ey, float* hz) {
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            int cell = j * nx + i;
            if (j > 0) ex[cell] += material[cell] * (hz[cell] - hz[cell - nx]);
            if (i > 0) ey[cell] -= material[cell] * (hz[cell] - hz[cell - 1]);
        }
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            int cell = j * nx + i;
            float above = j + 1 < ny ? ex[cell + nx] : 0, right = i + 1 < nx ? ey[cell + 1] : 0;
            hz[cell] += 0.6f * (above - ex[cell] - right + ey[cell]);
        }
}
