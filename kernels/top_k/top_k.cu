// The k largest scores of each row, in order, with their columns. The earlier column wins a tie.

#include <cfloat>

constexpr int MaxK = 16;

// The list is indexed at run time, so it lives in local memory.
__global__ void thread_per_row(int rows, int cols, int k, const float* scores, float* values,
                               int* indices) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float best[MaxK];
    int where[MaxK];
    for (int j = 0; j < k; j++) {
        best[j] = -FLT_MAX;
        where[j] = -1;
    }
    for (int c = 0; c < cols; c++) {
        float score = scores[(size_t)row * cols + c];
        if (score <= best[k - 1]) continue;
        int j = k - 1;
        while (j > 0 && best[j - 1] < score) {
            best[j] = best[j - 1];
            where[j] = where[j - 1];
            j--;
        }
        best[j] = score;
        where[j] = c;
    }
    for (int j = 0; j < k; j++) {
        values[row * k + j] = best[j];
        indices[row * k + j] = where[j];
    }
}

struct Entry {
    float score;
    int column;
};

// Each lane keeps a list in registers; the warp then takes the best head K times.
template <int K>
__global__ void warp_per_row(int rows, int cols, const float* __restrict__ scores,
                             float* __restrict__ values, int* __restrict__ indices) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    Entry list[K];
    for (int j = 0; j < K; j++) list[j] = {-FLT_MAX, -1};
    for (int c = lane; c < cols; c += 32) {
        float score = scores[(size_t)row * cols + c];
        if (score > list[K - 1].score) {
            list[K - 1] = {score, c};
#pragma unroll
            for (int j = K - 1; j > 0; j--)
                if (list[j].score > list[j - 1].score) {
                    Entry lower = list[j - 1];
                    list[j - 1] = list[j];
                    list[j] = lower;
                }
        }
    }
    for (int rank = 0; rank < K; rank++) {
        Entry top = list[0];
        for (int step = 16; step > 0; step /= 2) {
            Entry other = {__shfl_xor_sync(~0u, top.score, step),
                           __shfl_xor_sync(~0u, top.column, step)};
            if (other.score > top.score || (other.score == top.score && other.column < top.column))
                top = other;
        }
        if (top.column == list[0].column) {
            values[row * K + rank] = top.score;
            indices[row * K + rank] = top.column;
#pragma unroll
            for (int j = 0; j < K - 1; j++) list[j] = list[j + 1];
            list[K - 1] = {-FLT_MAX, -1};
        }
    }
}
