// Erosion of bytes by a square of 2 * radius + 1 pixels: the least along rows, then along columns.
// Pixels outside the image are ignored.

__global__ void erode_rows(int width, int height, int radius, const unsigned char* image,
                           unsigned char* partial) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    unsigned char least = 255;
    for (int i = max(x - radius, 0); i <= min(x + radius, width - 1); i++)
        if (image[y * width + i] < least) least = image[y * width + i];
    partial[y * width + x] = least;
}

__global__ void erode_columns(int width, int height, int radius, const unsigned char* partial,
                              unsigned char* out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int least = 255;
    for (int dy = -radius; dy <= radius; dy++)
        if (y + dy >= 0 && y + dy < height) least = min(least, partial[(y + dy) * width + x]);
    out[y * width + x] = least;
}

constexpr int Tile = 32;

// Both passes over one tile and its halo, so the rows' minima never reach global memory.
__global__ void shared_halo(int width, int height, int radius,
                            const unsigned char* __restrict__ image,
                            unsigned char* __restrict__ out) {
    extern __shared__ unsigned char pixels[];
    int padded = Tile + 2 * radius, tx = threadIdx.x;
    unsigned char* minima = pixels + padded * padded;
    int left = blockIdx.x * Tile, top = blockIdx.y * Tile;
    for (int r = threadIdx.y; r < padded; r += blockDim.y)
        for (int c = tx; c < padded; c += Tile) {
            int x = left + c - radius, y = top + r - radius;
            bool inside = x >= 0 && x < width && y >= 0 && y < height;
            pixels[r * padded + c] = inside ? image[(size_t)y * width + x] : 255;
        }
    __syncthreads();
    for (int r = threadIdx.y; r < padded; r += blockDim.y) {
        int least = 255;
        for (int d = 0; d <= 2 * radius; d++) least = min(least, pixels[r * padded + tx + d]);
        minima[r * Tile + tx] = least;
    }
    __syncthreads();
    for (int r = threadIdx.y; r < Tile; r += blockDim.y) {
        int least = 255;
        for (int d = 0; d <= 2 * radius; d++) least = min(least, minima[(r + d) * Tile + tx]);
        if (left + tx < width && top + r < height)
            out[(size_t)(top + r) * width + left + tx] = least;
    }
}
