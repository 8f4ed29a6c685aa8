void permute(long n0, long n1, long n2, long n3, long s0, long s1, long s2, long s3,
             const double* in, double* out) {
    for (long i = 0; i < n0; i++)
        for (long j = 0; j < n1; j++)
            for (long k = 0; k < n2; k++)
                for (long l = 0; l < n3; l++) *out++ = in[i * s0 + j * s1 + k * s2 + l * s3];
}
