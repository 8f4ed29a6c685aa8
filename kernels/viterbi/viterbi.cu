// The likeliest path through a hidden Markov model, for many sequences: a block for each, and a
// thread for each state. Scores are logarithms and are only added, so ties fall as on the CPU.

template <bool Staged>
__global__ void decode(int states, int symbols, int steps, const float* transition,
                       const float* emission, const int* observed, unsigned char* came_from,
                       int* last_state, float* likelihood) {
    extern __shared__ float memory[];
    float *previous = memory, *current = memory + states, *into = memory + 2 * states;
    int state = threadIdx.x;
    size_t first = (size_t)blockIdx.x * steps;
    // Transposed, so that neighbouring threads read neighbouring banks.
    if (Staged)
        for (int to = 0; to < states; to++)
            into[state * (states + 1) + to] = transition[to * states + state];
    previous[state] = emission[state * symbols + observed[first]];
    __syncthreads();
    for (int t = 1; t < steps; t++) {
        float best = -1e30f;
        int origin = 0;
        for (int from = 0; from < states; from++) {
            float step =
                Staged ? into[from * (states + 1) + state] : transition[state * states + from];
            if (previous[from] + step > best) {
                best = previous[from] + step;
                origin = from;
            }
        }
        current[state] = best + emission[state * symbols + observed[first + t]];
        came_from[(first + t) * states + state] = origin;
        __syncthreads();
        float* spent = previous;
        previous = current;
        current = spent;
    }
    if (state == 0) {
        int winner = 0;
        for (int s = 1; s < states; s++)
            if (previous[s] > previous[winner]) winner = s;
        last_state[blockIdx.x] = winner;
        likelihood[blockIdx.x] = previous[winner];
    }
}
