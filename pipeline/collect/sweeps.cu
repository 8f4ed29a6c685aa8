// Kernels that each vary one thing about the memory system, the scheduler or the math library.

__device__ size_t thread() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T> __device__ unsigned folded(T value) { return value; }
template <> __device__ unsigned folded(uint2 v) { return v.x ^ v.y; }
template <> __device__ unsigned folded(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }

template <class T> __device__ T spread(unsigned bits) { return T(bits); }
template <> __device__ uint2 spread(unsigned bits) { return {bits, bits * 3}; }
template <> __device__ uint4 spread(unsigned bits) { return {bits, bits * 3, bits * 5, ~bits}; }

// Keeps loads alive, and nearly never stores.
__device__ void keep(unsigned bits, unsigned *digest) {
    if (bits * 2654435761u == 12345) *digest = bits;
}

enum Use { READ, WRITE, COPY, UPDATE, ADD };

// `USE` says what happens to each element that a thread visits.
template <class T, Use USE> struct Visitor {
    T *data, *other;
    unsigned bits;
    __device__ void operator()(size_t i) {
        if constexpr (USE == READ) bits += folded(data[i]);
        if constexpr (USE == WRITE) data[i] = spread<T>(i * 2654435761u);
        if constexpr (USE == COPY) other[i] = data[i];
        if constexpr (USE == UPDATE) data[i] = spread<T>(folded(data[i]) * 5 + 1);
        if constexpr (USE == ADD) atomicAdd(data + i, T(i));
    }
    __device__ void end(unsigned *digest) {
        if (USE == READ) keep(bits, digest);
    }
};

// Runs of `run` elements start `pitch` apart. The grid strides over `n` elements.
template <class T, Use USE>
__global__ void strided(T *data, T *other, unsigned *digest, unsigned n, int run_bits,
                        unsigned pitch) {
    Visitor<T, USE> visit{data, other};
    for (unsigned i = thread(); i < n; i += gridDim.x * blockDim.x)
        visit(size_t(i >> run_bits) * pitch + (i & ((1 << run_bits) - 1)));
    visit.end(digest);
}

// Each thread has `ITEMS` elements, a block's width apart.
template <class T, Use USE, int ITEMS>
__global__ void streamed(T *__restrict__ data, T *__restrict__ other, unsigned *digest) {
    const size_t first = size_t(blockIdx.x) * blockDim.x * ITEMS + threadIdx.x;
    Visitor<T, USE> visit{data, other};
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) visit(first + item * blockDim.x);
    visit.end(digest);
}

// Runs of elements start where `starts` says.
template <class T, Use USE>
__global__ void indexed(T *data, T *other, unsigned *digest, const unsigned *starts, int run_bits) {
    Visitor<T, USE> visit{data, other};
    visit((size_t(starts[thread() >> run_bits]) << run_bits) + (thread() & ((1 << run_bits) - 1)));
    visit.end(digest);
}

// Threads start `apart` elements from each other, and take `steps` steps of `step`.
template <class T, Use USE>
__global__ void walked(T *data, T *other, unsigned *digest, int apart, int step, int steps) {
    Visitor<T, USE> visit{data, other};
    for (int k = 0; k < steps; ++k) visit(thread() * apart + size_t(k) * step);
    visit.end(digest);
}

enum Touch { SUM, FETCH_SUM, MAXIMUM, EXCHANGE, STORE, LOAD };

template <class T, Touch TOUCH> __device__ unsigned touched(T *place, T value) {
    if constexpr (TOUCH == SUM) atomicAdd(place, value);
    if constexpr (TOUCH == FETCH_SUM) return atomicAdd(place, value);
    if constexpr (TOUCH == MAXIMUM) atomicMax(place, value);
    if constexpr (TOUCH == EXCHANGE) return atomicExch(place, value);
    if constexpr (TOUCH == STORE) *(volatile T *)place = value;
    if constexpr (TOUCH == LOAD) return *(volatile T *)place;
    return 0;
}

// One thread in `every` touches one of `mask` + 1 places, which lie `pitch` elements apart.
template <class T, Touch TOUCH>
__global__ void contended(T *data, unsigned *digest, int every, unsigned mask, int pitch) {
    if (threadIdx.x & (every - 1)) return;
    const unsigned turn = unsigned(thread()) >> (__ffs(every) - 1);
    keep(touched<T, TOUCH>(data + (turn & mask) * pitch, T(threadIdx.x & 3)), digest);
}

// The same in shared memory, at the places that `starts` gives.
template <class T, Touch TOUCH>
__global__ void tallied(const unsigned *starts, unsigned *digest, unsigned mask, int steps) {
    __shared__ T bins[2048];
    for (int i = threadIdx.x; i < 2048; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    unsigned bits = 0, start = starts[thread()];
    for (int k = 0; k < steps; ++k)
        bits += touched<T, TOUCH>(bins + ((start + k) & mask), T(threadIdx.x & 3));
    __syncthreads();
    keep(bits + unsigned(bins[threadIdx.x]), digest);
}

// A block that does next to nothing: a chain of `LOADS` loads, and perhaps a store.
template <int LOADS, bool STORES> __global__ void brief(const unsigned *zeros, unsigned *out) {
    unsigned i = thread();
#pragma unroll
    for (int load = 0; load < LOADS; ++load) i += zeros[i + load * gridDim.x * blockDim.x];
    if (STORES || (LOADS && i == ~0u)) out[thread()] = i;
}

// A private array, indexed at run time.
template <int LENGTH> __global__ void stacked(unsigned *out, int by_lane, int steps) {
    unsigned stack[LENGTH];
#pragma unroll 4
    for (int i = 0; i < LENGTH; ++i) stack[i] = i ^ threadIdx.x;
    unsigned bits = 0;
    for (int k = 0; k < steps; ++k) bits += stack[(7 * k + by_lane * threadIdx.x) % LENGTH] += bits;
    out[thread()] = bits;
}

// A loop whose body is `LENGTH` instructions.
template <int LENGTH> __global__ void lengthy(float *out, float k, int steps) {
    float x[4] = {k, k + 1, k + 2, k + threadIdx.x};
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
#pragma unroll
        for (int op = 0; op < LENGTH; ++op)
            asm volatile("fma.rn.f32 %0, %0, 0f3F000000, %1;" : "+f"(x[op % 4]) : "f"(k));
    }
    out[thread()] = x[0] + x[1] + x[2] + x[3];
}

// `FORMULA` is an expression of `x`, and of `y`, which the compiler doesn't know.
#ifdef FORMULA
template <class T> __global__ void computed(const T *in, T *out, T y, int steps) {
    T x = in[thread()], sum = 0;
    for (int step = 0; step < steps; ++step, x += y) sum += FORMULA;
    out[thread()] = sum;
}
#endif

#ifdef TABLE_LENGTH
__constant__ float table[TABLE_LENGTH];

// `ways` different entries for the lanes of a warp.
__global__ void looked_up(float *out, int ways, int steps) {
    const int own = threadIdx.x & (ways - 1);
    float sum = 0;
    for (int k = 0; k < steps; ++k) sum += table[(own + k) & (TABLE_LENGTH - 1)];
    out[thread()] = sum;
}
#endif

__global__ void sampled(cudaTextureObject_t image, float *out, int width, int taps, int across) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < taps; ++k) sum += tex2D<float>(image, x + k * across, y + k * (1 - across));
    out[size_t(y) * width + x] = sum;
}
