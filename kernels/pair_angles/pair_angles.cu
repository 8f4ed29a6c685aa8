// The two-point angular correlation of two catalogues of galaxies: a histogram of the angles
// between all pairs, in bins of one degree. Double precision keeps rounding from moving a pair to
// another bin.

constexpr int Bins = 180;
constexpr double Pi = 3.141592653589793;

__global__ void clear(unsigned long long* counts) {
    if (threadIdx.x < Bins) counts[threadIdx.x] = 0;
}

__global__ void thread_per_pair(int n, const double* ra1, const double* dec1, const double* ra2,
                                const double* dec2, unsigned long long* counts) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n || j >= n) return;
    double cosine =
        sin(dec1[i]) * sin(dec2[j]) + cos(dec1[i]) * cos(dec2[j]) * cos(ra1[i] - ra2[j]);
    int bin = acos(fmin(fmax(cosine, -1.0), 1.0)) * Bins / Pi;
    atomicAdd(&counts[min(bin, Bins - 1)], 1ull);
}

__device__ double3 direction(double ra, double dec) {
    return {cos(dec) * cos(ra), cos(dec) * sin(ra), sin(dec)};
}

// A block takes a square of pairs as unit vectors, and searches the cosines of the bins' edges.
template <int Tile>
__global__ void tiled_search(int n, const double* __restrict__ ra1, const double* __restrict__ dec1,
                             const double* __restrict__ ra2, const double* __restrict__ dec2,
                             unsigned long long* counts) {
    __shared__ double3 others[Tile];
    __shared__ double edges[Bins];
    __shared__ unsigned local[Bins];
    int i = blockIdx.y * Tile + threadIdx.x, first = blockIdx.x * Tile,
        filled = min(Tile, n - first);
    for (int bin = threadIdx.x; bin < Bins; bin += Tile) {
        edges[bin] = cos(bin * (Pi / Bins));
        local[bin] = 0;
    }
    if (threadIdx.x < filled)
        others[threadIdx.x] = direction(ra2[first + threadIdx.x], dec2[first + threadIdx.x]);
    __syncthreads();
    if (i < n) {
        double3 self = direction(ra1[i], dec1[i]);
        for (int j = 0; j < filled; j++) {
            double cosine = self.x * others[j].x + self.y * others[j].y + self.z * others[j].z;
            int low = 0, high = Bins;
            while (high - low > 1) {
                int middle = (low + high) / 2;
                if (cosine <= edges[middle])
                    low = middle;
                else
                    high = middle;
            }
            atomicAdd(&local[low], 1u);
        }
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < Bins; bin += Tile)
        if (local[bin]) atomicAdd(&counts[bin], (unsigned long long)local[bin]);
}
