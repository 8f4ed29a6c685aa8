// Gaussian forces between the particles of each unit box and those of the 27 boxes round it, in
// double precision. A particle is its place within its box, and a charge.

struct Particle {
    double x, y, z, charge;
};

struct Field {
    double x, y, z, potential;
};

__device__ void interact(const Particle& self, const Particle& other, double alpha, Field& field) {
    double dx = self.x - other.x, dy = self.y - other.y, dz = self.z - other.z;
    double energy = other.charge * exp(-alpha * (dx * dx + dy * dy + dz * dz));
    double strength = 2.0 * alpha * energy;
    field.x += strength * dx;
    field.y += strength * dy;
    field.z += strength * dz;
    field.potential += energy;
}

__global__ void thread_per_particle(int side, int per_box, double alpha, const double* particles,
                                    double* fields) {
    const Particle* all = reinterpret_cast<const Particle*>(particles);
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    int box = i / per_box;
    if (box >= side * side * side) return;
    int bx = box % side, by = box / side % side, bz = box / (side * side);
    Field field = {};
    for (int z = max(bz - 1, 0); z <= min(bz + 1, side - 1); z++)
        for (int y = max(by - 1, 0); y <= min(by + 1, side - 1); y++)
            for (int x = max(bx - 1, 0); x <= min(bx + 1, side - 1); x++) {
                Particle self = {all[i].x + (bx - x), all[i].y + (by - y), all[i].z + (bz - z)};
                long first = (long)((z * side + y) * side + x) * per_box;
                for (long j = first; j < first + per_box; j++) interact(self, all[j], alpha, field);
            }
    reinterpret_cast<Field*>(fields)[i] = field;
}

// The block has at least per_box threads.
__global__ void block_per_box(int side, int per_box, double alpha,
                              const double* __restrict__ particles, double* __restrict__ fields) {
    __shared__ Particle tile[128];
    const Particle* all = reinterpret_cast<const Particle*>(particles);
    int t = threadIdx.x, home = (blockIdx.z * side + blockIdx.y) * side + blockIdx.x;
    Particle self = all[home * per_box + min(t, per_box - 1)];
    Field field = {};
    for (int k = 0; k < 27; k++) {
        int dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1;
        int x = blockIdx.x + dx, y = blockIdx.y + dy, z = blockIdx.z + dz;
        if (x < 0 || y < 0 || z < 0 || x >= side || y >= side || z >= side) continue;
        if (t < per_box) {
            Particle p = all[((z * side + y) * side + x) * per_box + t];
            tile[t] = {p.x + dx, p.y + dy, p.z + dz, p.charge};
        }
        __syncthreads();
        if (t < per_box)
            for (int j = 0; j < per_box; j++) interact(self, tile[j], alpha, field);
        __syncthreads();
    }
    if (t < per_box) reinterpret_cast<Field*>(fields)[home * per_box + t] = field;
}
