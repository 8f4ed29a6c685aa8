#include <math.h>

void forest(int n, int width, int trees, int depth, const int* feature, const float* threshold,
            const float* value, const float* samples, float* probability) {
    int nodes = (2 << depth) - 1;
    for (long i = 0; i < n; i++) {
        float margin = 0;
        for (int root = 0; root < trees * nodes; root += nodes) {
            int node = 0;
            for (int level = 0; level < depth && feature[root + node] >= 0; level++) {
                float x = samples[i * width + feature[root + node]];
                node = 2 * node + (x < threshold[root + node] ? 1 : 2);
            }
            margin += value[root + node];
        }
        probability[i] = 1 / (1 + expf(-margin));
    }
}
