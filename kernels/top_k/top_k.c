#include <float.h>

void top_k(int rows, int cols, int k, const float* scores, float* values, int* indices) {
    for (int row = 0; row < rows; row++, scores += cols, values += k, indices += k) {
        for (int j = 0; j < k; j++) values[j] = -FLT_MAX;
        for (int c = 0; c < cols; c++) {
            if (scores[c] <= values[k - 1]) continue;
            int j = k - 1;
            for (; j > 0 && values[j - 1] < scores[c]; j--) {
                values[j] = values[j - 1];
                indices[j] = indices[j - 1];
            }
            values[j] = scores[c];
            indices[j] = c;
        }
    }
}
