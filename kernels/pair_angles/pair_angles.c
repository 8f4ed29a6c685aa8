#include <math.h>

void pair_angles(int n, const double* ra1, const double* dec1, const double* ra2,
                 const double* dec2, unsigned long long* counts) {
    for (int bin = 0; bin < 180; bin++) counts[bin] = 0;
    for (int i = 0; i < n; i++) {
        double s = sin(dec1[i]), c = cos(dec1[i]);
        for (int j = 0; j < n; j++) {
            double cosine = s * sin(dec2[j]) + c * cos(dec2[j]) * cos(ra1[i] - ra2[j]);
            int bin = acos(fmin(fmax(cosine, -1), 1)) * 180 / 3.141592653589793;
            counts[bin < 180 ? bin : 179]++;
        }
    }
}
