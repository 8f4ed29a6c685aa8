void morphology(int width, int height, int radius, const unsigned char* image, unsigned char* out) {
    unsigned char line[width];
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) line[x] = 255;
        for (int r = y < radius ? 0 : y - radius; r <= y + radius && r < height; r++)
            for (int x = 0; x < width; x++)
                line[x] = image[r * width + x] < line[x] ? image[r * width + x] : line[x];
        for (int x = 0; x < width; x++) {
            unsigned char least = 255;
            for (int c = x < radius ? 0 : x - radius; c <= x + radius && c < width; c++)
                if (line[c] < least) least = line[c];
            out[y * width + x] = least;
        }
    }
}
