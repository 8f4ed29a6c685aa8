#include <math.h>

void binomial_tree(int n, int steps, double rate, const float* spot, const float* strike,
                   const float* years, const float* volatility, float* price) {
    double value[steps + 1], exercise[2 * steps + 1];
    for (int i = 0; i < n; i++) {
        double dt = (double)years[i] / steps, move = volatility[i] * sqrt(dt), up = exp(move);
        double p = (exp(rate * dt) - 1 / up) / (up - 1 / up), discount = exp(-rate * dt);
        for (int e = 0; e <= 2 * steps; e++)
            exercise[e] = strike[i] - spot[i] * exp(move * (e - steps));
        for (int j = 0; j <= steps; j++) value[j] = fmax(exercise[2 * j], 0);
        for (int t = steps - 1; t >= 0; t--)
            for (int j = 0; j <= t; j++)
                value[j] = fmax(discount * (p * value[j + 1] + (1 - p) * value[j]),
                                exercise[2 * j - t + steps]);
        price[i] = value[0];
    }
}
