void quantized_gemv(int inputs, int outputs, const unsigned* weights, const _Float16* scales,
                    const unsigned char* zero_points, const _Float16* x, float* y) {
    for (int o = 0; o < outputs; o++) y[o] = 0;
    for (int k = 0; k < inputs; k++)
        for (int o = 0; o < outputs; o++) {
            int level = weights[k / 8 * outputs + o] >> 4 * (k % 8) & 15, g = k / 128 * outputs + o;
            y[o] += (level - zero_points[g]) * (float)scales[g] * (float)x[k];
        }
}
