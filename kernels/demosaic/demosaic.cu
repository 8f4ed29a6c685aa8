// A 12-bit RGGB mosaic to 8-bit RGBA, by gradient-corrected interpolation over 5 x 5 pixels.
// Edges are mirrored, and both sides are even.

__device__ int mirrored(int i, int n) {
    return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i;
}

// From sixteenths of a 12-bit level.
__device__ unsigned char to_byte(int v) {
    return min(max(v, 0) >> 8, 255);
}

template <typename Read>
__device__ uchar4 interpolate(Read at, bool odd_x, bool odd_y) {
    int centre = at(0, 0);
    int near_x = at(-1, 0) + at(1, 0), near_y = at(0, -1) + at(0, 1);
    int far_x = at(-2, 0) + at(2, 0), far_y = at(0, -2) + at(0, 2);
    int corners = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
    int in_row, green, other;
    if (odd_x == odd_y) {
        in_row = 16 * centre;
        green = 8 * centre + 4 * (near_x + near_y) - 2 * (far_x + far_y);
        other = 12 * centre + 4 * corners - 3 * (far_x + far_y);
    } else {
        in_row = 10 * centre + 8 * near_x - 2 * (corners + far_x) + far_y;
        green = 16 * centre;
        other = 10 * centre + 8 * near_y - 2 * (corners + far_y) + far_x;
    }
    return make_uchar4(to_byte(odd_y ? other : in_row), to_byte(green),
                       to_byte(odd_y ? in_row : other), 255);
}

__global__ void thread_per_pixel(int width, int height, const unsigned short* raw, uchar4* rgba) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    auto at = [=](int dx, int dy) {
        return raw[mirrored(y + dy, height) * width + mirrored(x + dx, width)];
    };
    rgba[y * width + x] = interpolate(at, x % 2, y % 2);
}

// With 2 x 2 pixels a thread, each pixel's colour is known when compiling.
__global__ void tiled_quads(int width, int height, const unsigned short* __restrict__ raw,
                            uchar4* __restrict__ rgba) {
    __shared__ unsigned short tile[16 + 4][64 + 4];
    int left = blockIdx.x * 64, top = blockIdx.y * 16;
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 20 * 68; i += 256) {
        int x = left + i % 68 - 2, y = top + i / 68 - 2;
        if (x < width + 2 && y < height + 2)
            tile[i / 68][i % 68] = raw[mirrored(y, height) * width + mirrored(x, width)];
    }
    __syncthreads();
    int tx = 2 * threadIdx.x, ty = 2 * threadIdx.y;
    if (left + tx >= width || top + ty >= height) return;
#pragma unroll
    for (int q = 0; q < 4; q++) {
        int x = tx + q % 2, y = ty + q / 2;
        auto at = [&](int dx, int dy) { return tile[y + 2 + dy][x + 2 + dx]; };
        rgba[(top + y) * width + left + x] = interpolate(at, q % 2, q / 2);
    }
}
