#include <math.h>

void upsample(int planes, int h, int w, int out_h, int out_w, const float* in, float* out) {
    for (int plane = 0; plane < planes; plane++, in += h * w)
        for (int y = 0; y < out_h; y++) {
            float v = fmaxf((y + 0.5f) * h / out_h - 0.5f, 0);
            int top = v;
            const float *above = in + top * w, *below = top + 1 < h ? above + w : above;
            for (int x = 0; x < out_w; x++) {
                float u = fmaxf((x + 0.5f) * w / out_w - 0.5f, 0);
                int left = u, right = left + 1 < w ? left + 1 : left;
                float a = above[left] + (u - left) * (above[right] - above[left]);
                float b = below[left] + (u - left) * (below[right] - below[left]);
                *out++ = a + (v - top) * (b - a);
            }
        }
}
