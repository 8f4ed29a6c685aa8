// A Metropolis update of the black squares of a periodic Ising lattice. Each colour is stored
// apart, as n rows of n / 2 spins of 1 or -1. n is a multiple of 8. A draw has 16 bits and stands
// for the middle of its interval, so that the rounding of expf decides nothing.

__device__ unsigned draw(unsigned site, unsigned seed) {
    unsigned h = site * 0x9e3779b1u + seed;
    h = (h ^ h >> 15) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return h >> 16;
}

__global__ void spin_per_thread(long n, float beta, unsigned seed, const signed char* black,
                                const signed char* white, signed char* updated) {
    long site = (long)blockIdx.x * blockDim.x + threadIdx.x, columns = n / 2;
    if (site >= n * columns) return;
    long row = site / columns, column = site % columns;
    long up = (row + n - 1) % n, down = (row + 1) % n;
    long side = row % 2 ? (column + 1) % columns : (column + columns - 1) % columns;
    int field = white[up * columns + column] + white[down * columns + column] + white[site] +
                white[row * columns + side];
    int spin = black[site], cost = 2 * spin * field;
    if (cost <= 0 || (draw(site, seed) + 0.5f) / 65536 < expf(-beta * cost)) spin = -spin;
    updated[site] = spin;
}

// Only two costs are positive, so their thresholds come from the host.
__global__ void four_spins(int n, unsigned accept4, unsigned accept8, unsigned seed,
                           const signed char* __restrict__ black,
                           const signed char* __restrict__ white,
                           signed char* __restrict__ updated) {
    int column = 4 * (blockIdx.x * blockDim.x + threadIdx.x), columns = n / 2;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= columns || row >= n) return;
    int site = row * columns + column;
    char4 own = *reinterpret_cast<const char4*>(black + site);
    char4 level = *reinterpret_cast<const char4*>(white + site);
    char4 up =
        *reinterpret_cast<const char4*>(white + (row == 0 ? n - 1 : row - 1) * columns + column);
    char4 down =
        *reinterpret_cast<const char4*>(white + (row == n - 1 ? 0 : row + 1) * columns + column);
    char4 side;
    if (row & 1)
        side = make_char4(level.y, level.z, level.w,
                          white[column + 4 == columns ? row * columns : site + 4]);
    else
        side = make_char4(white[column == 0 ? site + columns - 1 : site - 1], level.x, level.y,
                          level.z);
    auto step = [&](int k, int spin, int field) {
        int aligned = spin * field;
        unsigned threshold = aligned <= 0 ? 65536 : aligned == 2 ? accept4 : accept8;
        return draw(site + k, seed) < threshold ? -spin : spin;
    };
    own.x = step(0, own.x, up.x + down.x + level.x + side.x);
    own.y = step(1, own.y, up.y + down.y + level.y + side.y);
    own.z = step(2, own.z, up.z + down.z + level.z + side.z);
    own.w = step(3, own.w, up.w + down.w + level.w + side.w);
    *reinterpret_cast<char4*>(updated + site) = own;
}
