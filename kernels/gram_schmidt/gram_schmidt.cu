// Orthonormalises the few columns of a tall, column-major matrix by modified Gram-Schmidt.

constexpr int Block = 512;

__global__ void prepare(int rows, int columns, const float* a, float* q, float* products) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * columns) q[i] = a[i];
    if (i < columns * columns) products[i] = 0;
}

__device__ float block_dot(int rows, const float* u, const float* v) {
    __shared__ float partial[Block];
    float sum = 0;
    for (int i = threadIdx.x; i < rows; i += Block) sum += u[i] * v[i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (int half = Block / 2; half > 0; half >>= 1) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    return partial[0];
}

// A block for each column leaves most of the GPU idle.
__global__ void normalise_column(int rows, int k, float* q) {
    float* column = q + k * rows;
    float norm = sqrtf(block_dot(rows, column, column));
    for (int i = threadIdx.x; i < rows; i += Block) column[i] /= norm;
}

__global__ void project_columns(int rows, int k, float* q) {
    float *pivot = q + k * rows, *column = q + (k + 1 + blockIdx.x) * rows;
    float overlap = block_dot(rows, pivot, column);
    for (int i = threadIdx.x; i < rows; i += Block) column[i] -= overlap * pivot[i];
}

// The products of column k with itself and with each later column, over the whole GPU.
__global__ void inner_products(int rows, int columns, int k, const float* __restrict__ q,
                               float* products) {
    size_t j = k + blockIdx.y;
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x)
        sum += q[(size_t)k * rows + i] * q[j * rows + i];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) atomicAdd(&products[k * columns + j], sum);
}

__global__ void update_rows(int rows, int columns, int k, const float* __restrict__ products,
                            float* q) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows) return;
    float inverse = rsqrtf(products[k * columns + k]), unit = q[k * rows + i] * inverse;
    q[k * rows + i] = unit;
    for (int j = k + 1; j < columns; j++)
        q[j * rows + i] -= products[k * columns + j] * inverse * unit;
}
