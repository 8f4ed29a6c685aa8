#include <math.h>

void lstm_cell(int batch, int hidden, const float* from_input, const float* from_state,
               const float* bias, const float* cell, float* gates, float* next_cell,
               float* next_state) {
    for (int row = 0; row < batch; row++)
        for (int unit = 0; unit < hidden; unit++) {
            float g[4];
            for (int k = 0; k < 4; k++) {
                int at = (4 * row + k) * hidden + unit;
                float sum = from_input[at] + from_state[at] + bias[k * hidden + unit];
                gates[at] = g[k] = k == 2 ? tanhf(sum) : 1 / (1 + expf(-sum));
            }
            int i = row * hidden + unit;
            next_cell[i] = g[1] * cell[i] + g[0] * g[2];
            next_state[i] = g[3] * tanhf(next_cell[i]);
        }
}
