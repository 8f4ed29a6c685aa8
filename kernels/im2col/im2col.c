void im2col(int channels, int side, int taps, int stride, int pad, int out_side, const float* image,
            float* columns) {
    for (int c = 0; c < channels; c++, image += side * side)
        for (int tap = 0; tap < taps * taps; tap++)
            for (int oy = 0; oy < out_side; oy++)
                for (int ox = 0; ox < out_side; ox++) {
                    int x = ox * stride - pad + tap % taps, y = oy * stride - pad + tap / taps;
                    *columns++ = x >= 0 && x < side && y >= 0 && y < side ? image[y * side + x] : 0;
                }
}
