#include <math.h>

void depthwise(int batch, int channels, int side, int channels_last, const float* in,
               const float* filter, const float* bias, float* out) {
    int area = side * side;
    int per_pixel = channels_last ? channels : 1, per_channel = channels_last ? 1 : area;
    for (int image = 0; image < batch; image++, in += channels * area, out += channels * area)
        for (int i = 0; i < channels * area; i++) {
            int c = i / per_channel % channels, pixel = i / per_pixel % area;
            float sum = bias[c];
            for (int tap = 0; tap < 9; tap++) {
                int y = pixel / side + tap / 3 - 1, x = pixel % side + tap % 3 - 1;
                if (y >= 0 && y < side && x >= 0 && x < side)
                    sum += in[c * per_channel + (y * side + x) * per_pixel] *
                           filter[tap * channels + c];
            }
            out[i] = fminf(fmaxf(sum, 0), 6);
        }
}
