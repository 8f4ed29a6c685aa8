// Levenshtein distances between pairs of strings of at most 64 letters, a pair for each thread.
// Strings lie `pitch` bytes apart, and their letters are 0 to 3.

__global__ void private_row(int n, int pitch, const unsigned char* a, const unsigned char* b,
                            const int* a_lengths, const int* b_lengths, int* distances) {
    int pair = blockIdx.x * blockDim.x + threadIdx.x;
    if (pair >= n) return;
    const unsigned char *s = a + pair * pitch, *t = b + pair * pitch;
    int rows = a_lengths[pair], columns = b_lengths[pair];
    int row[65];
    for (int j = 0; j <= columns; j++) row[j] = j;
    for (int i = 1; i <= rows; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= columns; j++) {
            int above = row[j], cost = s[i - 1] == t[j - 1] ? 0 : 1;
            row[j] = min(min(above + 1, row[j - 1] + 1), diagonal + cost);
            diagonal = above;
        }
    }
    distances[pair] = row[columns];
}

// Each thread's row and second string are a column of shared memory.
__global__ void shared_row(int n, int pitch, const unsigned char* __restrict__ a,
                           const unsigned char* __restrict__ b, const int* __restrict__ a_lengths,
                           const int* __restrict__ b_lengths, int* __restrict__ distances) {
    __shared__ short row[64][96];
    __shared__ unsigned char letters[64][96];
    int own = threadIdx.x, pair = blockIdx.x * 96 + own;
    if (pair >= n) return;
    int rows = a_lengths[pair], columns = b_lengths[pair], left = columns;
    for (int j = 0; j < columns; j++) {
        row[j][own] = j + 1;
        letters[j][own] = b[pair * pitch + j];
    }
    for (int i = 0; i < rows; i++) {
        int letter = a[pair * pitch + i], diagonal = i;
        left = i + 1;
        for (int j = 0; j < columns; j++) {
            int above = row[j][own];
            left = min(min(above, left) + 1, diagonal + (letter != letters[j][own]));
            row[j][own] = left;
            diagonal = above;
        }
    }
    distances[pair] = left;
}
