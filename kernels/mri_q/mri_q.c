#include <math.h>

void mri_q(int voxels, int samples, const float* x, const float* y, const float* z, const float* kx,
           const float* ky, const float* kz, const float* phi_re, const float* phi_im, float* q_re,
           float* q_im) {
    for (int v = 0; v < voxels; v++) {
        float re = 0, im = 0;
        for (int s = 0; s < samples; s++) {
            float power = phi_re[s] * phi_re[s] + phi_im[s] * phi_im[s];
            float phase = 6.2831853f * (kx[s] * x[v] + ky[s] * y[v] + kz[s] * z[v]);
            re += power * cosf(phase);
            im += power * sinf(phase);
        }
        q_re[v] = re;
        q_im[v] = im;
    }
}
