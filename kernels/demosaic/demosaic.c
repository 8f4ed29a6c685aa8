static int mirrored(int i, int n) {
    return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i;
}

static unsigned char to_byte(int v) {
    return v < 0 ? 0 : v > 65535 ? 255 : v >> 8;
}

#define AT(dx, dy) raw[mirrored(y + (dy), height) * width + mirrored(x + (dx), width)]

void demosaic(int width, int height, const unsigned short* raw, unsigned char* rgba) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++, rgba += 4) {
            int centre = AT(0, 0), corners = AT(-1, -1) + AT(1, -1) + AT(-1, 1) + AT(1, 1);
            int near_x = AT(-1, 0) + AT(1, 0), near_y = AT(0, -1) + AT(0, 1);
            int far_x = AT(-2, 0) + AT(2, 0), far_y = AT(0, -2) + AT(0, 2);
            int in_row = 2 * (y % 2), other = 2 - in_row;
            if (x % 2 == y % 2) {
                rgba[in_row] = to_byte(16 * centre);
                rgba[1] = to_byte(8 * centre + 4 * (near_x + near_y) - 2 * (far_x + far_y));
                rgba[other] = to_byte(12 * centre + 4 * corners - 3 * (far_x + far_y));
            } else {
                rgba[in_row] = to_byte(10 * centre + 8 * near_x - 2 * (corners + far_x) + far_y);
                rgba[1] = to_byte(16 * centre);
                rgba[other] = to_byte(10 * centre + 8 * near_y - 2 * (corners + far_y) + far_x);
            }
            rgba[3] = 255;
        }
}
