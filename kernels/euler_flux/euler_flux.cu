// Rusanov fluxes of the Euler equations through the four faces of each tetrahedron of an
// unstructured mesh. `width` sets how well the mesh is numbered. A wall mirrors the cell's state.

constexpr float Gamma = 1.4f;

struct State {
    float density;
    float3 momentum;
    float energy;
};

__device__ float dot(float3 a, float3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

__device__ State mirror(State s, float3 unit) {
    float twice = 2.0f * dot(s.momentum, unit);
    s.momentum.x -= twice * unit.x;
    s.momentum.y -= twice * unit.y;
    s.momentum.z -= twice * unit.z;
    return s;
}

// Returns the fastest wave's speed.
__device__ float physical_flux(const State& s, float3 unit, float* f) {
    float3 velocity = {s.momentum.x / s.density, s.momentum.y / s.density,
                       s.momentum.z / s.density};
    float pressure = (Gamma - 1.0f) * (s.energy - 0.5f * dot(s.momentum, velocity));
    float across = dot(velocity, unit);
    f[0] = s.density * across;
    f[1] = s.momentum.x * across + pressure * unit.x;
    f[2] = s.momentum.y * across + pressure * unit.y;
    f[3] = s.momentum.z * across + pressure * unit.z;
    f[4] = (s.energy + pressure) * across;
    return fabsf(across) + sqrtf(Gamma * pressure / s.density);
}

__device__ void add_face(const State& a, const State& b, float3 unit, float area, float* sum) {
    float fa[5], fb[5];
    float speed = fmaxf(physical_flux(a, unit, fa), physical_flux(b, unit, fb));
    float jump[5] = {b.density - a.density, b.momentum.x - a.momentum.x,
                     b.momentum.y - a.momentum.y, b.momentum.z - a.momentum.z, b.energy - a.energy};
    for (int v = 0; v < 5; v++) sum[v] += 0.5f * area * (fa[v] + fb[v] - speed * jump[v]);
}

// Vectors are interleaved, and the sums are kept in global memory.
__global__ void interleaved(int n, const int* neighbours, const unsigned char* wall,
                            const float* normals, const float* density, const float* momentum,
                            const float* energy, float* flux) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float3* moment = reinterpret_cast<const float3*>(momentum);
    State self = {density[i], moment[i], energy[i]};
    for (int v = 0; v < 5; v++) flux[5 * i + v] = 0.0f;
    for (int face = 4 * i; face < 4 * i + 4; face++) {
        float3 normal = reinterpret_cast<const float3*>(normals)[face];
        float area = sqrtf(dot(normal, normal));
        float3 unit = {normal.x / area, normal.y / area, normal.z / area};
        if (wall[face]) {
            add_face(self, mirror(self, unit), unit, area, &flux[5 * i]);
        } else {
            int j = neighbours[face];
            add_face(self, {density[j], moment[j], energy[j]}, unit, area, &flux[5 * i]);
        }
    }
}

// Each component has an array of its own.
__global__ void planar(int n, const int* __restrict__ neighbours,
                       const unsigned char* __restrict__ wall, const float* __restrict__ normals,
                       const float* __restrict__ density, const float* __restrict__ momentum,
                       const float* __restrict__ energy, float* __restrict__ flux) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    auto load = [&](int j) {
        return State{density[j], {momentum[j], momentum[n + j], momentum[2 * n + j]}, energy[j]};
    };
    State self = load(i);
    float sum[5] = {};
#pragma unroll
    for (int f = 0; f < 4; f++) {
        float3 normal = {normals[3 * f * n + i], normals[(3 * f + 1) * n + i],
                         normals[(3 * f + 2) * n + i]};
        float squared = dot(normal, normal), inverse = rsqrtf(squared);
        float3 unit = {normal.x * inverse, normal.y * inverse, normal.z * inverse};
        State other = wall[4 * i + f] ? mirror(self, unit) : load(neighbours[4 * i + f]);
        add_face(self, other, unit, squared * inverse, sum);
    }
    for (int v = 0; v < 5; v++) flux[v * n + i] = sum[v];
}
