void viterbi(int n, int states, int symbols, int steps, const float* transition,
             const float* emission, const int* observed, unsigned char* came_from, int* last_state,
             float* likelihood) {
    float previous[states], current[states];
    for (long i = 0; i < n; i++) {
        const int* seen = observed + i * steps;
        for (int s = 0; s < states; s++) previous[s] = emission[s * symbols + seen[0]];
        for (int t = 1; t < steps; t++) {
            for (int s = 0; s < states; s++) {
                float best = -1e30f;
                int origin = 0;
                for (int from = 0; from < states; from++) {
                    float score = previous[from] + transition[s * states + from];
                    if (score > best) best = score, origin = from;
                }
                current[s] = best + emission[s * symbols + seen[t]];
                came_from[(i * steps + t) * states + s] = origin;
            }
            for (int s = 0; s < states; s++) previous[s] = current[s];
        }
        int winner = 0;
        for (int s = 1; s < states; s++)
            if (previous[s] > previous[winner]) winner = s;
        last_state[i] = winner;
        likelihood[i] = previous[winner];
    }
}
